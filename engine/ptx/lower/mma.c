/* Lowers mma, including its sparse and block-scaled forms. */
#include "engine/ptx/float_ops.h"
#include "engine/ptx/lower/fragments.h"

/* A register of a sparse A. Whatever the type, each group of four units keeps two, and four bits of
 * metadata say which. A unit has 16 bits (half a tf32), or 8 for the types that are smaller. */
struct sparse_tile {
    ir_value members, kept;
    ir_value metadata; /* of this lane's line */
    unsigned unit_bits;
};

/* Returns one of the two dense tiles that a sparse tile stands for. `mask` gets ones in the units
 * that are kept. */
static ir_value expand_half(struct ir_builder *b, const struct sparse_tile *tile, unsigned half,
                            ir_value *mask)
{
    const unsigned bits = tile->unit_bits;
    ir_value start = ir_emit_with(b, OP_ADD, ir_emit_with(b, OP_MUL, lane_bits(b, 3), 32),
                                  half * 128ULL); /* of this lane's word in the dense line */
    ir_value group = ir_emit_with(b, OP_DIV_U, start, 4ULL * bits);
    ir_value in_group = ir_emit_with(b, OP_REM_U, start, 4ULL * bits);
    ir_value kept_start = ir_emit_with(b, OP_MUL, group, 2ULL * bits);
    ir_value holder =
        EMIT(b, OP_ADD, first_lane_of_quad(b), ir_emit_with(b, OP_DIV_U, kept_start, 32));
    ir_value pair = EMIT(b, OP_SHR_U, EMIT(b, OP_SHUFFLE, tile->members, tile->kept, holder),
                         ir_emit_with(b, OP_REM_U, kept_start, 32));
    ir_value places = EMIT(b, OP_SHR_U, tile->metadata, ir_emit_with(b, OP_MUL, group, 4));

    ir_value dense = *mask = ir_word(b, 0);
    for (unsigned i = 0; i < 2; i++) {
        ir_value place = ir_emit_with(b, OP_MUL, field_of(b, places, ir_word(b, 2 * i), 2), bits);
        /* A unit that belongs to another lane is shifted out, since the count does not wrap. */
        ir_value shift = EMIT(b, OP_SUB, place, in_group);
        ir_value unit = EMIT(b, OP_SHL, field_of(b, pair, ir_word(b, i * bits), bits), shift);
        dense = EMIT(b, OP_OR, dense, unit);
        *mask = EMIT(b, OP_OR, *mask, EMIT(b, OP_SHL, ir_word(b, (1U << bits) - 1), shift));
    }
    return dense;
}

/* Fills `dense` with the expanded registers of A, followed by their masks. */
static void read_sparse(struct statement *s, const struct mma_product *product, ir_value members,
                        ir_value *dense)
{
    struct ir_builder *b = s->b;
    struct sparse_tile tile = {members, .unit_bits = type_bits(product->a) < 16 ? 8 : 16};
    /* A lane's metadata covers one tile of small units, or two of large ones. */
    unsigned count = product->immediate.chunks, tiles_per_lane = tile.unit_bits / 8;
    unsigned holders = count / tiles_per_lane, selector = require_constant(s, 5, 4 / holders);
    ir_value kept[MAX_CHUNKS], metadata = source(s, 4, TYPE_B32);
    read_vector(s, &s->operands[1], TYPE_B32, count, kept);
    for (unsigned i = 0; i < count; i++) {
        ir_value holder =
            ir_emit_with(b, OP_ADD, first_lane_of_quad(b), selector * holders + i / tiles_per_lane);
        tile.kept = kept[i];
        tile.metadata = ir_emit_with(b, OP_SHR_U, EMIT(b, OP_SHUFFLE, members, metadata, holder),
                                     i % tiles_per_lane * 16ULL);
        for (unsigned half = 0; half < 2; half++) {
            unsigned index = i / 2 * 4 + half * 2 + i % 2;
            dense[index] = expand_half(b, &tile, half, &dense[2 * count + index]);
        }
    }
}

/* m8n8k4 on halves is four products, each among two quads that are 16 lanes apart. This gives the
 * lane that holds line `line`, of 8, in this lane's product. */
static ir_value lane_of_line(struct ir_builder *b, ir_value line)
{
    ir_value far = ir_emit_with(b, OP_MUL, ir_emit_with(b, OP_AND, line, 4), 4);
    return EMIT(b, OP_OR, EMIT(b, OP_OR, lane_bits(b, 12), far), ir_emit_with(b, OP_AND, line, 3));
}

/* Element `index` of the four halves that lane `lane` holds, as a single. */
static ir_value fetch_half(struct ir_builder *b, const ir_value registers[2], ir_value lane,
                           ir_value index)
{
    ir_value members = ir_word(b, UINT32_MAX);
    ir_value low = EMIT(b, OP_SHUFFLE, members, registers[0], lane);
    ir_value all = EMIT(b, OP_PACK, low, EMIT(b, OP_SHUFFLE, members, registers[1], lane));
    ir_value bits = EMIT(b, OP_SHR_U, all, ir_emit_with(b, OP_MUL, index, 16));
    return float_widen(b, EMIT(b, OP_LOW, bits), TYPE_F16, false);
}

static ir_value fetch_multiplicand(struct ir_builder *b, const ir_value registers[2], bool along_k,
                                   ir_value line, unsigned k)
{
    if (along_k)
        return fetch_half(b, registers, lane_of_line(b, line), ir_word(b, k));
    ir_value holder = ir_emit_with(b, OP_OR, ir_emit_with(b, OP_AND, line, 4), k);
    return fetch_half(b, registers, lane_of_line(b, holder), ir_emit_with(b, OP_AND, line, 3));
}

static void multiply_in_quad_pairs(struct statement *s, const struct mma_product *product,
                                   bool a_along_k, bool b_along_k)
{
    struct ir_builder *b = s->b;
    bool gives_halves = product->d == TYPE_F16, widens = product->c != product->d;
    if (gives_halves && widens)
        reject(s, NULL, "these types are not supported");
    ir_value rows[2], columns[2], c_halves[4], sums[MAX_FRAGMENT];
    read_vector(s, &s->operands[1], TYPE_B32, 2, rows);
    read_vector(s, &s->operands[2], TYPE_B32, 2, columns);
    if (widens)
        read_vector(s, &s->operands[3], TYPE_B32, 4, c_halves);
    else
        read_accumulators(s, 3, product->c, MAX_FRAGMENT, sums);

    ir_value first_row = EMIT(b, OP_OR, ir_emit_with(b, OP_SHR_U, lane_bits(b, 16), 2),
                              lane_bits(b, gives_halves ? 3 : 1));
    for (unsigned i = 0; i < MAX_FRAGMENT; i++) {
        ir_value row = ir_emit_with(b, OP_OR, first_row, gives_halves ? 0 : i & 2);
        ir_value column =
            gives_halves ? ir_word(b, i) : ir_emit_with(b, OP_OR, lane_bits(b, 2), i & 5);
        if (widens)
            sums[i] = fetch_half(b, c_halves + (i & 4) / 2, lane_of_line(b, row),
                                 ir_emit_with(b, OP_AND, column, 3));
        for (unsigned k = 0; k < 4; k++) {
            ir_value left = fetch_multiplicand(b, rows, a_along_k, row, k);
            ir_value right = fetch_multiplicand(b, columns, b_along_k, column, k);
            sums[i] = EMIT(b, OP_FMA, left, right, sums[i]);
        }
    }
    write_accumulators(s, product->d, MAX_FRAGMENT, sums);
}

static bool has_shape(const struct mma_product *product, bool sparse)
{
    struct mma_shape shape = product->shape;
    unsigned chunks = shape.k % (4 * per_register(product->a)) ? 0 : product->immediate.chunks;
    if (shape.n != 8 || shape.m > 16)
        return false;
    if (sparse)
        return shape.m == 16 && (chunks == 2 || chunks == 4) && product->a != TYPE_F64 &&
               product->a != TYPE_B1;
    unsigned most = shape.m == 8 ? 1 : product->a == TYPE_F64 ? 4 : 2;
    return chunks && chunks <= most;
}

/* One of the scales of A or B, as a double. `index` is that of the operand that holds them, and the
 * next operand selects a byte and `threads` threads of each quad. `lane` is the first of the quad
 * that has the line, plus the place among those threads. */
static ir_value fetch_scale(struct statement *s, unsigned index, unsigned threads, ir_value lane,
                            unsigned block)
{
    struct ir_builder *b = s->b;
    ir_value selectors[2];
    read_vector(s, &s->operands[index + 1], TYPE_U16, 2, selectors);
    ir_value first = ir_emit_with(b, OP_AND, ir_emit_with(b, OP_MUL, selectors[1], threads), 3);
    ir_value word = EMIT(b, OP_SHUFFLE, ir_word(b, UINT32_MAX), source(s, index, TYPE_B32),
                         EMIT(b, OP_ADD, lane, first));
    ir_value byte = ir_emit_with(b, OP_AND, ir_emit_with(b, OP_ADD, selectors[0], block), 3);
    bool is_e4m3 = require_type(s, 4, T(UE8M0) | T(UE4M3)) == TYPE_UE4M3;
    ir_value bits = field_of(b, word, ir_emit_with(b, OP_MUL, byte, 8), is_e4m3 ? 7 : 8);
    return EMIT(b, OP_F64_FROM_F32, float_widen(b, bits, is_e4m3 ? TYPE_E4M3 : TYPE_UE8M0, false));
}

/* Each block of k is summed by itself, then scaled and added in double precision, where no scale
 * can overflow. */
static void multiply_scaled(struct statement *s, const struct mma_product *whole, const ir_value *a,
                            const ir_value *columns, ir_value *sums)
{
    struct ir_builder *b = s->b;
    const unsigned count = take_scale_count(s), chunks = whole->immediate.chunks;
    const unsigned scales_of_a = s->operand_count - 4, scales_of_b = s->operand_count - 2;
    struct mma_product product = *whole;
    const unsigned own = product.immediate.chunks = (uint8_t)MAX(chunks / count, 1U);
    for (unsigned block = 0; block < count; block++) {
        size_t chunk = block * chunks / count;
        ir_value rows[4 * MAX_CHUNKS], parts[ACCUMULATORS], zero = ir_word(b, 0);
        for (unsigned i = 0; i < 2 * own; i++) {
            rows[i] = a[2 * chunk + i];
            rows[2 * own + i] = product.immediate.has_masks ? a[2 * (chunks + chunk) + i] : 0;
            /* A block of half a chunk is in two lanes of each quad. Its elements are all finite. */
            if (count > chunks)
                rows[i] = ir_select(b, ir_emit_with(b, OP_EQ, lane_bits(b, 2), block % 2 * 2ULL),
                                    rows[i], zero);
        }
        for (unsigned r = 0; r < ACCUMULATORS; r++)
            parts[r] = zero;
        multiply_tiles(b, &product, ir_word(b, UINT32_MAX), rows, columns + chunk, parts);
        ir_value of_rows[2], of_columns[2], quads = ir_emit_with(b, OP_MUL, lane_bits(b, 3), 8);
        for (unsigned i = 0; i < 2; i++) {
            of_rows[i] = fetch_scale(s, scales_of_a, 2,
                                     ir_emit_with(b, OP_ADD, first_lane_of_quad(b), i), block);
            of_columns[i] =
                fetch_scale(s, scales_of_b, 1, ir_emit_with(b, OP_ADD, quads, 4ULL * i), block);
        }
        for (unsigned r = 0; r < ACCUMULATORS; r++) {
            ir_value scale = EMIT(b, OP_FMUL, of_rows[r / 2], of_columns[r % 2]);
            ir_value part = EMIT(b, OP_F64_FROM_F32, parts[r]);
            ir_value sum = EMIT(b, OP_FMA, part, scale, EMIT(b, OP_F64_FROM_F32, sums[r]));
            sums[r] = ir_select(b, EMIT(b, OP_FORD, sum, sum), EMIT(b, OP_F32_FROM_F64, sum),
                                ir_word(b, INT32_MAX));
        }
    }
}

/* In the kinds that give each element a byte, an e2m1 is in bits 2 to 5. That makes it an e2m3. */
static struct mma_product take_kind_and_product(struct statement *s)
{
    enum ptx_type types[] = {s->types[0], s->types[1], s->types[2], s->types[3]};
    int kind = take_one_of(s, "kind::f8f6f4 kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4");
    bool has_bytes = kind == 0 || kind == 1;
    for (unsigned i = 1; i <= 2; i++) {
        require_type(s, i, has_bytes ? T_F8F6F4 : kind > 1 ? T(E2M1) : ~T_F8F6F4 | T_FP8);
        types[i] = has_bytes && types[i] == TYPE_E2M1 ? TYPE_E2M3 : types[i];
    }
    if (kind > 0) {
        require_one_of(s, "block_scale");
        require_type(s, 0, T(F32));
        require_type(s, 3, T(F32));
    } else {
        require_type(s, 4, T(NONE));
    }
    return take_product(s, types);
}

static void lower_mma(struct statement *s)
{
    struct mma_product product = take_kind_and_product(s);
    bool scales = take(s, "block_scale");
    bool sparse = take_one_of(s, "sp sp::ordered_metadata") >= 0;
    bool a_along_k = !require_next_of(s, "row col"), b_along_k = require_next_of(s, "row col");
    require_operands(s, 4 + 2 * sparse + 4 * scales);
    ir_value members = converge_warp(s);
    if (product.a == TYPE_F16 && product.shape.m == 8 && product.shape.k == 4 && !sparse) {
        multiply_in_quad_pairs(s, &product, a_along_k, b_along_k);
        return;
    }
    if (!has_shape(&product, sparse) || (scales && product.immediate.chunks != 2 << sparse) ||
        !a_along_k || !b_along_k)
        reject(s, NULL, "these types have no such shape and layout");

    unsigned chunks = product.immediate.chunks, heights = product.shape.m / TILE_LINES;
    ir_value a[4 * MAX_CHUNKS], columns[MAX_CHUNKS], sums[ACCUMULATORS];
    /* A zero in place of a missing element would turn an infinity or a NaN in B into a NaN. */
    product.immediate.has_masks = sparse && type_is_float(product.a);
    if (sparse)
        read_sparse(s, &product, members, a);
    else
        read_vector(s, &s->operands[1], register_type(product.a), heights * chunks, a);
    read_vector(s, &s->operands[2], register_type(product.b), chunks, columns);
    read_accumulators(s, 3, product.c, 2 * heights, sums);
    if (scales)
        multiply_scaled(s, &product, a, columns, sums);
    else
        multiply_tiles(s->b, &product, members, a, columns, sums);
    write_accumulators(s, product.d, 2 * heights, sums);
}

const struct mnemonic mma_mnemonics[] = {
    {"mma", lower_mma, T_ACCUMULATOR, .operands = 4, .optional_operands = 6, .extra_types = 4},
    {0},
};
