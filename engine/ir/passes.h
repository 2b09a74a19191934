/* The optimisation passes that ir_prepare() runs. Only ir_fuse_products() changes what a thread
 * computes. */
#pragma once

#include "engine/ir/ir.h"

/* Drops unreachable and empty blocks, and joins those that always run in sequence. */
void ir_tidy_blocks(struct ir_function *fn);

/* Orders the blocks so that only a loop's own back edges lead to earlier ones, and a loop comes
 * whole before what follows it. Lanes that always run their earliest block then reconverge. */
void ir_order_blocks(struct ir_function *fn);

/* Gives unrelated uses of one register a register each, and zeroes those read before they are
 * written. Afterwards a register with one definition is in effect in SSA form. */
void ir_split_registers(struct ir_function *fn);

/* Replaces each OP_PRODUCT and OP_SUM by ordinary operations, fused where the product has no other
 * use. Needs split registers. */
void ir_fuse_products(struct ir_function *fn);

/* Folds constants, copies, common subexpressions and idioms. Needs ordered blocks and split
 * registers. */
void ir_simplify(struct ir_function *fn);

/* Turns the flush of a single that cannot be subnormal into a copy. Needs ordered blocks and split
 * registers. */
void ir_remove_flushes(struct ir_function *fn);

void ir_remove_dead_code(struct ir_function *fn);

/* Gives each innermost loop its own copies of the induction variables that outlive it. Needs
 * ordered blocks. */
void ir_copy_inductions(struct ir_function *fn);

/* Makes singles' NaNs canonical wherever their bits could be seen. */
void ir_canonicalise_nans(struct ir_function *fn);

/* Calls the likely targets of each indirect call directly. */
void ir_devirtualise(struct ir_kernel *kernel, struct ir_function *fn);

/* Replaces the direct calls that `wanted` picks by copies of their functions. */
void ir_inline_calls(struct ir_kernel *kernel, struct ir_function *fn,
                     bool (*wanted)(void *context, uint32_t callee), void *context);
