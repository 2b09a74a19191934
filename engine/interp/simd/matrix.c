/* The handlers for tensor core operations: MMA, and loading, storing and transposing tiles.
 * ir/matrix.h has the layout. PTX leaves the rounding open: here each product is added in turn, in
 * rising k, by a fused multiply-add, so every host gives the same bits. */
#include "engine/ir/matrix.h"

#include "engine/interp/simd/tiles.h"

enum { MOST_PER_REGISTER = 32, MOST_PER_MASK = 8 };

/* Where an MMA's operands start. */
enum { FIRST_C = ACCUMULATORS + 1, FIRST_A = FIRST_C + ACCUMULATORS };

/* Reorders B so that the four columns that a quad of lanes needs at one k are side by side: lanes
 * k, k + 8, k + 16 and k + 24, and then the same from k + 4. */
INLINED void order_columns(U32 *restrict ordered, const U32 *restrict b)
{
    const simd_8_words *in = (const simd_8_words *)b;
    simd_8_words *out = (simd_8_words *)ordered, pairs[4];
    UNROLLED (i, 2) {
        pairs[i] = __builtin_shufflevector(in[2 * i], in[2 * i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        pairs[2 + i] =
            __builtin_shufflevector(in[2 * i], in[2 * i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
    UNROLLED (i, 2) {
        out[2 * i] =
            __builtin_shufflevector(pairs[2 * i], pairs[2 * i + 1], 0, 1, 8, 9, 4, 5, 12, 13);
        out[2 * i + 1] =
            __builtin_shufflevector(pairs[2 * i], pairs[2 * i + 1], 2, 3, 10, 11, 6, 7, 14, 15);
    }
}

/* `masks` is NULL for a dense A, and otherwise has the masks of `upper` and `lower`. */
INLINED void multiply_chunk(float_row sums[ACCUMULATORS], const U32 *upper, const U32 *lower,
                            const U32 *b, const U32 *const *masks, enum multiplicand a_type,
                            enum multiplicand b_type, unsigned per_register)
{
    float_row rows[2][MOST_PER_REGISTER], columns[MOST_PER_REGISTER];
    float_row stored[2][MOST_PER_MASK];
    _Alignas(64) U32 gathered[WARP_SIZE];
    order_columns(gathered, b);
    for (unsigned e = 0; e < per_register; e++) {
        decode(rows[0][e], upper, a_type, e);
        decode(rows[1][e], lower, a_type, e);
        decode(columns[e], gathered, b_type, e);
        for (unsigned half = 0; masks && half < 2; half++)
            EACH_LANE (i)
                stored[half][e][i] = AS(F32, -(masks[half][i] >> 32 / per_register * e & 1));
    }
    /* Two vectors of each accumulator make enough independent sums to keep the host busy. */
    for (size_t first = 0; first < WARP_SIZE; first += 2 * (size_t)SIMD_WORDS) {
        simd_floats d[2 * ACCUMULATORS];
        UNROLLED (i, COUNT_OF(d))
            d[i] = ((simd_floats *)(sums[i / 2] + first))[i % 2];
        UNROLLED (t, 4)
            for (size_t e = 0; e < per_register; e++)
                UNROLLED (i, COUNT_OF(d)) {
                    size_t lane = first + i % 2 * SIMD_WORDS;
                    simd_floats sum =
                        add_product(d[i], simd_spread_in_quads(rows[i / 4][e] + lane, (int)t),
                                    simd_repeat_quad(columns[e] + 8 * t + i / 2 % 2 * 4));
                    d[i] =
                        masks ? select_floats(simd_spread_in_quads(stored[i / 4][e] + lane, (int)t),
                                              sum, d[i])
                              : sum;
                }
        UNROLLED (i, COUNT_OF(d))
            ((simd_floats *)(sums[i / 2] + first))[i % 2] = d[i];
    }
}

static void multiply(struct warp *warp, const struct step *step, float_row sums[ACCUMULATORS])
{
    union mma_immediate mma = {.imm = step->insn->imm};
    for (unsigned chunk = 0; chunk < mma.chunks; chunk++) {
        const U32 *upper = listed_row(warp, step, FIRST_A + 2 * chunk);
        const U32 *lower = listed_row(warp, step, FIRST_A + 2 * chunk + 1);
        const U32 *b = listed_row(warp, step, FIRST_A + 2 * mma.chunks + chunk);
        switch (mma.a) { /* the commonest types get specialised code */
        case MULTIPLY_F16:
            multiply_chunk(sums, upper, lower, b, NULL, MULTIPLY_F16, MULTIPLY_F16, 2);
            break;
        case MULTIPLY_BF16:
            multiply_chunk(sums, upper, lower, b, NULL, MULTIPLY_BF16, MULTIPLY_BF16, 2);
            break;
        case MULTIPLY_TF32:
            multiply_chunk(sums, upper, lower, b, NULL, MULTIPLY_TF32, MULTIPLY_TF32, 1);
            break;
        default: multiply_chunk(sums, upper, lower, b, NULL, mma.a, mma.b, mma.per_register);
        }
    }
}

static void multiply_masked(struct warp *warp, const struct step *step,
                            float_row sums[ACCUMULATORS])
{
    union mma_immediate mma = {.imm = step->insn->imm};
    unsigned first_b = FIRST_A + 2 * mma.chunks, first_mask = first_b + mma.chunks;
    for (unsigned chunk = 0; chunk < mma.chunks; chunk++) {
        const U32 *masks[] = {listed_row(warp, step, first_mask + 2 * chunk),
                              listed_row(warp, step, first_mask + 2 * chunk + 1)};
        multiply_chunk(sums, listed_row(warp, step, FIRST_A + 2 * chunk),
                       listed_row(warp, step, FIRST_A + 2 * chunk + 1),
                       listed_row(warp, step, first_b + chunk), masks, mma.a, mma.b,
                       MIN(mma.per_register, MOST_PER_MASK));
    }
}

static const struct step *run_float_mma(struct warp *warp, const struct step *step)
{
    float_row sums[ACCUMULATORS];
    for (unsigned r = 0; r < ACCUMULATORS; r++)
        memcpy(sums[r], listed_row(warp, step, FIRST_C + r), sizeof sums[r]);
    bool has_masks = (union mma_immediate){.imm = step->insn->imm}.has_masks;
    (has_masks ? multiply_masked : multiply)(warp, step, sums);
    for (unsigned r = 0; r < ACCUMULATORS; r++)
        WRITE_ROW(warp, listed_row(warp, step, r), U32,
                  sums[r][i] != sums[r][i] ? CANONICAL_NAN_32 : AS(U32, sums[r][i]));
    return step + 1;
}

static const struct step *run_integer_mma(struct warp *warp, const struct step *step)
{
    union mma_immediate mma = {.imm = step->insn->imm};
    float_row sums[ACCUMULATORS] = {0};
    multiply(warp, step, sums);
    for (unsigned r = 0; r < ACCUMULATORS; r++) {
        const U32 *c = listed_row(warp, step, FIRST_C + r);
        /* The bits were decoded as signs, so those that agree have added 1, and those that differ
         * have subtracted 1. Recover the number that differ. */
        if (mma.a == MULTIPLY_XOR)
            EACH_LANE (i)
                sums[r][i] = ((F32)(4 * mma.per_register * mma.chunks) - sums[r][i]) / 2;
        WRITE_ROW(warp, listed_row(warp, step, r), U32,
                  add_words(c[i], (U32)(S32)sums[r][i], mma.saturates));
    }
    return step + 1;
}

INLINED void add_double_product(simd_4_doubles *sum, F64 a, const simd_4_doubles *b)
{
#ifdef SIMD_HAS_FMA
    *sum = simd_fma_4_doubles(a, *b, *sum);
#else
    for (unsigned t = 0; t < 4; t++)
        (*sum)[t] = __builtin_fma(a, (*b)[t], (*sum)[t]);
#endif
}

/* Updates one register of the accumulators. `b` points at the first of that register's columns. */
INLINED void multiply_doubles(simd_4_doubles *sums, const F64 *a, const F64 *b)
{
    simd_4_doubles columns[4];
    UNROLLED (k, 4)
        columns[k] = (simd_4_doubles){b[k], b[k + 8], b[k + 16], b[k + 24]};
    UNROLLED (line, TILE_LINES)
        UNROLLED (k, 4)
            add_double_product(&sums[line], a[4 * line + k], &columns[k]);
}

/* Recomputes one lane of accumulator `r` term by term, since vector code may pass on any of several
 * NaNs. */
static F64 sum_with_nan(struct warp *warp, const struct step *step, unsigned r, unsigned lane)
{
    union mma_immediate mma = {.imm = step->insn->imm};
    F64 sum = ((const F64 *)listed_row(warp, step, FIRST_C + r))[lane];
    for (unsigned chunk = 0; chunk < mma.chunks; chunk++) {
        const F64 *a = listed_row(warp, step, FIRST_A + 2 * chunk + r / 2);
        const F64 *b = listed_row(warp, step, FIRST_A + 2 * mma.chunks + chunk);
        for (unsigned k = 0; k < 4; k++) {
            F64 x = a[lane / 4 * 4 + k], y = b[lane % 4 * 8 + r % 2 * 4 + k];
            sum = first_nan_or(x, y, sum, __builtin_fma(x, y, sum));
        }
    }
    return sum;
}

static const struct step *run_double_mma(struct warp *warp, const struct step *step)
{
    union mma_immediate mma = {.imm = step->insn->imm};
    unsigned count = mma.repeats_rows ? ACCUMULATORS / 2 : ACCUMULATORS;
    _Alignas(64) F64 sums[ACCUMULATORS][WARP_SIZE];
    for (unsigned r = 0; r < count; r++) {
        simd_4_doubles d[TILE_LINES];
        memcpy(d, listed_row(warp, step, FIRST_C + r), sizeof d);
        for (unsigned chunk = 0; chunk < mma.chunks; chunk++) {
            const F64 *b = listed_row(warp, step, FIRST_A + 2 * mma.chunks + chunk);
            multiply_doubles(d, listed_row(warp, step, FIRST_A + 2 * chunk + r / 2),
                             r % 2 ? b + 4 : b);
        }
        memcpy(sums[r], d, sizeof d);
        uint32_t nans = 0;
        EACH_LANE (i)
            nans |= sums[r][i] != sums[r][i] ? lane_bits[i] : 0;
        EACH_BIT (lane, nans)
            sums[r][lane] = sum_with_nan(warp, step, r, lane);
    }
    for (unsigned r = 0; r < count; r++)
        WRITE_ROW(warp, listed_row(warp, step, r), F64, sums[r][i]);
    return step + 1;
}

/* Three perfect shuffles of the lines transpose 8 by 8. */
static const struct step *run_transpose(struct warp *warp, const struct step *step)
{
    _Alignas(64) simd_16_bytes lines[TILE_LINES], mixed[TILE_LINES];
    memcpy(lines, operand_row(warp, step, 2), sizeof lines);
    for (unsigned round = 0; round < 3; round++) {
        for (size_t i = 0; i < TILE_LINES; i++)
            mixed[i] = i % 2 ? simd_interleave_high(lines[i / 2], lines[i / 2 + 4])
                             : simd_interleave_low(lines[i / 2], lines[i / 2 + 4]);
        for (size_t i = 0; i < TILE_LINES; i++)
            lines[i] = mixed[i];
    }
    WRITE_ROW(warp, operand_row(warp, step, 0), U32, ((const U32 *)lines)[i]);
    return step + 1;
}

INLINED simd_16_bytes *line_at(struct warp *warp, const struct step *step, const void *addresses,
                               unsigned lane)
{
    return begin_lane_access(
        warp, step, lane, lane_address(warp->block, SPACE_SHARED, addresses, lane, step->insn->imm),
        TILE_LINE_BYTES);
}

static const struct step *run_load_tiles(struct warp *warp, const struct step *step)
{
    unsigned count = step->insn->dst_count;
    const void *addresses = operand_row(warp, step, count + 1);
    for (unsigned tile = 0; tile < count; tile++) {
        _Alignas(64) U32 words[WARP_SIZE];
        for (unsigned line = 0; line < TILE_LINES; line++)
            memcpy((simd_16_bytes *)words + line,
                   line_at(warp, step, addresses, tile * TILE_LINES + line), TILE_LINE_BYTES);
        WRITE_ROW(warp, operand_row(warp, step, tile), U32, words[i]);
    }
    return step + 1;
}

static const struct step *run_store_tiles(struct warp *warp, const struct step *step)
{
    for (unsigned lane = 0; lane < (step->insn->src_count - 2U) * TILE_LINES; lane++) {
        const simd_16_bytes *lines = operand_row(warp, step, 2 + lane / TILE_LINES);
        *line_at(warp, step, operand_row(warp, step, 1), lane) = lines[lane % TILE_LINES];
    }
    return step + 1;
}

handler *IN_THIS_SET(matrix)(const struct ir_insn *insn)
{
    enum multiplicand type = (union mma_immediate){.imm = insn->imm}.a;
    switch (insn->op) {
    case OP_MMA:
        return type < MULTIPLY_F64    ? run_float_mma
               : type == MULTIPLY_F64 ? run_double_mma
                                      : run_integer_mma;
    case OP_TRANSPOSE: return run_transpose;
    case OP_LOAD_TILES: return run_load_tiles;
    case OP_STORE_TILES: return run_store_tiles;
    default: return NULL;
    }
}
