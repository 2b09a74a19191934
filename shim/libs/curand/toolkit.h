/* The signatures of the entry points. */
#pragma once

#include <curand.h>
