/* The handlers for PTX's system calls (printf, assert, malloc and free), for calls to the device's
 * external functions, and for clocks and sleeping. */
#include "base/clock.h"
#include "engine/interp/handlers.h"
#include "engine/interp/printf_format.h"

/* Reads a 64-bit source, and records the lane in case the value is a wild pointer. */
static uint64_t long_source(struct warp *warp, const struct step *step, unsigned index,
                            unsigned lane)
{
    warp->accessing = step;
    warp->accessing_lane = lane;
    return lane_get(operand_row(warp, step, step->insn->dst_count + index), true, lane);
}

const struct step *run_printf(struct warp *warp, const struct step *step)
{
    struct thread_block *block = warp->block;
    EACH_BIT (lane, warp->active) {
        uint64_t format = long_source(warp, step, 0, lane);
        struct printf_output out = {.buffer = &block->text};
        int count = format ? format_device_printf(&out, &(struct lane_context){warp, step, lane},
                                                  format, long_source(warp, step, 1, lane))
                           : -1;
        if (out.length && !block->replay)
            block->callbacks->print(block->callbacks->context, block->text.bytes, out.length);
        lane_set(operand_row(warp, step, 0), false, lane, (uint32_t)count);
    }
    return step + 1;
}

const struct step *run_assert(struct warp *warp, const struct step *step)
{
    struct thread_block *block = warp->block;
    uint32_t(*ids)[WARP_SIZE] = block->ids[warp->index];
    EACH_BIT (lane, warp->active) {
        struct printf_output out = {.buffer = &block->text};
        const struct lane_context lane_context = {warp, step, lane};
        printf_append(
            &out, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
            translate_or_null(&lane_context, long_source(warp, step, 1, lane)),
            (unsigned)lane_get(operand_row(warp, step, 2), false, lane),
            translate_or_null(&lane_context, long_source(warp, step, 3, lane)),
            (unsigned)block->special[SPECIAL_CTAID_X], (unsigned)block->special[SPECIAL_CTAID_Y],
            (unsigned)block->special[SPECIAL_CTAID_Z], ids[SPECIAL_TID_X][lane],
            ids[SPECIAL_TID_Y][lane], ids[SPECIAL_TID_Z][lane],
            translate_or_null(&lane_context, long_source(warp, step, 0, lane)));
        if (!block->replay)
            block->callbacks->print_assertion(block->callbacks->context, block->text.bytes,
                                              out.length);
    }
    warp_fault(warp, step, __builtin_ctz(warp->active), FAULT_ASSERT, 0);
}

const struct step *run_malloc(struct warp *warp, const struct step *step)
{
    const struct program_callbacks *callbacks = warp->block->callbacks;
    EACH_BIT (lane, warp->active)
        lane_set(
            operand_row(warp, step, 0), true, lane,
            (uintptr_t)callbacks->heap_alloc(callbacks->context, long_source(warp, step, 0, lane)));
    return step + 1;
}

const struct step *run_free(struct warp *warp, const struct step *step)
{
    const struct program_callbacks *callbacks = warp->block->callbacks;
    EACH_BIT (lane, warp->active)
        if (long_source(warp, step, 0, lane))
            callbacks->heap_free(callbacks->context, (void *)long_source(warp, step, 0, lane));
    return step + 1;
}

static uint64_t thread_in_grid(const struct warp *warp, unsigned lane)
{
    const uint64_t *index = &warp->block->special[SPECIAL_CTAID_X];
    const uint64_t *size = &warp->block->special[SPECIAL_NCTAID_X];
    uint64_t block = (index[2] * size[1] + index[1]) * size[0] + index[0];
    return (block * MAX_WARPS + warp->index) * WARP_SIZE + lane;
}

struct lane_call {
    struct external_call call;
    struct lane_context lane_context;
};

static void *translate_argument(const struct external_call *call, const void *pointer)
{
    return translate_or_null(&CONTAINER_OF(call, struct lane_call, call)->lane_context,
                             (uintptr_t)pointer);
}

const struct step *run_external(struct warp *warp, const struct step *step)
{
    const struct ir_insn *insn = step->insn;
    const struct external_function *function = (const void *)warp->block->symbols[insn->imm];
    EACH_BIT (lane, warp->active) {
        uint32_t words[MAX_LISTED_OPERANDS] = {0};
        for (unsigned i = insn->dst_count; i < insn->dst_count + insn->src_count; i++)
            words[i] = (uint32_t)lane_get(listed_row(warp, step, i), false, lane);
        struct lane_call call = {
            .call =
                {
                    .context = warp->block->callbacks->context,
                    .launch = warp->block->launch_context,
                    .thread = thread_in_grid(warp, lane),
                    .arguments = words + insn->dst_count,
                    .results = words,
                    .follow = translate_argument,
                },
            .lane_context = {warp, step, lane},
        };
        warp->accessing = step;
        warp->accessing_lane = lane;
        if (!function->run(&call.call))
            warp_fault(warp, step, lane, FAULT_TRAP, 0);
        for (unsigned i = 0; i < insn->dst_count; i++)
            lane_set(listed_row(warp, step, i), false, lane, words[i]);
    }
    return step + 1;
}

/* The multiprocessors' clocks run at 1 GHz. */
const struct step *run_clock(struct warp *warp, const struct step *step)
{
    uint64_t now = nanoseconds_on(step->imm == CLOCK_CYCLES ? CLOCK_MONOTONIC : CLOCK_REALTIME);
    EACH_BIT (lane, warp->active)
        lane_set(operand_row(warp, step, 0), true, lane, now);
    warp_note_poll(warp, now);
    return step + 1;
}

/* PTX lets a sleep last from zero to twice what was asked, so the warp only yields. */
const struct step *run_sleep(struct warp *warp, const struct step *step)
{
    warp->poll_budget = 0;
    return step + 1;
}
