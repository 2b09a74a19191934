/* A kernel's compiled code for one specialisation: getting it, running a thread block with it, and
 * deoptimising to the interpreter. */
#pragma once

#include "engine/jit/compiler.h"

struct native_code {
    struct jit_plan *plan;
    compiled_block *run;
    size_t code_bytes;
    struct arena arena;
    struct step *steps; /* for the handlers that the code calls */
};

/* Takes the code from the disk cache, or else, if `may_compile`, compiles it. On NULL, `declined`
 * has the reason, or is empty if the code merely was not in the cache. Only one thread may call
 * this at a time. */
struct native_code *native_get(const struct ir_kernel *kernel, struct specialisation specialisation,
                               bool may_compile, struct diag *declined);

/* Estimates how many nanoseconds compiling would take. Sets `declined` if the kernel cannot be
 * compiled. */
uint64_t native_expected_cost(const struct ir_kernel *kernel, struct specialisation specialisation,
                              struct diag *declined);

void native_free(struct native_code *native);

/* Returns false, with the reason, if no compiled code can run here. */
bool native_is_possible(struct diag *diag);

void native_make_steps(struct native_code *native);

/* Runs a block, after block_assign(). After OUTCOME_DEOPTIMISED, native_deoptimise() must follow.
 */
enum jit_outcome native_run(const struct native_code *native, struct thread_block *block);

/* Rebuilds the interpreter's state from the spill areas, so that block_run() can finish the block.
 * Returns the reason for deoptimising. */
enum safepoint_kind native_deoptimise(const struct native_code *native, struct thread_block *block);

/* Returns the index of the warp that compiled code was running. */
unsigned native_running_warp(const struct thread_block *block);
