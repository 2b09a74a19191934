/* The interface of accel-compiler, the program that holds LLVM, and the calling convention of the
 * code that it generates. */
#pragma once

#include "base/run/options.h"
#include "engine/interp/block.h"
#include "engine/jit/plan.h"

enum { PREFETCH_HISTORY_SLOTS = 32 };

/* Scheduled code ends a warp's turn after this many rounds of polling loops. */
enum { SPINS_IN_TURN = 64 };

enum jit_outcome {
    OUTCOME_FINISHED,    /* with the block, or if the code is scheduled, with the warp's turn */
    OUTCOME_DEOPTIMISED, /* at the safepoint in the running warp's spill area */
    OUTCOME_MISALIGNED,  /* some access had a misaligned address */
};

/* A compiled kernel. `spill_areas` is the member of `jit_state`. The code holds no absolute
 * address, so it can be cached on disk. */
struct jit_state;
typedef enum jit_outcome compiled_block(struct jit_state *jit_state,
                                        const struct thread_block *block, char *spill_areas);

/* The memory that compiled code works in while it runs one thread block. To run a rare instruction
 * through the interpreter's handler, the code puts the operands in `rows`, results first, and calls
 * the handler with `warp`. */
struct jit_state {
    struct warp warp; /* for handlers; `index` is the running warp's */
    struct register_file unused_file;
    const struct jit_plan *plan;
    compiled_block *run;
    uint32_t votes;         /* counted at the barrier that was last passed */
    uint32_t barrier_held;  /* keeps the barrier shut this round: some warps are still in a loop */
    bool has_started_block; /* in the interpreter, for the functions that the code calls */

    /* Scheduled code leaves these at the end of a turn, and in `votes` those of its own warp. */
    uint32_t barrier, barrier_threads, spins_left;
    /* The state of turns.c. */
    uint32_t spilled_warps;        /* whose registers are in their spill areas, and not in rows */
    uint8_t spun_turns[MAX_WARPS]; /* ended by polling, while other lanes waited */
    enum safepoint_kind deopt_reason;
    bool was_attached_late;

    uint64_t last_addresses[MAX_WARPS][PREFETCH_HISTORY_SLOTS]; /* only for prefetching */
    _Alignas(64) char rows[MAX_LISTED_OPERANDS][ROW_BYTES_64];
    _Alignas(64) char spill_areas[];
};

/* Linked code and its constants, which run from the start of any page. */
struct object_code {
    void *bytes; /* from malloc */
    size_t size;
};

#define COMPILER_NAME "accel-compiler"

/* The compiler reads this and then the kernel's IR. It writes the code to its standard output, or
 * else fails, and says why in the last line of its standard error. */
struct compile_request {
    struct specialisation specialisation;
    enum simd simd;
    bool dumps;       /* LLVM's IR, to standard error */
    uint32_t seconds; /* of processor time, after which the compiler ends by SIGPROF */
};
