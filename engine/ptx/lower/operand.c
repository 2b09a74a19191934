/* Parses an instruction's operands, and looks their names up in the function's scopes and the
 * module. */
#include "engine/ptx/lower/function.h"

enum { MAX_ITEMS = 4096 };

uint64_t operand_element_bytes(const struct ptx_operand *operand)
{
    if (operand->symbol) {
        const struct ptx_declaration *declaration = &operand->symbol->declaration;
        return (uint64_t)type_bits(declaration->type) / 8 * declaration->vector;
    }
    const struct ptx_binding *binding = operand->binding;
    return binding ? (uint64_t)type_bits(binding->type) / 8 * binding->vector : 0;
}

/* component := identifier dotted? */
static struct ptx_operand parse_component(struct ptx_function *f)
{
    struct lexer *lex = &f->lex;
    struct token token = lex_expect_kind(lex, TOKEN_NAME, "an operand");
    struct ptx_operand operand = {.kind = OPERAND_BOUND, .at = token.at, .name = token.text};
    operand.binding = scope_find(&f->scopes, token.text, &operand.index);
    if (!operand.binding || operand.binding->kind == BOUND_SYMBOL) {
        operand.symbol = operand.binding
                             ? operand.binding->symbol
                             : ptx_resolve(f->linker->module, f->symbol->unit, token.text);
        operand.kind = operand.symbol              ? OPERAND_SYMBOL
                       : slice_is(token.text, "_") ? OPERAND_SINK
                                                   : OPERAND_UNBOUND;
    }
    if (lex->token.kind == TOKEN_DOTTED)
        operand.suffix = lex_take(lex).text;
    return operand;
}

/* subscript := constant | component offset?
 * Returns the constant part. */
static uint64_t parse_subscript(struct ptx_function *f, struct ptx_operand *array)
{
    if (ptx_at_constant(&f->lex))
        return ptx_parse_constant(&f->lex).bits;
    if (array->kind == OPERAND_UNBOUND || operand_is_bound(array, BOUND_REGISTERS))
        lex_fail(&f->lex, array->at, "'%.*s' is not an array", SLICE_ARG(array->name));
    array->subscript = ARENA_NEW(&f->arena, struct ptx_operand, 1);
    *array->subscript = parse_component(f);
    array->subscript->is_nested = true;
    return (uint64_t)ptx_parse_offset(&f->lex);
}

/* name := component ('[' subscript ']')? offset? */
static struct ptx_operand parse_name(struct ptx_function *f)
{
    struct lexer *lex = &f->lex;
    struct ptx_operand operand = parse_component(f);
    uint64_t offset = 0;
    if (lex_accept(lex, '[')) {
        offset = parse_subscript(f, &operand) * operand_element_bytes(&operand);
        lex_expect(lex, ']');
    }
    operand.offset = (int64_t)(offset + (uint64_t)ptx_parse_offset(lex));
    return operand;
}

static bool at_negated_name(const struct lexer *lex)
{
    if (!lex_is(lex, '!') && !lex_is(lex, '-'))
        return false;
    struct lexer ahead = *lex;
    lex_take(&ahead);
    return ahead.token.kind == TOKEN_NAME;
}

/* scalar := ('!' | '-')? name | constant */
static struct ptx_operand parse_scalar(struct ptx_function *f)
{
    struct lexer *lex = &f->lex;
    if (at_negated_name(lex)) {
        lex_take(lex);
        struct ptx_operand operand = parse_name(f);
        operand.negated = true;
        return operand;
    }
    if (!ptx_at_constant(lex))
        return parse_name(f);
    const char *at = lex->token.at;
    return (struct ptx_operand){
        .kind = OPERAND_CONSTANT, .at = at, .constant = ptx_parse_constant(lex)};
}

/* items := (item (',' item)*)? close
 * Only an address, as of a texture, may hold a vector. */
static struct ptx_operand parse_items(struct ptx_function *f, enum operand_kind kind, char close)
{
    struct lexer *lex = &f->lex;
    struct ptx_operand group = {.kind = kind, .at = lex_take(lex).at};
    for (uint32_t room = 0; !lex_accept(lex, close); group.count++) {
        if (group.count)
            lex_expect(lex, ',');
        if (group.count == MAX_ITEMS)
            lex_fail(lex, group.at, "a list has at most %d items", MAX_ITEMS);
        if (group.count == room) {
            room = room ? 2 * room : 1 + (kind != OPERAND_ADDRESS);
            struct ptx_operand *larger = ARENA_NEW(&f->arena, struct ptx_operand, room);
            for (uint32_t i = 0; i < group.count; i++)
                larger[i] = group.items[i];
            group.items = larger;
        }
        group.items[group.count] = kind == OPERAND_ADDRESS && lex_is(lex, '{')
                                       ? parse_items(f, OPERAND_VECTOR, '}')
                                       : parse_scalar(f);
        group.items[group.count].is_nested = true;
    }
    if (!group.count && kind != OPERAND_LIST)
        lex_fail(lex, group.at, "the brackets are empty");
    return group;
}

/* operand := ('[' items | '{' items | '(' items | scalar) ('|' name)? */
struct ptx_operand ptx_parse_operand(struct ptx_function *f, bool in_call)
{
    struct lexer *lex = &f->lex;
    struct ptx_operand operand = lex_is(lex, '[')   ? parse_items(f, OPERAND_ADDRESS, ']')
                                 : lex_is(lex, '{') ? parse_items(f, OPERAND_VECTOR, '}')
                                 : lex_is(lex, '(') && in_call ? parse_items(f, OPERAND_LIST, ')')
                                                               : parse_scalar(f);
    if (operand.kind == OPERAND_ADDRESS)
        lex_accept_dotted(lex, "unified");
    if (lex_accept(lex, '|')) {
        operand.second = ARENA_NEW(&f->arena, struct ptx_operand, 1);
        *operand.second = parse_name(f);
    }
    return operand;
}
