/* The PTX lexer, and the functions that report an error in PTX text and longjmp() out of the
 * parser. */
#pragma once

#include <setjmp.h>

#include "base/arena.h"
#include "base/names.h"
#include "engine/engine.h"

/* The caller of the parser sets `escape` with setjmp(), and owns all that the parser allocates. */
struct ptx_failure {
    jmp_buf escape;
    struct diag *diag;
    enum lookup result;
};

enum { MAX_MESSAGE_BYTES = 768 };

enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_DOTTED, /* a directive or modifier; its text omits the dot */
    TOKEN_INTEGER,
    TOKEN_F32,
    TOKEN_F64,
    TOKEN_STRING, /* its text omits the quotes */
    TOKEN_PUNCTUATION,
};

struct token {
    enum token_kind kind;
    const char *at;
    struct slice text;
    uint64_t bits; /* of a number */
};

/* A lexer can be copied, to look ahead. */
struct lexer {
    const struct ptx_text *source;
    struct ptx_failure *failure;
    const char *next;
    struct token token;
};

struct lexer lex_start(const struct ptx_text *source, const char *at, struct ptx_failure *failure);

/* Returns the current token and moves to the next. */
struct token lex_take(struct lexer *lex);

bool lex_is(const struct lexer *lex, char punctuation);
bool lex_accept(struct lexer *lex, char punctuation);
void lex_expect(struct lexer *lex, char punctuation);
bool lex_accept_dotted(struct lexer *lex, const char *word);
struct token lex_expect_kind(struct lexer *lex, enum token_kind kind, const char *what);

/* Parses an integer literal no greater than `limit`. */
uint64_t lex_count(struct lexer *lex, uint64_t limit, const char *what);

/* The bytes that a TOKEN_STRING's text stands for. Compilers write it with C's escapes. */
struct slice lex_unescape(struct slice string, struct arena *arena);

/* Skips a whole { ... }, much faster than its tokens could be read. */
void lex_skip_braces(struct lexer *lex);

struct line_column {
    unsigned line, column;
};

struct line_column lex_locate(const struct ptx_text *source, const char *at);

/* Fails for text that may be valid PTX, of a kind that we do not support. */
_Noreturn void lex_fail(const struct lexer *lex, const char *at, const char *format, ...)
    PRINTF_LIKE(3);

/* Fails for text that ptxas is known to reject too. */
_Noreturn void lex_invalid(const struct lexer *lex, const char *at, const char *format, ...)
    PRINTF_LIKE(3);

/* Fails as lex_invalid() or as lex_fail(), depending on `invalid`. */
_Noreturn void lex_fail_as(const struct lexer *lex, bool invalid, const char *at,
                           const char *message);
_Noreturn void lex_fail_expected(const struct lexer *lex, const char *what);
