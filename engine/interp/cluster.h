/* Thread block clusters: blocks that run together, on one host thread, and can access each other's
 * shared memory. */
#pragma once

#include "engine/interp/block.h"

/* The counterparts of block_acquire() and block_release(). */
struct cluster *cluster_acquire(const struct interp_code *code,
                                const struct program_callbacks *callbacks,
                                const struct launch *launch, uint32_t param_bytes,
                                struct fault_guard *guard);
void cluster_release(struct cluster *cluster);

/* `index` is the cluster's position in the grid, and `number` is the same as a linear index. */
void cluster_start(struct cluster *cluster, struct extent index, uint64_t number);

/* Gives each block a turn, and keeps `running` pointing at the block that runs. False if threads
 * remain. */
bool cluster_run(struct cluster *cluster, struct thread_block **running);

/* Returns the block of the same cluster whose shared window holds the address, or NULL. */
const struct thread_block *cluster_block_at(const struct thread_block *block, uint64_t address);
