/* The simplification pass: constant folding, copy propagation, peephole rules and common
 * subexpression elimination, in one walk. It looks only through SSA values: constants, and
 * registers with one definition. If r = f(s) and both are such values, then wherever r is read, s
 * still holds what f saw. */
#include <string.h>

#include "base/names.h"
#include "engine/ir/analysis.h"
#include "engine/ir/passes.h"

struct simplifier {
    struct ir_function *fn;
    struct ir_usage *usage; /* does not cover the constants that this pass adds */
    uint32_t *dominators;
    struct names computed; /* from a struct expression to a struct computation */
    struct arena arena;
    uint32_t block;
};

static bool is_ssa_value(const struct simplifier *s, ir_value value)
{
    return ir_is_constant(s->fn, value) || s->usage[value].def_count == 1;
}

static bool sources_are_ssa_values(const struct simplifier *s, const struct ir_insn *insn)
{
    for (unsigned i = 0; i < insn->src_count; i++)
        if (!is_ssa_value(s, insn->src[i]))
            return false;
    return true;
}

static const struct ir_insn *sole_def(const struct simplifier *s, ir_value value)
{
    return !ir_is_constant(s->fn, value) && is_ssa_value(s, value) ? s->usage[value].def : NULL;
}

/* Returns the instruction that defined `value`, if it is an `op` whose sources could be read again
 * here. */
static const struct ir_insn *made_by(const struct simplifier *s, ir_value value, enum ir_op op)
{
    const struct ir_insn *def = sole_def(s, value);
    return def && def->op == op && sources_are_ssa_values(s, def) ? def : NULL;
}

static bool become(struct simplifier *s, struct ir_insn *insn, enum ir_op op, ir_value a,
                   ir_value b, ir_value c)
{
    struct ir_insn new = ir_make(s->fn, op, 1, strlen(ir_ops[op].srcs));
    new.position = insn->position;
    new.dst[0] = insn->dst[0];
    new.wide = strchr("if", ir_ops[op].dsts[0]) && ir_class_of(s->fn, new.dst[0]) == CLASS_64;
    memcpy(new.src, (ir_value[]){a, b, c}, new.src_count * sizeof a);
    *insn = new;
    return true;
}

static bool become_copy(struct simplifier *s, struct ir_insn *insn, ir_value value)
{
    return become(s, insn, ir_class_of(s->fn, value) == CLASS_PRED ? OP_PMOV : OP_MOV, value, 0, 0);
}

static ir_value through_copies(const struct simplifier *s, ir_value value)
{
    /* Definitions are visited before their uses, so one step reaches the original. */
    const struct ir_insn *def = sole_def(s, value);
    return def && ir_is_move(def) && is_ssa_value(s, def->src[0]) ? def->src[0] : value;
}

static bool fold_constants(struct simplifier *s, struct ir_insn *insn)
{
    uint64_t sources[3];
    if (ir_is_move(insn) || insn->rounding != ROUND_NEAREST)
        return false;
    for (unsigned i = 0; i < insn->src_count; i++) {
        if (!ir_is_constant(s->fn, insn->src[i]))
            return false;
        sources[i] = ir_bits(s->fn, insn->src[i]);
    }
    uint64_t result = ir_evaluate(insn->op, insn->wide, sources);
    enum ir_class class = ir_class_of(s->fn, insn->dst[0]);
    if (ir_makes_any_nan(insn))
        result = ir_evaluate(OP_CANON, false, &result);
    return become_copy(s, insn, ir_constant(s->fn, class, result));
}

/* Folds operations whose second source is a constant that makes them trivial, or cheaper. */
static bool fold_identity(struct simplifier *s, struct ir_insn *insn)
{
    struct ir_function *fn = s->fn;
    if (insn->src_count < 2 || !ir_is_constant(fn, insn->src[1]))
        return false;
    ir_value a = insn->src[0], b = insn->src[1];
    uint64_t bits = ir_bits(fn, b), ones = ir_all_ones(ir_class_of(fn, b));
    bool power_of_two = __builtin_popcountll(bits) == 1;

    switch (insn->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_XOR:
    case OP_PXOR:
    case OP_SHL:
    case OP_SHR_U:
    case OP_SHR_S: return bits == 0 && become_copy(s, insn, a);
    case OP_AND:
    case OP_PAND: return (bits == 0 || bits == ones) && become_copy(s, insn, bits ? a : b);
    case OP_OR:
    case OP_POR: return (bits == 0 || bits == ones) && become_copy(s, insn, bits ? b : a);
    case OP_MUL: return bits <= 1 && become_copy(s, insn, bits ? a : b);
    case OP_DIV_U:
        return power_of_two &&
               become(s, insn, OP_SHR_U, a, ir_constant(fn, CLASS_32, __builtin_ctzll(bits)), 0);
    case OP_REM_U:
        return power_of_two &&
               become(s, insn, OP_AND, a, ir_constant(fn, ir_class_of(fn, b), bits - 1), 0);
    default: return false;
    }
}

/* Strips a negation from a condition, and tells whether there was one. */
static bool strip_not(const struct simplifier *s, ir_value *condition)
{
    const struct ir_insn *def = made_by(s, *condition, OP_PXOR);
    if (!def || !ir_equals(s->fn, def->src[1], UINT32_MAX))
        return false;
    *condition = def->src[0];
    return true;
}

/* Of the 32 bits of `value`, those that may be set. */
static uint32_t possible_bits(const struct simplifier *s, ir_value value)
{
    const struct ir_insn *def = sole_def(s, value);
    if (!def)
        return UINT32_MAX;
    if (def->op == OP_AND && ir_is_constant(s->fn, def->src[1]))
        return (uint32_t)ir_bits(s->fn, def->src[1]);
    if (def->op == OP_SHR_U && ir_is_constant(s->fn, def->src[1]))
        return UINT32_MAX >> MIN(ir_bits(s->fn, def->src[1]), 31U);
    if (def->op == OP_F16_FROM_F32 || def->op == OP_BF16_FROM_F32)
        return 0xffff;
    if ((def->op == OP_LOAD || def->op == OP_PARAM) && !def->access.is_signed)
        return UINT32_MAX >> (32 - 8 * def->access.size);
    return UINT32_MAX;
}

static bool is_never_subnormal(const struct simplifier *s, ir_value value)
{
    const struct ir_insn *def = sole_def(s, value);
    return def && (def->op == OP_FLUSH || def->op == OP_F32_FROM_F16 ||
                   (def->op >= OP_F_FROM_S32 && def->op <= OP_F_FROM_U64));
}

static bool fuse_wide_add(struct simplifier *s, struct ir_insn *insn)
{
    for (unsigned i = 0; i < 2; i++) {
        const struct ir_insn *def = made_by(s, insn->src[i], OP_MAD_WIDE_S);
        def = def ? def : made_by(s, insn->src[i], OP_MAD_WIDE_U);
        if (def && ir_equals(s->fn, def->src[2], 0))
            return become(s, insn, def->op, def->src[0], def->src[1], insn->src[!i]);
    }
    return false;
}

static bool fold_idiom(struct simplifier *s, struct ir_insn *insn)
{
    const struct ir_insn *def, *other;
    ir_value *src = insn->src;
    switch (insn->op) {
    case OP_SELECT:
    case OP_PSELECT:
        if (ir_is_constant(s->fn, src[0]))
            return become_copy(s, insn, src[ir_bits(s->fn, src[0]) ? 1 : 2]);
        return strip_not(s, &src[0]) && become(s, insn, insn->op, src[0], src[2], src[1]);
    case OP_PXOR:
        return ir_equals(s->fn, src[1], UINT32_MAX) && strip_not(s, &src[0]) &&
               become_copy(s, insn, src[0]);
    case OP_LOW:
        def = made_by(s, src[0], OP_PACK);
        def = def ? def : made_by(s, src[0], OP_ZEXT);
        def = def ? def : made_by(s, src[0], OP_SEXT);
        return def && become_copy(s, insn, def->src[0]);
    case OP_HIGH: return (def = made_by(s, src[0], OP_PACK)) && become_copy(s, insn, def->src[1]);
    case OP_PACK:
        return (def = made_by(s, src[0], OP_LOW)) && (other = made_by(s, src[1], OP_HIGH)) &&
               def->src[0] == other->src[0] && become_copy(s, insn, def->src[0]);
    case OP_AND:
        return !insn->wide && ir_is_constant(s->fn, src[1]) &&
               !(possible_bits(s, src[0]) & ~ir_bits(s->fn, src[1])) &&
               become_copy(s, insn, src[0]);
    case OP_FLUSH:
        /* The source's NaN is as canonical as this result's would be. */
        return is_never_subnormal(s, src[0]) && become_copy(s, insn, src[0]);
    case OP_ADD: return insn->wide && fuse_wide_add(s, insn);
    default: return false;
    }
}

/* Moves constant terms of an address into the offset, and turns a generic address that is known to
 * be in a window back into a shared or local one. */
static bool fold_address(struct simplifier *s, struct ir_insn *insn)
{
    const struct ir_insn *sum = made_by(s, insn->src[0], OP_ADD), *base, *offset;
    if (!sum)
        return false;
    if (ir_is_constant(s->fn, sum->src[1])) {
        insn->imm = (int64_t)((uint64_t)insn->imm + ir_bits(s->fn, sum->src[1]));
        insn->src[0] = sum->src[0];
        return true;
    }
    if (!(base = made_by(s, sum->src[0], OP_SPECIAL)) ||
        (base->imm != SPECIAL_SHARED_WINDOW && base->imm != SPECIAL_LOCAL_WINDOW))
        return false;
    /* An address in the wrong state space stays as it is, and faults. */
    if (insn->access.must_be_global || (insn->op == OP_ATOMIC && base->imm == SPECIAL_LOCAL_WINDOW))
        return false;
    if (!(offset = made_by(s, sum->src[1], OP_ZEXT)))
        return false;
    insn->access.space = base->imm == SPECIAL_SHARED_WINDOW ? SPACE_SHARED : SPACE_LOCAL;
    insn->src[0] = offset->src[0];
    return true;
}

struct expression {
    int64_t imm;
    uint64_t sources[3]; /* a register's number, or a constant's bits */
    uint8_t op, rounding, wide, size, is_signed, constant[3];
};

struct computation {
    struct expression expression;
    ir_value value;
    uint32_t block;
};

static bool dominates(const struct simplifier *s, uint32_t ancestor, uint32_t block)
{
    /* The search is bounded, which at worst misses a common subexpression, and keeps long chains of
     * blocks from taking quadratic time. */
    enum { MAX_STEPS = 256 };
    for (int steps = 0; block > ancestor && ancestor && steps < MAX_STEPS; steps++)
        block = s->dominators[block];
    return block == ancestor || ancestor == 0;
}

static void reuse_earlier(struct simplifier *s, struct ir_insn *insn)
{
    if (ir_is_move(insn) || !sources_are_ssa_values(s, insn))
        return;
    struct expression key = {.imm = insn->imm,
                             .op = insn->op,
                             .rounding = insn->rounding,
                             .wide = insn->wide,
                             .size = insn->access.size,
                             .is_signed = insn->access.is_signed};
    for (unsigned i = 0; i < insn->src_count; i++) {
        key.constant[i] = ir_is_constant(s->fn, insn->src[i]);
        key.sources[i] = key.constant[i] ? ir_bits(s->fn, insn->src[i]) : insn->src[i];
    }
    struct computation *known = names_get(&s->computed, (struct slice){(char *)&key, sizeof key});
    if (known && dominates(s, known->block, s->block)) {
        become_copy(s, insn, known->value);
    } else if (is_ssa_value(s, insn->dst[0])) {
        known = ARENA_NEW(&s->arena, struct computation, 1);
        *known = (struct computation){key, insn->dst[0], s->block};
        names_set(&s->computed, (struct slice){(char *)&known->expression, sizeof key}, known);
    }
}

static void swap(uint32_t *pair)
{
    uint32_t first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

static bool fold_pure(struct simplifier *s, struct ir_insn *insn)
{
    /* The order of two doubles decides which NaN is kept. */
    if (ir_has(insn, OP_COMMUTES) && !ir_keeps_nan(insn) && ir_is_constant(s->fn, insn->src[0]))
        swap(insn->src);
    return fold_constants(s, insn) || fold_identity(s, insn) || fold_idiom(s, insn);
}

static void simplify_insn(struct simplifier *s, struct ir_block *block, struct ir_insn *insn)
{
    for (unsigned i = 0; i < insn->src_count; i++)
        insn->src[i] = through_copies(s, insn->src[i]);
    while (ir_has(insn, OP_PURE) && fold_pure(s, insn))
        ;
    while (ir_has(insn, OP_MEMORY) && fold_address(s, insn))
        ;
    if (ir_has(insn, OP_PURE | OP_STABLE))
        reuse_earlier(s, insn);
    if (insn->op == OP_BRANCH && strip_not(s, &insn->src[0]))
        swap(block->succ);
}

void ir_simplify(struct ir_function *fn)
{
    struct simplifier s = {.fn = fn, .usage = ir_count_usage(fn), .dominators = ir_dominators(fn)};
    for (s.block = 0; s.block < fn->blocks.count; s.block++) {
        struct ir_block *block = &fn->blocks.items[s.block];
        VEC_EACH (insn, &block->insns)
            simplify_insn(&s, block, insn);
    }
    names_free(&s.computed);
    arena_free(&s.arena);
    free(s.dominators);
    free(s.usage);
}
