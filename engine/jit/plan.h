/* The JIT's plan for one kernel and block shape: every decision about the code, made without LLVM.
 *
 * A compiled kernel is one function that runs a whole thread block, with each warp's 32 lanes in
 * vectors. It runs a warp as far as its next barrier, spills the live registers, and goes on to the
 * next warp. When a warp diverges, each basic block has a mask of the pending lanes, which wait
 * there, and the earliest basic block runs first, as in the interpreter.
 *
 * Compiled code has no slow paths. At something rare, it spills in the same way and deoptimises:
 * the interpreter runs the rest of that thread block.
 *
 * A kernel whose warps wait for one another in other ways than at a plain barrier gets scheduled
 * code instead, which runs one turn of one warp. See turns.c. */
#pragma once

#include "engine/ir/analysis.h"
#include "engine/jit/affine.h"

/* The facts that code is compiled for. It has no padding, so that it can be compared and hashed. */
struct specialisation {
    struct extent shape;
    uint32_t stack_bytes;
    uint32_t speculates;       /* assumes that indices neither wrap around nor have a sign */
    uint32_t is_timed;         /* --kernel-timeout is set */
    uint32_t is_scheduled;     /* the code runs one turn of a warp, and not a whole block */
    uint32_t checks_addresses; /* the launch has a `may_access` */
};

enum safepoint_kind {
    /* Compiled code yields to the next warp at the first four kinds, and resumes later. Yielding
     * in a grid-stride loop makes a block's warps go through memory side by side. */
    SAFEPOINT_GRID_STRIDE,
    SAFEPOINT_POLLING, /* this and the next are only in scheduled code */
    SAFEPOINT_SIGNAL,  /* lets other warps see an mbarrier's phase before it changes again */
    SAFEPOINT_BARRIER,
    /* At the other kinds, compiled code deoptimises. */
    SAFEPOINT_DIVERGED, /* lanes that a barrier or a collective needs are elsewhere */
    SAFEPOINT_WRAPPED,  /* a 32-bit index wraps around within the warp, or is negative */
    SAFEPOINT_SPINNING, /* a polling loop has gone on too long */
    SAFEPOINT_TIMEOUT,
    SAFEPOINT_CALL, /* of a function that may wait for other threads */
    SAFEPOINT_KIND_COUNT
};

/* A point, just before an instruction, where compiled code can spill a warp's state and leave
 * it. */
struct safepoint {
    enum safepoint_kind kind;
    uint32_t block, insn;
};

static inline bool safepoint_yields(const struct safepoint *safepoint)
{
    return safepoint->kind <= SAFEPOINT_BARRIER;
}

/* Each warp has a spill area: this header, and then the slots of registers and lane masks. */
struct spill_header {
    uint32_t safepoint; /* the index of the warp's safepoint, or one of the two below */
    uint32_t live, active;
};

enum { WARP_NOT_STARTED = INT32_MAX - 1, WARP_FINISHED = INT32_MAX };

enum { CACHE_LINE = 64 };

enum value_storage {
    STORAGE_REGISTER,       /* in the host's registers, and spilled at safepoints */
    STORAGE_SPILLED,        /* spilled at its one definition, and reloaded where it is used */
    STORAGE_REMATERIALISED, /* a constant, a parameter or the like: never spilled */
};

struct value_plan {
    struct affine_form form;
    enum value_storage storage;
    uint32_t slot;             /* its offset in the spill area, or 0 */
    const struct ir_insn *def; /* its definition, if it has only one */
    ir_value base; /* the parameter or symbol that this address is a small offset from, or 0 */
    bool blended;  /* written under a mask, since waiting lanes need its old value */
    bool scales_with_grid;  /* computed from the grid's size */
    bool comes_from_memory; /* computed from a varying load */
    bool
        has_uniform_stride; /* probably steps from lane to lane by an amount that is not constant */
};

struct basic_block_plan {
    bool diverges;
    bool may_be_empty;    /* control can reach it when no lanes wait there */
    bool all_alive;       /* the warp is full here, and none of its lanes can have exited */
    uint32_t loop_end;    /* the last basic block that jumps back to it, or 0 */
    bool loop_is_open;    /* the loop can be entered in the middle, as after a barrier */
    uint32_t first_entry; /* the earliest basic block from which control comes */
    uint32_t slot;        /* the spill slot for the mask of its waiting lanes, or 0 */
    uint32_t first_insn;  /* counting through the whole function */
    uint32_t first_safepoint;
};

struct jit_plan {
    const struct ir_kernel *kernel;
    const struct ir_function *fn;
    struct specialisation specialisation;
    struct value_plan *values;
    struct basic_block_plan *blocks;
    struct ir_lists live_in;
    struct ir_lists frontiers; /* for each basic block, the later ones where lanes may wait */
    VEC(struct safepoint) safepoints; /* in the order of the code */
    struct ir_lists safepoint_live;
    uint32_t insn_count, warp_count, spill_area_bytes;
    bool yields;          /* some safepoints yield to the next warp */
    bool calls_run_alone; /* no function that is called waits for another thread, or exits */
    bool strides;         /* some of those are in grid-stride loops */
};

/* Returns NULL, with the reason, for a kernel that is better left to the interpreter. */
struct jit_plan *plan_create(const struct ir_kernel *kernel, struct specialisation specialisation,
                             struct diag *declined);
void plan_free(struct jit_plan *plan);

/* Whether only scheduled code can run the kernel in blocks of this shape. */
bool plan_needs_scheduler(const struct ir_kernel *kernel, struct extent shape);

/* Whether compiled code leaves the instruction to a safepoint, with nothing more to emit. */
bool plan_only_stops_at(const struct jit_plan *plan, const struct ir_insn *insn);

static inline const struct affine_form *plan_form(const struct jit_plan *plan, ir_value value)
{
    return &plan->values[value].form;
}

/* The form of an instruction's results, before it is joined with the forms of their registers. */
struct affine_result plan_derive(const struct jit_plan *plan, const struct ir_insn *insn);

#define NO_BLOCK UINT32_MAX

/* The basic block to which a block's lanes go next, or NO_BLOCK if they only exit. */
static inline uint32_t plan_successor(const struct jit_plan *plan, uint32_t block, unsigned index)
{
    uint32_t next = plan->fn->blocks.items[block].succ[index];
    return plan->fn->blocks.items[next].insns.items[0].op == OP_EXIT ? NO_BLOCK : next;
}

static inline uint32_t plan_first_pending(const struct jit_plan *plan, uint32_t block)
{
    return ir_list_length(&plan->frontiers, block)
               ? plan->frontiers.items[plan->frontiers.starts[block]]
               : NO_BLOCK;
}

/* The size of a value's spill slot: a scalar for each group, a vector, or a predicate's mask. */
uint32_t plan_slot_bytes(const struct jit_plan *plan, ir_value value);

static inline bool is_small_offset(int64_t offset)
{
    return offset == (int32_t)offset;
}

/* The later stages of plan_create(), each in a file of its own. */
void plan_find_frontiers(struct jit_plan *plan);
void plan_find_safepoints(struct jit_plan *plan);
void plan_find_bases(struct jit_plan *plan);
