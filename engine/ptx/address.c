#include "engine/ptx/address.h"

enum ptx_space take_space(struct statement *s)
{
    static const enum ptx_space spaces[] = {IN_NONE,  IN_GLOBAL, IN_SHARED,  IN_PARAM, IN_LOCAL,
                                            IN_CONST, IN_SHARED, IN_CLUSTER, IN_PARAM, IN_PARAM};
    if (!ptx_in_kernel(s->f) && take(s, "param::entry"))
        return IN_CONST; /* as good as: a host address, where a function's parameters are local */
    return spaces[1 + take_one_of(s, "global shared param local const shared::cta shared::cluster "
                                     "param::entry param::func")];
}

unsigned take_vector_length(struct statement *s)
{
    return 1U << (1 + take_one_of(s, "v2 v4 v8"));
}

ir_value generic_address(struct ir_builder *b, ir_value address, enum ptx_space space)
{
    if (space != IN_SHARED && space != IN_LOCAL && space != IN_CLUSTER)
        return resize(b, address, true, false);
    ir_value window =
        ir_special(b, space == IN_LOCAL ? SPECIAL_LOCAL_WINDOW : SPECIAL_SHARED_WINDOW);
    return EMIT(b, OP_ADD, window,
                resize(b, resize(b, address, false, false), true, space == IN_CLUSTER));
}

struct place place_of(struct statement *s, const struct operand *operand, enum ptx_space space)
{
    if (operand->kind == OPERAND_ADDRESS && operand->count == 1)
        operand = &operand->items[0];
    else if (operand->kind != OPERAND_SYMBOL && !operand_is_bound(operand, BOUND_FRAME))
        reject(s, operand, "needs an address here");

    enum ptx_space declared;
    ir_value base = variable_address(s, operand, &declared);
    if (base && space != IN_NONE && space != declared &&
        (space != IN_PARAM || declared != IN_LOCAL) &&
        (space != IN_CLUSTER || declared != IN_SHARED))
        reject_invalid(s, operand, "'%.*s' is in another state space", SLICE_ARG(operand->name));
    if (base) {
        space = declared;
    } else {
        struct operand plain = *operand;
        plain.offset = 0;
        if (operand_bits(operand) == 8 || operand_bits(operand) == 16)
            reject(s, operand, "so narrow an address is not supported");
        if (operand_bits(operand) && !type_classes_agree(operand->binding->type, TYPE_U64))
            reject_invalid(s, operand, "an address must be an integer");
        base = read_operand(s, &plain, operand_bits(operand) == 32 ? TYPE_U32 : TYPE_U64);
        if (space == IN_CLUSTER)
            base = generic_address(s->b, base, space);
        if (space == IN_PARAM && !ptx_in_kernel(s->f))
            space = IN_LOCAL;
    }
    enum ir_space in = space == IN_SHARED  ? SPACE_SHARED
                       : space == IN_LOCAL ? SPACE_LOCAL
                                           : SPACE_GLOBAL;
    return (struct place){in, resize(s->b, base, in == SPACE_GLOBAL, false), operand->offset,
                          space == IN_GLOBAL};
}

ir_value generic_operand(struct statement *s, const struct operand *operand, enum ptx_space space)
{
    static const enum ptx_space spaces[] = {
        [SPACE_GLOBAL] = IN_GLOBAL, [SPACE_SHARED] = IN_SHARED, [SPACE_LOCAL] = IN_LOCAL};
    struct place place = place_of(s, operand, space);
    return generic_address(s->b, ir_emit_with(s->b, OP_ADD, place.base, (uint64_t)place.offset),
                           spaces[place.space]);
}

struct ir_insn make_access(struct ir_builder *b, enum ir_op op, struct place place,
                           struct ir_access access, unsigned dst_count, unsigned value_count)
{
    struct ir_insn insn = ir_make(b->fn, op, dst_count, 1 + value_count);
    insn.access = access;
    insn.access.space = place.space;
    insn.access.must_be_global = place.must_be_global;
    insn.imm = place.offset;
    insn.src[0] = place.base;
    for (unsigned i = 0; i < dst_count; i++)
        insn.dst[i] = ir_register(b->fn, access.size == 8 ? CLASS_64 : CLASS_32);
    return insn;
}
