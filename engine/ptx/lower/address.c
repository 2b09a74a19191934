/* Lowers address operands and state space modifiers to a base, an offset and an IR address
 * space. */
#include "engine/ptx/lower/address.h"

#include "engine/ptx/lower/cluster.h"

enum ptx_space take_space(struct statement *s)
{
    static const enum ptx_space spaces[] = {IN_NONE,  IN_GLOBAL, IN_SHARED,  IN_PARAM, IN_LOCAL,
                                            IN_CONST, IN_SHARED, IN_CLUSTER, IN_PARAM, IN_PARAM};
    if (!ptx_in_kernel(s->f) && take(s, "param::entry"))
        return IN_CONST; /* like a constant, it has a generic address and not a local one */
    return spaces[1 + take_one_of(s, "global shared param local const shared::cta shared::cluster "
                                     "param::entry param::func")];
}

unsigned take_vector_length(struct statement *s)
{
    return 1U << (1 + take_one_of(s, "v2 v4 v8"));
}

ir_value space_origin(struct statement *s, enum ptx_space space)
{
    return space == IN_LOCAL ? ir_special(s->b, SPECIAL_LOCAL_WINDOW) : shared_origin(s, space);
}

ir_value generic_address(struct statement *s, ir_value address, enum ptx_space space)
{
    struct ir_builder *b = s->b;
    if (space != IN_SHARED && space != IN_LOCAL && space != IN_CLUSTER)
        return resize(b, address, true, false);
    ir_value origin = space_origin(s, space);
    return EMIT(b, OP_ADD, origin, EMIT(b, OP_ZEXT, resize(b, address, false, false)));
}

ir_value whole_param_address(struct ir_builder *b, ir_value address)
{
    ir_value params = ir_special(b, SPECIAL_PARAMS);
    ir_value offset = EMIT(b, OP_SUB, resize(b, address, false, false), EMIT(b, OP_LOW, params));
    return EMIT(b, OP_ADD, params, EMIT(b, OP_ZEXT, offset));
}

static enum ptx_type address_type(const struct ptx_operand *operand)
{
    switch (operand_bits(operand)) {
    case 8: return TYPE_U8;
    case 16: return TYPE_U16;
    case 32: return TYPE_U32;
    default: return TYPE_U64;
    }
}

struct ptx_address operand_address(struct statement *s, const struct ptx_operand *operand,
                                   enum ptx_space space)
{
    if (operand->kind == OPERAND_ADDRESS && operand->count == 1)
        operand = &operand->items[0];
    else if (operand->kind != OPERAND_SYMBOL &&
             (operand->kind != OPERAND_BOUND || operand_bits(operand)))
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
        struct ptx_operand plain = *operand;
        plain.offset = 0;
        if (operand_bits(operand) && !type_classes_agree(operand->binding->type, TYPE_U64))
            reject_invalid(s, operand, "an address must be an integer");
        enum ptx_type type = address_type(operand);
        base = extend(s->b, read_operand(s, &plain, type), type);
        if (space == IN_CLUSTER)
            base = generic_address(s, base, space);
        if (space == IN_PARAM && !ptx_in_kernel(s->f))
            space = IN_LOCAL;
        else if (space == IN_PARAM && type == TYPE_U32)
            base = whole_param_address(s->b, base);
    }
    enum ir_space in = space == IN_SHARED  ? SPACE_SHARED
                       : space == IN_LOCAL ? SPACE_LOCAL
                                           : SPACE_GLOBAL;
    return (struct ptx_address){in, resize(s->b, base, in == SPACE_GLOBAL, false), operand->offset,
                                space == IN_GLOBAL};
}

ir_value generic_operand(struct statement *s, const struct ptx_operand *operand,
                         enum ptx_space space)
{
    static const enum ptx_space spaces[] = {
        [SPACE_GLOBAL] = IN_GLOBAL, [SPACE_SHARED] = IN_SHARED, [SPACE_LOCAL] = IN_LOCAL};
    struct ptx_address place = operand_address(s, operand, space);
    ir_value address = ir_emit_with(s->b, OP_ADD, place.base, (uint64_t)place.offset);
    if (place.space == SPACE_SHARED && s->f->linker->assumed.addresses_cluster)
        address =
            own_shared_address(s, ir_emit_with(s->b, OP_AND, address, SHARED_WINDOW_BYTES - 1));
    return generic_address(s, address, spaces[place.space]);
}

struct ir_insn make_access(struct ir_builder *b, enum ir_op op, struct ptx_address place,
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
