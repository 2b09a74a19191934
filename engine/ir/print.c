/* Prints the IR as text. The text includes everything that decides a kernel's behaviour, so it also
 * serves as the JIT's cache key. */
#include <inttypes.h>

#include "engine/ir/ir.h"

static void print_values(FILE *out, const struct ir_function *fn, const ir_value *values,
                         size_t count)
{
    static const char prefixes[] = {[CLASS_PRED] = 'p', [CLASS_32] = 'w', [CLASS_64] = 'l'};
    for (size_t i = 0; i < count; i++) {
        if (ir_is_constant(fn, values[i]))
            fprintf(out, " 0x%" PRIx64, ir_bits(fn, values[i]));
        else
            fprintf(out, " %c%u", prefixes[ir_class_of(fn, values[i])], values[i]);
    }
}

static void print_access(FILE *out, const struct ir_insn *insn)
{
    static const char *const spaces[] = {"global", "shared", "local"};
    const struct ir_access *access = &insn->access;
    fputs(access->must_be_global ? ".only" : "", out);
    fprintf(out, ".%s.%c%d%s", spaces[access->space], access->is_signed ? 's' : 'u',
            8 * access->size, access->is_volatile ? ".volatile" : "");
    if (insn->op == OP_ATOMIC)
        fprintf(out, ".op%d%s", access->atomic, access->is_bfloat ? ".bfloat" : "");
}

void ir_print_insn(FILE *out, const struct ir_function *fn, const struct ir_insn *insn)
{
    static const char *const roundings[] = {"", ".rz", ".rm", ".rp", ".rna"};
    print_values(out, fn, insn->dst, insn->dst_count);
    fprintf(out, "%s %s%s%s", insn->dst_count ? " =" : "", ir_ops[insn->op].name,
            insn->wide ? ".64" : "", roundings[insn->rounding]);
    if (insn->access.size)
        print_access(out, insn);
    print_values(out, fn, insn->src, insn->src_count);
    if (insn->imm || ir_has(insn, OP_STABLE))
        fprintf(out, " #%" PRId64, insn->imm);
}

static void print_function(FILE *out, const struct ir_function *fn)
{
    fprintf(out, "function %s, frame %u:", fn->name, fn->frame_bytes);
    print_values(out, fn, fn->params.items, fn->params.count);
    VEC_EACH (block, &fn->blocks) {
        fprintf(out, "\n@%td", block - fn->blocks.items);
        VEC_EACH (insn, &block->insns) {
            fputs("\n   ", out);
            ir_print_insn(out, fn, insn);
        }
        for (unsigned i = 0; i < ir_succ_count(block); i++)
            fprintf(out, " @%u", block->succ[i]);
    }
    fputs("\n", out);
}

void ir_print(FILE *out, const struct ir_kernel *kernel)
{
    VEC_EACH (fn, &kernel->functions)
        if ((*fn)->blocks.count)
            print_function(out, *fn);
}
