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

/* Takes the code from the disk cache, or else, if `may_compile` or it is marked hot, compiles it.
 * On NULL, `declined` has the reason, or is empty if the code merely was not in the cache. Only one
 * thread may call this at a time. */
struct native_code *native_get(const struct ir_kernel *kernel, struct specialisation specialisation,
                               bool may_compile, struct diag *declined);

/* Notes in the cache that later processes should compile the kernel without waiting. */
void native_mark_hot(const struct ir_kernel *kernel, struct specialisation specialisation);

/* Estimates how many nanoseconds compiling would take. Sets `declined` if the kernel cannot be
 * compiled. */
uint64_t native_expected_cost(const struct ir_kernel *kernel, struct specialisation specialisation,
                              struct diag *declined);

void native_free(struct native_code *native);

/* Returns false, with the reason, if no compiled code can run here. */
bool native_is_possible(struct diag *diag);

void native_make_steps(struct native_code *native);

/* Sets a block up for the code, after block_assign(). */
struct jit_state *native_prepare(const struct native_code *native, struct thread_block *block);

/* Calls the code that the block was set up for, which runs the whole block unless it is scheduled.
 * Returns false if it has deoptimised. */
bool native_call(struct thread_block *block);

/* After code for a whole block has deoptimised, rebuilds the interpreter's state from the spill
 * areas, so that block_run() can finish the block. Returns the reason for deoptimising. */
enum safepoint_kind native_deoptimise(struct thread_block *block);

/* Makes block_run() use scheduled code wherever it can. The block may have run for a while. */
void native_attach(const struct native_code *native, struct thread_block *block);

/* Whether a block that block_run() has finished ran scheduled code from its start, and never
 * deoptimised. The reason is SAFEPOINT_KIND_COUNT unless it did. */
bool native_ran_whole(const struct thread_block *block, enum safepoint_kind *deopt_reason);

/* Returns the index of the warp that compiled code was running. */
unsigned native_running_warp(const struct thread_block *block);
