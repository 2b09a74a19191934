/* Helpers for lowering memory instructions: state space modifiers, address operands and generic
 * addresses. */
#pragma once

#include "engine/ptx/lower/statement.h"

struct ptx_address {
    enum ir_space space;
    ir_value base;
    int64_t offset;
    bool must_be_global;
};

/* The instruction's state space; IN_NONE for generic addressing. */
enum ptx_space take_space(struct statement *s);

/* The length from a .v2, .v4 or .v8 modifier, or 1 without one. */
unsigned take_vector_length(struct statement *s);

/* Evaluates an operand in brackets. */
struct ptx_address operand_address(struct statement *s, const struct ptx_operand *operand,
                                   enum ptx_space space);

/* The generic address that address 0 of shared or local memory has. */
ir_value space_origin(struct statement *s, enum ptx_space space);

ir_value generic_address(struct statement *s, ir_value address, enum ptx_space space);

/* The generic address of an operand in brackets. */
ir_value generic_operand(struct statement *s, const struct ptx_operand *operand,
                         enum ptx_space space);

/* The access that the instruction's operation, such as .add, and its type ask for. */
struct ir_access take_atomic(struct statement *s);

/* Returns a memory instruction with its address and results. The caller sets the values to
 * store. */
struct ir_insn make_access(struct ir_builder *b, enum ir_op op, struct ptx_address place,
                           struct ir_access access, unsigned dst_count, unsigned value_count);

/* A kernel's parameters have generic addresses, but compilers may keep only the low 32 bits of one.
 * This restores the rest. */
ir_value whole_param_address(struct ir_builder *b, ir_value address);
