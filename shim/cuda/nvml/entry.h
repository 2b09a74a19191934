/* The entry point nvmlFoo is implemented by ml_nvmlFoo, and named in implemented.list.
 *
 * NVML sees every GPU of the machine, whatever CUDA_VISIBLE_DEVICES says, and using it does not
 * count as using CUDA: frameworks ask it first so that they can still fork afterwards. */
#pragma once

#include "shim/cuda/nvml/toolkit.h"

#include "shim/nvml_13_prototypes.h"

/* Fails unless nvmlInit has been called more often than nvmlShutdown. */
nvmlReturn_t nvml_gate(void);

/* Answers questions about sensors and other parts that an emulated GPU lacks, as any GPU without
 * them does. */
nvmlReturn_t ml_no_such_part(nvmlDevice_t handle, ...);
