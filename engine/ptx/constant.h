/* Parses PTX's constant expressions, and converts constants to an instruction's type. */
#pragma once

#include "engine/ptx/lexer.h"
#include "engine/ptx/types.h"

struct ptx_constant {
    enum token_kind kind; /* TOKEN_INTEGER, TOKEN_F32 or TOKEN_F64 */
    uint64_t bits;
    bool is_unsigned;
};

bool ptx_at_constant(const struct lexer *lex);
struct ptx_constant ptx_parse_constant(struct lexer *lex);

/* Parses a '+' or '-' and the constant after it, as after a name in an address. 0 if there is
 * none. */
int64_t ptx_parse_offset(struct lexer *lex);

/* PTX converts neither integers to floating types, nor the reverse. */
static inline bool ptx_constant_has_class(struct ptx_constant constant, enum ptx_type type)
{
    if (constant.kind == TOKEN_INTEGER)
        return type != TYPE_F32 && type != TYPE_F64;
    return type_is_float(type) || ptx_types[type].kind == KIND_BITS;
}

/* The constant's bits as a value of `type`. False if it cannot be one. */
bool ptx_constant_as(struct ptx_constant constant, enum ptx_type type, uint64_t *bits);
