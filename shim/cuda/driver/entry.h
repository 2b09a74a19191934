/* Declares the driver's entry points. A program's call of cuFoo jumps to a wrapper that
 * scripts/gen/face.py generates, which calls drv_cuFoo, in this folder or in both_apis/, if
 * implemented.list names it. The wrapper also traces the call, keeps errno, fails it before cuInit,
 * and turns a null stream into CU_STREAM_PER_THREAD where the caller was built for that. */
#pragma once

#include "shim/cuda/driver/toolkit.h"

#include "shim/driver_13_prototypes.h"

/* The wrappers call this first. It fails until cuInit or the runtime has started the devices. */
CUresult driver_check_initialized(void);

/* The wrappers pass each result through this function, which replaces the statuses that only the
 * runtime has with the driver's codes. */
CUresult driver_map_result(CUresult result);
/* The wrappers call this after a failure, to add it to CUDA's error log. */
void driver_log_failure(const char *call, CUresult result);
