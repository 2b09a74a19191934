/* How many registers each thread of a kernel would have on a GPU, which limits the size of its
 * blocks. */
#pragma once

#include "shim/device/code/loaded_module.h"

/* A block of this many threads fits, however many registers each has. */
enum { THREADS_THAT_ALWAYS_FIT = 256 };

/* How many warps a multiprocessor can hold if each thread has this many registers. */
uint32_t registers_max_warps(uint32_t registers);

/* The engine's estimate of a kernel's registers, lowered so that it never keeps a block from
 * fitting. */
uint32_t registers_estimate(const struct kernel_info *info);

/* The count that the binary records or that ptxas reports, else the estimate. The first call for a
 * kernel may be slow. */
uint32_t kernel_registers(const struct loaded_kernel *kernel);

/* The most threads that a block can have, given kernel_registers(). */
uint32_t kernel_max_threads(const struct loaded_kernel *kernel);

/* Notes that the program has told the driver's compiler to limit registers, so that a count from
 * ptxas would be wrong. */
void registers_note_jit_limit(void);
