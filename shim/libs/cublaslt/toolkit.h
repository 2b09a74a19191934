/* The signatures of the entry points. */
#pragma once

#include <cublasLt.h>
