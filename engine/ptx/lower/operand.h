/* The parsed operands of a PTX instruction: names, constants, addresses, vectors and lists. */
#pragma once

#include "engine/ptx/constant.h"
#include "engine/ptx/scope.h"

enum operand_kind {
    OPERAND_CONSTANT,
    OPERAND_BOUND,   /* a name declared in the function */
    OPERAND_SYMBOL,  /* a name declared in the module, or a variable outside the thread */
    OPERAND_UNBOUND, /* a special register, or a label */
    OPERAND_SINK,    /* _ */
    OPERAND_VECTOR,  /* { ... } */
    OPERAND_LIST,    /* ( ... ) */
    OPERAND_ADDRESS, /* [ ... ] */
};

struct ptx_operand {
    enum operand_kind kind;
    const char *at;
    struct slice name;
    struct slice suffix; /* the x of %tid.x */
    struct ptx_constant constant;
    struct ptx_binding *binding;
    uint32_t index; /* in a range of registers */
    struct ptx_symbol *symbol;
    int64_t offset;
    struct ptx_operand
        *subscript;            /* the register of name[register], whose constant is in `offset` */
    bool negated;              /* !p, or -a */
    bool is_nested;            /* in brackets, where ptxas is lenient about types */
    struct ptx_operand *items; /* within brackets of any kind */
    uint32_t count;
    struct ptx_operand *second; /* the q of p|q */
};

struct ptx_function;

/* Parentheses mean a list if `in_call`, and otherwise a constant expression. */
struct ptx_operand ptx_parse_operand(struct ptx_function *f, bool in_call);

/* The size of one element of the variable that the operand names. */
uint64_t operand_element_bytes(const struct ptx_operand *operand);

static inline bool operand_is_bound(const struct ptx_operand *operand, enum binding_kind kind)
{
    return operand->kind == OPERAND_BOUND && operand->binding->kind == kind;
}
