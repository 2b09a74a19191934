/* How many registers a kernel has on a GPU, which limits its blocks. */
#pragma once

#include "shim/device/code/loaded_module.h"

/* A block of this many threads fits, however many registers they have. */
enum { THREADS_THAT_ALWAYS_FIT = 256 };

/* How many warps a multiprocessor can hold if each thread has this many registers. */
uint32_t registers_max_warps(uint32_t registers);

/* The engine's count, cut down so that it never keeps a block from fitting. */
uint32_t registers_estimate(const struct kernel_info *info);

/* The count that the binary records or that ptxas reports, else the estimate. The first call for a
 * kernel may be slow. */
uint32_t kernel_registers(const struct loaded_kernel *kernel);

/* The most threads that fit in a block with that many. */
uint32_t kernel_max_threads(const struct loaded_kernel *kernel);

/* The program has told the driver's compiler to limit registers, so ptxas would not agree with it.
 */
void registers_note_jit_limit(void);
