/* Helpers for the tests of the driver API, which must be built with `-L$BUILD_DIR/interpose
 * -lcuda`. */
#pragma once

#include <cuda.h>

#include "../../harness.cuh"

#define CU_OK(call) EXPECT_EQ((call), CUDA_SUCCESS)
#define CU_INVALID(call) EXPECT_EQ((call), CUDA_ERROR_INVALID_VALUE)
