/* Occupancy: how many blocks of a kernel a multiprocessor would hold at once, by a GPU's
 * arithmetic. */
#pragma once

#include "shim/device/code/loaded_module.h"

/* Returns 0 if such a block could not be launched. `threads` is not 0. */
uint32_t occupancy_blocks(const struct loaded_kernel *kernel, uint32_t threads,
                          size_t dynamic_shared_bytes);

/* The most dynamic shared memory that still lets `blocks` fit. Neither count is 0. */
enum status occupancy_shared_bytes(const struct loaded_kernel *kernel, uint32_t threads,
                                   uint32_t blocks, size_t *dynamic_shared_bytes);

/* The most blocks that a launch can have resident on a multiprocessor, if its kernel has this many
 * registers. A preferred carveout is only a hint, so it does not count here. */
uint32_t occupancy_blocks_with(const struct loaded_kernel *kernel, uint32_t registers,
                               uint32_t threads, size_t dynamic_shared_bytes);
