/* Lowers ldmatrix, stmatrix and movmatrix, which move the operands of mma. The forms for elements
 * of 8 bits and fewer move ordinary tiles, and rearrange them with shuffles. */
#include "engine/ptx/lower/address.h"
#include "engine/ptx/lower/fragments.h"

/* Returns an OP_LOAD_TILES or OP_STORE_TILES whose tiles the caller must still set. */
static struct ir_insn make_tile_access(struct statement *s, enum ir_op op, unsigned count)
{
    bool loads = op == OP_LOAD_TILES;
    bool is_shared = take_one_of(s, "shared shared::cta") >= 0;
    struct ptx_address place =
        operand_address(s, &s->operands[loads], is_shared ? IN_SHARED : IN_NONE);
    ignore(s, "row");
    if (place.space != SPACE_SHARED) {
        ir_value window = ir_special(s->b, SPECIAL_SHARED_WINDOW);
        place.base =
            EMIT(s->b, OP_SUB, resize(s->b, place.base, false, false), EMIT(s->b, OP_LOW, window));
    }
    struct ir_insn insn = ir_make(s->b->fn, op, loads ? count : 0, loads ? 2 : 2 + count);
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

static ir_value shuffle(struct ir_builder *b, ir_value value, ir_value lane)
{
    return EMIT(b, OP_SHUFFLE, ir_word(b, UINT32_MAX), value, lane);
}

/* Returns `bytes` with its byte `index` set from the low bits of `value`. */
static ir_value with_byte(struct ir_builder *b, ir_value bytes, unsigned index, ir_value value)
{
    return index ? EMIT(b, OP_OR, bytes, ir_emit_with(b, OP_SHL, value, 8ULL * index)) : value;
}

/* Each line of the tile starts with 16 packed elements, which get a byte each. */
static ir_value unpack_tile(struct ir_builder *b, ir_value tile, unsigned bits)
{
    ir_value start = ir_emit_with(b, OP_MUL, lane_bits(b, 3), 4ULL * bits);
    ir_value holder = EMIT(b, OP_ADD, first_lane_of_quad(b), ir_emit_with(b, OP_DIV_U, start, 32));
    ir_value low = shuffle(b, tile, holder);
    ir_value both = EMIT(b, OP_PACK, low, shuffle(b, tile, ir_emit_with(b, OP_ADD, holder, 1)));
    ir_value four = EMIT(b, OP_LOW, EMIT(b, OP_SHR_U, both, ir_emit_with(b, OP_REM_U, start, 32)));
    ir_value bytes = 0;
    for (unsigned e = 0; e < 4; e++)
        bytes = with_byte(b, bytes, e, field_of(b, four, ir_word(b, e * bits), bits));
    return bytes;
}

/* Two tiles are 16 rows of 16 bytes. Lane 4g + t gets rows 4t to 4t + 3 of columns g and g + 8. */
static void transpose_loaded_bytes(struct ir_builder *b, ir_value tiles[static 2])
{
    ir_value is_lower = ir_emit_with(b, OP_NE, lane_bits(b, 2), 0), columns[2] = {0};
    ir_value first = EMIT(b, OP_OR, ir_emit_with(b, OP_MUL, lane_bits(b, 1), 16),
                          ir_emit_with(b, OP_DIV_U, lane_bits(b, 16), 16));
    ir_value start = ir_emit_with(b, OP_MUL, lane_bits(b, 12), 2);
    for (unsigned i = 0; i < 8; i++) {
        ir_value holder = ir_emit_with(b, OP_ADD, first, i % 4 * 4 + i / 4 * 2);
        ir_value upper = shuffle(b, tiles[0], holder), lower = shuffle(b, tiles[1], holder);
        columns[i / 4] = with_byte(b, columns[i / 4], i % 4,
                                   field_of(b, ir_select(b, is_lower, lower, upper), start, 8));
    }
    memcpy(tiles, columns, sizeof columns);
}

/* Lane 4g + t has rows 2t and 2t + 1 of column g, and then of column g + 8. */
static ir_value transpose_stored_bytes(struct ir_builder *b, ir_value columns)
{
    ir_value first = EMIT(b, OP_OR, ir_emit_with(b, OP_MUL, lane_bits(b, 1), 16),
                          ir_emit_with(b, OP_DIV_U, lane_bits(b, 24), 8));
    ir_value start = EMIT(b, OP_OR, ir_emit_with(b, OP_MUL, lane_bits(b, 4), 2),
                          ir_emit_with(b, OP_MUL, lane_bits(b, 2), 8));
    ir_value bytes = 0;
    for (unsigned e = 0; e < 4; e++) {
        ir_value word = shuffle(b, columns, ir_emit_with(b, OP_ADD, first, 4ULL * e));
        bytes = with_byte(b, bytes, e, field_of(b, word, start, 8));
    }
    return bytes;
}

static void lower_ldmatrix(struct statement *s)
{
    enum { HALVES, WIDE, SQUARE };
    int shape = require_one_of(s, "m8n8 m8n16 m16n16");
    unsigned count = 1U << require_one_of(s, shape == SQUARE ? "x1 x2" : "x1 x2 x4")
                        << (shape == SQUARE);
    bool unpacks = shape != HALVES && take(s, "b8x16");
    require_type(s, 0, shape == HALVES ? T(B16) : unpacks ? T(NONE) : shape == SQUARE ? T(B8) : 0);
    struct ir_insn insn = make_tile_access(s, OP_LOAD_TILES, count);
    ir_value tiles[4];
    for (unsigned i = 0; i < count; i++)
        tiles[i] = insn.dst[i] = ir_register(s->b->fn, CLASS_32);
    ir_append(s->b, insn);
    for (unsigned i = 0; unpacks && i < count; i++)
        tiles[i] = unpack_tile(s->b, tiles[i], require_one_of(s, "b4x16_p64 b6x16_p32") ? 6 : 4);
    for (unsigned i = 0; shape == SQUARE && i < count; i += 2) {
        require_one_of(s, "trans");
        transpose_loaded_bytes(s->b, tiles + i);
    }
    if (shape == HALVES)
        transpose_if_asked(s, insn.src[0], count, tiles);
    write_vector(s, &s->operands[0], TYPE_B32, count, tiles);
}

static void lower_stmatrix(struct statement *s)
{
    bool has_bytes = require_one_of(s, "m8n8 m16n8");
    unsigned count = 1U << require_one_of(s, "x1 x2 x4");
    require_type(s, 0, has_bytes ? T(B8) : T(B16));
    struct ir_insn insn = make_tile_access(s, OP_STORE_TILES, count);
    ir_value *tiles = insn.src + 2;
    read_vector(s, &s->operands[1], TYPE_B32, count, tiles);
    for (unsigned i = 0; has_bytes && i < count; i++) {
        require_one_of(s, "trans");
        tiles[i] = transpose_stored_bytes(s->b, tiles[i]);
    }
    if (!has_bytes)
        transpose_if_asked(s, insn.src[0], count, tiles);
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
const struct mnemonic tile_mnemonics[] = {
    {"ldmatrix",  lower_ldmatrix,  T_TILE, .operands = 2},
    {"stmatrix",  lower_stmatrix,  T_TILE, .operands = 2},
    {"movmatrix", lower_movmatrix, T(B16), .operands = 2},
    {0},
};
/* clang-format on */
