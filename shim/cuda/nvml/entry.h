/* Declares NVML's entry points. nvmlFoo is implemented by ml_nvmlFoo, and named in
 * implemented.list. NVML sees every GPU of the machine, whatever CUDA_VISIBLE_DEVICES says. Using
 * it does not count as using CUDA, because frameworks query it first so that they can still fork
 * afterwards. */
#pragma once

#include "shim/cuda/nvml/toolkit.h"

#include "shim/nvml_13_prototypes.h"

/* The wrappers call this first. It fails unless nvmlInit has been called more often than
 * nvmlShutdown. */
nvmlReturn_t nvml_check_initialized(void);

/* Implements the queries about sensors and other hardware that an emulated GPU lacks. It returns
 * "not supported", as any GPU without that hardware does. */
nvmlReturn_t ml_no_such_part(nvmlDevice_t handle, ...);
