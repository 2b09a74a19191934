/* The state of one PTX function while its header and body are parsed and lowered to IR, in a single
 * pass. */
#pragma once

#include "engine/ir/build.h"
#include "engine/ptx/lower/link.h"
#include "engine/ptx/lower/operand.h"

/* A jump to a label goes to an empty block, which is pointed at the label when the label's scope
 * closes. */
struct label_use {
    struct token name;
    uint32_t block, depth;
};

struct deferred_write {
    ir_value target, value;
};

struct ptx_function {
    struct ptx_linker *linker;
    struct ptx_symbol *symbol;
    struct lexer lex;
    struct ir_builder b;
    struct ir_builder prologue; /* runs first, and can be added to at any time */
    struct ir_builder epilogue; /* where every return goes */
    struct arena arena;
    struct scopes scopes;
    VEC(struct label_use) label_uses;
    VEC(struct ptx_operand) results;
    VEC(struct deferred_write) writes; /* of the instruction being lowered */
    VEC(struct kernel_param) kernel_params;
    size_t declared_values;
    ir_value own_window; /* the shared address of the block's window; 0 until it is needed */
    bool uses_alloca;
    ir_value carry;              /* the carry flag of add.cc and the like, as 0 or 1 */
    uint32_t file, line, caller; /* from the last .loc */
    struct names positions;      /* of each .loc by its three numbers, if the kernel is checked */
};

void ptx_lower_function(struct ptx_linker *linker, struct ptx_symbol *symbol,
                        struct ir_function *fn);
void ptx_function_free(struct ptx_function *f);

static inline bool ptx_in_kernel(const struct ptx_function *f)
{
    return f->symbol->kind == SYMBOL_KERNEL;
}

/* Declares a variable that has no name, in the state space that the declaration gives. */
struct ptx_binding *ptx_temporary(struct ptx_function *f,
                                  const struct ptx_declaration *declaration);

/* Returns a basic block that leads to the label. */
uint32_t ptx_label_block(struct ptx_function *f, struct token name);

/* Reserves local memory in the function's frame, and returns its offset. */
uint32_t ptx_reserve_frame(struct ptx_function *f, uint64_t size, uint32_t alignment,
                           const char *at);

/* The value of element `element` of register `index` of a binding. */
ir_value ptx_register(struct ptx_function *f, struct ptx_binding *binding, uint32_t index,
                      uint32_t element);

static inline uint32_t ptx_word_count(const struct ptx_binding *words)
{
    return (words->size + 3) / 4;
}

static inline enum ir_class ptx_class(enum ptx_type type)
{
    return type == TYPE_PRED ? CLASS_PRED : type_bits(type) > 32 ? CLASS_64 : CLASS_32;
}
