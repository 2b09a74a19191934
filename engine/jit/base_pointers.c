/* Finds the addresses that are a base pointer (a parameter or a variable's address) plus a small
 * offset, made of 32-bit indices and element sizes. The zones of the address space are terabytes
 * wide, so such an address is in the same zone as its base, and compiled code translates only the
 * base. */
#include "engine/jit/plan.h"

enum { INDEX_BITS = 32, MOST_OFFSET_BITS = 42 };

/* The analysis gives each value the number of its base's register, or one of these codes. A plain
 * offset is FIRST_OFFSET plus the number of bits that it may take. Additions do not add to that
 * number, or no pointer that a loop advances would have a known base. */
#define NOT_REACHED 0
#define ANYTHING UINT32_MAX
#define FIRST_OFFSET (ANYTHING - 1 - MOST_OFFSET_BITS)
#define INDEX (FIRST_OFFSET + INDEX_BITS)

static bool is_offset(ir_value a)
{
    return a >= FIRST_OFFSET && a != ANYTHING;
}

static ir_value join(ir_value a, ir_value b)
{
    if (a == NOT_REACHED || b == NOT_REACHED || a == b || (is_offset(a) && is_offset(b)))
        return MAX(a, b);
    return ANYTHING;
}

static ir_value add(ir_value a, ir_value b)
{
    if (a == NOT_REACHED || b == NOT_REACHED)
        return NOT_REACHED;
    return is_offset(a) ? (is_offset(b) ? MAX(a, b) : b) : is_offset(b) ? a : ANYTHING;
}

/* An offset may be scaled or negated, and a base may not. */
static ir_value scale(ir_value a, uint64_t bits)
{
    return a == NOT_REACHED                      ? a
           : is_offset(a) && bits < ANYTHING - a ? a + (ir_value)bits
                                                 : ANYTHING;
}

static uint64_t constant_or_most(const struct ir_function *fn, ir_value value)
{
    return ir_is_constant(fn, value) ? ir_bits(fn, value) : UINT64_MAX;
}

static ir_value multiply(ir_value a, uint64_t factor)
{
    return scale(a, factor > 1 ? 64 - (unsigned)__builtin_clzll(factor - 1) : 0);
}

static ir_value derive(const struct jit_plan *plan, const struct ir_insn *insn,
                       const ir_value *known)
{
    const ir_value *src = insn->src;
    uint64_t second = insn->src_count >= 2 ? constant_or_most(plan->fn, src[1]) : 0;
    switch (insn->op) {
    case OP_PARAM:
    case OP_SYMBOL:
        return plan->values[insn->dst[0]].storage == STORAGE_REMATERIALISED ? insn->dst[0]
                                                                            : ANYTHING;
    case OP_SEXT:
    case OP_ZEXT: return INDEX;
    case OP_MOV: return known[src[0]];
    case OP_SELECT: return join(known[src[1]], known[src[2]]);
    case OP_ADD: return add(known[src[0]], known[src[1]]);
    case OP_SUB: return add(known[src[0]], scale(known[src[1]], 0));
    case OP_SHL: return scale(known[src[0]], second);
    case OP_MUL: return multiply(known[src[0]], second);
    case OP_MAD: return add(multiply(known[src[0]], second), known[src[2]]);
    case OP_MAD_WIDE_U:
    case OP_MAD_WIDE_S: return add(multiply(INDEX, second), known[src[2]]);
    default: return ANYTHING;
    }
}

static bool spread(const struct jit_plan *plan, ir_value *known)
{
    bool changed = false;
    EACH_INSN (insn, plan->fn) {
        for (unsigned i = 0; i < insn->dst_count; i++) {
            ir_value *value = &known[insn->dst[i]], before = *value;
            bool is_wide = ir_class_of(plan->fn, insn->dst[i]) == CLASS_64;
            *value = join(before, is_wide ? derive(plan, insn, known) : ANYTHING);
            changed |= *value != before;
        }
    }
    return changed;
}

void plan_find_bases(struct jit_plan *plan)
{
    const struct ir_function *fn = plan->fn;
    ir_value *known = xcalloc(fn->values.count, sizeof *known);
    for (ir_value value = 1; value < fn->values.count; value++)
        if (ir_is_constant(fn, value))
            known[value] = is_small_offset((int64_t)ir_bits(fn, value)) ? INDEX : ANYTHING;
    while (spread(plan, known))
        ;
    for (ir_value value = 1; value < fn->values.count; value++)
        plan->values[value].base = known[value] < FIRST_OFFSET ? known[value] : 0;
    free(known);
}
