/* Lowers mov, including its packing and unpacking of vectors, and cvta and isspacep, which convert
 * and classify addresses. */
#include "engine/ptx/lower/address.h"
#include "engine/ptx/lower/cluster.h"

static enum ptx_type part_type(const struct statement *s, unsigned count)
{
    require_type(s, 0, T_BITS | T(B128));
    switch (count == 2 || count == 4 ? type_bits(s->type) / count : 0) {
    case 8: return TYPE_B8;
    case 16: return TYPE_B16;
    case 32: return TYPE_B32;
    case 64: return TYPE_B64;
    default: reject(s, NULL, "cannot be split into %u parts", count);
    }
}

/* The type of the IR values that hold the packed whole: one value, or two for 128 bits. */
static enum ptx_type whole_type(const struct statement *s)
{
    return type_element(s->type);
}

static ir_value join(struct ir_builder *b, ir_value *parts, unsigned count, unsigned part_bits)
{
    for (; count > 1; count /= 2, part_bits *= 2) {
        enum ptx_type pair = part_bits == 32   ? TYPE_F32X2
                             : part_bits == 16 ? TYPE_U16X2
                                               : TYPE_E4M3X2;
        for (size_t i = 0; i < count / 2; i++)
            parts[i] = pack_elements(b, &parts[2 * i], pair);
    }
    return parts[0];
}

static void pack(struct statement *s, unsigned count)
{
    enum ptx_type type = part_type(s, count);
    unsigned wholes = type_element_count(s->type);
    ir_value parts[4], values[2];
    read_vector(s, &s->operands[1], type, count, parts);
    for (size_t i = 0; i < wholes; i++)
        values[i] = join(s->b, parts + i * count / wholes, count / wholes, type_bits(type));
    write_vector(s, &s->operands[0], whole_type(s), wholes, values);
}

static void unpack(struct statement *s, unsigned count)
{
    struct ir_builder *b = s->b;
    enum ptx_type type = part_type(s, count);
    ir_value wholes[2], parts[4];
    read_vector(s, &s->operands[1], whole_type(s), type_element_count(s->type), wholes);
    for (unsigned i = 0; i < count; i++) {
        unsigned bit = i * type_bits(type);
        parts[i] = wholes[bit / 64];
        if (type == TYPE_B64)
            continue;
        if (ir_is_wide(b, parts[i]))
            parts[i] = EMIT(b, bit & 32 ? OP_HIGH : OP_LOW, parts[i]);
        parts[i] = ir_emit_with(b, OP_SHR_U, parts[i], bit % 32);
    }
    write_vector(s, &s->operands[0], type, count, parts);
}

static void lower_mov(struct statement *s)
{
    unsigned count = take_vector_length(s), wholes = s->type == TYPE_B128 ? 2 : 1;
    unsigned written = operand_length(&s->operands[0]), read = operand_length(&s->operands[1]);
    if (count == 1 && read > wholes) {
        pack(s, read);
    } else if (count == 1 && written > wholes) {
        unpack(s, written);
    } else {
        ir_value values[MAX_VECTOR];
        enum ptx_type type = wholes == 2 ? TYPE_B64 : s->type;
        read_vector(s, &s->operands[1], type, MAX(count, wholes), values);
        write_vector(s, &s->operands[0], type, MAX(count, wholes), values);
    }
}

static ir_value window_offset(struct ir_builder *b, ir_value generic, enum ptx_space space)
{
    return EMIT(b, OP_SUB, generic,
                ir_special(b, space == IN_LOCAL ? SPECIAL_LOCAL_WINDOW : SPECIAL_SHARED_WINDOW));
}

static enum ptx_space require_space(struct statement *s)
{
    enum ptx_space space = take_space(s);
    if (!space)
        reject(s, NULL, "needs a state space");
    return space == IN_PARAM && !ptx_in_kernel(s->f) ? IN_LOCAL : space;
}

static void lower_cvta(struct statement *s)
{
    struct ir_builder *b = s->b;
    enum ptx_space space = require_space(s);
    ir_value address = source(s, 1, s->type);
    if (!take(s, "to") && space == IN_PARAM && ptx_in_kernel(s->f))
        address = whole_param_address(b, address);
    else if (!take(s, "to"))
        address = generic_address(s, address, space);
    else if (space == IN_SHARED || space == IN_CLUSTER || space == IN_LOCAL)
        address = EMIT(b, OP_SUB, resize(b, address, true, false), space_origin(s, space));
    result(s, resize(b, address, s->type == TYPE_U64, false), s->type);
}

static ir_value is_in_window(struct ir_builder *b, ir_value generic, enum ptx_space space)
{
    if (space == IN_CLUSTER) {
        ir_value bytes = ir_emit_with(b, OP_MUL, cluster_size(b), SHARED_WINDOW_BYTES);
        ir_value offset = offset_in_cluster(b, generic);
        return EMIT(b, OP_LT_U, offset, EMIT(b, OP_ZEXT, bytes));
    }
    return ir_emit_with(b, OP_LT_U, window_offset(b, generic, space),
                        space == IN_SHARED ? SHARED_WINDOW_BYTES : LOCAL_WINDOW_BYTES);
}

static ir_value is_in_range(struct ir_builder *b, ir_value generic, ir_value start, uint64_t size)
{
    return ir_emit_with(b, OP_LT_U, EMIT(b, OP_SUB, generic, start), size);
}

/* Constant variables have ordinary addresses, so only a list of them can tell. */
static ir_value is_constant_address(struct statement *s, ir_value generic)
{
    struct ir_builder *b = s->b;
    ir_value found = ir_truth(b, false);
    VEC_EACH (symbol, &s->f->linker->module->constants) {
        struct ptx_operand variable = {
            .kind = OPERAND_SYMBOL, .at = s->spelling.start, .symbol = *symbol};
        ir_value start = variable_address(s, &variable, &(enum ptx_space){0});
        found = EMIT(b, OP_POR, found, is_in_range(b, generic, start, (*symbol)->variable.size));
    }
    return found;
}

static void lower_isspacep(struct statement *s)
{
    struct ir_builder *b = s->b;
    enum ptx_space space =
        take(s, "param") || take(s, "param::entry") ? IN_PARAM : require_space(s);
    enum ptx_type type = operand_bits(&s->operands[1]) == 32 ? TYPE_U32 : TYPE_U64;
    ir_value address = resize(b, source(s, 1, type), true, false), answer;
    if (space == IN_SHARED || space == IN_CLUSTER || space == IN_LOCAL) {
        answer = is_in_window(b, address, space);
    } else if (space == IN_PARAM) {
        answer =
            is_in_range(b, address, ir_special(b, SPECIAL_PARAMS), s->f->linker->info->param_bytes);
    } else {
        answer = is_constant_address(s, address);
        if (space == IN_GLOBAL) {
            answer = EMIT(b, OP_POR, answer, is_in_window(b, address, IN_CLUSTER));
            answer = ir_not(b, EMIT(b, OP_POR, answer, is_in_window(b, address, IN_LOCAL)));
        }
    }
    result(s, answer, TYPE_PRED);
}

#define T_MOVABLE (T(PRED) | T_BYTE | T_BITS | T(B128) | T_INTEGER | T_FLOAT | T_HALF)

/* clang-format off */
const struct mnemonic move_mnemonics[] = {
    {"mov",      lower_mov,      T_MOVABLE,       .operands = 2, .pure = true},
    {"cvta",     lower_cvta,     T(U32) | T(U64), .operands = 2, .pure = true},
    {"isspacep", lower_isspacep, T(NONE),         .operands = 2, .pure = true},
    {0},
};
/* clang-format on */
