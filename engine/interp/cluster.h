/* Thread block clusters: blocks that run together, on one host thread, and can access each other's
 * shared memory. */
#pragma once

#include "engine/interp/block.h"

/* The counterparts of block_acquire() and block_release(). To the code that runs a grid, a
 * cluster's first block stands for the cluster. */
struct thread_block *cluster_acquire(const struct interp_code *code,
                                     const struct program_callbacks *callbacks,
                                     const struct launch *launch, uint32_t param_bytes,
                                     struct fault_guard *guard);
void cluster_release(struct cluster *cluster);

/* `index` is the cluster's position in the grid, and `number` is the same as a linear index. */
void cluster_start(struct cluster *cluster, struct extent index, uint64_t number);

/* The counterpart of block_run(). It keeps `running` pointing at the block that runs. */
bool cluster_run(struct cluster *cluster, struct thread_block **running);

/* Finds the two blocks whose ranks differ from this one's in the last bit at most. False unless the
 * cluster is made of such pairs. */
bool cluster_pair_of(const struct thread_block *block, struct thread_block *pair[static 2]);

/* In a list of blocks or of clusters, returns the next block of all. */
struct thread_block *next_listed_block(const struct thread_block *block);

/* Returns the block of the same cluster whose shared window holds the address, or NULL. */
const struct thread_block *cluster_block_at(const struct thread_block *block, uint64_t address);
