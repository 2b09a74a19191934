/* The pass that puts direct calls before an indirect one, each behind a test of the pointer, so
 * that virtual functions can be inlined. The indirect call stays, for any other pointer. */
#include "engine/ir/build.h"
#include "engine/ir/passes.h"

/* With more candidates, the tests and the copies would cost more than they save. */
enum { MAX_CANDIDATES = 8 };

struct candidates {
    uint32_t functions[MAX_CANDIDATES];
    unsigned count;
};

static struct candidates find_candidates(const struct ir_kernel *kernel, const struct ir_insn *call)
{
    struct candidates found = {0};
    for (uint32_t index = 1; index < kernel->functions.count; index++) {
        const struct ir_function *fn = kernel->functions.items[index];
        if (!fn->pointer || fn->params.count != call->src_count - 1U ||
            fn->result_count != call->dst_count)
            continue;
        if (found.count == MAX_CANDIDATES)
            return (struct candidates){0};
        found.functions[found.count++] = index;
    }
    return found;
}

static ir_value emit_pointer(struct ir_kernel *kernel, struct ir_builder *b, uint64_t pointer)
{
    size_t index = 0;
    while (index < kernel->symbols.count && kernel->symbols.items[index] != pointer)
        index++;
    if (index == kernel->symbols.count)
        VEC_PUSH(&kernel->symbols, pointer);
    return ir_emit_as(b, OP_SYMBOL, CLASS_64, 0, (int64_t)index);
}

/* Leaves the builder in a block after the calls. */
static void expand_call(struct ir_kernel *kernel, struct ir_builder *b, const struct ir_insn *call,
                        const struct candidates *candidates)
{
    uint32_t after = ir_add_block(b->fn);
    for (unsigned i = 0; i < candidates->count; i++) {
        uint32_t index = candidates->functions[i];
        uint32_t matches = ir_add_block(b->fn), differs = ir_add_block(b->fn);
        ir_value pointer = emit_pointer(kernel, b, kernel->functions.items[index]->pointer);
        ir_branch(b, EMIT(b, OP_EQ, call->src[0], pointer), matches, differs);
        b->block = matches;
        struct ir_insn direct = ir_make(b->fn, OP_CALL, call->dst_count, call->src_count - 1U);
        direct.imm = index;
        for (unsigned k = 0; k < direct.dst_count; k++)
            direct.dst[k] = call->dst[k];
        for (unsigned k = 0; k < direct.src_count; k++)
            direct.src[k] = call->src[k + 1];
        ir_append(b, direct);
        ir_jump(b, after);
        b->block = differs;
    }
    ir_append(b, *call);
    ir_jump(b, after);
    b->block = after;
}

void ir_devirtualise(struct ir_kernel *kernel, struct ir_function *fn)
{
    for (uint32_t index = 0, count = (uint32_t)fn->blocks.count; index < count; index++) {
        struct ir_builder b = {.fn = fn, .block = index};
        struct ir_block old = fn->blocks.items[index];
        fn->blocks.items[index] = (struct ir_block){0};
        VEC_EACH (insn, &old.insns) {
            struct candidates candidates = {0};
            if (insn->op == OP_CALL_INDIRECT)
                candidates = find_candidates(kernel, insn);
            b.position = insn->position;
            if (candidates.count)
                expand_call(kernel, &b, insn, &candidates);
            else
                ir_append(&b, *insn);
        }
        fn->blocks.items[b.block].succ[0] = old.succ[0];
        fn->blocks.items[b.block].succ[1] = old.succ[1];
        VEC_FREE(&old.insns);
    }
}
