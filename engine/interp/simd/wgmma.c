/* The handler for wgmma. A warp decodes its 16 rows of A once, and multiplies them by each panel of
 * B. As in mma, products are added in rising k by fused multiply-adds. */
#include "engine/interp/wgmma.h"

#include "engine/interp/simd/panels.h"

enum { MOST_K = 64, PANEL_TILES = WARP_SIZE / TILE_LINES };

/* For each k, the element of A that each lane's accumulators need, for rows g and g + 8. */
struct spread_rows {
    float_row values[MOST_K][2], masks[MOST_K][2];
};

/* Reading A, whose lines fill half a panel. */

static void gather_a(word_row words[LINE_WORDS], const struct warp *warp, const struct step *step)
{
    if (!(union wgmma_immediate){.imm = step->insn->imm}.has_a_in_registers) {
        gather_words(words, wgmma_matrix(warp, step, WGMMA_A_DESCRIPTOR),
                     warp->index % WARPGROUP_WARPS * WGMMA_WARP_ROWS, WGMMA_WARP_ROWS, 0);
        return;
    }
    memset(words, 0, LINE_WORDS * sizeof *words);
    for (unsigned r = 0; r < WGMMA_A_REGISTERS; r++) {
        const U32 *tile = wgmma_source(warp, step, WGMMA_FIRST_A + r);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            words[r / 2 * QUAD + lane % QUAD][r % 2 * TILE_LINES + lane / QUAD] = tile[lane];
    }
}

/* The metadata is laid out as for mma.sp. */
static void gather_metadata(uint64_t metadata[WARP_SIZE], const U32 *lanes,
                            union wgmma_immediate wgmma)
{
    for (size_t line = 0; line < WGMMA_WARP_ROWS; line++) {
        const U32 *quad = lanes + line % TILE_LINES * QUAD + (size_t)2 * wgmma.selector;
        size_t half = line / TILE_LINES;
        metadata[line] = wgmma.per_register == 4
                             ? quad[half] | (uint64_t)quad[2 + half] << 32
                             : (quad[0] >> 16 * half & 0xffff) | quad[1] >> 16 * half << 16;
    }
}

static void spread(float_row (*restrict rows)[2], const float_row *restrict panel, unsigned k_count)
{
#define COPIES(g) (g), (g), (g), (g)
#define ROWS_FROM(g) COPIES(g), COPIES((g) + 1), COPIES((g) + 2), COPIES((g) + 3)
    static const word_row lines[] = {{ROWS_FROM(0), ROWS_FROM(4)}, {ROWS_FROM(8), ROWS_FROM(12)}};
#undef ROWS_FROM
#undef COPIES
    for (unsigned k = 0; k < k_count; k++)
        UNROLLED (half, 2)
            permute_words((U32 *)rows[k][half], (const U32 *)panel[k], lines[half]);
}

static void read_a(struct spread_rows *rows, const struct warp *warp, const struct step *step)
{
    union wgmma_immediate wgmma = {.imm = step->insn->imm};
    struct shared_matrix a = wgmma_matrix(warp, step, WGMMA_A_DESCRIPTOR);
    float_row panel[MOST_K];
    if (a.is_transposed) {
        read_panel(panel, &a, wgmma.a, warp->index % WARPGROUP_WARPS * WGMMA_WARP_ROWS,
                   WGMMA_WARP_ROWS, 0);
    } else {
        word_row words[LINE_WORDS];
        gather_a(words, warp, step);
        decode_words(panel, words, LINE_WORDS, wgmma.a, wgmma.per_register);
    }
    if (wgmma.negates)
        negate_panel(panel, a.k);
    if (wgmma.is_sparse) {
        float_row masks[MOST_K];
        uint64_t metadata[WARP_SIZE] = {0};
        gather_metadata(metadata, wgmma_source(warp, step, WGMMA_METADATA), wgmma);
        expand_panel(panel, masks, 2 * a.k, a.element_bits, metadata);
        spread(rows->masks, masks, 2 * a.k);
    }
    spread(rows->values, panel, a.k << wgmma.is_sparse);
}

/* Puts each tile's even columns before its odd ones, so that the four columns of one accumulator
 * are side by side. */
static void sort_columns(float_row *panel, unsigned k_count)
{
#define TILE(c) (c), (c) + 2, (c) + 4, (c) + 6, (c) + 1, (c) + 3, (c) + 5, (c) + 7
    static const word_row order = {TILE(0), TILE(8), TILE(16), TILE(24)};
#undef TILE
    for (unsigned k = 0; k < k_count; k++) {
        word_row sorted;
        permute_words(sorted, (const U32 *)panel[k], order);
        memcpy(panel[k], sorted, sizeof sorted);
    }
}

/* `columns` points into the first row of a panel. */
INLINED void multiply_tile(float *const d[ACCUMULATORS], const float *const c[ACCUMULATORS],
                           const struct spread_rows *rows, const float *columns, unsigned k_count,
                           bool is_sparse)
{
    /* Two vectors of each accumulator make enough independent sums to keep the host busy. */
    for (size_t first = 0; first < WARP_SIZE / SIMD_WORDS; first += 2) {
        simd_floats sums[2 * ACCUMULATORS];
        UNROLLED (i, COUNT_OF(sums))
            sums[i] = ((const simd_floats *)c[i / 2])[first + i % 2];
        for (size_t k = 0; k < k_count; k++)
            UNROLLED (i, COUNT_OF(sums)) {
                simd_floats sum = add_product(
                    sums[i], ((const simd_floats *)rows->values[k][i / 4])[first + i % 2],
                    simd_repeat_quad(columns + k * WARP_SIZE + i / 2 % 2 * QUAD));
                const simd_floats *masks = (const simd_floats *)rows->masks[k][i / 4];
                sums[i] = is_sparse ? select_floats(masks[first + i % 2], sum, sums[i]) : sum;
            }
        UNROLLED (i, COUNT_OF(sums))
            ((simd_floats *)d[i / 2])[first + i % 2] = with_canonical_nans(sums[i]);
    }
}

static const word_row zeros;

static const void *accumulator(const struct warp *warp, const struct step *step, unsigned index)
{
    return *(const U32 *)wgmma_source(warp, step, WGMMA_ACCUMULATES)
               ? wgmma_source(warp, step, WGMMA_FIRST_C + index)
               : zeros;
}

static void multiply(const struct warp *warp, const struct step *step)
{
    union wgmma_immediate wgmma = {.imm = step->insn->imm};
    struct shared_matrix b = wgmma_matrix(warp, step, WGMMA_B_DESCRIPTOR);
    const bool is_integer = wgmma.a > MULTIPLY_F64;
    struct spread_rows rows;
    float_row panel[MOST_K];
    read_a(&rows, warp, step);
    for (unsigned tile = 0; tile < b.lines / TILE_LINES; tile++) {
        if (tile % PANEL_TILES == 0) {
            read_panel(panel, &b, wgmma.b, tile * TILE_LINES,
                       MIN(b.lines - tile * TILE_LINES, (unsigned)WARP_SIZE), 0);
            sort_columns(panel, b.k);
        }
        float *d[ACCUMULATORS];
        const float *c[ACCUMULATORS], *columns = &panel[0][tile % PANEL_TILES * (size_t)TILE_LINES];
        for (unsigned r = 0; r < ACCUMULATORS; r++) {
            d[r] = listed_row(warp, step, tile * ACCUMULATORS + r);
            c[r] = is_integer ? zeros : accumulator(warp, step, tile * ACCUMULATORS + r);
        }
        if (wgmma.is_sparse)
            multiply_tile(d, c, &rows, columns, b.k, true);
        else
            multiply_tile(d, c, &rows, columns, b.k, false);
        for (unsigned r = 0; is_integer && r < ACCUMULATORS; r++) {
            const U32 *earlier = accumulator(warp, step, tile * ACCUMULATORS + r);
            EACH_LANE (i)
                ((U32 *)d[r])[i] = add_words(earlier[i], (U32)(S32)d[r][i], wgmma.saturates);
        }
    }
}

static void count_common_bits(const struct warp *warp, const struct step *step)
{
    word_row a[LINE_WORDS], b[LINE_WORDS];
    gather_a(a, warp, step);
    for (unsigned index = 0; index < step->insn->dst_count; index++) {
        unsigned r = index % ACCUMULATORS;
        if (r == 0)
            gather_words(b, wgmma_matrix(warp, step, WGMMA_B_DESCRIPTOR),
                         index / ACCUMULATORS * TILE_LINES, TILE_LINES, 0);
        U32 *sums =
            memcpy(listed_row(warp, step, index), accumulator(warp, step, index), sizeof(word_row));
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            for (unsigned word = 0; word < LINE_WORDS; word++)
                sums[lane] += (U32)__builtin_popcount(a[word][r / 2 * TILE_LINES + lane / QUAD] &
                                                      b[word][lane % QUAD * 2 + r % 2]);
    }
}

static void require_whole_warpgroup(struct warp *warp, const struct step *step)
{
    if (warp->active != ALL_LANES ||
        (warp->index / WARPGROUP_WARPS + 1) * WARPGROUP_WARPS * WARP_SIZE >
            warp->block->thread_count)
        warp_fault_for(warp, step, __builtin_ctz(warp->active), FAULT_ILLEGAL_INSTRUCTION,
                       "a wgmma needs all 128 threads of a warpgroup");
    const uint64_t *a = wgmma_source(warp, step, WGMMA_A_DESCRIPTOR);
    const uint64_t *b = wgmma_source(warp, step, WGMMA_B_DESCRIPTOR);
    const U32 *accumulates = wgmma_source(warp, step, WGMMA_ACCUMULATES);
    uint32_t differing = 0;
    EACH_LANE (i)
        differing |=
            (a[i] ^ a[0]) | (b[i] ^ b[0]) | (accumulates[i] ^ accumulates[0]) ? lane_bits[i] : 0;
    if (differing)
        warp_fault_for(warp, step, __builtin_ctz(differing), FAULT_ILLEGAL_INSTRUCTION,
                       "the threads of a wgmma differ in their descriptors or in scale-d");
}

static const struct step *run_wgmma(struct warp *warp, const struct step *step)
{
    require_whole_warpgroup(warp, step);
    begin_lane_access(warp, step, 0, NULL, 1);
    if ((union wgmma_immediate){.imm = step->insn->imm}.a == MULTIPLY_AND)
        count_common_bits(warp, step);
    else
        multiply(warp, step);
    return step + 1;
}

handler *IN_THIS_SET(wgmma)(const struct ir_insn *insn)
{
    return insn->op == OP_WGMMA ? run_wgmma : NULL;
}
