/* A kernel's machine code for one specialisation, and running a block with it. */
#pragma once

#include "engine/jit/compiler.h"

struct native {
    struct plan *plan;
    struct loaded_code code;
    struct arena arena;
    struct step *steps;  /* for the handlers that the code calls */
    struct native *next; /* once discarded */
};

/* Takes the code from the disk cache, or else, if `may_compile`, compiles it. NULL if there is
 * none; `declined` then has the reason, or is empty if the code only was not in the cache. For one
 * thread at a time, with a large stack. */
struct native *native_obtain(const struct ir_kernel *kernel, struct specialisation specialisation,
                             bool may_compile, struct diag *declined);

/* About how many nanoseconds compiling would take. It may decline, as native_obtain would. */
uint64_t native_expected_cost(const struct ir_kernel *kernel, struct specialisation specialisation,
                              struct diag *declined);

/* From any thread. It never waits for the compiler. */
void native_discard(struct native *native);

/* Loads the module that holds LLVM. False, with the reason, if no compiled code can run here. */
bool native_is_possible(struct diag *diag);

void native_make_steps(struct native *native);

/* Runs a block that has been assigned. After OUTCOME_STOPPED, native_hand_over must follow. */
enum outcome native_run(const struct native *native, struct block *block);

/* Sets the block up for the interpreter to go on with, and tells why it has to. */
enum site_kind native_hand_over(const struct native *native, struct block *block);

/* The warp that was running. */
unsigned native_running_warp(const struct block *block);
