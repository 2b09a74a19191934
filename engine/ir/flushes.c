/* The pass that removes flushes of singles that cannot be subnormal. Under --use_fast_math every
 * operand and result is flushed, which would cost several times as much as the arithmetic.
 *
 * Each register gets a floor: any value of it that is not zero or NaN has a magnitude of at least 2
 * to that power. Rounding never takes a value below a power of two that it had reached. */
#include "engine/ir/analysis.h"
#include "engine/ir/passes.h"

enum { ANY_SINGLE = -149, NORMAL = -126, HIGHEST = 127, FRACTION_BITS = 23 };

/* Each round carries the floors once more round a loop. Few kernels need more than three. */
enum { MAX_ROUNDS = 8 };

/* A NaN counts as any single, since its flush is what makes it canonical. */
static int floor_of_constant(uint32_t bits)
{
    uint32_t magnitude = bits & INT32_MAX, exponent = magnitude >> FRACTION_BITS;
    if (!magnitude || magnitude == 0xffU << FRACTION_BITS)
        return HIGHEST;
    return exponent && exponent < 0xff ? (int)exponent - HIGHEST : ANY_SINGLE;
}

static bool is_nonzero_constant(const struct ir_function *fn, ir_value value)
{
    return ir_is_constant(fn, value) && ir_bits(fn, value) & INT32_MAX;
}

/* A sum is a multiple of its terms' last places. A constant term can be cancelled only by a term of
 * about its own size, so then the other term's floor does not matter. */
static int floor_of_sum(const struct ir_function *fn, const int *floors, ir_value a, ir_value b)
{
    if (is_nonzero_constant(fn, a) || is_nonzero_constant(fn, b))
        return floors[is_nonzero_constant(fn, a) ? a : b] - FRACTION_BITS - 1;
    return MIN(floors[a], floors[b]) - FRACTION_BITS;
}

static int floor_of_fma(const struct ir_function *fn, const int *floors, const ir_value *src)
{
    if (is_nonzero_constant(fn, src[2]))
        return floors[src[2]] - 2 * (FRACTION_BITS + 1);
    return MIN(floors[src[0]] + floors[src[1]] - FRACTION_BITS, floors[src[2]]) - FRACTION_BITS;
}

static int floor_of_result(const struct ir_function *fn, const struct ir_usage *usage,
                           const int *floors, const struct ir_insn *insn)
{
    enum { HALF = -24, LARGEST_ROOT = 64 };
    const ir_value *src = insn->src;
    switch (insn->wide ? OP_COUNT : insn->op) {
    case OP_FLUSH: return MAX(floors[src[0]], NORMAL);
    case OP_MOV:
    case OP_FNEG:
    case OP_FABS: return floors[src[0]];
    case OP_SHUFFLE: return floors[src[1]];
    case OP_SELECT: return MIN(floors[src[1]], floors[src[2]]);
    case OP_FMIN:
    case OP_FMAX: return MIN(floors[src[0]], floors[src[1]]);
    case OP_FSAT: return MIN(floors[src[0]], 0);
    case OP_F_FROM_S32 ... OP_F_FROM_U64:
    case OP_FRINT ... OP_FCEIL: return 0;
    case OP_F32_FROM_F16: return HALF;
    case OP_FADD:
    case OP_FSUB: return floor_of_sum(fn, floors, src[0], src[1]);
    case OP_FMUL: return floors[src[0]] + floors[src[1]];
    case OP_FMA:
    case OP_FMS:
    case OP_FNMA: return floor_of_fma(fn, floors, src);
    case OP_FSQRT: return floors[src[0]] / 2 - 1;
    case OP_FDIV:
        if (ir_is_constant(fn, src[1]) && floors[src[1]] != ANY_SINGLE)
            return floors[src[0]] - floors[src[1]] - 1;
        return usage[src[1]].def_count == 1 && usage[src[1]].def &&
                       usage[src[1]].def->op == OP_FSQRT
                   ? floors[src[0]] - LARGEST_ROOT
                   : ANY_SINGLE;
    default: return ANY_SINGLE;
    }
}

/* A register with several definitions is only ever known to be normal, so that the rounds end.
 * Returns whether the floor of any such register fell. */
static bool lower_floors(const struct ir_function *fn, const struct ir_usage *usage, int *floors)
{
    bool fell = false;
    EACH_INSN (insn, fn) {
        int least = MAX(floor_of_result(fn, usage, floors, insn), ANY_SINGLE);
        for (const ir_value *dst = insn->dst; dst < insn->dst + insn->dst_count; dst++) {
            bool is_merged = usage[*dst].def_count > 1;
            int lowered = MIN(floors[*dst], is_merged && least < NORMAL ? ANY_SINGLE : least);
            fell |= is_merged && lowered < floors[*dst];
            floors[*dst] = lowered;
        }
    }
    return fell;
}

void ir_remove_flushes(struct ir_function *fn)
{
    struct ir_usage *usage = ir_count_usage(fn);
    int *floors = xcalloc(fn->values.count, sizeof *floors);
    for (ir_value value = 0; value < fn->values.count; value++)
        floors[value] = ir_is_constant(fn, value) ? floor_of_constant((uint32_t)ir_bits(fn, value))
                        : usage[value].def_count > 1 ? NORMAL
                                                     : HIGHEST;
    VEC_EACH (param, &fn->params)
        floors[*param] = ANY_SINGLE;
    bool has_settled = false;
    for (unsigned round = 0; round < MAX_ROUNDS && !has_settled; round++)
        has_settled = !lower_floors(fn, usage, floors);
    EACH_INSN (insn, fn)
        if (has_settled && insn->op == OP_FLUSH && !insn->wide && floors[insn->src[0]] >= NORMAL)
            insn->op = OP_MOV;
    free(floors);
    free(usage);
}
