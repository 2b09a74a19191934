/* A precedence-climbing parser that evaluates PTX's constant expressions. */
#include "engine/ptx/constant.h"

#include "engine/ir/semantics.h"

enum { MAX_DEPTH = 64 };

static struct ptx_constant parse_conditional(struct lexer *lex, unsigned depth);

static struct ptx_constant integer(uint64_t bits, bool is_unsigned)
{
    return (struct ptx_constant){TOKEN_INTEGER, bits, is_unsigned};
}

static struct ptx_constant real(double value)
{
    return (struct ptx_constant){.kind = TOKEN_F64, .bits = AS(U64, value)};
}

static double real_value(struct ptx_constant constant)
{
    if (constant.kind == TOKEN_INTEGER)
        return constant.is_unsigned ? (double)constant.bits : (double)(int64_t)constant.bits;
    return constant.kind == TOKEN_F32 ? AS(F32, (U32)constant.bits) : AS(F64, constant.bits);
}

bool ptx_at_constant(const struct lexer *lex)
{
    const struct token *token = &lex->token;
    if (token->kind == TOKEN_PUNCTUATION)
        return strchr("+-~!(", *token->at);
    return token->kind == TOKEN_INTEGER || token->kind == TOKEN_F32 || token->kind == TOKEN_F64;
}

/* unary := number | '(' conditional ')' | ('+' | '-' | '~' | '!' | cast) unary */
static struct ptx_constant parse_unary(struct lexer *lex, unsigned depth)
{
    if (!ptx_at_constant(lex))
        lex_fail_expected(lex, "a constant");
    struct token token = lex_take(lex);
    if (depth > MAX_DEPTH)
        lex_fail(lex, token.at, "the expression is nested more than %d deep", MAX_DEPTH);
    if (token.kind != TOKEN_PUNCTUATION)
        return (struct ptx_constant){token.kind, token.bits,
                                     token.at[token.text.length - 1] == 'U' ||
                                         token.bits > INT64_MAX};

    if (*token.at == '(') {
        bool to_unsigned = lex_accept_dotted(lex, "u64");
        bool casts = to_unsigned || lex_accept_dotted(lex, "s64");
        struct ptx_constant inner = casts ? integer(0, false) : parse_conditional(lex, depth + 1);
        lex_expect(lex, ')');
        return casts ? integer(parse_unary(lex, depth + 1).bits, to_unsigned) : inner;
    }
    struct ptx_constant value = parse_unary(lex, depth + 1);
    if (*token.at == '+')
        return value;
    if (value.kind != TOKEN_INTEGER) {
        if (*token.at != '-')
            lex_fail(lex, token.at, "'%c' needs an integer", *token.at);
        value.bits ^= 1ULL << (value.kind == TOKEN_F32 ? 31 : 63);
        return value;
    }
    return *token.at == '-'   ? integer(-value.bits, value.is_unsigned)
           : *token.at == '~' ? integer(~value.bits, true)
                              : integer(!value.bits, false);
}

/* Longer spellings come first. `code` names the operator in one character. */
static const struct binary {
    const char *spelling;
    char code;
    int precedence;
} binaries[] = {
    {"||", 'o', 1}, {"&&", 'a', 2}, {"==", '=', 6}, {"!=", '!', 6}, {"<=", '[', 7}, {">=", ']', 7},
    {"<<", 'l', 8}, {">>", 'r', 8}, {"|", '|', 3},  {"^", '^', 4},  {"&", '&', 5},  {"<", '<', 7},
    {">", '>', 7},  {"+", '+', 9},  {"-", '-', 9},  {"*", '*', 10}, {"/", '/', 10}, {"%", '%', 10},
};

static const struct binary *binary_at(const struct lexer *lex)
{
    if (lex->token.kind != TOKEN_PUNCTUATION || strchr(",;])}", *lex->token.at))
        return NULL;
    for (const struct binary *op = binaries; op < binaries + COUNT_OF(binaries); op++)
        if (strncmp(lex->token.at, op->spelling, strlen(op->spelling)) == 0)
            return op;
    return NULL;
}

static bool apply_real(char code, double a, double b, struct ptx_constant *result)
{
    switch (code) {
    case '+': *result = real(a + b); break;
    case '-': *result = real(a - b); break;
    case '*': *result = real(a * b); break;
    case '/': *result = real(a / b); break;
    case '<': *result = integer(a < b, false); break;
    case '[': *result = integer(a <= b, false); break;
    case '>': *result = integer(a > b, false); break;
    case ']': *result = integer(a >= b, false); break;
    case '=': *result = integer(a == b, false); break;
    case '!': *result = integer(a != b, false); break;
    default: return false;
    }
    return true;
}

static bool apply(char code, struct ptx_constant x, struct ptx_constant y, struct ptx_constant *out)
{
    if (x.kind != TOKEN_INTEGER || y.kind != TOKEN_INTEGER)
        return apply_real(code, real_value(x), real_value(y), out);
    uint64_t a = x.bits, b = y.bits;
    bool is_unsigned = x.is_unsigned || y.is_unsigned;
    bool less = is_unsigned ? a < b : (int64_t)a < (int64_t)b;
    if (b == 0 && (code == '/' || code == '%'))
        return false;
    switch (code) {
    case '+': *out = integer(a + b, is_unsigned); break;
    case '-': *out = integer(a - b, is_unsigned); break;
    case '*': *out = integer(a * b, is_unsigned); break;
    case '/':
        *out = integer(is_unsigned ? a / b : (U64)quotient_s64((S64)a, (S64)b), is_unsigned);
        break;
    case '%': *out = integer(a % b, true); break;
    case '&': *out = integer(a & b, is_unsigned); break;
    case '|': *out = integer(a | b, is_unsigned); break;
    case '^': *out = integer(a ^ b, is_unsigned); break;
    case 'l': *out = integer(a << (b & 63), x.is_unsigned); break;
    case 'r':
        *out = integer(x.is_unsigned ? a >> (b & 63) : (U64)((S64)a >> (b & 63)), x.is_unsigned);
        break;
    case '<': *out = integer((U64)less, false); break;
    case ']': *out = integer(!less, false); break;
    case '[': *out = integer(less || a == b, false); break;
    case '>': *out = integer(!less && a != b, false); break;
    case '=': *out = integer(a == b, false); break;
    case '!': *out = integer(a != b, false); break;
    case 'a': *out = integer(a && b, false); break;
    default: *out = integer(a || b, false); break;
    }
    return true;
}

/* binary := unary (operator unary)* */
static struct ptx_constant parse_binary(struct lexer *lex, int precedence, unsigned depth)
{
    struct ptx_constant value = parse_unary(lex, depth);
    for (const struct binary *op; (op = binary_at(lex)) && op->precedence >= precedence;) {
        const char *at = lex_take(lex).at;
        if (op->spelling[1])
            lex_take(lex);
        if (!apply(op->code, value, parse_binary(lex, op->precedence + 1, depth + 1), &value))
            lex_fail(lex, at, "'%s' has no value for these operands", op->spelling);
    }
    return value;
}

/* conditional := binary ('?' conditional ':' conditional)? */
static struct ptx_constant parse_conditional(struct lexer *lex, unsigned depth)
{
    struct ptx_constant condition = parse_binary(lex, 1, depth);
    if (!lex_accept(lex, '?'))
        return condition;
    struct ptx_constant if_true = parse_conditional(lex, depth + 1);
    lex_expect(lex, ':');
    struct ptx_constant if_false = parse_conditional(lex, depth + 1);
    return condition.bits ? if_true : if_false;
}

struct ptx_constant ptx_parse_constant(struct lexer *lex)
{
    return parse_conditional(lex, 0);
}

int64_t ptx_parse_offset(struct lexer *lex)
{
    if (!lex_is(lex, '+') && !lex_is(lex, '-'))
        return 0;
    const char *at = lex->token.at;
    struct ptx_constant offset = ptx_parse_constant(lex);
    if (offset.kind != TOKEN_INTEGER)
        lex_fail(lex, at, "an offset must be an integer");
    return (int64_t)offset.bits;
}

bool ptx_constant_as(struct ptx_constant constant, enum ptx_type type, uint64_t *bits)
{
    enum token_kind exact = type_bits(type) == 64 ? TOKEN_F64 : TOKEN_F32;
    *bits = type == TYPE_PRED ? -(uint64_t)(constant.bits != 0) : constant.bits;
    if (type == TYPE_F32 || type == TYPE_F64 ||
        (constant.kind != TOKEN_INTEGER && (type == TYPE_B32 || type == TYPE_B64))) {
        if (constant.kind != exact)
            *bits = exact == TOKEN_F64 ? AS(U64, real_value(constant))
                                       : AS(U32, (float)real_value(constant));
        return true;
    }
    if (constant.kind != TOKEN_INTEGER && (type == TYPE_F16 || type == TYPE_BF16)) {
        enum minifloat format = type == TYPE_F16 ? MINI_F16 : MINI_BF16;
        *bits =
            minifloat_narrow(real_value(constant), minifloat_request(format, ROUND_NEAREST, false));
        return true;
    }
    return constant.kind == TOKEN_INTEGER || (constant.kind == exact && type_bits(type) >= 32);
}
