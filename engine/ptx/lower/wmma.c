/* Lowers wmma's loads, stores and products. PTX does not say where a fragment's elements are. Here
 * a fragment is the tiles of the mma instructions that would do the work, one after another. */
#include "engine/ptx/lower/address.h"
#include "engine/ptx/lower/fragments.h"

enum role { ROLE_A, ROLE_B, ROLE_ACCUMULATOR };

struct fragment {
    enum role role;
    struct mma_shape shape;
    enum ptx_type type;
    /* The matrix's size as its tiles hold it. For B, the lines are its columns. */
    unsigned lines, line_length;
    unsigned count;    /* of registers that differ */
    unsigned declared; /* multiplicands of f16 repeat theirs, to fill 8 */
};

static bool has_shape(struct mma_shape shape, enum ptx_type type)
{
    uint64_t types = 0;
    if (shape.m * shape.n == 256)
        types = shape.k == 8 ? T(TF32) | T(F32) : T(F16) | T(BF16) | T_INT8 | T(F32) | T(S32);
    else if (shape.m == 8 && shape.k != 16)
        types = shape.k == 4 ? T(F64) : T(S32) | (shape.k == 32 ? T_INT4 : T(B1));
    return types >> type & 1;
}

static struct fragment describe(struct statement *s, enum role role, struct mma_shape shape,
                                enum ptx_type type)
{
    uint64_t roles_types = role == ROLE_ACCUMULATOR ? T_ACCUMULATOR : ~(T(F32) | T(S32));
    if (!has_shape(shape, type) || !(roles_types >> type & 1))
        reject(s, NULL, "these types have no such shape");
    struct fragment f = {role, shape, type, .lines = role == ROLE_B ? shape.n : shape.m,
                         .line_length = role == ROLE_ACCUMULATOR ? shape.n : shape.k};
    f.count = f.lines * f.line_length / WARP_SIZE / per_register(type);
    f.declared = type == TYPE_F16 && role != ROLE_ACCUMULATOR ? MAX_FRAGMENT : f.count;
    return f;
}

/* How many neighbouring elements of a line a lane holds. */
static unsigned run_length(const struct fragment *f)
{
    return f->role == ROLE_ACCUMULATOR ? 2 : per_register(f->type);
}

/* Where lane 0's first element in register `index` is. */
static void locate(const struct fragment *f, unsigned index, unsigned *line, unsigned *along)
{
    unsigned element = index * per_register(f->type), run = element / run_length(f);
    unsigned heights = f->role == ROLE_B || f->lines == TILE_LINES ? 1 : 2;
    unsigned runs_in_line = f->line_length / (4 * run_length(f));
    *line = TILE_LINES * (run % heights + run / (heights * runs_in_line) * heights);
    *along = run / heights % runs_in_line * 4 * run_length(f) + element % run_length(f);
}

/* A matrix in memory, as one lane sees it. */
struct wmma_matrix {
    struct ptx_address first; /* the lane's first element */
    ir_value pitch;           /* in bytes, from one of memory's lines to the next */
    bool crosswise;           /* memory's lines cross the tiles' */
};

static struct wmma_matrix find_matrix(struct statement *s, const struct fragment *f,
                                      const struct ptx_operand *address)
{
    struct ir_builder *b = s->b;
    const unsigned bits = type_bits(f->type);
    struct wmma_matrix m = {operand_address(s, address, take_space(s)),
                            .crosswise = require_one_of(s, "row col") != (f->role == ROLE_B)};
    if (m.crosswise && bits < 8)
        reject(s, NULL, "this type has no such layout");
    ir_value stride = s->operand_count == 3 ? source(s, 2, TYPE_U32)
                                            : ir_word(b, m.crosswise ? f->lines : f->line_length);
    bool wide = ir_is_wide(b, m.first.base);
    stride = resize(b, stride, wide, false);
    m.pitch = bits < 8 ? ir_emit_with(b, OP_DIV_U, stride, 8 / bits)
                       : ir_emit_with(b, OP_MUL, stride, bits / 8);

    ir_value lane = resize(b, ir_special(b, SPECIAL_LANE), wide, false);
    ir_value line = ir_emit_with(b, OP_SHR_U, lane, 2);
    ir_value along = ir_emit_with(b, OP_MUL, ir_emit_with(b, OP_AND, lane, 3), run_length(f));
    ir_value bytes =
        ir_emit_with(b, OP_SHR_U, ir_emit_with(b, OP_MUL, m.crosswise ? line : along, bits), 3);
    m.first.base =
        EMIT(b, OP_ADD, m.first.base, EMIT(b, OP_MAD, m.crosswise ? along : line, m.pitch, bytes));
    return m;
}

/* Loads or stores register `index`: whole, or if its elements lie apart, one by one. */
static ir_value move_register(struct ir_builder *b, const struct fragment *f,
                              const struct wmma_matrix *m, unsigned index, ir_value stored)
{
    const uint64_t bits = type_bits(f->type);
    unsigned pieces = m->crosswise ? per_register(f->type) : 1, line, along;
    struct ir_access access = {.size = type_bits(register_type(f->type)) / 8 / pieces};
    ir_value loaded = 0;
    locate(f, index, &line, &along);
    for (unsigned i = 0; i < pieces; i++, along++) {
        struct ptx_address place = m->first;
        place.base = EMIT(b, OP_ADD, place.base,
                          ir_emit_with(b, OP_MUL, m->pitch, m->crosswise ? along : line));
        place.offset = (int64_t)((uint64_t)place.offset + (m->crosswise ? line : along) * bits / 8);
        struct ir_insn insn =
            make_access(b, stored ? OP_STORE : OP_LOAD, place, access, !stored, !!stored);
        if (stored)
            insn.src[1] = ir_emit_with(b, OP_SHR_U, stored, i * bits);
        ir_append(b, insn);
        if (!stored)
            loaded = i ? EMIT(b, OP_OR, loaded, ir_emit_with(b, OP_SHL, insn.dst[0], i * bits))
                       : insn.dst[0];
    }
    return loaded;
}

static void move_fragment(struct statement *s, bool stores)
{
    if (s->operand_count > 3 || s->type_count > 1)
        reject(s, NULL, "takes one type, and at most 3 operands");
    enum role role = require_one_of(s, stores ? "d" : "a b c");
    struct fragment f = describe(s, stores ? ROLE_ACCUMULATOR : role, take_shape(s), s->type);
    struct wmma_matrix matrix = find_matrix(s, &f, &s->operands[!stores]);
    ir_value registers[MAX_FRAGMENT] = {0};
    if (stores)
        read_vector(s, &s->operands[1], register_type(f.type), f.count, registers);
    converge_warp(s);
    for (unsigned i = 0; i < f.declared; i++)
        registers[i] = i < f.count ? move_register(s->b, &f, &matrix, i, registers[i])
                                   : registers[i - f.count];
    if (!stores)
        write_vector(s, &s->operands[0], register_type(f.type), f.declared, registers);
}

static void multiply_fragments(struct statement *s)
{
    const enum ptx_type of_halves[] = {s->types[0], TYPE_F16, TYPE_F16, s->types[1]};
    struct mma_product product = take_product(s, s->type_count == 2 ? of_halves : s->types);
    struct mma_shape shape = product.shape;
    /* The layouts are ignored, since wmma.load has already put both fragments in tile order. */
    require_next_of(s, "row col");
    require_next_of(s, "row col");
    require_operands(s, 4);

    ir_value a[MAX_FRAGMENT], columns[MAX_FRAGMENT], sums[MAX_FRAGMENT];
    read_vector(s, &s->operands[1], register_type(product.a),
                describe(s, ROLE_A, shape, product.a).declared, a);
    read_vector(s, &s->operands[2], register_type(product.b),
                describe(s, ROLE_B, shape, product.b).declared, columns);
    unsigned count = shape.m * shape.n / WARP_SIZE, per_tile = shape.m == 8 ? 2 : ACCUMULATORS;
    read_accumulators(s, 3, product.c, count, sums);
    ir_value members = converge_warp(s);
    for (size_t tile = 0; tile < count / per_tile; tile++) {
        size_t chunk = tile * product.immediate.chunks;
        multiply_tiles(s->b, &product, members, shape.n == 8 ? a + 2 * chunk : a,
                       shape.n == 8 ? columns : columns + chunk, sums + tile * per_tile);
    }
    write_accumulators(s, product.d, count, sums);
}

static void lower_wmma(struct statement *s)
{
    enum { LOAD, STORE, MULTIPLY };
    int action = require_one_of(s, "load store mma");
    if (action == MULTIPLY)
        multiply_fragments(s);
    else
        move_fragment(s, action == STORE);
}

const struct mnemonic wmma_mnemonics[] = {
    {"wmma", lower_wmma, T_ACCUMULATOR | T(BF16) | T(TF32) | T_INT8 | T_INT4 | T(B1), .operands = 2,
     .optional_operands = 2, .extra_types = 3},
    {0},
};
