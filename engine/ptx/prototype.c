#include "engine/ptx/prototype.h"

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

static bool is_unsized(const struct ptx_declaration *formal)
{
    return formal->rank && !formal->size;
}

static void match_item(const struct statement *s, struct operand *item,
                       const struct ptx_declaration *formal)
{
    bool agrees = true;
    const struct binding *actual = item->binding;
    if (item->kind == OPERAND_CONSTANT) {
        agrees = convert_constant(&item->constant, formal);
    } else if (item->kind == OPERAND_BOUND && !item->suffix.length && !is_unsized(formal)) {
        agrees = actual->size == formal->size && actual->is_array == (formal->rank > 0) &&
                 (formal->rank ? actual->alignment == formal->alignment
                               : type_classes_agree(actual->type, formal->type));
    }
    if (!agrees)
        reject_invalid(s, item, "this does not match the type or alignment of parameter '%.*s'",
                       SLICE_ARG(formal->name));
}

static void match_list(const struct statement *s, struct lexer *lex, const struct operand *list,
                       const char *what)
{
    uint32_t count = 0;
    bool last_is_optional = false;
    if (lex_accept(lex, '(') && !lex_accept(lex, ')')) {
        do {
            struct ptx_declaration formal = ptx_parse_specifiers(lex, ptx_accept_space(lex));
            ptx_parse_declarator(lex, &formal);
            if (count < list->count)
                match_item(s, &list->items[count], &formal);
            count++;
            last_is_optional = is_unsized(&formal);
        } while (lex_accept(lex, ','));
        lex_expect(lex, ')');
    }
    if (list->count != count && list->count + last_is_optional != count)
        reject_invalid(s, NULL, "the number of %s is %u, but %u in the prototype", what,
                       list->count, count);
}

void ptx_match_prototype(const struct statement *s, const char *prototype,
                         const struct operand *results, const struct operand *arguments)
{
    struct lexer lex = lex_start(s->f->lex.source, prototype, s->f->lex.failure);
    match_list(s, &lex, results, "results");
    lex_expect_kind(&lex, TOKEN_NAME, "a name");
    match_list(s, &lex, arguments, "arguments");
}
