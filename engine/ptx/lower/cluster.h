/* Lowers what concerns thread block clusters: distributed shared memory addresses, the cluster's
 * special registers, and its barrier.
 *
 * The shared windows of a cluster's blocks lie side by side in the order of their ranks, and a
 * shared address is an offset from the start of the first. So an address means the same in every
 * block, and a block's own addresses are among its cluster's. An access to .shared::cta wraps
 * around in the block's window. A kernel that never addresses its cluster cannot tell which window
 * is its own, so it skips this arithmetic: its offsets are from the start of its own window. */
#pragma once

#include "engine/ptx/lower/statement.h"

/* The cluster's size in blocks, and this block's rank in it. */
ir_value cluster_size(struct ir_builder *b);
ir_value cluster_rank(struct ir_builder *b);

ir_value is_explicit_cluster(struct ir_builder *b);

/* The shared address of an offset in the block's own window. */
ir_value own_shared_address(struct statement *s, ir_value offset);

/* The generic address that shared address 0 has. `space` is IN_SHARED or IN_CLUSTER. */
ir_value shared_origin(struct statement *s, enum ptx_space space);

/* A generic address minus the address of the cluster's first window. */
ir_value offset_in_cluster(struct ir_builder *b, ir_value generic);

/* The generic address of the same place in another block. */
ir_value generic_in_block(struct ir_builder *b, ir_value generic, ir_value rank);

/* Reads a component of %clusterid or the like. Returns 0 if the name is not such a register. `axis`
 * is 3 for .w. */
ir_value read_cluster_triple(struct ir_builder *b, struct slice name, unsigned axis);

void lower_cluster_barrier(struct statement *s);
