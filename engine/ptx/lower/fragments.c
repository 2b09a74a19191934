/* Parses the shape and types of mma and wmma, reads and writes their accumulators, and emits
 * OP_MMA. */
#include "engine/ptx/lower/fragments.h"

#include "engine/ir/wgmma.h"
#include "engine/ptx/float_ops.h"

struct mma_shape take_shape(struct statement *s)
{
    static const struct mma_shape shapes[] = {
        {16, 8, 16},  {16, 8, 8},   {16, 8, 32}, {16, 8, 4},  {16, 8, 64},
        {16, 8, 128}, {16, 8, 256}, {8, 8, 4},   {8, 8, 16},  {8, 8, 32},
        {8, 8, 128},  {16, 16, 16}, {16, 16, 8}, {8, 32, 16}, {32, 8, 16},
    };
    return shapes[require_one_of(s, "m16n8k16 m16n8k8 m16n8k32 m16n8k4 m16n8k64 m16n8k128 "
                                    "m16n8k256 m8n8k4 m8n8k16 m8n8k32 m8n8k128 m16n16k16 "
                                    "m16n16k8 m8n32k16 m32n8k16")];
}

static enum multiplicand multiplicand_of(struct statement *s, enum ptx_type type)
{
    static const enum multiplicand by_type[TYPE_COUNT] = {
        [TYPE_F16] = MULTIPLY_F16,   [TYPE_BF16] = MULTIPLY_BF16, [TYPE_TF32] = MULTIPLY_TF32,
        [TYPE_E4M3] = MULTIPLY_E4M3, [TYPE_E5M2] = MULTIPLY_E5M2, [TYPE_F64] = MULTIPLY_F64,
        [TYPE_S8] = MULTIPLY_S8,     [TYPE_U8] = MULTIPLY_U8,     [TYPE_S4] = MULTIPLY_S4,
        [TYPE_U4] = MULTIPLY_U4,     [TYPE_E2M3] = MULTIPLY_E2M3, [TYPE_E3M2] = MULTIPLY_E3M2,
        [TYPE_E2M1] = MULTIPLY_E2M1,
    };
    if (type != TYPE_B1)
        return by_type[type];
    require_one_of(s, "popc");
    return require_one_of(s, "and xor") ? MULTIPLY_XOR : MULTIPLY_AND;
}

static bool types_go_together(const struct mma_product *p)
{
    static const struct {
        uint64_t multiplicands, accumulators;
    } families[] = {
        {T(F16), T(F16) | T(F32)}, {T_F8F6F4, T(F16) | T(F32)},
        {T(BF16), T(F32)},         {T(TF32), T(F32)},
        {T(F64), T(F64)},          {T_INT8, T(S32)},
        {T_INT4, T(S32)},          {T(B1), T(S32)},
    };
    uint64_t multiplicands = 1ULL << p->a | 1ULL << p->b;
    uint64_t accumulators = 1ULL << p->c | 1ULL << p->d;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (!(multiplicands & ~families[i].multiplicands))
            return !(accumulators & ~families[i].accumulators);
    return false;
}

struct mma_product take_types(struct statement *s, const enum ptx_type types[static 4])
{
    struct mma_product p = {.d = types[0], .a = types[1], .b = types[2], .c = types[3]};
    if (!types_go_together(&p))
        reject(s, NULL, "these types are not supported");
    p.immediate.a = multiplicand_of(s, p.a);
    p.immediate.b = multiplicand_of(s, p.b);
    p.immediate.per_register = per_register(p.a);
    p.immediate.saturates = p.d == TYPE_S32 && take(s, "satfinite");
    int rounding = p.d == TYPE_F64 ? take_one_of(s, "rn rz rm rp") : -1;
    p.rounding = MAX(rounding, ROUND_NEAREST);
    return p;
}

struct mma_product take_product(struct statement *s, const enum ptx_type types[static 4])
{
    struct mma_shape shape = take_shape(s);
    struct mma_product p = take_types(s, types);
    p.shape = shape;
    p.immediate.chunks = shape.k / (4 * per_register(p.a));
    p.immediate.repeats_rows = shape.m == 8;
    return p;
}

unsigned take_scale_count(struct statement *s)
{
    enum { F8F6F4, F4, NVF4 };
    int kind = require_one_of(s, "kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4");
    require_one_of(s, "block_scale");
    if (kind == NVF4)
        return require_one_of(s, "scale_vec::2X block32 scale_vec::4X block16") < 2 ? 2 : 4;
    ignore(s, kind == F4 ? "scale_vec::2X block32" : "scale_vec::1X block32");
    return kind == F4 ? 2 : 1;
}

ir_value converge_warp(struct statement *s)
{
    require_one_of(s, "sync");
    ignore(s, "aligned");
    ir_value members = ir_word(s->b, UINT32_MAX);
    EMIT(s->b, OP_SYNCWARP, members);
    return members;
}

void read_accumulators(struct statement *s, unsigned index, enum ptx_type type, unsigned count,
                       ir_value *elements)
{
    read_vector(s, &s->operands[index], register_type(type), count / per_register(type), elements);
    for (unsigned i = count; type == TYPE_F16 && i-- > 0;)
        elements[i] = float_widen(s->b, unpack_element(s->b, elements[i / 2], TYPE_F16X2, i % 2),
                                  TYPE_F16, false);
}

void write_accumulators(struct statement *s, enum ptx_type type, unsigned count,
                        const ir_value *elements)
{
    ir_value registers[MAX_WGMMA_TILES * ACCUMULATORS / 2], pair[2];
    for (unsigned i = 0; type == TYPE_F16 && i < count; i++) {
        pair[i % 2] = float_narrow(s->b, elements[i], TYPE_F16, ROUND_NEAREST, false);
        if (i % 2)
            registers[i / 2] = pack_elements(s->b, pair, TYPE_F16X2);
    }
    write_vector(s, &s->operands[0], register_type(type), count / per_register(type),
                 type == TYPE_F16 ? registers : elements);
}

/* OP_MMA always has 16 rows, so a product of 8 rows passes them twice. */
void multiply_tiles(struct ir_builder *b, const struct mma_product *product, ir_value members,
                    const ir_value *a, const ir_value *columns, ir_value *sums)
{
    unsigned chunks = product->immediate.chunks, repeats = product->immediate.repeats_rows ? 2 : 1;
    unsigned masks = product->immediate.has_masks ? 2 * chunks : 0;
    struct ir_insn insn =
        ir_make(b->fn, OP_MMA, ACCUMULATORS, 1 + ACCUMULATORS + 3 * chunks + masks);
    insn.imm = product->immediate.imm;
    insn.wide = product->d == TYPE_F64;
    insn.rounding = product->rounding;
    ir_value *next = insn.src;
    *next++ = members;
    for (unsigned i = 0; i < ACCUMULATORS; i++) {
        *next++ = sums[i % (ACCUMULATORS / repeats)];
        insn.dst[i] = ir_register(b->fn, ir_class_of(b->fn, sums[0]));
    }
    for (unsigned i = 0; i < 2 * chunks; i++)
        *next++ = a[i / repeats];
    memcpy(next, columns, chunks * sizeof *next);
    for (unsigned i = 0; i < masks; i++)
        next[chunks + i] = a[2 * chunks + i];
    memcpy(sums, ir_append(b, insn)->dst, ACCUMULATORS / repeats * sizeof *sums);
}
