/* How a kernel is compiled for one shape of block: all the decisions, and no LLVM.
 *
 * Compiled code runs each warp as far as its next barrier, saves what is live, and goes on to the
 * next warp. Within a warp it follows the interpreter's rule, earliest block first, with a mask of
 * pending lanes for each block. Where it meets something rare, it saves the same way and hands the
 * rest of the block of threads over to the interpreter. */
#pragma once

#include "engine/ir/analysis.h"
#include "engine/jit/form.h"

/* What code is specialised on. It has no padding, so that it can be compared and hashed. */
struct specialisation {
    struct extent shape;
    uint32_t stack_bytes;
    uint32_t speculates;   /* that indices do not wrap around within a warp */
    uint32_t is_timed;     /* by --kernel-timeout */
    uint32_t checks_reach; /* the launch has a `may_access` */
};

enum site_kind {
    SITE_STRIDE,   /* so that a block's warps go through a grid-stride loop side by side */
    SITE_BARRIER,  /* compiled code goes on from these two later */
    SITE_DIVERGED, /* at the rest, the interpreter does */
    SITE_WRAPPED,
    SITE_SPINNING,
    SITE_TIMEOUT,
    SITE_CALL,
    SITE_NAMED_BARRIER,
    SITE_KIND_COUNT
};

/* A point, just before an instruction, where a warp may stop. */
struct site {
    enum site_kind kind;
    uint32_t block, insn;
};

static inline bool site_resumes(const struct site *site)
{
    return site->kind <= SITE_BARRIER;
}

/* Each warp has a record: this, and then the slots. */
struct record_header {
    uint32_t site; /* an index, or one of the two below */
    uint32_t live, active;
};

enum { RECORD_FRESH = INT32_MAX - 1, RECORD_FINISHED = INT32_MAX };

enum storage {
    STORAGE_CARRIED, /* in the host's registers; saved to its slot at sites */
    STORAGE_HOMED,   /* written once, so saved then, and loaded where it is needed */
    STORAGE_REMADE,  /* a constant, a parameter or the like: never saved */
};

struct value_plan {
    struct form form;
    enum storage storage;
    uint32_t slot;             /* its offset in the record, or 0 */
    const struct ir_insn *def; /* if there is only one */
    ir_value base;             /* a parameter or a symbol that it is a small offset from, or 0 */
    bool blended;              /* written while other lanes still need what it held */
    bool scales_with_grid;     /* computed from the grid's size */
    bool comes_from_memory;    /* computed from what lanes loaded each for itself */
};

struct block_plan {
    bool diverges;
    bool may_be_empty;    /* it can be reached with no lanes pending at it */
    bool all_alive;       /* no lane of a whole warp can have exited */
    uint32_t loop_end;    /* the last block that jumps back to it, or 0 */
    bool loop_is_open;    /* the loop can be entered in the middle, as after a barrier */
    uint32_t first_entry; /* the earliest block from which control comes */
    uint32_t slot;        /* for its pending lanes, or 0 */
    uint32_t first_insn;  /* counting through the whole function */
    uint32_t first_site;
};

struct plan {
    const struct ir_kernel *kernel;
    const struct ir_function *fn;
    struct specialisation specialisation;
    struct value_plan *values;
    struct block_plan *blocks;
    struct ir_lists live_in;
    struct ir_lists frontiers; /* for each block, the later ones where lanes may be pending */
    VEC(struct site) sites;    /* in the order of the code */
    struct ir_lists site_values;
    uint32_t insn_count, warp_count, record_bytes;
    bool takes_turns; /* there are sites that compiled code goes on from */
    bool strides;
};

/* NULL, with the reason, for a kernel that is better left to the interpreter. */
struct plan *plan_create(const struct ir_kernel *kernel, struct specialisation specialisation,
                         struct diag *declined);
void plan_free(struct plan *plan);

static inline const struct form *plan_form(const struct plan *plan, ir_value value)
{
    return &plan->values[value].form;
}

/* The form of an instruction's results, before it is joined with their registers'. */
struct derivation plan_derive(const struct plan *plan, const struct ir_insn *insn);

#define NO_BLOCK UINT32_MAX

/* Where a block's lanes go next; NO_BLOCK if only to exit. */
static inline uint32_t plan_successor(const struct plan *plan, uint32_t block, unsigned index)
{
    uint32_t next = plan->fn->blocks.items[block].succ[index];
    return plan->fn->blocks.items[next].insns.items[0].op == OP_EXIT ? NO_BLOCK : next;
}

static inline uint32_t plan_first_pending(const struct plan *plan, uint32_t block)
{
    return ir_list_length(&plan->frontiers, block)
               ? plan->frontiers.items[plan->frontiers.starts[block]]
               : NO_BLOCK;
}

/* The bytes of a slot: a scalar for each group, a vector, or a predicate's mask. */
uint32_t plan_slot_bytes(const struct plan *plan, ir_value value);

static inline bool is_small_offset(int64_t offset)
{
    return offset == (int32_t)offset;
}

/* The steps of plan_create. */
void plan_find_frontiers(struct plan *plan);
void plan_find_sites(struct plan *plan);
void plan_find_bases(struct plan *plan);
