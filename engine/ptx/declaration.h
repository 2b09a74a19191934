/* Parses the declarations of variables, registers and parameters, at any scope. */
#pragma once

#include "engine/ptx/lexer.h"
#include "engine/ptx/types.h"

/* PTX's state spaces. Nothing is declared IN_CLUSTER, which is the shared memory of all the
 * cluster's blocks. */
enum ptx_space { IN_NONE, IN_REG, IN_GLOBAL, IN_CONST, IN_SHARED, IN_LOCAL, IN_PARAM, IN_CLUSTER };

enum { MAX_DIMENSIONS = 8, MAX_REGISTER_RANGE = 1 << 22, MAX_VARIABLE_RANGE = 1 << 12 };

struct ptx_declaration {
    enum ptx_space space;
    enum ptx_type type;
    unsigned vector; /* 1 for a scalar */
    uint32_t alignment;
    bool managed;

    struct slice name;
    uint32_t range;  /* the N of name<N>, else 0 */
    uint32_t member; /* which of those N this is, once they have been taken apart */
    uint64_t dimensions[MAX_DIMENSIONS]; /* the first may be 0, for [] */
    unsigned rank;
    uint64_t size;           /* in bytes */
    const char *initializer; /* or NULL */
};

static inline bool ptx_is_unsized(const struct ptx_declaration *declaration)
{
    return declaration->rank && !declaration->size;
}

bool ptx_at_declaration(const struct lexer *lex);

/* Parse the two halves of a declaration: its space and type, and then each name in its list. */
struct ptx_declaration ptx_parse_specifiers(struct lexer *lex);
void ptx_parse_declarator(struct lexer *lex, struct ptx_declaration *declaration);

/* The name of one member of name<N>. */
struct slice ptx_numbered_name(struct arena *arena, struct slice name, uint32_t number);

/* Skips the rest of a .pragma. No pragma changes what code does. */
void ptx_skip_pragma(struct lexer *lex);
