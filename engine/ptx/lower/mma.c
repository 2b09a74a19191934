/* Lowers mma, including its sparse forms, and ldmatrix, stmatrix and movmatrix, which move its
 * operands. */
#include "engine/ptx/float_ops.h"
#include "engine/ptx/lower/address.h"
#include "engine/ptx/lower/fragments.h"

static ir_value lane_bits(struct ir_builder *b, uint32_t mask)
{
    return ir_emit_with(b, OP_AND, ir_special(b, SPECIAL_LANE), mask);
}

static ir_value first_lane_of_quad(struct ir_builder *b)
{
    return lane_bits(b, WARP_SIZE - 4);
}

static ir_value field_of(struct ir_builder *b, ir_value word, ir_value start, unsigned bits)
{
    return ir_emit_with(b, OP_AND, EMIT(b, OP_SHR_U, word, start), (1U << bits) - 1);
}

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

static void lower_mma(struct statement *s)
{
    refuse_arch_specific(s, "block_scale kind::f8f6f4");
    struct mma_product product = take_product(s, s->types);
    bool sparse = take_one_of(s, "sp sp::ordered_metadata") >= 0;
    bool a_along_k = !require_next_of(s, "row col"), b_along_k = require_next_of(s, "row col");
    require_operands(s, sparse ? 6 : 4);
    ir_value members = converge_warp(s);
    if (product.a == TYPE_F16 && product.shape.m == 8 && product.shape.k == 4 && !sparse) {
        multiply_in_quad_pairs(s, &product, a_along_k, b_along_k);
        return;
    }
    if (!has_shape(&product, sparse) || !a_along_k || !b_along_k)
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
    multiply_tiles(s->b, &product, members, a, columns, sums);
    write_accumulators(s, product.d, 2 * heights, sums);
}

/* Returns an OP_LOAD_TILES or OP_STORE_TILES whose tiles the caller must still set. */
static struct ir_insn make_tile_access(struct statement *s, enum ir_op op, unsigned *count)
{
    bool loads = op == OP_LOAD_TILES;
    refuse_arch_specific(s, "m16n16 m8n16 m16n8");
    require_type(s, 0, T(B16));
    require_one_of(s, "m8n8");
    *count = 1U << require_one_of(s, "x1 x2 x4");
    bool is_shared = take_one_of(s, "shared shared::cta") >= 0;
    struct ptx_address place =
        operand_address(s, &s->operands[loads], is_shared ? IN_SHARED : IN_NONE);
    ignore(s, "row");
    if (place.space != SPACE_SHARED) {
        ir_value window = ir_special(s->b, SPECIAL_SHARED_WINDOW);
        place.base =
            EMIT(s->b, OP_SUB, resize(s->b, place.base, false, false), EMIT(s->b, OP_LOW, window));
    }
    struct ir_insn insn = ir_make(s->b->fn, op, loads ? *count : 0, loads ? 2 : 2 + *count);
    insn.src[0] = converge_warp(s);
    insn.src[1] = place.base;
    insn.imm = place.offset;
    return insn;
}

static void transpose_if_asked(struct statement *s, ir_value members, unsigned count,
                               ir_value *tiles)
{
    for (unsigned i = 0; i < count && take(s, "trans"); i++)
        tiles[i] = EMIT(s->b, OP_TRANSPOSE, members, tiles[i]);
}

static void lower_ldmatrix(struct statement *s)
{
    unsigned count;
    struct ir_insn insn = make_tile_access(s, OP_LOAD_TILES, &count);
    ir_value tiles[4];
    for (unsigned i = 0; i < count; i++)
        tiles[i] = insn.dst[i] = ir_register(s->b->fn, CLASS_32);
    ir_append(s->b, insn);
    transpose_if_asked(s, insn.src[0], count, tiles);
    write_vector(s, &s->operands[0], TYPE_B32, count, tiles);
}

static void lower_stmatrix(struct statement *s)
{
    unsigned count;
    struct ir_insn insn = make_tile_access(s, OP_STORE_TILES, &count);
    read_vector(s, &s->operands[1], TYPE_B32, count, insn.src + 2);
    transpose_if_asked(s, insn.src[0], count, insn.src + 2);
    ir_append(s->b, insn);
}

static void lower_movmatrix(struct statement *s)
{
    require_one_of(s, "m8n8");
    require_one_of(s, "trans");
    ignore(s, "row");
    ir_value members = converge_warp(s);
    result(s, EMIT(s->b, OP_TRANSPOSE, members, source(s, 1, TYPE_B32)), TYPE_B32);
}

#define T_TILE (T(B16) | T(B8) | T(NONE))

/* clang-format off */
const struct mnemonic mma_mnemonics[] = {
    {"mma",       lower_mma,       T_ACCUMULATOR, .operands = 4, .optional_operands = 4, .extra_types = 3},
    {"ldmatrix",  lower_ldmatrix,  T_TILE,        .operands = 2},
    {"stmatrix",  lower_stmatrix,  T_TILE,        .operands = 2},
    {"movmatrix", lower_movmatrix, T(B16),        .operands = 2},
    {0},
};
/* clang-format on */
