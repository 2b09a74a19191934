/* Emits LLVM IR for shuffles, ballots, reductions and fences. A safepoint before each collective
 * has already made sure that all the lanes in its member mask are active. */
#include "engine/jit/llvm/emitter.h"

static bool is_uniform(const struct emitter *e, ir_value value)
{
    return affine_is_uniform(plan_form(e->plan, value));
}

static LLVMValueRef only_lanes(struct emitter *e, LLVMValueRef mask, LLVMValueRef vector,
                               uint32_t otherwise)
{
    return LLVMBuildSelect(e->b, mask_to_lanes(e, mask), vector,
                           constant_of(LLVMTypeOf(vector), otherwise), "");
}

static LLVMValueRef reduce(struct emitter *e, enum ir_op op, LLVMValueRef mask, LLVMValueRef vector)
{
    static const struct {
        const char *name;
        uint32_t identity;
    } reductions[OP_COUNT] = {
        [OP_ADD] = {"llvm.vector.reduce.add", 0},
        [OP_AND] = {"llvm.vector.reduce.and", UINT32_MAX},
        [OP_OR] = {"llvm.vector.reduce.or", 0},
        [OP_XOR] = {"llvm.vector.reduce.xor", 0},
        [OP_MIN_U] = {"llvm.vector.reduce.umin", UINT32_MAX},
        [OP_MAX_U] = {"llvm.vector.reduce.umax", 0},
        [OP_MIN_S] = {"llvm.vector.reduce.smin", INT32_MAX},
        [OP_MAX_S] = {"llvm.vector.reduce.smax", 1U << 31},
    };
    vector = only_lanes(e, mask, vector, reductions[op].identity);
    return call_intrinsic(e, reductions[op].name, TYPES(LLVMTypeOf(vector)), VALUES(vector));
}

LLVMValueRef wanted_members(struct emitter *e, const struct ir_insn *insn)
{
    return is_uniform(e, insn->src[0]) ? read_lane(e, insn->src[0], 0)
                                       : reduce(e, OP_OR, e->mask, read_vector(e, insn->src[0]));
}

static LLVMValueRef permute(struct emitter *e, LLVMValueRef offered, ir_value from)
{
    const struct affine_form *form = plan_form(e->plan, from);
    if (affine_is_uniform(form))
        return LLVMBuildExtractElement(
            e->b, offered, LLVMBuildAnd(e->b, read_lane(e, from, 0), word(e, WARP_SIZE - 1), ""),
            "");
    if (!form->varying && !form->groups) {
        unsigned picks[WARP_SIZE];
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            picks[lane] = (uint64_t)form->offsets[lane] % WARP_SIZE;
        return shuffle(e, offered, NULL, picks, WARP_SIZE);
    }
    return target_permute_lanes(e, offered, read_vector(e, from));
}

static LLVMValueRef ballot(struct emitter *e, const struct ir_insn *insn)
{
    LLVMValueRef votes =
        LLVMBuildAnd(e->b, lanes_to_mask(e, read_vector(e, insn->src[1])), e->mask, "");
    if (is_uniform(e, insn->src[0]))
        return LLVMBuildAnd(e->b, votes, read_lane(e, insn->src[0], 0), "");
    return LLVMBuildAnd(e->b, splat(e, votes, WARP_SIZE), read_vector(e, insn->src[0]), "");
}

bool emit_collective(struct emitter *e, const struct ir_insn *insn)
{
    LLVMValueRef value = NULL;
    switch (insn->op) {
    case OP_SYNCWARP:
    case OP_SLEEP: return true;
    case OP_FENCE:
    case OP_BLOCK_FENCE:
        LLVMBuildFence(e->b, LLVMAtomicOrderingSequentiallyConsistent, insn->op == OP_BLOCK_FENCE,
                       "");
        return true;
    case OP_ACTIVEMASK: value = e->mask; break;
    case OP_BALLOT: value = ballot(e, insn); break;
    case OP_SHUFFLE:
        value = permute(e, only_lanes(e, e->mask, read_vector(e, insn->src[1]), 0), insn->src[2]);
        break;
    case OP_REDUX:
        if (is_uniform(e, insn->src[0])) {
            LLVMValueRef group = LLVMBuildAnd(e->b, read_lane(e, insn->src[0], 0), e->mask, "");
            value = reduce(e, (enum ir_op)insn->imm, group, read_vector(e, insn->src[1]));
        }
        break;
    default: break;
    }
    if (value)
        write_plain(e, insn->dst[0], value);
    return value;
}
