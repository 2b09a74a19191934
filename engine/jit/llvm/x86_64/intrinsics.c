/* Emits the operations for which the JIT uses LLVM's intrinsics for AVX2 and AVX-512. */
#include <stdio.h>

#include "engine/jit/llvm/emitter.h"

/* The rounding operands of AVX-512's intrinsics. */
enum { EVEX_ROUND_CURRENT = 4, EVEX_ROUND_DOWN = 9, EVEX_ROUND_UP = 10, EVEX_ROUND_ZERO = 11 };

static LLVMValueRef has_bit(struct emitter *e, LLVMValueRef words, uint32_t bit)
{
    return is_nonzero(e, LLVMBuildAnd(e->b, words, constant_of(LLVMTypeOf(words), bit), ""));
}

/* AVX2 permutes only within a register, so each of the four is permuted, and the upper bits of the
 * indices choose among the results. */
static LLVMValueRef permute_with_avx2(struct emitter *e, LLVMValueRef words, LLVMValueRef indices)
{
    enum { LANES = 8, PIECES = WARP_SIZE / LANES };
    LLVMValueRef pieces[PIECES];
    for (unsigned i = 0; i < PIECES; i++) {
        LLVMValueRef picks = slice_lanes(e, indices, i * LANES, LANES), from[PIECES];
        for (unsigned k = 0; k < PIECES; k++)
            from[k] = call_intrinsic(e, "llvm.x86.avx2.permd", NULL,
                                     VALUES(slice_lanes(e, words, k * LANES, LANES), picks));
        LLVMValueRef is_odd = has_bit(e, picks, LANES);
        pieces[i] = LLVMBuildSelect(e->b, has_bit(e, picks, 2 * LANES),
                                    LLVMBuildSelect(e->b, is_odd, from[3], from[2], ""),
                                    LLVMBuildSelect(e->b, is_odd, from[1], from[0], ""), "");
    }
    return join_lanes(e, pieces, PIECES);
}

LLVMValueRef target_permute_lanes(struct emitter *e, LLVMValueRef words, LLVMValueRef indices)
{
    enum { HALF = WARP_SIZE / 2 };
    if (e->target->vector_bits < 512)
        return permute_with_avx2(e, words, indices);
    LLVMValueRef low = slice_lanes(e, words, 0, HALF), high = slice_lanes(e, words, HALF, HALF);
    LLVMValueRef halves[2];
    for (unsigned i = 0; i < 2; i++)
        halves[i] = call_intrinsic(e, "llvm.x86.avx512.vpermi2var.d.512", NULL,
                                   VALUES(low, slice_lanes(e, indices, i * HALF, HALF), high));
    return join_lanes(e, halves, 2);
}

LLVMValueRef target_multiply_add_pairs(struct emitter *e, LLVMValueRef x, LLVMValueRef y)
{
    const char *name =
        e->target->vector_bits == 512 ? "llvm.x86.avx512.pmaddw.d.512" : "llvm.x86.avx2.pmadd.wd";
    return call_intrinsic(e, name, NULL, VALUES(x, y));
}

LLVMValueRef target_shift_right(struct emitter *e, LLVMValueRef words, LLVMValueRef counts)
{
    enum { LANES = 8, PIECES = WARP_SIZE / LANES };
    if (e->target->has_mask_registers)
        return NULL;
    LLVMValueRef pieces[PIECES];
    for (unsigned i = 0; i < PIECES; i++)
        pieces[i] = call_intrinsic(e, "llvm.x86.avx2.psrlv.d.256", NULL,
                                   VALUES(slice_lanes(e, words, i * LANES, LANES),
                                          slice_lanes(e, counts, i * LANES, LANES)));
    return join_lanes(e, pieces, PIECES);
}

/* Applies an AVX-512 intrinsic to each 512 bits of the vector arguments, which hold doubles if
 * `wide` and otherwise singles. Scalar arguments are passed to each call unchanged. */
static LLVMValueRef in_pieces(struct emitter *e, const char *stem, bool wide,
                              LLVMValueRef *arguments)
{
    unsigned lanes = wide ? 8 : 16;
    char name[64];
    snprintf(name, sizeof name, "llvm.x86.avx512.%s.%s.512", stem, wide ? "pd" : "ps");
    LLVMValueRef pieces[4];
    for (unsigned i = 0; i < WARP_SIZE / lanes; i++) {
        LLVMValueRef sliced[8] = {0};
        for (unsigned k = 0; arguments[k]; k++)
            sliced[k] = lane_count(arguments[k]) > 1
                            ? slice_lanes(e, arguments[k], i * lanes, lanes)
                            : arguments[k];
        pieces[i] = call_intrinsic(e, name, NULL, sliced);
    }
    return join_lanes(e, pieces, WARP_SIZE / lanes);
}

LLVMValueRef target_scale(struct emitter *e, LLVMValueRef values, LLVMValueRef exponents)
{
    if (e->target->vector_bits < 512)
        return NULL;
    LLVMValueRef all = constant_of(LLVMInt16TypeInContext(e->context), UINT16_MAX);
    return in_pieces(e, "mask.scalef", false,
                     VALUES(values, exponents, values, all, word(e, EVEX_ROUND_CURRENT)));
}

LLVMValueRef target_rounded_arithmetic(struct emitter *e, const struct ir_insn *insn,
                                       LLVMValueRef *sources)
{
    static const char *const stems[OP_COUNT] = {[OP_FADD] = "add",
                                                [OP_FSUB] = "sub",
                                                [OP_FMUL] = "mul",
                                                [OP_FDIV] = "div",
                                                [OP_FMA] = "vfmadd"};
    static const uint32_t modes[] = {
        [ROUND_ZERO] = EVEX_ROUND_ZERO, [ROUND_DOWN] = EVEX_ROUND_DOWN, [ROUND_UP] = EVEX_ROUND_UP};
    if (!stems[insn->op] || !e->target->has_static_rounding)
        return NULL;
    LLVMValueRef x = sources[0], y = sources[1], z = sources[2];
    LLVMValueRef mode = word(e, modes[insn->rounding]);
    return in_pieces(e, stems[insn->op], insn->wide,
                     z ? VALUES(x, y, z, mode) : VALUES(x, y, mode));
}
