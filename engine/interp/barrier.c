/* A thread block's barriers in the interpreter. A barrier counts warps, and a warp arrives when all
 * its live lanes have. */
#include "engine/interp/handlers.h"

static struct block_barrier *count_arrival(struct warp *warp, const struct step *step,
                                           unsigned lane, uint32_t number, uint32_t threads)
{
    struct thread_block *block = warp->block;
    if (number >= NAMED_BARRIERS && step->insn->imm != BARRIER_OF_WARPGROUP)
        warp_fault(warp, step, lane, FAULT_ILLEGAL_INSTRUCTION, 0);
    block->barriers_in_use |= 1U << number;
    block->counts_threads |= threads != 0;
    block->barriers[number].arrived++;
    block->barriers[number].threads = threads;
    NOTIFY_CHECKER(block, arrived, warp, step, number);
    return &block->barriers[number];
}

void barrier_arrive_whole(struct warp *warp, const struct step *step, uint32_t number,
                          uint32_t threads, uint32_t votes)
{
    struct block_barrier *barrier =
        count_arrival(warp, step, __builtin_ctz(warp->active), number, threads);
    barrier->votes += votes;
    if (step->insn->op != OP_BARRIER_ARRIVE)
        barrier->waiting |= 1U << warp->index;
    warp->resume = step + 1;
}

const struct step *run_barrier(struct warp *warp, const struct step *step)
{
    if (warp->parked_count || step->insn->op != OP_BARRIER) {
        warp_park_active(warp, (uint32_t)(step - warp->steps), PATH_AT_BARRIER);
        return warp_switch(warp);
    }
    unsigned lane = __builtin_ctz(warp->active);
    const uint32_t *number = operand_row(warp, step, 0), *threads = operand_row(warp, step, 1);
    barrier_arrive_whole(warp, step, number[lane], threads[lane], 0);
    return NULL;
}

static const uint32_t *source_row(const struct warp *warp, const struct warp_path *path,
                                  unsigned index)
{
    const struct step *step = warp->steps + path->step;
    return row_in_frame(warp, &path->frame, step->operands[step->insn->dst_count + index]);
}

static uint32_t source_value(const struct warp *warp, const struct warp_path *path, unsigned index)
{
    return source_row(warp, path, index)[__builtin_ctz(path->lanes)];
}

static enum ir_op op_at(const struct warp *warp, const struct warp_path *path)
{
    return warp->steps[path->step].insn->op;
}

static void pass(struct warp *warp, struct warp_path *path, uint32_t votes)
{
    if (op_at(warp, path) == OP_BARRIER_COUNT) {
        uint32_t *result = row_in_frame(warp, &path->frame, warp->steps[path->step].operands[0]);
        EACH_BIT (lane, path->lanes)
            result[lane] = votes;
    }
    path->step++;
    path->state = PATH_READY;
}

static void pass_all(struct warp *warp, uint32_t votes)
{
    for (struct warp_path *path = warp->parked; path < warp->parked + warp->parked_count; path++)
        pass(warp, path, votes);
    warp->votes = votes;
    warp->block->runnable |= 1U << warp->index;
}

void barrier_arrive(struct warp *warp)
{
    struct warp_path *first = warp->parked, *end = first + warp->parked_count;
    for (const struct warp_path *path = first; path < end; path++)
        if (path->state != PATH_AT_BARRIER ||
            (path > first && source_value(warp, path, 0) != source_value(warp, first, 0)))
            return;
    struct block_barrier *barrier =
        count_arrival(warp, warp->steps + first->step, __builtin_ctz(first->lanes),
                      source_value(warp, first, 0), source_value(warp, first, 1));
    for (const struct warp_path *path = first; path < end; path++)
        if (op_at(warp, path) == OP_BARRIER_COUNT)
            EACH_BIT (lane, path->lanes)
                barrier->votes += source_row(warp, path, 2)[lane] & 1;
    if (op_at(warp, first) == OP_BARRIER_ARRIVE)
        pass_all(warp, 0);
    else
        barrier->waiting |= 1U << warp->index;
}

void barriers_release(struct thread_block *block)
{
    EACH_BIT (number, block->barriers_in_use) {
        struct block_barrier *barrier = &block->barriers[number];
        bool is_full = barrier->threads && barrier->arrived * WARP_SIZE >= barrier->threads;
        if (!is_full && barrier->waiting != block->live)
            continue;
        NOTIFY_CHECKER(block, barrier_opens, block, number);
        EACH_BIT (index, barrier->waiting)
            pass_all(&block->warps[index], barrier->votes);
        *barrier = (struct block_barrier){0};
        block->barriers_in_use &= ~(1U << number);
    }
}
