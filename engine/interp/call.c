/* The handlers for calls that were not inlined, and for returns. Each lane has its own stack of
 * rows, and its own return address. */
#include "engine/interp/handlers.h"

static void copy_words(struct warp *warp, uint32_t lanes, const struct call_frame *to_frame,
                       row_ref to, row_ref from)
{
    uint32_t *target = row_in_frame(warp, to_frame, to);
    const uint32_t *source = row_in_frame(warp, &warp->frame, from);
    EACH_BIT (lane, lanes)
        target[lane] = source[lane];
}

/* Returns the next frame. `direction` is 1 to enter a procedure that `caller` calls, and -1 to
 * return to `caller`. */
static struct call_frame step_frame(const struct warp *warp, const struct procedure *caller,
                                    uint32_t direction)
{
    struct call_frame frame = warp->frame;
    frame.rows[BANK_32] += direction * caller->bytes[BANK_32];
    frame.rows[BANK_64] += direction * caller->bytes[BANK_64];
    frame.stack += direction * (caller->fn->frame_bytes + warp->block->code->ir->frame_alignment);
    frame.depth += direction;
    return frame;
}

static void enter(struct warp *warp, const struct step *step, const struct procedure *callee,
                  uint32_t lanes)
{
    enum { MAX_ROW_BYTES = 1 << 30 };
    const struct ir_insn *insn = step->insn;
    struct call_frame frame = step_frame(warp, step->list->caller, 1);
    if (frame.stack + callee->fn->frame_bytes > warp->block->special[SPECIAL_STACK_SIZE] ||
        MAX(frame.rows[BANK_32], frame.rows[BANK_64]) > MAX_ROW_BYTES)
        warp_fault(warp, step, __builtin_ctz(lanes), FAULT_STACK_OVERFLOW, 0);
    warp_reserve_rows(warp, &frame, callee);

    unsigned first = insn->op == OP_CALL_INDIRECT;
    const row_ref *arguments = step->list->operands + insn->dst_count + first;
    for (size_t i = 0; i < MIN(insn->src_count - first, callee->fn->params.count); i++)
        copy_words(warp, lanes, &frame, callee->rows[callee->fn->params.items[i]], arguments[i]);
    uint32_t *return_address = row_in_frame(warp, &frame, BANK_32);
    EACH_BIT (lane, lanes)
        return_address[lane] = (uint32_t)(step - warp->steps);
    warp_park(warp, callee->entry, lanes, &frame, PATH_READY);
}

/* Of `lanes`, those whose value in `row` is the same as the first one's. */
static uint32_t like_first(const void *row, bool wide, uint32_t lanes)
{
    uint32_t alike = 0;
    EACH_BIT (lane, lanes)
        alike |= (uint32_t)(lane_get(row, wide, lane) == lane_get(row, wide, __builtin_ctz(lanes)))
                 << lane;
    return alike;
}

static const struct procedure *procedure_at(struct warp *warp, const struct step *step,
                                            unsigned lane, uint64_t pointer)
{
    const struct interp_code *code = warp->block->code;
    for (size_t i = 1; i < code->ir->functions.count && pointer; i++)
        if (code->procedures[i].fn->pointer == pointer)
            return &code->procedures[i];
    warp_fault(warp, step, lane, FAULT_INVALID_CALL, pointer);
}

const struct step *run_call(struct warp *warp, const struct step *step)
{
    if (step->insn->op == OP_CALL) {
        enter(warp, step, &warp->block->code->procedures[step->insn->imm], warp->active);
        return warp_switch(warp);
    }
    for (uint32_t rest = warp->active, lanes; rest; rest &= ~lanes) {
        const uint64_t *pointers =
            row_in_frame(warp, &warp->frame, step->list->operands[step->insn->dst_count]);
        unsigned lane = __builtin_ctz(rest);
        lanes = like_first(pointers, true, rest);
        enter(warp, step, procedure_at(warp, step, lane, pointers[lane]), lanes);
    }
    return warp_switch(warp);
}

const struct step *run_return(struct warp *warp, const struct step *step)
{
    const uint32_t *return_address = row_at(warp, BANK_32);
    for (uint32_t rest = warp->active, lanes; rest; rest &= ~lanes) {
        uint32_t call_index = return_address[__builtin_ctz(rest)];
        const struct step *call = warp->steps + call_index;
        struct call_frame frame = step_frame(warp, call->list->caller, UINT32_MAX);
        lanes = like_first(return_address, false, rest);
        for (unsigned i = 0; i < MIN(step->insn->src_count, call->insn->dst_count); i++)
            copy_words(warp, lanes, &frame, call->list->operands[i], step->list->operands[i]);
        warp_park(warp, call_index + 1, lanes, &frame, PATH_READY);
    }
    return warp_switch(warp);
}
