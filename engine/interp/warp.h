/* A warp in the interpreter: its registers, and its divergence and reconvergence.
 *
 * Lanes that are at the same step form a path. One path runs, and the others are parked. The next
 * to run is the path deepest in calls and then earliest in the code, so that paths catch each other
 * up and merge. */
#pragma once

#include "engine/interp/code.h"

#define ALL_LANES UINT32_MAX

/* Loops over the indices of the bits that are set in `mask`. */
#define EACH_BIT(bit, mask)                                                                        \
    for (uint32_t bit##_rest = (mask), bit; bit##_rest && (bit = __builtin_ctz(bit##_rest), true); \
         bit##_rest &= bit##_rest - 1)

struct byte_buffer {
    char *bytes;
    size_t size;
};

/* Grows the buffer to at least `size` bytes, keeping its contents. */
void buffer_reserve(struct byte_buffer *buffer, size_t size);

struct register_file {
    struct byte_buffer banks[2];
};

struct call_frame {
    uint32_t rows[2]; /* where the function's rows start, in BANK_32 and BANK_64 */
    uint32_t stack;   /* where its local variables start, in the thread's stack */
    uint32_t depth;
};

enum path_state {
    PATH_READY,
    PATH_YIELDED,       /* it was spinning, and does not run until the warp's next turn */
    PATH_AT_COLLECTIVE, /* here and below, `step` is the instruction that waits */
    PATH_AT_BARRIER,
};

struct warp_path {
    uint32_t step;
    uint32_t lanes;
    struct call_frame frame;
    enum path_state state;
};

struct warp {
    char *banks[BANK_COUNT]; /* each minus its own number, so that a row_ref can be added */
    uint32_t active;
    uint32_t parked_count;
    uint32_t reconverge_at; /* at this step or beyond, a parked path may have to run first */
    int32_t poll_budget;    /* spent by polling; at 0, a loop yields */
    const struct step *steps;
    struct thread_block *block;
    const struct step *accessing; /* the last step to touch memory */
    uint32_t accessing_lane;      /* the lane, for an OP_INDIRECT operation */
    uint32_t live;
    const struct step *resume;     /* where a converged warp resumes, without being parked */
    const struct step *yielded_at; /* set by a handler that ends the turn of the whole warp */
    uint32_t index;
    uint32_t votes; /* counted at the barrier that it last passed */
    struct call_frame frame;
    uint64_t last_poll;
    const void *last_polled; /* its generic address */
    struct register_file *file;
    struct warp_path parked[WARP_SIZE];
};

enum { FULL_POLL_BUDGET = 1024, REPEATED_POLL_COST = FULL_POLL_BUDGET / 4 };

static inline void *row_at(const struct warp *warp, row_ref row)
{
    return __builtin_assume_aligned(warp->banks[row % BANK_COUNT] + row, 64);
}

static inline void *operand_row(const struct warp *warp, const struct step *step, unsigned index)
{
    return row_at(warp, step->operands[index]);
}

/* Like operand_row(), for an OP_LISTED operation, whose immediate is only in step->insn. */
static inline void *listed_row(const struct warp *warp, const struct step *step, unsigned index)
{
    return row_at(warp, step->list->operands[index]);
}

/* Returns a row of a frame that need not be the running path's. */
void *row_in_frame(const struct warp *warp, const struct call_frame *frame, row_ref row);

static inline uint64_t lane_get(const void *row, bool wide, unsigned lane)
{
    return wide ? ((const uint64_t *)row)[lane] : ((const uint32_t *)row)[lane];
}

static inline void lane_set(void *row, bool wide, unsigned lane, uint64_t value)
{
    if (wide)
        ((uint64_t *)row)[lane] = value;
    else
        ((uint32_t *)row)[lane] = (uint32_t)value;
}

/* Makes room for a procedure's rows in `frame`. */
void warp_reserve_rows(struct warp *warp, const struct call_frame *frame,
                       const struct procedure *procedure);

static inline void warp_enter_frame(struct warp *warp, const struct call_frame *frame)
{
    /* The sums are done on integers, since the banks of compiled code's warp are null. */
    for (enum bank bank = BANK_32; bank <= BANK_64; bank++)
        warp->banks[bank] =
            (char *)((uintptr_t)warp->file->banks[bank].bytes + frame->rows[bank] - bank);
    warp->frame = *frame;
}

void warp_park(struct warp *warp, uint32_t step, uint32_t lanes, const struct call_frame *frame,
               enum path_state state);

/* Parks the running path. */
void warp_park_active(struct warp *warp, uint32_t step, enum path_state state);

/* Called when no path is running. Starts the best path and returns its step, or NULL if none is
 * ready. */
const struct step *warp_switch(struct warp *warp);

const struct step *warp_jump_slowly(struct warp *warp, const struct step *from, uint32_t target);
const struct step *warp_diverge(struct warp *warp, const struct step *branch, uint32_t taken);

static inline const struct step *warp_jump(struct warp *warp, const struct step *from,
                                           uint32_t target)
{
    if (LIKELY(target < warp->reconverge_at && warp->poll_budget > 0))
        return warp->steps + target;
    return warp_jump_slowly(warp, from, target);
}

/* A poll that reads the same as the last one suggests a spin, and uses up the poll budget
 * quickly. */
static inline void warp_note_poll(struct warp *warp, uint64_t finding)
{
    if (warp->poll_budget > 0)
        warp->poll_budget -= finding == warp->last_poll ? REPEATED_POLL_COST : 1;
    warp->last_poll = finding;
}

/* Completes the collectives whose members have all come. */
void collectives_complete(struct warp *warp);
