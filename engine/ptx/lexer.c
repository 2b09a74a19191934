/* Splits PTX text into tokens, one at a time, and reports errors with their line and column. */
#include "engine/ptx/lexer.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

/* <ctype.h> is not used, because it follows the host's locale. */
static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_part(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$';
}

static unsigned digit_value(char c)
{
    return is_digit(c) ? (unsigned)(c - '0') : (unsigned)((c | 0x20) - 'a') + 10;
}

struct line_column lex_locate(const struct ptx_text *source, const char *at)
{
    unsigned line = 1;
    const char *start = source->text;
    for (const char *end; (end = memchr(start, '\n', (size_t)(at - start))); start = end + 1)
        line++;
    return (struct line_column){line, (unsigned)(at - start) + 1};
}

void lex_fail_as(const struct lexer *lex, bool invalid, const char *at, const char *message)
{
    struct line_column where = lex_locate(lex->source, at);
    diag_fail(lex->failure->diag, "%s:%u:%u: %s", lex->source->name, where.line, where.column,
              message);
    lex->failure->diag->invalid = invalid;
    longjmp(lex->failure->escape, 1);
}

void lex_fail(const struct lexer *lex, const char *at, const char *format, ...)
{
    char message[MAX_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    lex_fail_as(lex, false, at, message);
}

void lex_invalid(const struct lexer *lex, const char *at, const char *format, ...)
{
    char message[MAX_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    lex_fail_as(lex, true, at, message);
}

void lex_fail_expected(const struct lexer *lex, const char *what)
{
    const char *at = lex->token.at;
    if (lex->token.kind == TOKEN_END)
        lex_invalid(lex, at, "expected %s, but the text ends", what);
    lex_fail(lex, at, "expected %s, not '%.*s'", what, (int)MIN(lex->next - at, 60), at);
}

/* A preprocessor leaves line markers, such as # 1 "a.cu" or #line 1 "a.cu". */
static bool is_line_marker(const char *at)
{
    if (*at++ != '#')
        return false;
    at += strspn(at, " \t");
    return is_digit(*at) || starts_with(at, "line");
}

/* Returns the text after a comment, or `at` itself if no comment starts there. */
static const char *skip_comment(const struct lexer *lex, const char *at)
{
    if ((at[0] == '/' && at[1] == '/') || is_line_marker(at))
        return at + strcspn(at, "\r\n");
    if (at[0] != '/' || at[1] != '*')
        return at;
    const char *end = strstr(at + 2, "*/");
    if (!end)
        lex_fail(lex, at, "the comment does not end");
    return end + 2;
}

static const char *skip_string(const struct lexer *lex, const char *at)
{
    const char *p = at + 1;
    while (*p && *p != '\n' && *p != '"')
        p += *p == '\\' && p[1] ? 2 : 1;
    /* ptxas knows no escapes, so a string may end in a backslash. */
    if (*p != '"' && !(p = memchr(at + 1, '"', (size_t)(p - at - 1))))
        lex_fail(lex, at, "the string does not end");
    return p + 1;
}

static const char *skip_blanks(const struct lexer *lex, const char *p)
{
    for (const char *before = NULL; p != before;) {
        before = p;
        while (*p == ' ' || (*p >= '\t' && *p <= '\r'))
            p++;
        p = skip_comment(lex, p);
    }
    return p;
}

static const char *scan_digits(const struct lexer *lex, const char *p, unsigned base,
                               uint64_t *value)
{
    const char *start = p;
    for (*value = 0; is_name_part(*p) && digit_value(*p) < base; p++)
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit_value(*p), value))
            lex_fail(lex, start, "the number does not fit 64 bits");
    if (p == start)
        lex_fail(lex, start, "a number's digits are missing");
    return p;
}

static const char *scan_decimal_float(const char *p, struct token *token)
{
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
    char *end;
    double value = strtod_l(p, &end, plain);
    freelocale(plain);
    token->kind = TOKEN_F64;
    memcpy(&token->bits, &value, sizeof value);
    return end;
}

static bool is_exponent(const char *p)
{
    return (*p | 0x20) == 'e' && is_digit(p[1 + (p[1] == '+' || p[1] == '-')]);
}

/* Whether a '.' is a decimal point, and not the start of a modifier such as .2d. */
static bool is_fraction(const char *point)
{
    const char *end = point + 1 + strspn(point + 1, "0123456789");
    return !is_name_part(*end) || is_exponent(end);
}

static const char *scan_number(const struct lexer *lex, const char *p, struct token *token)
{
    int prefix = p[0] == '0' ? p[1] | 0x20 : 0;
    const char *after_digits = p + strspn(p, "0123456789"), *end;
    token->kind = TOKEN_INTEGER;
    if (prefix == 'f' || prefix == 'd') {
        token->kind = prefix == 'f' ? TOKEN_F32 : TOKEN_F64;
        end = scan_digits(lex, p + 2, 16, &token->bits);
        if (end - p != (prefix == 'f' ? 10 : 18))
            lex_fail(lex, p, "a float needs exactly %d hex digits", prefix == 'f' ? 8 : 16);
    } else if (prefix == 'x' || prefix == 'b') {
        end = scan_digits(lex, p + 2, prefix == 'x' ? 16 : 2, &token->bits);
    } else if (is_exponent(after_digits) || (*after_digits == '.' && is_fraction(after_digits))) {
        end = scan_decimal_float(p, token);
    } else {
        end = scan_digits(lex, p, p[0] == '0' ? 8 : 10, &token->bits);
    }
    end += token->kind == TOKEN_INTEGER && *end == 'U';
    if (is_name_part(*end))
        lex_fail(lex, p, "malformed number");
    return end;
}

static const char *scan_word(const char *p)
{
    for (;; p += 2) {
        while (is_name_part(*p))
            p++;
        if (p[0] != ':' || p[1] != ':')
            return p;
    }
}

static void scan(struct lexer *lex, const char *from)
{
    const char *p = skip_blanks(lex, from), *end = p + 1;
    struct token token = {.kind = TOKEN_PUNCTUATION, .at = p};
    if (!*p) {
        token.kind = TOKEN_END;
        end = p;
    } else if (is_digit(*p) || (*p == '.' && is_digit(p[1]) && is_fraction(p))) {
        end = scan_number(lex, p, &token);
    } else if (is_name_part(*p) || (*p == '%' && is_name_part(p[1]))) {
        token.kind = TOKEN_NAME;
        end = scan_word(p + 1);
        if (*p == 'W' && slice_is((struct slice){p, (size_t)(end - p)}, "WARP_SZ"))
            token = (struct token){.kind = TOKEN_INTEGER, .at = p, .bits = WARP_SIZE};
    } else if (*p == '.' && is_name_part(p[1])) {
        token.kind = TOKEN_DOTTED;
        end = scan_word(++p);
    } else if (*p == '"') {
        token.kind = TOKEN_STRING;
        end = skip_string(lex, p++);
    } else if (!strchr(",;:()[]{}<>+-*/%!~&|^?=@", *p)) {
        /* ptxas may know other uses of '#' and '.', and 0x7f starts other kinds of code. */
        (strchr("#.\x7f", *p) ? lex_fail : lex_invalid)(lex, p, "stray byte 0x%02x",
                                                        (unsigned char)*p);
    }
    token.text = (struct slice){p, (size_t)(end - p) - (token.kind == TOKEN_STRING)};
    lex->token = token;
    lex->next = end;
}

struct lexer lex_start(const struct ptx_text *source, const char *at, struct ptx_failure *failure)
{
    struct lexer lex = {.source = source, .failure = failure};
    scan(&lex, at + text_byte_order_mark(at));
    return lex;
}

struct token lex_take(struct lexer *lex)
{
    struct token token = lex->token;
    scan(lex, lex->next);
    return token;
}

bool lex_is(const struct lexer *lex, char punctuation)
{
    return lex->token.kind == TOKEN_PUNCTUATION && *lex->token.at == punctuation;
}

bool lex_accept(struct lexer *lex, char punctuation)
{
    if (!lex_is(lex, punctuation))
        return false;
    lex_take(lex);
    return true;
}

void lex_expect(struct lexer *lex, char punctuation)
{
    if (!lex_accept(lex, punctuation))
        lex_fail_expected(lex, (char[]){'\'', punctuation, '\'', 0});
}

bool lex_accept_dotted(struct lexer *lex, const char *word)
{
    if (lex->token.kind != TOKEN_DOTTED || !slice_is(lex->token.text, word))
        return false;
    lex_take(lex);
    return true;
}

struct token lex_expect_kind(struct lexer *lex, enum token_kind kind, const char *what)
{
    if (lex->token.kind != kind)
        lex_fail_expected(lex, what);
    return lex_take(lex);
}

uint64_t lex_count(struct lexer *lex, uint64_t limit, const char *what)
{
    struct token token = lex_expect_kind(lex, TOKEN_INTEGER, what);
    if (token.bits > limit)
        lex_fail(lex, token.at, "%s is over the limit of %llu", what, (unsigned long long)limit);
    return token.bits;
}

struct slice lex_unescape(struct slice string, struct arena *arena)
{
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    char *bytes = ARENA_NEW(arena, char, string.length + 1), *out = bytes;
    for (const char *p = string.start, *end = p + string.length; p < end; out++) {
        *out = *p++;
        if (*out != '\\' || p == end)
            continue;
        size_t digits = MIN(strspn(p, "01234567"), 3U);
        const char *letter = strchr(letters, *p);
        if (digits) {
            for (*out = 0; digits; digits--)
                *out = (char)(8 * *out + *p++ - '0');
        } else if (letter) {
            *out = controls[letter - letters];
            p++;
        } else if (strchr("\\\"'?", *p)) {
            *out = *p++;
        }
    }
    return (struct slice){bytes, (size_t)(out - bytes)};
}

static const char *find_brace(const struct lexer *lex, const char *p)
{
    for (;;) {
        p += strcspn(p, "{}/\"");
        if (*p == '"')
            p = skip_string(lex, p);
        else if (*p == '/')
            p = p[1] == '/' || p[1] == '*' ? skip_comment(lex, p) : p + 1;
        else
            return p;
    }
}

void lex_skip_braces(struct lexer *lex)
{
    if (!lex_is(lex, '{'))
        lex_fail_expected(lex, "'{'");
    const char *p = lex->next;
    for (size_t depth = 1; depth; p++) {
        p = find_brace(lex, p);
        if (!*p)
            lex_invalid(lex, lex->token.at, "this '{' is never closed");
        depth = *p == '{' ? depth + 1 : depth - 1;
    }
    scan(lex, p);
}
