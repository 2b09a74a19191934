/* Expands ops.def into the table of opcode names and operand types, and creates and frees
 * functions, blocks, values and instructions. */
#include "engine/ir/ir.h"

#include <string.h>

#define LETTER_P "p"
#define LETTER_U "i"
#define LETTER_S "i"
#define LETTER_F "f"
#define LETTER_U32 "w"
#define LETTER_S32 "w"
#define LETTER_F32 "s"
#define LETTER_U64 "l"
#define LETTER_S64 "l"
#define LETTER_F64 "d"

const struct ir_op_info ir_ops[OP_COUNT] = {
#define PURE1(op, D, A, flags, value) {#op, LETTER_##D, LETTER_##A, OP_PURE | (flags)},
#define PURE2(op, D, A, B, flags, value) \
    {#op, LETTER_##D, LETTER_##A LETTER_##B, OP_PURE | (flags)},
#define PURE3(op, D, A, B, C, flags, value) \
    {#op, LETTER_##D, LETTER_##A LETTER_##B LETTER_##C, OP_PURE | (flags)},
#define OTHER(op, ...) {.name = #op, __VA_ARGS__},
#include "engine/ir/ops.def"
};

enum ir_class ir_letter_class(char letter, bool wide)
{
    switch (letter) {
    case 'p': return CLASS_PRED;
    case 'l':
    case 'd': return CLASS_64;
    case 'i':
    case 'f': return wide ? CLASS_64 : CLASS_32;
    default: return CLASS_32;
    }
}

struct ir_function *ir_add_function(struct ir_kernel *kernel, const char *name)
{
    struct ir_function *fn = ARENA_NEW(&kernel->arena, struct ir_function, 1);
    fn->name = arena_string(&kernel->arena, name, strlen(name));
    fn->arena = &kernel->arena;
    ir_constant(fn, CLASS_32, 0); /* value 0, which stands for none */
    VEC_PUSH(&kernel->functions, fn);
    return fn;
}

void ir_function_clear(struct ir_function *fn)
{
    VEC_EACH (block, &fn->blocks)
        VEC_FREE(&block->insns);
    VEC_FREE(&fn->blocks);
    VEC_FREE(&fn->values);
    VEC_FREE(&fn->params);
    VEC_FREE(&fn->locals);
}

void ir_kernel_free(struct ir_kernel *kernel)
{
    VEC_EACH (fn, &kernel->functions)
        ir_function_clear(*fn);
    VEC_FREE(&kernel->functions);
    VEC_FREE(&kernel->symbols);
    VEC_FREE(&kernel->positions);
    VEC_FREE(&kernel->shared_variables);
    arena_free(&kernel->arena);
}

uint32_t ir_add_block(struct ir_function *fn)
{
    VEC_PUSH(&fn->blocks, (struct ir_block){0});
    return (uint32_t)fn->blocks.count - 1;
}

ir_value ir_register(struct ir_function *fn, enum ir_class class)
{
    VEC_PUSH(&fn->values, (struct ir_value_info){.class = class});
    return (ir_value)fn->values.count - 1;
}

ir_value ir_constant(struct ir_function *fn, enum ir_class class, uint64_t bits)
{
    VEC_PUSH(&fn->values, (struct ir_value_info){bits & ir_all_ones(class), class, true});
    return (ir_value)fn->values.count - 1;
}

struct ir_insn ir_make(struct ir_function *fn, enum ir_op op, size_t dst_count, size_t src_count)
{
    ir_value *operands = ARENA_NEW(fn->arena, ir_value, dst_count + src_count);
    return (struct ir_insn){
        .op = op,
        .dst_count = (uint16_t)dst_count,
        .src_count = (uint16_t)src_count,
        .dst = operands,
        .src = operands + dst_count,
    };
}

struct ir_insn ir_make_move(struct ir_function *fn, ir_value dst, ir_value src)
{
    enum ir_class class = ir_class_of(fn, dst);
    struct ir_insn move = ir_make(fn, class == CLASS_PRED ? OP_PMOV : OP_MOV, 1, 1);
    move.wide = class == CLASS_64;
    move.dst[0] = dst;
    move.src[0] = src;
    return move;
}
