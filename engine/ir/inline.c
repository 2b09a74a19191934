/* The inlining pass: replaces a direct call by a copy of the callee's basic blocks. */
#include "engine/ir/build.h"
#include "engine/ir/passes.h"

struct splice {
    struct ir_kernel *kernel;
    struct ir_builder builder;
    struct ir_insn call;
    uint32_t first_value, first_block; /* what to add to the callee's numbers */
    uint32_t frame_offset;
    uint32_t after;
};

/* Copies a source position and the chain that it is inlined at, and ends the copied chain with the
 * position of the call. */
static uint32_t position_under_call(const struct splice *s, uint32_t original)
{
    __auto_type positions = &s->kernel->positions;
    uint32_t first = (uint32_t)positions->count;
    for (uint32_t at = original; at; at = positions->items[at].caller) {
        VEC_PUSH(positions, positions->items[at]);
        VEC_LAST(positions).caller = (uint32_t)positions->count;
    }
    if (!original)
        return s->call.position;
    VEC_LAST(positions).caller = s->call.position;
    return first;
}

static void copy_insn(struct splice *s, const struct ir_insn *insn)
{
    struct ir_builder *b = &s->builder;
    bool is_watched = s->kernel->is_checked && !ir_has(insn, OP_PURE | OP_STABLE);
    b->position = is_watched ? position_under_call(s, insn->position) : insn->position;
    if (insn->op == OP_RETURN) {
        for (unsigned i = 0; i < MIN(insn->src_count, s->call.dst_count); i++)
            ir_move(b, s->call.dst[i], insn->src[i] + s->first_value);
        ir_jump(b, s->after);
        return;
    }
    struct ir_insn copy = *insn, room = ir_make(b->fn, insn->op, insn->dst_count, insn->src_count);
    copy.dst = room.dst;
    copy.src = room.src;
    for (unsigned i = 0; i < insn->dst_count; i++)
        copy.dst[i] = insn->dst[i] + s->first_value;
    for (unsigned i = 0; i < insn->src_count; i++)
        copy.src[i] = insn->src[i] + s->first_value;
    if (insn->op == OP_FRAME)
        copy.imm += s->frame_offset;
    ir_append(b, copy);
}

/* Ends the builder's block with the callee's body, and leaves the builder in a block after it. */
static void splice_call(struct ir_kernel *kernel, struct ir_builder *b, const struct ir_insn *call,
                        uint32_t frame_offset)
{
    const struct ir_function *callee = kernel->functions.items[call->imm];
    struct ir_function *fn = b->fn;
    struct splice s = {
        .kernel = kernel,
        .builder = *b,
        .call = *call,
        .first_value = (uint32_t)fn->values.count,
        .frame_offset = frame_offset,
        .after = ir_add_block(fn),
    };
    s.first_block = s.after + 1;
    VEC_EACH (value, &callee->values)
        VEC_PUSH(&fn->values, *value);
    for (unsigned i = 0; i < MIN(call->src_count, callee->params.count); i++)
        ir_move(b, callee->params.items[i] + s.first_value, call->src[i]);
    ir_jump(b, s.first_block);

    VEC_EACH (block, &callee->blocks) {
        s.builder.block = ir_add_block(fn);
        for (unsigned i = 0; i < 2; i++)
            VEC_LAST(&fn->blocks).succ[i] = block->succ[i] + s.first_block;
        VEC_EACH (insn, &block->insns)
            copy_insn(&s, insn);
    }
    VEC_EACH (local, &callee->locals)
        VEC_PUSH(&fn->locals, (struct ir_span){local->offset + frame_offset, local->size, NULL});
    fn->frame_bytes = MAX(fn->frame_bytes, frame_offset + callee->frame_bytes);
    b->block = s.after;
}

void ir_inline_calls(struct ir_kernel *kernel, struct ir_function *fn,
                     bool (*wanted)(void *context, uint32_t callee), void *context)
{
    /* The callees run one after another, so their frames can overlap. */
    uint32_t own_frame = fn->frame_bytes;
    for (uint32_t index = 0, count = (uint32_t)fn->blocks.count; index < count; index++) {
        struct ir_builder b = {.fn = fn, .block = index};
        struct ir_block old = fn->blocks.items[index];
        fn->blocks.items[index] = (struct ir_block){0};
        VEC_EACH (insn, &old.insns) {
            b.position = insn->position;
            if (insn->op == OP_CALL && wanted(context, (uint32_t)insn->imm))
                splice_call(kernel, &b, insn, own_frame);
            else
                ir_append(&b, *insn);
        }
        fn->blocks.items[b.block].succ[0] = old.succ[0];
        fn->blocks.items[b.block].succ[1] = old.succ[1];
        VEC_FREE(&old.insns);
    }
}
