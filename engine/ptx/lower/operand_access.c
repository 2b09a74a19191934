/* Reads an instruction's source operands into IR values and writes IR values to its results,
 * checking each register's type. */
#include "engine/ptx/lower/calling_convention.h"
#include "engine/ptx/lower/cluster.h"

ir_value extend(struct ir_builder *b, ir_value value, enum ptx_type type)
{
    unsigned bits = type_bits(type);
    if (bits != 8 && bits != 16)
        return value;
    return type_is_signed(type) ? EMIT(b, bits == 8 ? OP_SEXT8 : OP_SEXT16, value)
                                : ir_emit_with(b, OP_AND, value, (1U << bits) - 1);
}

ir_value resize(struct ir_builder *b, ir_value value, bool to_wide, bool is_signed)
{
    if (ir_is_wide(b, value) == to_wide)
        return value;
    return EMIT(b, !to_wide ? OP_LOW : is_signed ? OP_SEXT : OP_ZEXT, value);
}

ir_value unpack_element(struct ir_builder *b, ir_value packed, enum ptx_type type, unsigned index)
{
    if (type_element_count(type) == 1)
        return packed;
    if (type_bits(type) == 64)
        return EMIT(b, index ? OP_HIGH : OP_LOW, packed);
    return index ? ir_emit_with(b, OP_SHR_U, packed, type_bits(type) / 2) : packed;
}

ir_value pack_elements(struct ir_builder *b, const ir_value *elements, enum ptx_type type)
{
    if (type_element_count(type) == 1)
        return elements[0];
    if (type_bits(type) == 64)
        return EMIT(b, OP_PACK, elements[0], elements[1]);
    unsigned bits = type_bits(type) / 2;
    ir_value low = ir_emit_with(b, OP_AND, elements[0], (1U << bits) - 1);
    return EMIT(b, OP_OR, low, ir_emit_with(b, OP_SHL, elements[1], bits));
}

static ir_value shared_offset(struct statement *s, const struct ptx_operand *operand)
{
    struct ptx_linker *linker = s->f->linker;
    struct ptx_symbol *symbol = operand->symbol;
    if (symbol->defined && symbol->variable.size)
        return ir_word(s->b, ptx_link_shared(linker, symbol, &s->f->lex, operand->at));
    linker->dynamic_shared_alignment =
        MAX(linker->dynamic_shared_alignment, symbol->declaration.alignment);
    return ir_special(s->b, SPECIAL_DYNAMIC_SHARED_OFFSET);
}

const struct ptx_symbol *require_declared(const struct statement *s,
                                          const struct ptx_operand *operand)
{
    const struct ptx_symbol *own = operand->binding || !operand->name.length
                                       ? NULL
                                       : names_get(&s->f->symbol->unit->symbols, operand->name);
    /* An alias stands for a function of another name, which may come later. */
    if (own && own->first_declared > operand->at && slice_is(operand->name, own->name))
        reject_invalid(s, operand, "'%s' is used before it is declared", own->name);
    return own;
}

static ir_value start_of_variable(struct statement *s, const struct ptx_operand *operand,
                                  enum ptx_space *space)
{
    struct ir_builder *b = s->b;
    if (operand->kind == OPERAND_SYMBOL) {
        struct ptx_symbol *symbol = operand->symbol;
        require_declared(s, operand);
        *space = symbol->kind == SYMBOL_VARIABLE ? symbol->declaration.space : IN_GLOBAL;
        if (*space == IN_SHARED)
            return own_shared_address(s, shared_offset(s, operand));
        return ir_emit_as(b, OP_SYMBOL, CLASS_64, 0,
                          ptx_link_address(s->f->linker, symbol, &s->f->lex, operand->at));
    }
    if (operand_is_bound(operand, BOUND_KERNEL_PARAM)) {
        *space = IN_PARAM;
        return ir_emit_with(b, OP_ADD, ir_special(b, SPECIAL_PARAMS), operand->binding->offset);
    }
    if (operand_is_bound(operand, BOUND_UNSIZED)) {
        *space = IN_LOCAL;
        return *operand->binding->values;
    }
    if (operand_is_bound(operand, BOUND_PARAM))
        ptx_move_param_to_frame(s->f, operand->binding, operand->at);
    else if (!operand_is_bound(operand, BOUND_FRAME))
        return 0;
    *space = IN_LOCAL;
    return ir_emit_as(b, OP_FRAME, CLASS_32, 0, operand->binding->offset);
}

ir_value variable_address(struct statement *s, const struct ptx_operand *operand,
                          enum ptx_space *space)
{
    struct ir_builder *b = s->b;
    ir_value start = start_of_variable(s, operand, space);
    if (!start || !operand->subscript)
        return start;
    const struct ptx_operand *subscript = operand->subscript;
    enum ptx_type type = operand_bits(subscript) > 1 ? subscript->binding->type : TYPE_U32;
    ir_value index = resize(b, extend(b, read_operand(s, subscript, type), type),
                            ir_is_wide(b, start), ptx_types[type].kind != KIND_UNSIGNED);
    return EMIT(b, OP_ADD, start, ir_emit_with(b, OP_MUL, index, operand_element_bytes(operand)));
}

/* Fails unless a register suits a type. ptxas hardly checks the registers of bf16 values, and lets
 * some predicates pass for words. */
static void require_suitable(const struct statement *s, const struct ptx_operand *operand,
                             enum ptx_type type)
{
    enum ptx_type declared = operand->binding->type;
    unsigned has = type_bits(declared), needs = type_bits(type);
    bool fits = has == needs || (has > needs && type != TYPE_PRED && s->mnemonic->relaxed);
    if (fits &&
        (type_classes_agree(declared, type) || operand->is_nested || operand->binding->vector > 1 ||
         type_element(s->types[0]) == TYPE_BF16 || type_element(s->types[1]) == TYPE_BF16))
        return;
    bool is_certain = !operand->is_nested && declared != TYPE_F16X2 &&
                      (declared != TYPE_PRED || (T_INTEGER | T_FLOAT) >> type & 1);
    (is_certain ? reject_invalid : reject)(s, operand, "'%.*s' is .%s, which does not suit .%s",
                                           SLICE_ARG(operand->name), ptx_types[declared].name.start,
                                           ptx_types[type].name.start);
}

/* ld, st and cvt take a register that is wider than their type, even one of 128 bits. */
static bool is_oversized_b128(const struct statement *s, const struct ptx_operand *operand)
{
    return operand_is_bound(operand, BOUND_REGISTERS) && operand->binding->is_b128 &&
           s->mnemonic->relaxed && s->type != TYPE_B128;
}

/* Checks a register against the instruction's type. `element` is for a name with no suffix. */
static ir_value register_value(struct statement *s, const struct ptx_operand *operand,
                               enum ptx_type type, int element)
{
    static const char components[] = "xyzwrgba";
    struct ptx_binding *binding = operand->binding;
    if (operand->suffix.length) {
        const char *component = strchr(components, operand->suffix.start[0]);
        element = component && operand->suffix.length == 1 && binding->vector > 1
                      ? (int)(component - components) % 4
                      : MAX_VECTOR;
    } else if (element < 0) {
        element = binding->vector > 1 && !is_oversized_b128(s, operand) ? MAX_VECTOR : 0;
    }
    if ((uint32_t)element >= binding->vector)
        reject(s, operand, "'%.*s' has no such element", SLICE_ARG(operand->name));

    require_suitable(s, operand, type);
    return ptx_register(s->f, binding, operand->index, (uint32_t)element);
}

/* A name such as %word may be a special register that we lack; one such as %r9 is not. */
static _Noreturn void reject_undeclared(const struct statement *s,
                                        const struct ptx_operand *operand)
{
    char last = operand->name.start[operand->name.length - 1];
    if (operand->name.start[0] == '%' && (last < '0' || last > '9'))
        reject(s, operand, "'%.*s' is not declared, or not supported", SLICE_ARG(operand->name));
    reject_invalid(s, operand, "'%.*s' is not declared", SLICE_ARG(operand->name));
}

static ir_value read_plain(struct statement *s, const struct ptx_operand *operand,
                           enum ptx_type type)
{
    uint64_t bits;
    if (operand_is_bound(operand, BOUND_REGISTERS))
        return register_value(s, operand, type, -1);
    if (operand->kind == OPERAND_CONSTANT) {
        if (!operand->is_nested && !ptx_constant_has_class(operand->constant, type))
            reject_invalid(s, operand, "the constant does not suit .%s",
                           ptx_types[type].name.start);
        if (!ptx_constant_as(operand->constant, type, &bits))
            reject(s, operand, "the constant does not suit .%s", ptx_types[type].name.start);
        return ir_constant(s->b->fn, ptx_class(type), bits);
    }
    if (operand->kind == OPERAND_VECTOR && operand->count == 1)
        return read_operand(s, &operand->items[0], type);

    ir_value value = operand->kind == OPERAND_UNBOUND
                         ? special_register(s, operand)
                         : variable_address(s, operand, &(enum ptx_space){0});
    if (!value && operand->kind == OPERAND_UNBOUND)
        reject_undeclared(s, operand);
    if (!value || (ir_class_of(s->b->fn, value) == CLASS_PRED) != (type == TYPE_PRED))
        reject(s, operand, "needs a .%s value here", ptx_types[type].name.start);
    return value;
}

ir_value read_operand(struct statement *s, const struct ptx_operand *operand, enum ptx_type type)
{
    ir_value value = read_plain(s, operand, type);
    if (type == TYPE_PRED)
        return operand->negated ? ir_not(s->b, value) : value;
    if (operand->negated)
        reject(s, operand, "only a predicate can be negated here");
    value = resize(s->b, value, ptx_class(type) == CLASS_64, false);
    return operand->offset ? ir_emit_with(s->b, OP_ADD, value, (uint64_t)operand->offset) : value;
}

ir_value source(struct statement *s, unsigned index, enum ptx_type type)
{
    if (index >= s->operand_count)
        require_operands(s, index + 1);
    return read_operand(s, &s->operands[index], type);
}

ir_value extended_source(struct statement *s, unsigned index, enum ptx_type type)
{
    return extend(s->b, source(s, index, type), type);
}

static bool is_whole_vector(const struct ptx_operand *operand)
{
    return operand_is_bound(operand, BOUND_REGISTERS) && operand->binding->vector > 1 &&
           !operand->suffix.length;
}

unsigned operand_length(const struct ptx_operand *operand)
{
    return operand->kind == OPERAND_VECTOR ? operand->count
           : is_whole_vector(operand)      ? operand->binding->vector
                                           : 1;
}

static void require_length(const struct statement *s, const struct ptx_operand *operand,
                           unsigned count)
{
    if (operand_length(operand) != count && operand->kind != OPERAND_SINK)
        reject(s, operand, "needs %u elements here", count);
}

void read_vector(struct statement *s, const struct ptx_operand *operand, enum ptx_type type,
                 unsigned count, ir_value *values)
{
    if (operand->kind == OPERAND_UNBOUND && count == 4) { /* such as the whole of %tid */
        struct ptx_operand component = *operand;
        for (unsigned i = 0; i < count; i++) {
            component.suffix = (struct slice){&"xyzw"[i], 1};
            values[i] = read_operand(s, &component, type);
        }
        return;
    }
    if (count == 1 && is_oversized_b128(s, operand)) {
        *values = read_operand(s, operand, type);
        return;
    }
    require_length(s, operand, count);
    for (unsigned i = 0; i < count; i++)
        values[i] =
            is_whole_vector(operand)
                ? resize(s->b, register_value(s, operand, type, (int)i), type_bits(type) > 32,
                         false)
                : read_operand(s, operand->kind == OPERAND_VECTOR ? &operand->items[i] : operand,
                               type);
}

static void write_element(struct statement *s, const struct ptx_operand *operand, int element,
                          ir_value value, enum ptx_type type)
{
    if (operand->kind == OPERAND_SINK)
        return;
    if (operand->kind == OPERAND_UNBOUND)
        reject_undeclared(s, operand);
    if (!operand_is_bound(operand, BOUND_REGISTERS) || operand->negated || operand->offset)
        reject(s, operand, "the result needs a register");
    ir_value target = register_value(s, operand, type, element);
    if (type_bits(operand->binding->type) > type_bits(type))
        value =
            resize(s->b, extend(s->b, value, type), ir_is_wide(s->b, target), type_is_signed(type));
    VEC_PUSH(&s->f->writes, (struct deferred_write){target, value});
    if (element < 0 && is_oversized_b128(s, operand)) {
        ir_value upper = type_is_signed(type) ? EMIT(s->b, OP_SHR_S, value, ir_word(s->b, 63))
                                              : ir_long(s->b, 0);
        VEC_PUSH(&s->f->writes,
                 (struct deferred_write){register_value(s, operand, type, 1), upper});
    }
}

void write_vector(struct statement *s, const struct ptx_operand *operand, enum ptx_type type,
                  unsigned count, const ir_value *values)
{
    if (count == 1 && is_oversized_b128(s, operand)) {
        write_element(s, operand, -1, *values, type);
        return;
    }
    require_length(s, operand, count);
    for (unsigned i = 0; i < count; i++) {
        if (operand->kind == OPERAND_VECTOR)
            write_element(s, &operand->items[i], -1, values[i], type);
        else
            write_element(s, operand, (int)i, values[i], type);
    }
}

void write_operand(struct statement *s, const struct ptx_operand *operand, ir_value value,
                   enum ptx_type type)
{
    write_vector(s, operand, type, 1, &value);
}

void result(struct statement *s, ir_value value, enum ptx_type type)
{
    write_operand(s, &s->operands[0], value, type);
}

void second_result(struct statement *s, ir_value predicate)
{
    if (s->operands[0].second)
        write_operand(s, s->operands[0].second, predicate, TYPE_PRED);
    s->operands[0].second = NULL;
}
