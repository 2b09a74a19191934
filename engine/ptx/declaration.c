/* Parses the state space, type, alignment, name and dimensions of a PTX declaration. Initialisers
 * are skipped here, and read by variables.c. */
#include "engine/ptx/declaration.h"

#include <stdio.h>

#include "engine/ptx/constant.h"

#define MAX_VARIABLE_BYTES (1ULL << 40)

enum { MAX_ALIGNMENT = 1 << 20 };

static enum ptx_space accept_space(struct lexer *lex)
{
    static const char *const names[] = {
        [IN_REG] = "reg",       [IN_GLOBAL] = "global", [IN_CONST] = "const",
        [IN_SHARED] = "shared", [IN_LOCAL] = "local",   [IN_PARAM] = "param",
    };
    for (enum ptx_space space = IN_REG; space < COUNT_OF(names); space++)
        if (lex_accept_dotted(lex, names[space]))
            return space;
    return IN_NONE;
}

bool ptx_at_declaration(const struct lexer *lex)
{
    struct lexer ahead = *lex;
    return accept_space(&ahead) || lex_accept_dotted(&ahead, "align") ||
           lex_accept_dotted(&ahead, "attribute");
}

static uint32_t parse_alignment(struct lexer *lex)
{
    const char *at = lex->token.at;
    uint64_t alignment = lex_count(lex, MAX_ALIGNMENT, "an alignment");
    if (__builtin_popcountll(alignment) != 1)
        lex_invalid(lex, at, "an alignment must be a power of two");
    return (uint32_t)alignment;
}

/* attributes := '(' (dotted ('(' number (',' number)* ')')? ','?)* ')' */
static void parse_attributes(struct lexer *lex, struct ptx_declaration *declaration)
{
    lex_expect(lex, '(');
    do {
        if (lex_accept_dotted(lex, "managed")) {
            declaration->managed = true;
        } else if (lex_accept_dotted(lex, "unified")) {
            lex_expect(lex, '(');
            do
                ptx_parse_constant(lex);
            while (lex_accept(lex, ','));
            lex_expect(lex, ')');
        } else {
            lex_fail_expected(lex, ".managed or .unified");
        }
    } while (lex_accept(lex, ','));
    lex_expect(lex, ')');
}

/* pointee := (space | '.texref' | '.samplerref' | '.surfref')? ('.align' number)? */
static void skip_pointee(struct lexer *lex)
{
    if (!accept_space(lex) && !lex_accept_dotted(lex, "texref") &&
        !lex_accept_dotted(lex, "samplerref"))
        lex_accept_dotted(lex, "surfref");
    if (lex_accept_dotted(lex, "align"))
        parse_alignment(lex);
}

/* specifiers := (space | '.attribute' attributes | '.align' number | vector | type)*
 *               ('.ptr' pointee)? */
struct ptx_declaration ptx_parse_specifiers(struct lexer *lex)
{
    struct ptx_declaration declaration = {.vector = 1};
    const char *at = lex->token.at;
    while (lex->token.kind == TOKEN_DOTTED) {
        if (!declaration.space && (declaration.space = accept_space(lex)))
            continue;
        struct token token = lex_take(lex);
        enum ptx_type type = ptx_type_named(token.text);
        if (type && !declaration.type &&
            (type_bits(type) >= 8 || (type == TYPE_PRED && declaration.space == IN_REG))) {
            declaration.type = type;
        } else if (slice_is(token.text, "align")) {
            declaration.alignment = parse_alignment(lex);
        } else if (slice_is(token.text, "v2") || slice_is(token.text, "v4") ||
                   slice_is(token.text, "v8")) {
            declaration.vector = (unsigned)(token.text.start[1] - '0');
        } else if (slice_is(token.text, "attribute")) {
            parse_attributes(lex, &declaration);
        } else if (slice_is(token.text, "ptr")) {
            skip_pointee(lex);
        } else {
            lex_fail(lex, token.at, "'.%.*s' is not supported in a declaration",
                     SLICE_ARG(token.text));
        }
    }
    if (!declaration.space)
        lex_fail(lex, at, "expected a state space, such as .param");
    if (!declaration.type)
        lex_fail_expected(lex, "a type");
    if (!declaration.alignment)
        declaration.alignment = MAX(type_bits(declaration.type) / 8 * declaration.vector, 1U);
    return declaration;
}

/* How many items the outermost braces hold. */
static uint64_t count_items(struct lexer lex)
{
    uint64_t count = 1;
    lex_expect(&lex, '{');
    for (int parentheses = 0; !lex_is(&lex, '}');) {
        if (lex.token.kind == TOKEN_END)
            lex_fail_expected(&lex, "'}'");
        parentheses += lex_is(&lex, '(') - lex_is(&lex, ')');
        count += lex_is(&lex, ',') && !parentheses;
        if (lex_is(&lex, '{'))
            lex_skip_braces(&lex);
        else
            lex_take(&lex);
    }
    return count;
}

static void parse_dimensions(struct lexer *lex, struct ptx_declaration *declaration)
{
    for (declaration->rank = 0; lex_accept(lex, '['); lex_expect(lex, ']')) {
        if (declaration->rank == MAX_DIMENSIONS)
            lex_fail(lex, lex->token.at, "an array has at most %d dimensions", MAX_DIMENSIONS);
        declaration->dimensions[declaration->rank++] =
            lex_is(lex, ']') ? 0 : ptx_parse_constant(lex).bits;
    }
}

/* declarator := name ('<' number '>' | ('[' constant? ']')*) ('=' initializer)? */
void ptx_parse_declarator(struct lexer *lex, struct ptx_declaration *declaration)
{
    declaration->name = lex_expect_kind(lex, TOKEN_NAME, "a name").text;
    declaration->range = 0;
    declaration->initializer = NULL;
    if (lex_accept(lex, '<')) {
        declaration->range =
            (uint32_t)(declaration->space == IN_REG
                           ? lex_count(lex, MAX_REGISTER_RANGE, "a number of registers")
                           : lex_count(lex, MAX_VARIABLE_RANGE, "a number of variables"));
        lex_expect(lex, '>');
    }
    parse_dimensions(lex, declaration);

    if (lex_accept(lex, '=')) {
        if (declaration->space != IN_GLOBAL && declaration->space != IN_CONST)
            lex_invalid(lex, lex->token.at, "only .global and .const variables have initialisers");
        declaration->initializer = lex->token.at;
        if (declaration->rank && !declaration->dimensions[0])
            declaration->dimensions[0] = count_items(*lex);
        if (lex_is(lex, '{'))
            lex_skip_braces(lex);
        while (!lex_is(lex, ',') && !lex_is(lex, ';') && lex->token.kind != TOKEN_END)
            lex_take(lex);
    }

    declaration->size = (uint64_t)type_bits(declaration->type) / 8 * declaration->vector;
    for (unsigned i = 0; i < declaration->rank; i++)
        if (__builtin_mul_overflow(declaration->size, declaration->dimensions[i],
                                   &declaration->size) ||
            declaration->size > MAX_VARIABLE_BYTES)
            lex_fail(lex, declaration->name.start, "the variable is too large");
}

struct slice ptx_numbered_name(struct arena *arena, struct slice name, uint32_t number)
{
    size_t room = name.length + sizeof "4294967295";
    char *text = ARENA_NEW(arena, char, room);
    snprintf(text, room, "%.*s%u", SLICE_ARG(name), number);
    return slice_of(text);
}

void ptx_skip_pragma(struct lexer *lex)
{
    do
        lex_expect_kind(lex, TOKEN_STRING, "a string");
    while (lex_accept(lex, ','));
    lex_expect(lex, ';');
}
