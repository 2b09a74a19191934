/* Emits the translation and checking of global and generic addresses, as
 * engine/interp/address_map.h does them for the interpreter. */
#include "engine/jit/llvm/access.h"

static LLVMValueRef load_field(const struct jit_access *a, size_t offset, unsigned lanes)
{
    struct emitter *e = a->e;
    LLVMValueRef field = load_invariant(
        e, e->i64, e->thread_block, (int64_t)(offsetof(struct thread_block, address_map) + offset));
    return lanes == 1 ? field : splat(e, field, lanes);
}

static LLVMValueRef translate(const struct jit_access *a, LLVMValueRef addresses)
{
    struct emitter *e = a->e;
    unsigned lanes = lane_count(addresses);
    size_t span =
        offsetof(struct address_map, spans) + spaces_accepted_by(a->insn) * sizeof(uint64_t);
    LLVMValueRef distance = LLVMBuildSub(
        e->b, addresses, load_field(a, offsetof(struct address_map, start), lanes), "");
    LLVMValueRef bits = LLVMBuildSelect(
        e->b, LLVMBuildICmp(e->b, LLVMIntULT, distance, load_field(a, span, lanes), ""),
        load_field(a, offsetof(struct address_map, inside), lanes),
        load_field(a, offsetof(struct address_map, outside), lanes), "");
    return LLVMBuildOr(e->b, addresses, bits, "");
}

LLVMValueRef access_translate(const struct jit_access *a, LLVMValueRef addresses)
{
    struct emitter *e = a->e;
    if (a->insn->access.space != SPACE_GLOBAL)
        return addresses;
    ir_value known = e->plan->values[a->insn->src[0]].base;
    if (!known || !is_small_offset(a->insn->imm))
        return translate(a, addresses);
    /* Translate only the base. Its displacement is the same throughout the launch, so LLVM hoists
     * it out of every loop. */
    LLVMValueRef base = stable_instruction(e, e->plan->values[known].def, &uniform_form).parts[0];
    LLVMValueRef distance = LLVMBuildSub(e->b, translate(a, base), base, "");
    unsigned lanes = lane_count(addresses);
    return LLVMBuildAdd(e->b, addresses, lanes == 1 ? distance : splat(e, distance, lanes), "");
}

/* Whether each of the addresses, plus an offset, is outside the range. */
static LLVMValueRef is_outside(struct emitter *e, LLVMValueRef range, LLVMValueRef addresses,
                               int64_t offset)
{
    LLVMValueRef start = load_at(e, e->i64, range, offsetof(struct interval, start)),
                 size = load_at(e, e->i64, range, offsetof(struct interval, size));
    start = LLVMBuildSub(e->b, start, constant_of(e->i64, (uint64_t)offset), "");
    if (lane_count(addresses) > 1) {
        start = splat(e, start, WARP_SIZE);
        size = splat(e, size, WARP_SIZE);
    }
    return LLVMBuildICmp(e->b, LLVMIntUGE, LLVMBuildSub(e->b, addresses, start, ""), size, "");
}

/* Whether any lane's address may be outside `range`. For an affine address it is enough to test
 * both ends of each group, whichever lanes are active. */
static LLVMValueRef may_leave(const struct jit_access *a, LLVMValueRef range)
{
    struct emitter *e = a->e;
    if (a->form->varying) {
        LLVMValueRef outside = is_outside(e, range, read_vector(e, a->insn->src[0]), a->insn->imm);
        return is_nonzero(e, LLVMBuildAnd(e->b, lanes_to_mask(e, outside), e->mask, ""));
    }
    LLVMValueRef leaves = constant_of(e->i1, 0);
    unsigned lanes = affine_group_lanes(a->form);
    for (unsigned first = 0; first < WARP_SIZE; first += lanes) {
        struct offset_range span = affine_offset_range(a->form, first, lanes);
        LLVMValueRef address = read_lane(e, a->insn->src[0], first);
        uint64_t base = (uint64_t)a->insn->imm - (uint64_t)a->form->offsets[first];
        uint64_t ends[] = {base + (uint64_t)span.low, base + (uint64_t)span.high};
        for (size_t i = 0; i < COUNT_OF(ends); i++)
            leaves = LLVMBuildOr(e->b, leaves, is_outside(e, range, address, (int64_t)ends[i]), "");
    }
    return leaves;
}

void access_check_allowed(const struct jit_access *a)
{
    struct emitter *e = a->e;
    const struct ir_insn *insn = a->insn;
    if (insn->access.space != SPACE_GLOBAL || !e->plan->specialisation.checks_addresses)
        return;
    size_t index = (spaces_accepted_by(insn) * 2U + access_writes(insn)) * ALLOWED_RANGES +
                   e->insn_index % ALLOWED_RANGES;
    LLVMValueRef range = byte_offset(e, e->thread_block,
                                     (int64_t)(offsetof(struct thread_block, address_map.allowed) +
                                               index * sizeof(struct interval)));
    LLVMBasicBlockRef ask = new_block(e);
    branch_rarely(e, may_leave(a, range), ask);
    LLVMBasicBlockRef allowed = LLVMGetInsertBlock(e->b);

    LLVMPositionBuilderAtEnd(e->b, ask);
    store_at(e, read_vector(e, insn->src[0]), workspace_row(e, insn->dst_count), 0);
    call_on_step(e, load_invariant(e, e->pointer, e->thread_block,
                                   offsetof(struct thread_block, address_map.check)));
    LLVMBuildBr(e->b, allowed);
    LLVMPositionBuilderAtEnd(e->b, allowed);
}
