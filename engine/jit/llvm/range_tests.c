/* Emits scalar tests that can show a comparison to be the same in all lanes, from the least and
 * greatest values of two affine operands. Between the barriers of a tree reduction, most warps have
 * no lane within the bound, and these tests find that out much sooner than a vector comparison. */
#include "engine/jit/llvm/emitter.h"

/* The least and greatest values of an affine operand, in the order of unsigned numbers. */
struct lane_range {
    LLVMValueRef low, high;
    LLVMValueRef does_not_wrap; /* the lanes' values do not wrap around */
};

static bool has_range(const struct affine_form *form)
{
    struct offset_range span = affine_offset_range(form, 0, WARP_SIZE);
    return affine_is_uniform(form) || (form->groups == 1 && span.high - span.low <= INT32_MAX);
}

static struct lane_range range_of(struct emitter *e, ir_value reg, bool is_signed)
{
    const struct affine_form *form = plan_form(e->plan, reg);
    struct offset_range span = affine_offset_range(form, 0, WARP_SIZE);
    uint32_t to_low = (uint32_t)(span.low - form->offsets[0]) + ((uint32_t)is_signed << 31),
             width = (uint32_t)(span.high - span.low);
    LLVMValueRef low = LLVMBuildAdd(e->b, read_lane(e, reg, 0), word(e, to_low), "");
    return (struct lane_range){
        low, LLVMBuildAdd(e->b, low, word(e, width), ""),
        LLVMBuildICmp(e->b, LLVMIntULE, low, word(e, UINT32_MAX - width), "")};
}

struct uniformity_tests emit_range_tests(struct emitter *e, const struct ir_insn *insn)
{
    bool is_strict = insn->op == OP_LT_U || insn->op == OP_LT_S,
         is_signed = insn->op == OP_LT_S || insn->op == OP_LE_S;
    if (!e->plan->yields || insn->wide || !(is_strict || is_signed || insn->op == OP_LE_U) ||
        !has_range(plan_form(e->plan, insn->src[0])) ||
        !has_range(plan_form(e->plan, insn->src[1])))
        return (struct uniformity_tests){0};
    struct lane_range x = range_of(e, insn->src[0], is_signed),
                      y = range_of(e, insn->src[1], is_signed);
    LLVMValueRef neither_wraps = LLVMBuildAnd(e->b, x.does_not_wrap, y.does_not_wrap, "");
    LLVMValueRef never =
                     LLVMBuildICmp(e->b, is_strict ? LLVMIntUGE : LLVMIntUGT, x.low, y.high, ""),
                 always =
                     LLVMBuildICmp(e->b, is_strict ? LLVMIntULT : LLVMIntULE, x.high, y.low, "");
    return (struct uniformity_tests){
        .predicate = insn->dst[0],
        .generation = e->generation,
        .all_lanes_are = {LLVMBuildAnd(e->b, never, neither_wraps, ""),
                          LLVMBuildAnd(e->b, always, neither_wraps, "")},
    };
}
