/* The symbol table for names that are declared inside a PTX function, with nested scopes. */
#pragma once

#include "engine/ir/ir.h"
#include "engine/ptx/module.h"

enum binding_kind {
    BOUND_REGISTERS, /* one, or a numbered range */
    BOUND_FRAME,     /* a local variable */
    BOUND_PARAM,     /* a parameter of a function or of a call, held in 32-bit registers */
    BOUND_UNSIZED,   /* a parameter name[], whose one word is the argument's local address */
    BOUND_KERNEL_PARAM,
    BOUND_SET,    /* name<N>, of anything but registers */
    BOUND_SYMBOL, /* a variable outside the thread, or a function */
    BOUND_LABEL,
    BOUND_TARGETS, /* .branchtargets */
    BOUND_CALLEES, /* .callprototype or .calltargets */
};

struct ptx_binding {
    enum binding_kind kind;
    struct slice name;
    enum ptx_type type;
    uint32_t vector; /* values in one register */
    uint32_t range;
    ir_value *values; /* of registers, made when first used; or a parameter's words */
    uint32_t size, alignment;
    uint32_t offset; /* in the frame or the kernel's parameters; or a label's block */
    bool in_frame;   /* a parameter whose address has been taken, which lives at `offset` */
    bool is_result, is_array;
    bool is_b128; /* a register that is held as a vector of two */
    struct ptx_symbol *symbol;
    struct ptx_binding *members; /* of a set */
    const char *targets; /* the text of the list, of a .callprototype, or of a function's header */

    uint32_t depth;
    struct ptx_binding *shadowed;
};

/* A zeroed structure is empty. */
struct scopes {
    struct names singles, ranges;
    VEC(struct ptx_binding *) bindings; /* oldest first */
    uint32_t depth;
};

/* False if the name is already declared in the innermost scope. */
bool scope_bind(struct scopes *scopes, struct ptx_binding *binding);

/* For a register of a range, `index` gets its number; otherwise 0. */
struct ptx_binding *scope_find(const struct scopes *scopes, struct slice name, uint32_t *index);

void scope_open(struct scopes *scopes);
void scope_close(struct scopes *scopes);
void scopes_free(struct scopes *scopes);
