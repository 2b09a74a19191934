/* Walks the text of a callee's prototype beside a call's operands, checking their types and
 * converting constants. */
#include "engine/ptx/lower/prototype.h"

/* A constant travels as two words only if its kind is TOKEN_F64. */
static bool convert_constant(struct ptx_constant *constant, const struct ptx_declaration *formal)
{
    if (formal->rank || !ptx_constant_has_class(*constant, formal->type))
        return false;
    uint64_t bits;
    if (ptx_constant_as(*constant, formal->type, &bits))
        *constant = (struct ptx_constant){.kind = formal->size == 8 ? TOKEN_F64 : TOKEN_INTEGER,
                                          .bits = bits};
    return true;
}

/* An unsized array travels as the local address of its argument, which may be left out. */
static struct ptx_operand address_of_argument(struct statement *s,
                                              const struct ptx_operand *argument)
{
    if (!argument)
        return (struct ptx_operand){.kind = OPERAND_CONSTANT, .constant.kind = TOKEN_INTEGER};
    if (!operand_is_bound(argument, BOUND_PARAM) && !operand_is_bound(argument, BOUND_UNSIZED))
        reject(s, argument, "an unsized array needs a .param variable");
    struct ptx_binding *address = ptx_temporary(
        s->f, &(struct ptx_declaration){
                  .space = IN_REG, .type = TYPE_B32, .vector = 1, .name = argument->name});
    *address->values = variable_address(s, argument, &(enum ptx_space){0});
    return (struct ptx_operand){.kind = OPERAND_BOUND, .at = argument->at, .binding = address};
}

static void pass_unsized(struct statement *s, struct ptx_operand *list, uint32_t index)
{
    if (index == list->count) {
        struct ptx_operand *items = ARENA_NEW(&s->f->arena, struct ptx_operand, ++list->count);
        for (uint32_t i = 0; i < index; i++)
            items[i] = list->items[i];
        items[index] = address_of_argument(s, NULL);
        list->items = items;
    } else if (index < list->count) {
        list->items[index] = address_of_argument(s, &list->items[index]);
    }
}

static void match_item(const struct statement *s, struct ptx_operand *item,
                       const struct ptx_declaration *formal, bool is_result)
{
    bool agrees = true;
    const struct ptx_binding *actual = item->binding;
    if (item->kind == OPERAND_CONSTANT) {
        agrees = convert_constant(&item->constant, formal);
    } else if (item->kind == OPERAND_SINK && is_result) {
        item->kind = OPERAND_BOUND;
        item->binding = ptx_temporary(s->f, formal);
    } else if (item->kind == OPERAND_BOUND && !item->suffix.length) {
        agrees = actual->size == formal->size && actual->is_array == (formal->rank > 0) &&
                 (formal->rank ? actual->alignment == formal->alignment
                               : type_classes_agree(actual->type, formal->type));
    }
    if (!agrees)
        reject_invalid(s, item, "this does not match the type or alignment of parameter '%.*s'",
                       SLICE_ARG(formal->name));
}

static void match_list(struct statement *s, struct lexer *lex, struct ptx_operand *list,
                       bool of_results)
{
    uint32_t count = 0;
    if (lex_accept(lex, '(') && !lex_accept(lex, ')')) {
        do {
            struct ptx_declaration formal = ptx_parse_specifiers(lex);
            ptx_parse_declarator(lex, &formal);
            if (ptx_is_unsized(&formal) && !of_results)
                pass_unsized(s, list, count);
            else if (count < list->count)
                match_item(s, &list->items[count], &formal, of_results);
            count++;
        } while (lex_accept(lex, ','));
        lex_expect(lex, ')');
    }
    if (list->count != count)
        reject_invalid(s, NULL, "the number of %s is %u, but %u in the prototype",
                       of_results ? "results" : "arguments", list->count, count);
}

void ptx_match_prototype(struct statement *s, const char *prototype, struct ptx_operand *results,
                         struct ptx_operand *arguments)
{
    struct lexer lex = lex_start(s->f->lex.source, prototype, s->f->lex.failure);
    match_list(s, &lex, results, true);
    lex_expect_kind(&lex, TOKEN_NAME, "a name");
    match_list(s, &lex, arguments, false);
}
