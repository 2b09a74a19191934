/* The handlers that load, store, copy to and multiply in tensor memory. Each finishes at once. As
 * in mma, products are added in rising k by fused multiply-adds. */
#include "engine/interp/simd/panels.h"
#include "engine/interp/tensor_memory.h"

/* Loads and stores. */

struct cell_offset {
    unsigned lane, column;
};

/* A register of a thread is at the sum of these two offsets, in columns of whole registers. */

INLINED struct cell_offset offset_of_thread(enum tmem_shape shape, unsigned t)
{
    switch (shape) {
    case SHAPE_16X64: return (struct cell_offset){t % 2 * 8 + t / 4, t / 2 % 2};
    case SHAPE_16X128: return (struct cell_offset){t / 4, t % 4};
    case SHAPE_16X256: return (struct cell_offset){t / 4, t % 4 * 2};
    case SHAPE_16X32_TWICE: return (struct cell_offset){t % 16, 0};
    default: return (struct cell_offset){t, 0};
    }
}

INLINED struct cell_offset offset_of_register(enum tmem_shape shape, unsigned r)
{
    switch (shape) {
    case SHAPE_16X64: return (struct cell_offset){0, 2 * r};
    case SHAPE_16X128: return (struct cell_offset){r % 2 * 8, r / 2 * 4};
    case SHAPE_16X256: return (struct cell_offset){r / 2 % 2 * 8, r / 4 * 8 + r % 2};
    default: return (struct cell_offset){0, r};
    }
}

static const struct step *run_transfer(struct warp *warp, const struct step *step)
{
    struct tmem_transfer transfer = tmem_decode_transfer(warp, step);
    const enum tmem_shape shape = transfer.form.transfer.shape;
    const bool loads = step->insn->dst_count, packs = transfer.form.transfer.packs;
    U32 *quarter = warp->block->tensor_memory->cells[transfer.quarter][0];
    word_row places;
    for (unsigned t = 0; t < WARP_SIZE; t++) {
        struct cell_offset own = offset_of_thread(shape, t);
        unsigned first = transfer.spans[shape == SHAPE_16X32_TWICE && t >= WARP_SIZE / 2].first;
        places[t] = (first + (own.column << packs)) * WARP_SIZE + transfer.first_lane + own.lane;
    }
    for (unsigned r = 0; r < transfer.registers; r++) {
        struct cell_offset offset = offset_of_register(shape, r);
        U32 *row = listed_row(warp, step, r + !loads);
        U32 *cells = quarter + (size_t)(offset.column << packs) * WARP_SIZE + offset.lane;
        if (shape == SHAPE_32X32 && !packs) {
            memcpy(loads ? row : cells + *places, loads ? cells + *places : row, sizeof(word_row));
            continue;
        }
        for (unsigned t = 0; t < WARP_SIZE; t++) {
            U32 *cell = cells + places[t];
            if (loads) {
                row[t] = packs ? (cell[0] & 0xffff) | cell[WARP_SIZE] << 16 : cell[0];
            } else if (packs) {
                cell[0] = row[t] & 0xffff;
                cell[WARP_SIZE] = row[t] >> 16;
            } else {
                cell[0] = row[t];
            }
        }
    }
    return step + 1;
}

/* The same matrix in another block of the pair. */
static struct shared_matrix in_block(struct shared_matrix matrix, const struct thread_block *block)
{
    matrix.window = (char *)block->special[SPECIAL_SHARED_WINDOW];
    return matrix;
}

static const struct step *run_tmem_copy(struct warp *warp, const struct step *step)
{
    static const uint8_t parts[][TMEM_QUARTERS] = {{0, 1, 2, 3}, {0, 1, 0, 1}, {0, 0, 1, 1}, {0}};
    const uint8_t *part = parts[(union tmem_immediate){.imm = step->insn->imm}.copy.spread];
    EACH_BIT (lane, warp->active) {
        struct tmem_copy copy = tmem_decode_copy(warp, step, lane);
        begin_lane_access(warp, step, lane, NULL, 1);
        for (unsigned i = 0; i < copy.group.count * TMEM_QUARTERS; i++) {
            const struct thread_block *block = copy.group.blocks[i / TMEM_QUARTERS];
            gather_words(&block->tensor_memory->cells[i % TMEM_QUARTERS][copy.target.first],
                         in_block(copy.source, block), part[i % TMEM_QUARTERS] * WARP_SIZE,
                         WARP_SIZE, 0);
        }
    }
    return step + 1;
}

/* Products. D is updated in strips of 8 columns of one quarter. */

enum { STRIP = 8 };

static const float_row zeros[STRIP];

struct quarter {
    const struct tmem_product *product;
    unsigned index;
    uint32_t lanes;
    word_row *cells;
    float_row *a, *masks;
};

INLINED void multiply_strip(float_row *d, const float_row *c, const float_row *a,
                            const float_row *masks, const float *b, unsigned k_count)
{
    /* As many sums as the host's registers hold: two vectors of each of so many columns. */
    enum { COLUMNS = SIMD_WORDS == 16 ? STRIP : STRIP / 2 };
    for (size_t first = 0; first < WARP_SIZE / SIMD_WORDS; first += 2) {
        for (size_t column = 0; column < STRIP; column += COLUMNS) {
            simd_floats sums[COLUMNS][2];
            UNROLLED (n, COLUMNS)
                UNROLLED (v, 2)
                    sums[n][v] = ((const simd_floats *)c[column + n])[first + v];
            for (size_t k = 0; k < k_count; k++)
                UNROLLED (n, COLUMNS)
                    UNROLLED (v, 2) {
                        /* Subtracting zero makes a vector, and keeps the sign of a zero. */
                        simd_floats sum =
                            add_product(sums[n][v], ((const simd_floats *)a[k])[first + v],
                                        b[k * WARP_SIZE + column + n] - (simd_floats){0});
                        sums[n][v] = masks
                                         ? select_floats(((const simd_floats *)masks[k])[first + v],
                                                         sum, sums[n][v])
                                         : sum;
                    }
            UNROLLED (n, COLUMNS)
                UNROLLED (v, 2)
                    ((simd_floats *)d[column + n])[first + v] = with_canonical_nans(sums[n][v]);
        }
    }
}

/* Sets `d` to `c` plus the products of a range of k. `b` points into the first row of a panel. */
static void add_products(float_row *d, const float_row *c, const struct quarter *q, const float *b,
                         size_t first_k, unsigned k_count)
{
    b += first_k * WARP_SIZE;
    if (q->product->form.mma.is_sparse)
        multiply_strip(d, c, q->a + first_k, q->masks + first_k, b, k_count);
    else
        multiply_strip(d, c, q->a + first_k, NULL, b, k_count);
}

INLINED F64 scale_of(U32 word, unsigned byte, bool is_e4m3)
{
    U32 bits = word >> 8 * byte & 0xff;
    return is_e4m3        ? f32_from_e4m3(bits & 0x7f)
           : bits == 0xff ? __builtin_nan("")
                          : AS(F64, (U64)(bits + 1023 - 127) << 52);
}

/* Each block of k is summed by itself, then scaled and added in double precision, where no scale
 * can overflow. Every quarter has a copy of the scales: 32 lines to a column. */
static void add_scaled_products(float_row sums[STRIP], const struct quarter *q, const float *b,
                                unsigned column)
{
    const struct tmem_product *p = q->product;
    const unsigned count = p->form.mma.scale_count, k_count = p->b.k / count;
    const U32 *a_words = q->cells[p->spans[SPAN_A_SCALES].first + q->index % p->row_quarters];
    const U32 *b_words =
        &q->cells[p->spans[SPAN_B_SCALES].first + column / WARP_SIZE][column % WARP_SIZE];
    for (unsigned block = 0; block < count; block++) {
        float_row parts[STRIP];
        F64 a_scales[WARP_SIZE];
        add_products(parts, zeros, q, b, (size_t)block * k_count, k_count);
        EACH_LANE (i)
            a_scales[i] = scale_of(a_words[i], p->a_scale_byte + block, p->has_e4m3_scales);
        for (unsigned n = 0; n < STRIP; n++) {
            F64 b_scale = scale_of(b_words[n], p->b_scale_byte + block, p->has_e4m3_scales);
            EACH_LANE (i) {
                F32 sum = (F32)(parts[n][i] * (a_scales[i] * b_scale) + sums[n][i]);
                sums[n][i] = sum != sum ? AS(F32, CANONICAL_NAN_32) : sum;
            }
        }
    }
}

static void read_sums(float_row sums[STRIP], const word_row *d, const struct tmem_product *p)
{
    const F32 factor = 1 / (F32)(1 << p->form.mma.d_shift);
    for (unsigned n = 0; n < STRIP; n++) {
        bool is_zero = !p->accumulates || p->form.mma.kind == TMEM_I8;
        if (p->gives_halves && !is_zero)
            widen_halves(sums[n], d[n], 0);
        else
            memcpy(sums[n], is_zero ? (const void *)zeros : d[n], sizeof *sums);
        EACH_LANE (i)
            sums[n][i] *= factor;
    }
}

static void write_sums(word_row *d, const float_row sums[STRIP], const struct quarter *q)
{
    const struct tmem_product *p = q->product;
    const U32 kept = p->accumulates ? UINT32_MAX : 0;
    for (unsigned n = 0; n < STRIP; n++) {
        word_row words;
        if (p->form.mma.kind == TMEM_I8)
            EACH_LANE (i)
                words[i] = add_words(d[n][i] & kept, (U32)(S32)sums[n][i], p->saturates);
        else if (p->gives_halves)
            EACH_LANE (i)
                words[i] = f16_from_f32(sums[n][i]) & 0xffff;
        else
            memcpy(words, sums[n], sizeof words);
        blend(d[n], words, false, q->lanes);
    }
}

static void update_strip(const struct quarter *q, const float *b, unsigned column)
{
    const struct tmem_product *p = q->product;
    word_row *d = q->cells + p->spans[SPAN_D].first + column;
    if (q->lanes == ALL_LANES && p->form.mma.kind < TMEM_I8 && !p->gives_halves &&
        !p->form.mma.d_shift) {
        add_products((float_row *)d, p->accumulates ? (float_row *)d : zeros, q, b, 0, p->b.k);
        return;
    }
    float_row sums[STRIP];
    read_sums(sums, d, p);
    if (p->form.mma.scale_count)
        add_scaled_products(sums, q, b, column);
    else
        add_products(sums, sums, q, b, 0, p->b.k);
    write_sums(d, sums, q);
}

/* Small elements have two columns of metadata in their row's lane. Otherwise rows g and g + 8 of
 * each 16 share two lanes, of which each has half of both rows' metadata. */
static void gather_metadata(uint64_t metadata[WARP_SIZE], const struct quarter *q)
{
    const word_row *columns = q->cells + q->product->spans[SPAN_METADATA].first;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        unsigned shift = lane & 8 ? 16 : 0;
        metadata[lane] =
            q->product->a.element_bits <= 8
                ? columns[0][lane] | (uint64_t)columns[1][lane] << 32
                : (columns[0][lane & ~8U] >> shift & 0xffff) | columns[0][lane | 8] >> shift << 16;
    }
}

static void read_a(const struct quarter *q, const struct thread_block *block)
{
    const struct tmem_product *p = q->product;
    struct shared_matrix a = in_block(p->a, block);
    if (p->form.mma.has_a_in_tmem)
        decode_words(q->a, q->cells + p->spans[SPAN_A].first, LINE_WORDS, p->a_type,
                     32 / a.element_bits);
    else
        read_panel(q->a, &a, p->a_type, q->index % p->row_quarters * p->quarter_rows,
                   p->quarter_rows, p->first_lane);
    if (p->negates)
        negate_panel(q->a, a.k);
    if (p->form.mma.is_sparse) {
        uint64_t metadata[WARP_SIZE];
        gather_metadata(metadata, q);
        expand_panel(q->a, q->masks, p->b.k, a.element_bits, metadata);
    }
}

/* Each block of a pair supplies its own rows of A, and half of the columns of B. */
static void multiply(const struct tmem_product *p)
{
    const unsigned quarter_count = p->group.count * TMEM_QUARTERS, width = p->spans[SPAN_D].count;
    float_row *panel = p->group.blocks[0]->tensor_memory->b;
    struct quarter quarters[2 * TMEM_QUARTERS];
    for (unsigned i = 0; i < quarter_count; i++) {
        unsigned rank = i / TMEM_QUARTERS, index = i % TMEM_QUARTERS;
        struct tensor_memory *memory = p->group.blocks[rank]->tensor_memory;
        quarters[i] = (struct quarter){p,
                                       index,
                                       p->lanes[rank][index],
                                       memory->cells[index],
                                       memory->a[index],
                                       memory->masks[index]};
        read_a(&quarters[i], p->group.blocks[rank]);
    }
    for (unsigned rank = 0; rank < p->group.count; rank++) {
        struct shared_matrix b = in_block(p->b, p->group.blocks[rank]);
        for (unsigned first = 0; first < b.lines; first += WARP_SIZE) {
            unsigned count = MIN(b.lines - first, (unsigned)WARP_SIZE);
            read_panel(panel, &b, p->b_type, first, count, 0);
            for (const struct quarter *q = quarters; q < quarters + quarter_count; q++) {
                unsigned start = rank * b.lines + first - q->index / p->row_quarters * width;
                for (unsigned line = 0; line < count; line += STRIP)
                    if (start + line < width)
                        update_strip(q, panel[0] + line, start + line);
            }
        }
    }
}

static const struct step *run_tmem_mma(struct warp *warp, const struct step *step)
{
    EACH_BIT (lane, warp->active) {
        struct tmem_product product;
        tmem_decode_product(&product, warp, step, lane);
        begin_lane_access(warp, step, lane, NULL, 1);
        multiply(&product);
    }
    return step + 1;
}

handler *IN_THIS_SET(tcgen05)(const struct ir_insn *insn)
{
    switch (insn->op) {
    case OP_TMEM_LOAD:
    case OP_TMEM_STORE: return run_transfer;
    case OP_TMEM_COPY: return run_tmem_copy;
    case OP_TMEM_MMA: return run_tmem_mma;
    default: return NULL;
    }
}
