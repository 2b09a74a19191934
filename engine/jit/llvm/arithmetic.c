/* Emits LLVM IR for the pure operations of ir/ops.def, on scalars or on vectors. Each must give
 * exactly what its expression in that table gives. Operations that are not here call the
 * interpreter's handler. */
#include <string.h>

#include "engine/ir/semantics.h"
#include "engine/jit/llvm/emitter.h"

/* One instruction. Its sources have the types that the table gives them, floating or not. */
struct operation {
    struct emitter *e;
    LLVMBuilderRef b;
    const struct ir_insn *insn;
    unsigned lanes, bits;
    LLVMValueRef x, y, z;
};

static LLVMTypeRef integers(const struct operation *o, unsigned bits)
{
    return lanes_of(LLVMIntTypeInContext(o->e->context, bits), o->lanes);
}

static LLVMTypeRef floats(const struct operation *o, unsigned bits)
{
    LLVMContextRef context = o->e->context;
    return lanes_of(bits == 64   ? LLVMDoubleTypeInContext(context)
                    : bits == 32 ? LLVMFloatTypeInContext(context)
                                 : LLVMHalfTypeInContext(context),
                    o->lanes);
}

static LLVMValueRef like(LLVMValueRef model, uint64_t bits)
{
    return constant_of(LLVMTypeOf(model), bits);
}

static LLVMValueRef as_bits(const struct operation *o, LLVMValueRef value, unsigned bits)
{
    return LLVMBuildBitCast(o->b, value, integers(o, bits), "");
}

static LLVMValueRef as_float(const struct operation *o, LLVMValueRef value, unsigned bits)
{
    return LLVMBuildBitCast(o->b, value, floats(o, bits), "");
}

static LLVMValueRef real(const struct operation *o, double value)
{
    uint64_t bits = o->bits == 64 ? AS(U64, value) : AS(U32, (float)value);
    return as_float(o, constant_of(integers(o, o->bits), bits), o->bits);
}

static LLVMValueRef resized(const struct operation *o, LLVMValueRef value, unsigned bits,
                            bool is_signed)
{
    return LLVMBuildIntCast2(o->b, value, integers(o, bits), is_signed, "");
}

static LLVMValueRef choose(const struct operation *o, LLVMValueRef condition, LLVMValueRef a,
                           LLVMValueRef b)
{
    return LLVMBuildSelect(o->b, condition, a, b, "");
}

static LLVMValueRef compare(const struct operation *o, LLVMRealPredicate relation, LLVMValueRef a,
                            LLVMValueRef b)
{
    return LLVMBuildFCmp(o->b, relation, a, b, "");
}

static LLVMValueRef equals(const struct operation *o, LLVMValueRef value, uint64_t constant)
{
    return LLVMBuildICmp(o->b, LLVMIntEQ, value, like(value, constant), "");
}

/* An intrinsic that is overloaded on its first argument. */
#define INTRINSIC(o, name, ...)                                                     \
    call_intrinsic((o)->e, "llvm." name, TYPES(LLVMTypeOf(VALUES(__VA_ARGS__)[0])), \
                   VALUES(__VA_ARGS__))

/* The operations that map to a single LLVM instruction or intrinsic. */
static const struct direct {
    LLVMOpcode opcode;
    LLVMIntPredicate integer_relation;
    LLVMRealPredicate float_relation;
    const char *intrinsic;
} direct_ops[OP_COUNT] = {
    [OP_PAND] = {.opcode = LLVMAnd},
    [OP_POR] = {.opcode = LLVMOr},
    [OP_PXOR] = {.opcode = LLVMXor},
    [OP_ADD] = {.opcode = LLVMAdd},
    [OP_SUB] = {.opcode = LLVMSub},
    [OP_MUL] = {.opcode = LLVMMul},
    [OP_AND] = {.opcode = LLVMAnd},
    [OP_OR] = {.opcode = LLVMOr},
    [OP_XOR] = {.opcode = LLVMXor},
    [OP_FADD] = {.opcode = LLVMFAdd},
    [OP_FSUB] = {.opcode = LLVMFSub},
    [OP_FMUL] = {.opcode = LLVMFMul},
    [OP_FDIV] = {.opcode = LLVMFDiv},
    [OP_EQ] = {.integer_relation = LLVMIntEQ},
    [OP_NE] = {.integer_relation = LLVMIntNE},
    [OP_LT_U] = {.integer_relation = LLVMIntULT},
    [OP_LT_S] = {.integer_relation = LLVMIntSLT},
    [OP_LE_U] = {.integer_relation = LLVMIntULE},
    [OP_LE_S] = {.integer_relation = LLVMIntSLE},
    [OP_FEQ] = {.float_relation = LLVMRealOEQ},
    [OP_FNE] = {.float_relation = LLVMRealONE},
    [OP_FLT] = {.float_relation = LLVMRealOLT},
    [OP_FLE] = {.float_relation = LLVMRealOLE},
    [OP_FORD] = {.float_relation = LLVMRealORD},
    [OP_MIN_U] = {.intrinsic = "llvm.umin"},
    [OP_MIN_S] = {.intrinsic = "llvm.smin"},
    [OP_MAX_U] = {.intrinsic = "llvm.umax"},
    [OP_MAX_S] = {.intrinsic = "llvm.smax"},
    [OP_BREV] = {.intrinsic = "llvm.bitreverse"},
    [OP_FMA] = {.intrinsic = "llvm.fma"},
    [OP_FSQRT] = {.intrinsic = "llvm.sqrt"},
    [OP_FABS] = {.intrinsic = "llvm.fabs"},
    [OP_FRINT] = {.intrinsic = "llvm.roundeven"},
    [OP_FTRUNC] = {.intrinsic = "llvm.trunc"},
    [OP_FFLOOR] = {.intrinsic = "llvm.floor"},
    [OP_FCEIL] = {.intrinsic = "llvm.ceil"},
};

static LLVMValueRef direct(const struct operation *o)
{
    const struct direct *row = &direct_ops[o->insn->op];
    if (row->opcode)
        return LLVMBuildBinOp(o->b, row->opcode, o->x, o->y, "");
    if (row->integer_relation)
        return LLVMBuildICmp(o->b, row->integer_relation, o->x, o->y, "");
    if (row->float_relation)
        return compare(o, row->float_relation, o->x, o->y);
    return row->intrinsic ? call_intrinsic(o->e, row->intrinsic, TYPES(LLVMTypeOf(o->x)),
                                           VALUES(o->x, o->y, o->z))
                          : NULL;
}

static LLVMValueRef shift(const struct operation *o, LLVMOpcode opcode)
{
    LLVMValueRef count = resized(o, o->y, o->bits, false), top = like(count, o->bits - 1);
    LLVMValueRef in_range = LLVMBuildICmp(o->b, LLVMIntULE, count, top, "");
    if (in_range == like(in_range, 1))
        return LLVMBuildBinOp(o->b, opcode, o->x, count, "");
    if (opcode == LLVMAShr)
        return LLVMBuildAShr(o->b, o->x, choose(o, in_range, count, top), "");
    return choose(o, in_range, LLVMBuildBinOp(o->b, opcode, o->x, count, ""), like(count, 0));
}

static LLVMValueRef wide_product(const struct operation *o, bool is_signed)
{
    LLVMValueRef x = resized(o, o->x, 2 * o->bits, is_signed);
    return LLVMBuildMul(o->b, x, resized(o, o->y, 2 * o->bits, is_signed), "");
}

static LLVMValueRef high_product(const struct operation *o, bool is_signed)
{
    if (o->bits == 64 && o->lanes > 1)
        return NULL;
    LLVMValueRef product = wide_product(o, is_signed);
    return resized(o, LLVMBuildLShr(o->b, product, like(product, o->bits), ""), o->bits, false);
}

/* Divides by a divisor that is neither 0 nor -1. Vectors go through doubles, unless the divisor is
 * a constant, which LLVM turns into a multiplication. */
static LLVMValueRef safe_quotient(const struct operation *o, LLVMValueRef divisor, bool is_signed)
{
    if (o->lanes == 1 || LLVMIsConstant(divisor))
        return LLVMBuildBinOp(o->b, is_signed ? LLVMSDiv : LLVMUDiv, o->x, divisor, "");
    LLVMOpcode there = is_signed ? LLVMSIToFP : LLVMUIToFP,
               back = is_signed ? LLVMFPToSI : LLVMFPToUI;
    LLVMValueRef x = LLVMBuildCast(o->b, there, o->x, floats(o, 64), "");
    LLVMValueRef ratio =
        LLVMBuildFDiv(o->b, x, LLVMBuildCast(o->b, there, divisor, floats(o, 64), ""), "");
    return LLVMBuildCast(o->b, back, ratio, integers(o, 32), "");
}

/* Granlund and Montgomery's unsigned division of words by multiplication. The scalar work on the
 * divisor, which is not zero, usually leaves the loop. */
static LLVMValueRef quotient_by_multiplying(const struct operation *o, LLVMValueRef x,
                                            LLVMValueRef divisor)
{
    struct emitter *e = o->e;
    LLVMBuilderRef b = o->b;
    LLVMValueRef wide = LLVMBuildZExt(b, divisor, e->i64, ""), one = like(wide, 1);
    LLVMValueRef zeros =
        INTRINSIC(o, "ctlz", LLVMBuildSub(b, wide, one, ""), constant_of(e->i1, 0));
    LLVMValueRef bits = LLVMBuildSub(b, like(wide, 64), zeros, "");
    LLVMValueRef excess = LLVMBuildSub(b, LLVMBuildShl(b, one, bits, ""), wide, "");
    LLVMValueRef factor = LLVMBuildUDiv(b, LLVMBuildShl(b, excess, like(wide, 32), ""), wide, "");
    factor = LLVMBuildTrunc(b, LLVMBuildAdd(b, factor, one, ""), e->i32, "");
    bits = LLVMBuildTrunc(b, bits, e->i32, "");
    LLVMValueRef first_shift = INTRINSIC(o, "umin", bits, word(e, 1)),
                 last_shift = LLVMBuildSub(b, bits, first_shift, "");

    struct operation product = *o;
    product.x = x;
    product.y = splat(e, factor, o->lanes);
    LLVMValueRef high = high_product(&product, false);
    LLVMValueRef rest =
        LLVMBuildLShr(b, LLVMBuildSub(b, x, high, ""), splat(e, first_shift, o->lanes), "");
    return LLVMBuildLShr(b, LLVMBuildAdd(b, high, rest, ""), splat(e, last_shift, o->lanes), "");
}

/* Divides by a divisor that is the same in all lanes, as when an index is taken apart. */
static LLVMValueRef divide_by_uniform(const struct operation *o, bool is_signed, bool remainder)
{
    struct emitter *e = o->e;
    LLVMValueRef divisor = read_lane(e, o->insn->src[1], 0), no = constant_of(e->i1, 0);
    LLVMValueRef magnitude = is_signed ? INTRINSIC(o, "abs", divisor, no) : divisor;
    LLVMValueRef value =
        quotient_by_multiplying(o, is_signed ? INTRINSIC(o, "abs", o->x, no) : o->x,
                                INTRINSIC(o, "umax", magnitude, word(e, 1)));
    if (is_signed) {
        LLVMValueRef signs =
            LLVMBuildAShr(o->b, LLVMBuildXor(o->b, o->x, o->y, ""), like(value, 31), "");
        value = LLVMBuildSub(o->b, LLVMBuildXor(o->b, value, signs, ""), signs, "");
    }
    if (remainder)
        value = LLVMBuildSub(o->b, o->x, LLVMBuildMul(o->b, value, o->y, ""), "");
    LLVMValueRef by_zero = LLVMBuildSExt(o->b, equals(o, divisor, 0), e->i32, "");
    return LLVMBuildOr(o->b, value, splat(e, by_zero, o->lanes), "");
}

static LLVMValueRef divide(const struct operation *o, bool is_signed, bool remainder)
{
    if (o->bits == 64 && o->lanes > 1)
        return NULL;
    if (o->lanes > 1 && !LLVMIsConstant(o->y) &&
        affine_is_uniform(plan_form(o->e->plan, o->insn->src[1])))
        return divide_by_uniform(o, is_signed, remainder);
    LLVMValueRef by_zero = equals(o, o->y, 0),
                 negates = is_signed ? equals(o, o->y, UINT64_MAX) : like(by_zero, 0);
    LLVMValueRef divisor = choose(o, LLVMBuildOr(o->b, by_zero, negates, ""), like(o->y, 1), o->y);
    LLVMValueRef value =
        choose(o, negates, LLVMBuildNeg(o->b, o->x, ""), safe_quotient(o, divisor, is_signed));
    if (remainder)
        value = LLVMBuildSub(o->b, o->x, LLVMBuildMul(o->b, value, o->y, ""), "");
    return choose(o, by_zero, like(value, UINT64_MAX), value);
}

static LLVMValueRef byte_at(const struct operation *o, LLVMValueRef value, unsigned index,
                            bool is_signed)
{
    LLVMValueRef top = LLVMBuildShl(o->b, value, like(value, 24 - 8 * index), "");
    return LLVMBuildBinOp(o->b, is_signed ? LLVMAShr : LLVMLShr, top, like(value, 24), "");
}

/* The even or the odd bytes of some lanes, each extended to 16 bits. */
static LLVMValueRef alternate_bytes(const struct operation *o, LLVMValueRef words, bool odd,
                                    bool is_signed)
{
    LLVMTypeRef type = lanes_of(LLVMInt16TypeInContext(o->e->context), 2 * lane_count(words));
    LLVMValueRef pairs = LLVMBuildBitCast(o->b, words, type, "");
    pairs = LLVMBuildShl(o->b, pairs, like(pairs, odd ? 0 : 8), "");
    return LLVMBuildBinOp(o->b, is_signed ? LLVMAShr : LLVMLShr, pairs, like(pairs, 8), "");
}

static LLVMValueRef dot_product_of_vectors(const struct operation *o, bool x_signed, bool y_signed)
{
    unsigned lanes = o->e->target->vector_bits / 32;
    LLVMValueRef sum = o->z, pieces[WARP_SIZE];
    for (unsigned odd = 0; odd < 2; odd++) {
        for (unsigned i = 0; i < WARP_SIZE / lanes; i++) {
            LLVMValueRef x = slice_lanes(o->e, o->x, i * lanes, lanes),
                         y = slice_lanes(o->e, o->y, i * lanes, lanes);
            x = alternate_bytes(o, x, odd, x_signed);
            pieces[i] = target_multiply_add_pairs(o->e, x, alternate_bytes(o, y, odd, y_signed));
        }
        sum = LLVMBuildAdd(o->b, sum, join_lanes(o->e, pieces, WARP_SIZE / lanes), "");
    }
    return sum;
}

static LLVMValueRef dot_product(const struct operation *o, bool x_signed, bool y_signed)
{
    if (o->lanes > 1)
        return dot_product_of_vectors(o, x_signed, y_signed);
    LLVMValueRef sum = o->z;
    for (unsigned i = 0; i < 4; i++) {
        LLVMValueRef x = byte_at(o, o->x, i, x_signed);
        sum = LLVMBuildAdd(o->b, sum, LLVMBuildMul(o->b, x, byte_at(o, o->y, i, y_signed), ""), "");
    }
    return sum;
}

static LLVMValueRef integer_op(const struct operation *o)
{
    LLVMBuilderRef b = o->b;
    LLVMValueRef no = constant_of(o->e->i1, 0), part;
    enum ir_op op = o->insn->op;
    switch (op) {
    case OP_MOV:
    case OP_PMOV: return o->x;
    case OP_SELECT:
    case OP_PSELECT: return choose(o, o->x, o->y, o->z);
    case OP_MAD: return LLVMBuildAdd(b, LLVMBuildMul(b, o->x, o->y, ""), o->z, "");
    case OP_MAD_WIDE_U:
    case OP_MAD_WIDE_S: return LLVMBuildAdd(b, wide_product(o, op == OP_MAD_WIDE_S), o->z, "");
    case OP_MULHI_U:
    case OP_MULHI_S: return high_product(o, op == OP_MULHI_S);
    case OP_DIV_U:
    case OP_DIV_S: return divide(o, op == OP_DIV_S, false);
    case OP_REM_U:
    case OP_REM_S: return divide(o, op == OP_REM_S, true);
    case OP_ABS: return INTRINSIC(o, "abs", o->x, no);
    case OP_DOT4_UU:
    case OP_DOT4_SU:
    case OP_DOT4_SS: return dot_product(o, op != OP_DOT4_UU, op == OP_DOT4_SS);
    case OP_SHL: return shift(o, LLVMShl);
    case OP_SHR_U: return shift(o, LLVMLShr);
    case OP_SHR_S: return shift(o, LLVMAShr);
    case OP_POPC: return resized(o, INTRINSIC(o, "ctpop", o->x), 32, false);
    case OP_CLZ: return resized(o, INTRINSIC(o, "ctlz", o->x, no), 32, false);
    case OP_SEXT8:
    case OP_SEXT16: return resized(o, resized(o, o->x, op == OP_SEXT8 ? 8 : 16, true), 32, true);
    case OP_SEXT:
    case OP_ZEXT: return resized(o, o->x, 64, op == OP_SEXT);
    case OP_LOW: return resized(o, o->x, 32, false);
    case OP_HIGH: return resized(o, LLVMBuildLShr(b, o->x, like(o->x, 32), ""), 32, false);
    case OP_PACK:
        part = resized(o, o->y, 64, false);
        part = LLVMBuildShl(b, part, like(part, 32), "");
        return LLVMBuildOr(b, part, resized(o, o->x, 64, false), "");
    default: return NULL;
    }
}

static LLVMValueRef directed(const struct operation *o)
{
    return o->lanes > 1 ? target_rounded_arithmetic(o->e, o->insn, VALUES(o->x, o->y, o->z)) : NULL;
}

static LLVMValueRef extreme(const struct operation *o, bool greatest)
{
    LLVMValueRef x = as_bits(o, o->x, o->bits), y = as_bits(o, o->y, o->bits);
    LLVMValueRef zero =
        as_float(o, LLVMBuildBinOp(o->b, greatest ? LLVMAnd : LLVMOr, x, y, ""), o->bits);
    LLVMValueRef better =
        choose(o, compare(o, greatest ? LLVMRealOGT : LLVMRealOLT, o->x, o->y), o->x, o->y);
    better = choose(o, compare(o, LLVMRealUNO, o->y, o->y), o->x, better);
    return choose(o, compare(o, LLVMRealOEQ, o->x, o->y), zero, better);
}

static LLVMValueRef flush(const struct operation *o)
{
    LLVMValueRef bits = as_bits(o, o->x, o->bits);
    LLVMValueRef exponent =
        LLVMBuildAnd(o->b, bits, like(bits, o->bits == 64 ? 0x7ffULL << 52 : 0xffU << 23), "");
    LLVMValueRef cleared = o->lanes > 1 && o->bits == 32
                               ? target_shift_right(o->e, like(bits, INT32_MAX), exponent)
                               : NULL;
    if (cleared)
        return LLVMBuildAnd(o->b, bits, LLVMBuildNot(o->b, cleared, ""), "");
    return choose(o, equals(o, exponent, 0),
                  LLVMBuildAnd(o->b, bits, like(bits, 1ULL << (o->bits - 1)), ""), bits);
}

static LLVMValueRef scale(const struct operation *o)
{
    LLVMValueRef scaled = o->lanes > 1 ? target_scale(o->e, o->x, o->y) : NULL;
    if (scaled)
        return scaled;
    LLVMValueRef whole = as_bits(o, LLVMBuildFAdd(o->b, o->y, real(o, 0x1.8p23), ""), 32);
    whole = LLVMBuildSub(o->b, whole, like(whole, AS(U32, 0x1.8p23F)), "");
    LLVMValueRef half = LLVMBuildAShr(o->b, whole, like(whole, 1), ""), value = o->x;
    LLVMValueRef steps[] = {half, LLVMBuildSub(o->b, whole, half, "")};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        LLVMValueRef biased = LLVMBuildAdd(o->b, steps[i], like(whole, 127), "");
        value = LLVMBuildFMul(o->b, value,
                              as_float(o, LLVMBuildShl(o->b, biased, like(whole, 23), ""), 32), "");
    }
    return value;
}

static LLVMValueRef truncate_to(const struct operation *o, unsigned bits, bool is_signed)
{
    if (bits == 64 && o->lanes > 1 && !o->e->target->has_64_bit_conversions)
        return NULL;
    double top = (double)(1ULL << (bits - 1)), low = is_signed ? -top : 0,
           high = is_signed ? top : 2 * top;
    LLVMValueRef floored =
        choose(o, compare(o, LLVMRealOGT, o->x, real(o, low)), o->x, real(o, low));
    LLVMValueRef value =
        LLVMBuildCast(o->b, is_signed ? LLVMFPToSI : LLVMFPToUI, floored, integers(o, bits), "");
    value = choose(o, compare(o, LLVMRealOGE, o->x, real(o, high)),
                   like(value, UINT64_MAX >> (64 - bits + is_signed)), value);
    uint64_t for_nan = bits == 32 && o->bits == 32 ? 0 : 1ULL << (bits - 1);
    return choose(o, compare(o, LLVMRealUNO, o->x, o->x), like(value, for_nan), value);
}

static LLVMValueRef narrow_to_16(const struct operation *o, bool is_bfloat)
{
    LLVMValueRef bits = as_bits(o, o->x, 32);
    if (is_bfloat) {
        LLVMValueRef odd =
            LLVMBuildAnd(o->b, LLVMBuildLShr(o->b, bits, like(bits, 16), ""), like(bits, 1), "");
        bits = LLVMBuildAdd(o->b, LLVMBuildAdd(o->b, bits, like(bits, 0x7fff), ""), odd, "");
        bits = LLVMBuildLShr(o->b, bits, like(bits, 16), "");
    } else {
        bits = as_bits(o, LLVMBuildFPTrunc(o->b, o->x, floats(o, 16), ""), 16);
    }
    /* The result is extended last, so that LLVM can cancel that against the next operation's
     * truncation. */
    bits = choose(o, compare(o, LLVMRealUNO, o->x, o->x), like(bits, 0x7fff), bits);
    return resized(o, bits, 32, false);
}

/* What rounding left out of `sum`, which is x + y. */
static LLVMValueRef error_of_sum(LLVMBuilderRef b, LLVMValueRef sum, LLVMValueRef x, LLVMValueRef y)
{
    LLVMValueRef y_part = LLVMBuildFSub(b, sum, x, "");
    LLVMValueRef x_error = LLVMBuildFSub(b, x, LLVMBuildFSub(b, sum, y_part, ""), "");
    return LLVMBuildFAdd(b, x_error, LLVMBuildFSub(b, y, y_part, ""), "");
}

/* `outwards` is positive if the exact value lies further from zero than the single. */
static LLVMValueRef to_odd(const struct operation *o, LLVMValueRef single, LLVMValueRef outwards)
{
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(outwards));
    LLVMValueRef overshot = resized(o, compare(o, LLVMRealOLT, outwards, zero), 32, false);
    LLVMValueRef inexact = resized(o, compare(o, LLVMRealONE, outwards, zero), 32, false);
    return LLVMBuildOr(o->b, LLVMBuildSub(o->b, as_bits(o, single, 32), overshot, ""), inexact, "");
}

/* The same computation as fma_to_odd() in ir/semantics.h. */
static LLVMValueRef fma_rounded_to_odd(const struct operation *o)
{
    LLVMBuilderRef b = o->b;
    LLVMTypeRef doubles = floats(o, 64);
    LLVMValueRef x = LLVMBuildFPExt(b, o->x, doubles, ""), y = LLVMBuildFPExt(b, o->y, doubles, ""),
                 z = LLVMBuildFPExt(b, o->z, doubles, ""), zero = LLVMConstNull(doubles);
    LLVMValueRef product = LLVMBuildFMul(b, x, y, ""), sum = LLVMBuildFAdd(b, product, z, "");
    LLVMValueRef rounded = LLVMBuildFPTrunc(b, sum, floats(o, 32), "");
    LLVMValueRef error =
        LLVMBuildFAdd(b, LLVMBuildFSub(b, sum, LLVMBuildFPExt(b, rounded, doubles, ""), ""),
                      error_of_sum(b, sum, product, z), "");
    return to_odd(
        o, rounded,
        choose(o, compare(o, LLVMRealOLT, sum, zero), LLVMBuildFNeg(b, error, ""), error));
}

/* The same computation as fma_of_halves_to_odd() in ir/semantics.h. */
static LLVMValueRef fma_of_halves(const struct operation *o)
{
    LLVMBuilderRef b = o->b;
    LLVMValueRef product = LLVMBuildFMul(b, o->x, o->y, ""),
                 sum = LLVMBuildFAdd(b, product, o->z, ""),
                 error = as_bits(o, error_of_sum(b, sum, product, o->z), 32),
                 sign = LLVMBuildAnd(b, as_bits(o, sum, 32), like(error, 1U << 31), "");
    return to_odd(o, sum, as_float(o, LLVMBuildXor(b, error, sign, ""), 32));
}

static LLVMValueRef float_op(const struct operation *o)
{
    LLVMBuilderRef b = o->b;
    LLVMValueRef part;
    enum ir_op op = o->insn->op;
    switch (op) {
    case OP_FNEG: return LLVMBuildFNeg(b, o->x, "");
    case OP_FMS: return INTRINSIC(o, "fma", o->x, o->y, LLVMBuildFNeg(b, o->z, ""));
    case OP_FNMA: return INTRINSIC(o, "fma", LLVMBuildFNeg(b, o->x, ""), o->y, o->z);
    case OP_FMA_ODD: return fma_rounded_to_odd(o);
    case OP_FMA_ODD_F16: return fma_of_halves(o);
    case OP_FMIN:
    case OP_FMAX: return extreme(o, op == OP_FMAX);
    case OP_FCLAMP:
        part = choose(o, compare(o, LLVMRealOLT, o->z, o->x), o->z, o->x);
        return choose(o, compare(o, LLVMRealOGT, o->y, part), o->y, part);
    case OP_FSAT:
        part = choose(o, compare(o, LLVMRealOGT, o->x, real(o, 0)), o->x, real(o, 0));
        return choose(o, compare(o, LLVMRealOLT, part, real(o, 1)), part, real(o, 1));
    case OP_FLUSH: return flush(o);
    case OP_CANON:
        part = as_bits(o, o->x, o->bits);
        return choose(o, compare(o, LLVMRealUNO, o->x, o->x), like(part, CANONICAL_NAN_32), part);
    case OP_FSCALE: return scale(o);
    case OP_F_FROM_S32: return LLVMBuildSIToFP(b, o->x, floats(o, o->bits), "");
    case OP_F_FROM_U32: return LLVMBuildUIToFP(b, o->x, floats(o, o->bits), "");
    case OP_F_FROM_S64:
    case OP_F_FROM_U64:
        if (o->lanes > 1 && !o->e->target->has_64_bit_conversions)
            return NULL;
        return LLVMBuildCast(b, op == OP_F_FROM_S64 ? LLVMSIToFP : LLVMUIToFP, o->x,
                             floats(o, o->bits), "");
    case OP_S32_FROM_F:
    case OP_U32_FROM_F: return truncate_to(o, 32, op == OP_S32_FROM_F);
    case OP_S64_FROM_F:
    case OP_U64_FROM_F: return truncate_to(o, 64, op == OP_S64_FROM_F);
    case OP_F64_FROM_F32: return LLVMBuildFPExt(b, o->x, floats(o, 64), "");
    case OP_F32_FROM_F64: return LLVMBuildFPTrunc(b, o->x, floats(o, 32), "");
    case OP_F32_FROM_F16:
        return LLVMBuildFPExt(b, as_float(o, resized(o, o->x, 16, false), 16), floats(o, 32), "");
    case OP_F16_FROM_F32:
    case OP_BF16_FROM_F32: return narrow_to_16(o, op == OP_BF16_FROM_F32);
    default: return NULL;
    }
}

/* Makes a NaN quiet. LLVM is free to leave a signalling NaN as it is, as when it cancels two
 * conversions. */
static LLVMValueRef quiet(const struct operation *o, LLVMValueRef value)
{
    unsigned width = ir_class_of(o->e->fn, o->insn->dst[0]) == CLASS_64 ? 64 : 32;
    LLVMValueRef bits = as_bits(o, value, width), number = as_float(o, value, width);
    LLVMValueRef quieted =
        LLVMBuildOr(o->b, bits, like(bits, width == 64 ? QUIET_BIT_64 : QUIET_BIT_32), "");
    return choose(o, compare(o, LLVMRealUNO, number, number), quieted, bits);
}

static LLVMValueRef any_op(const struct operation *o)
{
    const struct ir_insn *insn = o->insn;
    LLVMValueRef value =
        insn->wide ? target_double_arithmetic(o->e, insn, VALUES(o->x, o->y, o->z)) : NULL;
    if (value)
        return value;
    value = insn->rounding ? directed(o) : direct(o) ?: integer_op(o) ?: float_op(o);
    bool only_moves_bits = insn->op == OP_FNEG || insn->op == OP_FABS || insn->op == OP_FLUSH;
    return value && ir_keeps_nan(insn) && !ir_has(insn, OP_NO_NAN) && !only_moves_bits
               ? quiet(o, value)
               : value;
}

/* Computes an instruction on whole vectors, or if `lanes` is 1, on the values of `lane`. */
static LLVMValueRef compute(struct emitter *e, const struct ir_insn *insn, unsigned lanes,
                            unsigned lane)
{
    struct operation o = {
        .e = e, .b = e->b, .insn = insn, .lanes = lanes, .bits = insn->wide ? 64 : 32};
    LLVMValueRef *sources[] = {&o.x, &o.y, &o.z};
    for (unsigned i = 0; i < MIN(insn->src_count, COUNT_OF(sources)); i++) {
        *sources[i] = lanes == 1 ? read_lane(e, insn->src[i], lane) : read_vector(e, insn->src[i]);
        if (ir_letter_is_float(ir_ops[insn->op].srcs[i]))
            *sources[i] =
                as_float(&o, *sources[i], ir_class_of(e->fn, insn->src[i]) == CLASS_64 ? 64 : 32);
    }
    LLVMValueRef value = any_op(&o);
    return value
               ? LLVMBuildBitCast(e->b, value,
                                  lanes_of(class_type(e, ir_class_of(e->fn, insn->dst[0])), lanes),
                                  "")
               : NULL;
}

/* An affine result needs only its scalars, which are the values of each group's first lane,
 * whatever the operation. */
bool emit_pure(struct emitter *e, const struct ir_insn *insn)
{
    if (!ir_has(insn, OP_PURE))
        return false;
    struct affine_form form = plan_derive(e->plan, insn).form;
    struct emitted_value value = {0};
    if (form.varying && !(value.parts[0] = compute(e, insn, WARP_SIZE, 0)))
        return false;
    for (unsigned i = 0; i < form.groups; i++)
        if (!(value.parts[i] = compute(e, insn, 1, i * affine_group_lanes(&form))))
            return false;
    write_register(e, insn->dst[0], &form, value);
    if (form.varying && ir_class_of(e->fn, insn->dst[0]) == CLASS_PRED)
        e->uniformity = emit_range_tests(e, insn);
    return true;
}
