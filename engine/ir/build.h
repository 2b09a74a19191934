/* The IR builder: helpers that append instructions to a basic block. */
#pragma once

#include "engine/ir/ir.h"

struct ir_builder {
    struct ir_function *fn;
    uint32_t block;
    uint32_t position;
};

/* The result is valid until the next instruction is appended. */
struct ir_insn *ir_append(struct ir_builder *b, struct ir_insn insn);

/* Appends an instruction whose register classes follow from the opcode table and its sources.
 * Unused sources are 0. Returns the result, or 0 if there is none. */
ir_value ir_emit(struct ir_builder *b, enum ir_op op, const ir_value sources[static 4]);
#define EMIT(b, op, ...) ir_emit(b, op, (const ir_value[4]){__VA_ARGS__})

/* Appends an operation whose sources do not determine the class of its result. `source` may be
 * 0. */
ir_value ir_emit_as(struct ir_builder *b, enum ir_op op, enum ir_class class, ir_value source,
                    int64_t imm);

ir_value ir_special(struct ir_builder *b, enum ir_special special);
void ir_move(struct ir_builder *b, ir_value dst, ir_value src);
void ir_jump(struct ir_builder *b, uint32_t target);
void ir_fault(struct ir_builder *b, int fault_kind); /* ends the block */
void ir_branch(struct ir_builder *b, ir_value condition, uint32_t if_true, uint32_t if_false);

static inline struct ir_insn *ir_last(struct ir_builder *b)
{
    return &VEC_LAST(&b->fn->blocks.items[b->block].insns);
}

/* Sets the rounding of the last instruction, which has just produced `value`. */
static inline ir_value ir_rounded(struct ir_builder *b, enum rounding rounding, ir_value value)
{
    ir_last(b)->rounding = rounding;
    return value;
}

static inline ir_value ir_word(struct ir_builder *b, uint32_t bits)
{
    return ir_constant(b->fn, CLASS_32, bits);
}

static inline ir_value ir_long(struct ir_builder *b, uint64_t bits)
{
    return ir_constant(b->fn, CLASS_64, bits);
}

static inline ir_value ir_truth(struct ir_builder *b, bool truth)
{
    return ir_constant(b->fn, CLASS_PRED, -(uint64_t)truth);
}

/* Constants of the same class as `model`. */
static inline ir_value ir_int_like(struct ir_builder *b, ir_value model, uint64_t bits)
{
    return ir_constant(b->fn, ir_class_of(b->fn, model), bits);
}

ir_value ir_float_like(struct ir_builder *b, ir_value model, double value);

static inline bool ir_is_wide(const struct ir_builder *b, ir_value value)
{
    return ir_class_of(b->fn, value) == CLASS_64;
}

/* These two work on registers of any class. */
ir_value ir_not(struct ir_builder *b, ir_value value);
ir_value ir_select(struct ir_builder *b, ir_value condition, ir_value if_true, ir_value if_false);

/* Appends `op` with a constant as its second source. */
ir_value ir_emit_with(struct ir_builder *b, enum ir_op op, ir_value value, uint64_t constant);
