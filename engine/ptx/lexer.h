/* PTX's tokens, and how reading PTX fails. */
#pragma once

#include <setjmp.h>

#include "base/arena.h"
#include "base/names.h"
#include "engine/engine.h"

/* Whoever starts reading sets `escape`, and owns all that the readers allocate. */
struct ptx_failure {
    jmp_buf escape;
    struct diag *diag;
    enum lookup result;
};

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

/* Copy it to look ahead. */
struct lexer {
    const struct ptx_text *source;
    struct ptx_failure *failure;
    const char *next;
    struct token token;
};

struct lexer lex_start(const struct ptx_text *source, const char *at, struct ptx_failure *failure);

/* Gives the current token and moves on. */
struct token lex_take(struct lexer *lex);

bool lex_is(const struct lexer *lex, char punctuation);
bool lex_accept(struct lexer *lex, char punctuation);
void lex_expect(struct lexer *lex, char punctuation);
bool lex_accept_dotted(struct lexer *lex, const char *word);
struct token lex_expect_kind(struct lexer *lex, enum token_kind kind, const char *what);

/* An integer literal no greater than `limit`. */
uint64_t lex_count(struct lexer *lex, uint64_t limit, const char *what);

/* The bytes that a TOKEN_STRING's text stands for. Compilers write it with C's escapes. */
struct slice lex_unescape(struct slice string, struct arena *arena);

/* Passes over a whole { ... }, much faster than its tokens could be read. */
void lex_skip_braces(struct lexer *lex);

struct line_column {
    unsigned line, column;
};

struct line_column lex_locate(const struct ptx_text *source, const char *at);

/* For text that may be valid PTX, of a kind that we lack. */
_Noreturn void lex_fail(const struct lexer *lex, const char *at, const char *format, ...)
    PRINTF_LIKE(3);

/* For text that ptxas is known to reject too. */
_Noreturn void lex_invalid(const struct lexer *lex, const char *at, const char *format, ...)
    PRINTF_LIKE(3);

/* Either of the two. */
_Noreturn void lex_fail_as(const struct lexer *lex, bool invalid, const char *at,
                           const char *message);
_Noreturn void lex_fail_expected(const struct lexer *lex, const char *what);
