/* NVIDIA's declarations of cuBLASLt's entry points, from which the wrappers are generated. */
#pragma once

#include <cublasLt.h>
