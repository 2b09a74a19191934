/* The pass that makes single-precision NaNs canonical. Hosts and compilers differ in which NaN an
 * operation gives, and the interpreter and the JIT must not. Making every result canonical would
 * triple the cost of arithmetic, so it is done only on the way to something that can see the bits.
 * A double's NaN keeps its payload. */
#include "engine/ir/passes.h"

struct facts {
    bool raw : 1;     /* may hold whatever NaN the host made */
    bool foreign : 1; /* may hold bits that are not the result of arithmetic, and must stay */
    bool seen : 1;    /* its bits may reach a store, an integer operation or the like */
};

static bool passes_through(const struct ir_insn *insn, unsigned source)
{
    return insn->op == OP_MOV || (insn->op == OP_SELECT && source > 0) ||
           (insn->op == OP_SHUFFLE && source == 1);
}

static bool only_copies(const struct ir_insn *insn)
{
    return passes_through(insn, 1);
}

/* Whether all NaNs are alike to the instruction. */
static bool reads_as_float(const struct ir_insn *insn, unsigned source)
{
    return ir_has(insn, OP_PURE) && !ir_keeps_nan(insn) &&
           ir_letter_is_float(ir_ops[insn->op].srcs[source]);
}

static bool is_nan(const struct ir_value_info *constant)
{
    return constant->class == CLASS_32 && (uint32_t)constant->bits << 1 > 0xffU << 24;
}

static void seed(const struct ir_function *fn, struct facts *facts)
{
    for (ir_value value = 0; value < fn->values.count; value++)
        facts[value].foreign = ir_is_constant(fn, value) && is_nan(&fn->values.items[value]);
    VEC_EACH (param, &fn->params)
        facts[*param].foreign = true;
    EACH_INSN (insn, fn) {
        for (unsigned i = 0; i < insn->dst_count; i++) {
            facts[insn->dst[i]].raw |= ir_makes_any_nan(insn);
            facts[insn->dst[i]].foreign |=
                !ir_makes_any_nan(insn) && !only_copies(insn) && !ir_has(insn, OP_NO_NAN);
        }
        for (unsigned i = 0; i < insn->src_count; i++)
            facts[insn->src[i]].seen |= !reads_as_float(insn, i) && !passes_through(insn, i);
    }
}

static bool spread(const struct ir_function *fn, struct facts *facts)
{
    bool changed = false;
    EACH_INSN (insn, fn) {
        for (unsigned i = 0; i < insn->src_count; i++) {
            if (!passes_through(insn, i))
                continue;
            struct facts *from = &facts[insn->src[i]], *to = &facts[insn->dst[0]];
            changed |= from->raw > to->raw || from->foreign > to->foreign || to->seen > from->seen;
            to->raw |= from->raw;
            to->foreign |= from->foreign;
            from->seen |= to->seen;
        }
    }
    return changed;
}

/* A register that holds only results of arithmetic is made canonical when it is read. A register
 * that may also hold other bits has to be made canonical when arithmetic writes it. */
static bool cleaned_when_read(struct facts facts)
{
    return facts.raw && !facts.foreign;
}

static bool cleaned_when_written(struct facts facts)
{
    return facts.foreign && facts.seen;
}

static struct ir_insn make_canon(struct ir_function *fn, ir_value dst, ir_value src)
{
    struct ir_insn insn = ir_make_move(fn, dst, src);
    insn.op = OP_CANON;
    return insn;
}

static void clean_block(struct ir_function *fn, struct ir_block *block, const struct facts *facts)
{
    struct ir_block old = *block;
    block->insns = (__typeof__(block->insns)){0};
    VEC_EACH (insn, &old.insns) {
        for (unsigned i = 0; i < insn->src_count; i++) {
            bool exposed = passes_through(insn, i) ? cleaned_when_written(facts[insn->dst[0]])
                                                   : !reads_as_float(insn, i);
            if (exposed && cleaned_when_read(facts[insn->src[i]])) {
                ir_value clean = ir_register(fn, ir_class_of(fn, insn->src[i]));
                VEC_PUSH(&block->insns, make_canon(fn, clean, insn->src[i]));
                insn->src[i] = clean;
            }
        }
        VEC_PUSH(&block->insns, *insn);
        if (ir_makes_any_nan(insn) && cleaned_when_written(facts[insn->dst[0]])) {
            ir_value raw = ir_register(fn, ir_class_of(fn, insn->dst[0]));
            VEC_PUSH(&block->insns, make_canon(fn, insn->dst[0], raw));
            insn->dst[0] = raw;
        }
    }
    VEC_FREE(&old.insns);
}

void ir_canonicalise_nans(struct ir_function *fn)
{
    struct facts *facts = xcalloc(fn->values.count, sizeof *facts);
    seed(fn, facts);
    while (spread(fn, facts))
        ;
    VEC_EACH (block, &fn->blocks)
        clean_block(fn, block, facts);
    free(facts);
}
