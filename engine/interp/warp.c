/* Parks, merges and switches between the paths of a divergent warp, and handles jumps and exits. */
#include <string.h>

#include "engine/interp/handlers.h"

void buffer_reserve(struct byte_buffer *buffer, size_t size)
{
    if (size <= buffer->size && buffer->bytes)
        return;
    size = MAX(size, 2 * buffer->size);
    char *bytes = memset(xalloc_aligned(size), 0, size);
    if (buffer->bytes)
        memcpy(bytes, buffer->bytes, buffer->size);
    free(buffer->bytes);
    *buffer = (struct byte_buffer){bytes, size};
}

void warp_reserve_rows(struct warp *warp, const struct call_frame *frame,
                       const struct procedure *procedure)
{
    for (enum bank bank = BANK_32; bank <= BANK_64; bank++)
        buffer_reserve(&warp->file->banks[bank],
                       (size_t)frame->rows[bank] + procedure->bytes[bank]);
}

void *row_in_frame(const struct warp *warp, const struct call_frame *frame, row_ref row)
{
    enum bank bank = row % BANK_COUNT;
    return bank > BANK_64 ? row_at(warp, row)
                          : warp->file->banks[bank].bytes + frame->rows[bank] + (row - bank);
}

static bool same_frame(const struct call_frame *a, const struct call_frame *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static bool can_run(enum path_state state)
{
    return state <= PATH_YIELDED;
}

void warp_park(struct warp *warp, uint32_t step, uint32_t lanes, const struct call_frame *frame,
               enum path_state state)
{
    struct warp_path *path = warp->parked;
    for (; path < warp->parked + warp->parked_count; path++) {
        if (path->step == step && can_run(path->state) == can_run(state) &&
            same_frame(&path->frame, frame)) {
            path->lanes |= lanes;
            /* The merged path stays yielded, or two spinning paths could keep waking each other and
             * starve a third. */
            path->state = MAX(path->state, state);
            return;
        }
    }
    *path = (struct warp_path){step, lanes, *frame, state};
    warp->parked_count++;
}

void warp_park_active(struct warp *warp, uint32_t step, enum path_state state)
{
    warp_park(warp, step, warp->active, &warp->frame, state);
}

static bool comes_before(const struct warp_path *a, const struct warp_path *b)
{
    return a->frame.depth != b->frame.depth ? a->frame.depth > b->frame.depth : a->step < b->step;
}

const struct step *warp_switch(struct warp *warp)
{
    struct warp_path *best = NULL;
    for (struct warp_path *path = warp->parked; path < warp->parked + warp->parked_count; path++)
        if (path->state == PATH_READY && (!best || comes_before(path, best)))
            best = path;
    if (!best)
        return NULL;

    const struct step *step = warp->steps + best->step;
    warp->active = best->lanes;
    warp_enter_frame(warp, &best->frame);
    if (best != &warp->parked[--warp->parked_count])
        *best = warp->parked[warp->parked_count];

    warp->reconverge_at = NO_STEP;
    for (struct warp_path *path = warp->parked; path < warp->parked + warp->parked_count; path++)
        if (can_run(path->state) && path->frame.depth == warp->frame.depth)
            warp->reconverge_at = MIN(warp->reconverge_at, path->step);
    return step;
}

static void end_lanes(struct warp *warp, const struct step *last, uint32_t lanes)
{
    NOTIFY_CHECKER(warp->block, lanes_ended, warp, last, lanes);
    warp->live &= ~lanes;
    if (warp->parked_count)
        collectives_complete(warp);
}

const struct step *warp_jump_slowly(struct warp *warp, const struct step *from, uint32_t target)
{
    bool yields = warp->poll_budget <= 0 && target <= from - warp->steps;
    if (target == NO_STEP)
        return run_exit(warp, from);
    if (yields)
        warp->poll_budget = FULL_POLL_BUDGET;
    warp_park_active(warp, target, yields ? PATH_YIELDED : PATH_READY);
    return warp_switch(warp);
}

const struct step *warp_diverge(struct warp *warp, const struct step *branch, uint32_t taken)
{
    bool taken_first = branch->target < branch->other_target;
    uint32_t first = taken_first ? branch->target : branch->other_target;
    uint32_t later = taken_first ? branch->other_target : branch->target;
    uint32_t later_lanes = taken_first ? warp->active & ~taken : taken;
    warp->active &= ~later_lanes;
    if (later == NO_STEP) {
        uint32_t parked_before = warp->parked_count;
        end_lanes(warp, branch, later_lanes);
        if (parked_before) /* the exit may have completed a collective */
            warp->reconverge_at = 0;
    } else {
        warp_park(warp, later, later_lanes, &warp->frame, PATH_READY);
        warp->reconverge_at = MIN(warp->reconverge_at, later);
    }
    return warp_jump(warp, branch, first);
}

const struct step *run_jump(struct warp *warp, const struct step *step)
{
    return warp_jump(warp, step, step->target);
}

const struct step *run_exit(struct warp *warp, const struct step *step)
{
    end_lanes(warp, step, warp->active);
    return warp_switch(warp);
}
