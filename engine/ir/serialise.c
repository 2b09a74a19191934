/* Writes and reads the IR's structures as they lie in memory, each followed by what it points to.
 */
#include "engine/ir/serialise.h"

#define PUT(items, count) ((count) ? (void)fwrite(items, sizeof *(items), count, out) : (void)0)
#define GET(items, count) (fread(items, sizeof *(items), count, in) == (count))

void ir_write(FILE *out, const struct ir_kernel *kernel)
{
    PUT(kernel, 1);
    VEC_EACH (member, &kernel->functions) {
        const struct ir_function *fn = *member;
        PUT(fn, 1);
        PUT(fn->values.items, fn->values.count);
        VEC_EACH (block, &fn->blocks) {
            PUT(block, 1);
            VEC_EACH (insn, &block->insns) {
                PUT(insn, 1);
                PUT(insn->dst, insn->dst_count);
                PUT(insn->src, insn->src_count);
            }
        }
    }
}

static bool read_block(FILE *in, struct ir_function *fn)
{
    struct ir_block sent;
    if (!GET(&sent, 1))
        return false;
    struct ir_block *block =
        VEC_PUSH(&fn->blocks, (struct ir_block){.succ = {sent.succ[0], sent.succ[1]}});
    for (struct ir_insn insn; block->insns.count < sent.insns.count && GET(&insn, 1);) {
        struct ir_insn room = ir_make(fn, insn.op, insn.dst_count, insn.src_count);
        insn.dst = room.dst;
        insn.src = room.src;
        if (!GET(insn.dst, insn.dst_count) || !GET(insn.src, insn.src_count))
            return false;
        VEC_PUSH(&block->insns, insn);
    }
    return block->insns.count == sent.insns.count;
}

static bool read_function(FILE *in, struct ir_kernel *kernel)
{
    struct ir_function sent, *fn = ir_add_function(kernel, "");
    if (!GET(&sent, 1))
        return false;
    fn->pointer = sent.pointer;
    fn->values.count = 0;
    for (struct ir_value_info value; fn->values.count < sent.values.count && GET(&value, 1);)
        VEC_PUSH(&fn->values, value);
    while (fn->blocks.count < sent.blocks.count)
        if (!read_block(in, fn))
            return false;
    return fn->values.count == sent.values.count;
}

bool ir_read(FILE *in, struct ir_kernel *kernel)
{
    struct ir_kernel sent;
    if (!GET(&sent, 1))
        return false;
    kernel->dynamic_shared_offset = sent.dynamic_shared_offset;
    while (kernel->functions.count < sent.functions.count)
        if (!read_function(in, kernel))
            return false;
    return true;
}
