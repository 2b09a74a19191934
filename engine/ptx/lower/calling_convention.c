/* Converts a call's arguments and results to and from 32-bit words, and accesses .param variables
 * that are held in such words. */
#include "engine/ptx/lower/calling_convention.h"

enum { MAX_CALL_WORDS = 16384 };

static uint32_t item_words(const struct ptx_function *f, const struct ptx_operand *item)
{
    if (item->kind == OPERAND_CONSTANT)
        return item->constant.kind == TOKEN_F64 ? 2 : 1;
    if (operand_is_bound(item, BOUND_PARAM))
        return ptx_word_count(item->binding);
    if (!operand_is_bound(item, BOUND_REGISTERS) || item->suffix.length)
        lex_fail(&f->lex, item->at, "expected a parameter, a register or a constant");
    return item->binding->vector * (ptx_class(item->binding->type) == CLASS_64 ? 2 : 1);
}

uint32_t ptx_list_words(const struct ptx_function *f, const struct ptx_operand *list)
{
    uint32_t count = 0;
    VEC_EACH (item, list)
        if ((count += item_words(f, item)) > MAX_CALL_WORDS)
            lex_fail(&f->lex, list->at, "a call passes at most %d bytes", 4 * MAX_CALL_WORDS);
    return count;
}

/* Copies between a .param variable's words and its place in the frame. */
static void transfer(struct ir_builder *b, enum ir_op op, const struct ptx_binding *binding)
{
    ir_value address = ir_emit_as(b, OP_FRAME, CLASS_32, 0, binding->offset);
    for (uint32_t i = 0; i < ptx_word_count(binding); i++) {
        struct ir_insn insn = ir_make(b->fn, op, op == OP_LOAD, 1 + (op == OP_STORE));
        insn.access = (struct ir_access){.space = SPACE_LOCAL, .size = 4};
        insn.imm = 4 * (int64_t)i;
        insn.src[0] = address;
        *(op == OP_LOAD ? &insn.dst[0] : &insn.src[1]) = binding->values[i];
        ir_append(b, insn);
    }
}

void ptx_move_param_to_frame(struct ptx_function *f, struct ptx_binding *binding, const char *at)
{
    if (binding->in_frame)
        return;
    binding->in_frame = true;
    binding->offset =
        ptx_reserve_frame(f, 4 * (uint64_t)ptx_word_count(binding), binding->alignment, at);
    bool is_argument = binding->depth == 0 && !binding->is_result;
    transfer(is_argument ? &f->prologue : &f->b, OP_STORE, binding);
}

static ir_value *send_value(struct ir_builder *b, ir_value value, ir_value *words)
{
    enum ir_class class = ir_class_of(b->fn, value);
    *words++ = class == CLASS_64     ? EMIT(b, OP_LOW, value)
               : class == CLASS_PRED ? ir_select(b, value, ir_word(b, 1), ir_word(b, 0))
                                     : value;
    if (class == CLASS_64)
        *words++ = EMIT(b, OP_HIGH, value);
    return words;
}

void ptx_send_words(struct ptx_function *f, struct ir_builder *b, const struct ptx_operand *list,
                    ir_value *words)
{
    VEC_EACH (item, list) {
        struct ptx_binding *binding = item->binding;
        if (item->kind == OPERAND_CONSTANT) {
            enum ir_class class = item_words(f, item) == 2 ? CLASS_64 : CLASS_32;
            words = send_value(b, ir_constant(b->fn, class, item->constant.bits), words);
        } else if (binding->kind == BOUND_REGISTERS) {
            for (uint32_t i = 0; i < binding->vector; i++)
                words = send_value(b, ptx_register(f, binding, item->index, i), words);
        } else {
            if (binding->in_frame)
                transfer(b, OP_LOAD, binding);
            for (uint32_t i = 0; i < ptx_word_count(binding); i++)
                *words++ = binding->values[i];
        }
    }
}

static const ir_value *receive_value(struct ir_builder *b, ir_value target, const ir_value *words)
{
    enum ir_class class = ir_class_of(b->fn, target);
    ir_move(b, target,
            class == CLASS_64     ? EMIT(b, OP_PACK, words[0], words[1])
            : class == CLASS_PRED ? ir_emit_with(b, OP_NE, words[0], 0)
                                  : words[0]);
    return words + (class == CLASS_64 ? 2 : 1);
}

void ptx_receive_words(struct ptx_function *f, struct ir_builder *b, const struct ptx_operand *list,
                       const ir_value *words)
{
    VEC_EACH (item, list) {
        struct ptx_binding *binding = item->binding;
        if (item->kind == OPERAND_CONSTANT)
            lex_fail(&f->lex, item->at, "a constant cannot take a result");
        if (binding->kind == BOUND_REGISTERS) {
            for (uint32_t i = 0; i < binding->vector; i++)
                words = receive_value(b, ptx_register(f, binding, item->index, i), words);
            continue;
        }
        for (uint32_t i = 0; i < ptx_word_count(binding); i++)
            ir_move(b, binding->values[i], *words++);
        if (binding->in_frame)
            transfer(b, OP_STORE, binding);
    }
}

ir_value ptx_load_from_param(struct ir_builder *b, const struct ptx_binding *binding,
                             uint32_t offset, unsigned size)
{
    const ir_value *word = &binding->values[offset / 4];
    return size == 8 ? EMIT(b, OP_PACK, word[0], word[1])
                     : ir_emit_with(b, OP_SHR_U, word[0], 8 * (uint64_t)(offset % 4));
}

void ptx_store_to_param(struct ir_builder *b, const struct ptx_binding *binding, uint32_t offset,
                        unsigned size, ir_value value)
{
    const ir_value *word = &binding->values[offset / 4];
    if (size == 8) {
        ir_move(b, word[1], EMIT(b, OP_HIGH, value));
        value = EMIT(b, OP_LOW, value);
    } else if (size < 4) {
        uint64_t shift = 8 * (uint64_t)(offset % 4), mask = ((1U << 8 * size) - 1) << shift;
        ir_value field = ir_emit_with(b, OP_AND, ir_emit_with(b, OP_SHL, value, shift), mask);
        value = EMIT(b, OP_OR, ir_emit_with(b, OP_AND, word[0], ~mask), field);
    }
    ir_move(b, word[0], value);
}
