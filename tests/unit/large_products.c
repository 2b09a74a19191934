/* Tests wgmma, tcgen05.mma and the block-scaled mma on every SIMD set, in seeded forms, bit for bit
 * against plain loops over whole matrices. */
#include <math.h>

#include "tests/unit/engine/harness.h"
#include "tests/unit/engine/random.h"
#include "tests/unit/suite.h"

enum { MOST = 256, MOST_SCALES = 4, SHARED_BYTES = 64 << 10, B_START = 24 << 10, THREADS = 128 };
enum { WORDS = 320, CASES = 150 };

struct format {
    const char *name;
    int bits, exponent_bits;
    int code; /* in an instruction descriptor */
};

static const struct format f16 = {"f16", 16, 5, 0}, bf16 = {"bf16", 16, 8, 1},
                           tf32 = {"tf32", 32, 8, 2}, e4m3 = {"e4m3", 8, 4, 0},
                           e5m2 = {"e5m2", 8, 5, 1}, e2m3 = {"e2m3", 6, 2, 3},
                           e3m2 = {"e3m2", 6, 3, 4}, e2m1 = {"e2m1", 4, 2, 5}, u8 = {"u8", 8, 0, 0},
                           s8 = {"s8", 8, 0, 1}, b1 = {"b1", 1, 0, 0}, f32 = {"f32", 32, 8, 1},
                           s32 = {"s32", 32, 0, 2};
static const struct format *const small_floats[] = {&e4m3, &e5m2, &e2m3, &e3m2, &e2m1};

/* Elements are their bits. A has only those that it stores, and B has its columns first. */
static struct {
    const struct format *a_type, *b_type, *d_type;
    int m, n, k, slot_bits, scale_count, c_shift;
    bool is_sparse, accumulates, negates_a, negates_b, saturates, has_e4m3_scales;
    uint32_t a[MOST][MOST], b[MOST][MOST], c[MOST][MOST];
    int places[MOST][MOST];
    uint64_t metadata[MOST];
    uint8_t a_scales[MOST][MOST_SCALES], b_scales[MOST][MOST_SCALES];
} p;

/* Each block's shared memory, and each thread's registers or lane of tensor memory. */
static struct block_data {
    _Alignas(16) uint8_t shared[SHARED_BYTES];
    uint32_t words[THREADS][WORDS];
} blocks[2];

static struct harness harness;
static struct random generator;
static struct text ptx;

static int below(int limit)
{
    return (int)random_below(&generator, limit);
}

static void start(int index, const char *target, int word_count)
{
    setenv("ACCEL_SIMD", (const char *[]){"portable", "avx2", "avx512"}[index % 3], true);
    generator.state = test_seed() * CASES + index;
    memset(&p, 0, sizeof p);
    for (size_t i = 0; i < sizeof blocks / (sizeof(uint64_t)); i++)
        ((uint64_t *)blocks)[i] = random_bits(&generator);
    text_add(&ptx,
             ".version 8.8\n.target sm_%s\n.address_size 64\n"
             ".extern .shared .align 1024 .b8 image[]; .entry k(.param .u64 data) {\n"
             ".reg .b32 t, i, rank, r<%d>; .reg .b64 at, own, x, y; .reg .pred p;\n"
             "ld.param.u64 at, [data]; mov.u32 t, %%tid.x; mov.u32 rank, %%ctaid.x;\n"
             "mad.wide.u32 at, rank, %zu, at; mad.wide.u32 own, t, %d, at; add.u64 own, own, %d;\n"
             "mul.lo.u32 i, t, 8; fill: cvt.u64.u32 x, i; add.u64 x, x, at; ld.u64 y, [x];\n"
             "st.shared.u64 [i], y; add.u32 i, i, 1024; setp.lt.u32 p, i, %d; @p bra fill;\n"
             "bar.sync 0;\n",
             target, WORDS, sizeof *blocks, 4 * WORDS, SHARED_BYTES, SHARED_BYTES);
    for (int i = 0; i < word_count; i++)
        text_add(&ptx, "ld.u32 r%d, [own+%d];\n", i, 4 * i);
}

static void add_registers(int first, int count, const char *after)
{
    for (int i = 0; i < count; i++)
        text_add(&ptx, "%sr%d", i ? ", " : " {", first + i);
    text_add(&ptx, "}%s", after);
}

static void run(int word_count, unsigned block_count)
{
    for (int i = 0; i < word_count; i++)
        text_add(&ptx, "st.u32 [own+%d], r%d;\n", 4 * i, i);
    text_add(&ptx, "}");
    harness.dynamic_shared_bytes = SHARED_BYTES;
    harness.cluster = EXTENT(block_count);
    ck_assert_msg(harness_load(&harness, ptx.chars) &&
                      harness_run(&harness, "k", EXTENT(block_count), EXTENT(THREADS), blocks),
                  "%s", harness_error(&harness));
}

/* The plain loops. */

static double value_of(const struct format *f, uint32_t bits)
{
    bool is_negative = f != &u8 && f != &b1 && bits >> (f->bits - 1);
    if (!f->exponent_bits)
        return bits - (is_negative ? ldexp(1, f->bits) : 0);
    int fraction_bits = f->bits - 1 - f->exponent_bits;
    int exponent = (int)(bits >> fraction_bits) & ((1 << f->exponent_bits) - 1);
    uint32_t fraction = bits & ((1U << fraction_bits) - 1) & (f == &tf32 ? ~0x1fffU : ~0U);
    double magnitude = ldexp(fraction + (exponent ? 1U << fraction_bits : 0),
                             MAX(exponent, 1) - (1 << (f->exponent_bits - 1)) + 1 - fraction_bits);
    return is_negative ? -magnitude : magnitude;
}

/* Finite, and small enough for sums of halves. Accumulators of integers may be about to wrap. */
static uint32_t random_element(const struct format *f)
{
    uint32_t bits = (uint32_t)random_bits(&generator) >> (32 - f->bits);
    if (f == &s32 && below(2))
        return INT32_MAX - 2000U + below(4000);
    if (f->exponent_bits < 4)
        return bits;
    int fraction_bits = f->bits - 1 - f->exponent_bits, bias = (1 << (f->exponent_bits - 1)) - 1;
    uint32_t exponent = below(16) ? bias - 3 + below(6) : f->exponent_bits < 8 ? 0 : bias;
    return (bits & ~((2U * bias + 1) << fraction_bits)) | exponent << fraction_bits;
}

static int stored_count(void)
{
    return p.k >> p.is_sparse;
}

static void choose_places(int row)
{
    int per_unit = p.slot_bits == 4 ? 2 : 1, stored = 0;
    p.metadata[row] = 0;
    for (int group = 0; stored < stored_count(); group++) {
        int first = p.a_type == &tf32 ? 2 * below(2) : below(3);
        int second = first + 1 + (p.a_type == &tf32 ? 0 : below(3 - first));
        p.metadata[row] |= (uint64_t)(first | second << 2) << 4 * group;
        if (p.a_type == &tf32)
            p.places[row][stored++] = 2 * group + first / 2;
        for (int i = 0; p.a_type != &tf32 && i < 2 * per_unit; i++)
            p.places[row][stored++] =
                (4 * group + (i < per_unit ? first : second)) * per_unit + i % per_unit;
    }
}

static void randomise(void)
{
    p.k = 256 / p.slot_bits << p.is_sparse;
    p.saturates = p.a_type->bits == 8 && p.d_type == &s32 && below(2);
    for (int line = 0; line < MAX(p.m, p.n); line++) {
        for (int i = 0; i < MAX(p.k, p.n); i++) {
            p.a[line][i] = random_element(p.a_type);
            p.b[line][i] = random_element(p.b_type);
            p.c[line][i] = random_element(p.d_type);
            p.places[line][i] = i;
        }
        if (p.is_sparse)
            choose_places(line);
        /* Either power alone would overflow or underflow a single. */
        for (int i = 0; i < MOST_SCALES; i++) {
            p.a_scales[line][i] = p.has_e4m3_scales ? below(127) : 254 - below(6);
            p.b_scales[line][i] = p.has_e4m3_scales ? below(127) : below(6);
        }
    }
}

static double scale_of(uint8_t bits)
{
    return p.has_e4m3_scales ? value_of(&e4m3, bits) : ldexp(1, bits - 127);
}

static uint32_t expected_element(int row, int column)
{
    double c = p.accumulates ? ldexp(value_of(p.d_type, p.c[row][column]), -p.c_shift) : 0;
    float sum = p.d_type == &s32 ? 0 : (float)c, part = 0;
    for (int i = 0; i < stored_count(); i++) {
        double a = value_of(p.a_type, p.a[row][i]) * (p.negates_a != p.negates_b ? -1 : 1);
        float *total = p.scale_count ? &part : &sum;
        *total = fmaf((float)a, (float)value_of(p.b_type, p.b[column][p.places[row][i]]), *total);
        if (p.scale_count && (i + 1) % (stored_count() / p.scale_count) == 0) {
            int block = i * p.scale_count / stored_count();
            sum = (float)(sum + part * scale_of(p.a_scales[row][block]) *
                                    scale_of(p.b_scales[column][block]));
            part = 0;
        }
    }
    union {
        float single;
        _Float16 half;
        uint32_t bits;
    } result = {.bits = 0};
    if (p.d_type == &s32)
        result.bits =
            (uint32_t)(int64_t)(p.saturates ? fmin(fmax(c + sum, INT32_MIN), INT32_MAX) : c + sum);
    else if (p.d_type == &f16)
        result.half = (_Float16)sum;
    else
        result.single = sum;
    return result.bits;
}

static void expect_element(uint32_t actual, int row, int column)
{
    uint32_t expected = expected_element(row, column);
    if (actual != expected)
        ck_abort_msg("%s by %s, %d x %d x %d: element (%d, %d) is %#x, not %#x", p.a_type->name,
                     p.b_type->name, p.m, p.n, p.k, row, column, actual, expected);
}

/* Layouts. */

static void put_bits(void *bytes, int first, int count, uint64_t value)
{
    for (int i = 0; i < count; i++) {
        uint8_t *byte = (uint8_t *)bytes + (first + i) / 8, bit = 1 << (first + i) % 8;
        *byte = value >> i & 1 ? *byte | bit : *byte & ~bit;
    }
}

/* The element in a register or in tensor memory. */
static uint32_t in_slot(const struct format *f, uint32_t bits)
{
    return f == &e2m1 && p.slot_bits == 8 ? bits << 2 : bits;
}

struct layout {
    int start, width, leading, stride;
    bool is_transposed, has_wide_units;
};

static struct layout random_layout(int first_byte, int lines, int k, bool may_transpose)
{
    struct layout l = {.start = first_byte, .is_transposed = may_transpose && below(2)};
    l.has_wide_units = l.is_transposed && p.slot_bits == 32;
    do
        l.width = l.has_wide_units ? 128 : 16 << below(4);
    while (!l.is_transposed && l.width != 16 && 8 * l.width < k * p.slot_bits);
    int atom_rows = l.has_wide_units ? 4 : 8,
        atoms_down = (l.is_transposed ? k : lines) / atom_rows;
    l.stride = atom_rows * l.width;
    l.leading = atoms_down * l.stride;
    if (!l.is_transposed && l.width == 128)
        l.start += 32 * below(3);
    return l;
}

/* Stores lines as the manual's canonical layouts say, and returns the fields that all descriptors
 * have. */
static uint64_t lay_out(uint8_t *shared, struct layout l, const struct format *f,
                        uint32_t (*elements)[MOST], int lines, int k_count)
{
    int per_piece = 128 / p.slot_bits, atom_rows = l.has_wide_units ? 4 : 8;
    for (int line = 0; line < lines; line++) {
        for (int k = 0; k < k_count; k++) {
            int down = l.is_transposed ? k : line, across = l.is_transposed ? line : k;
            int byte = across / per_piece * 16;
            int at = l.start + down % atom_rows * l.width + down / atom_rows * l.stride +
                     byte % l.width + byte / l.width * l.leading;
            at ^= l.has_wide_units ? (at >> 7 & 3) << 5 : (at >> 7) % (l.width / 16) << 4;
            put_bits(shared + at, across % per_piece * f->bits, f->bits, elements[line][k]);
        }
    }
    bool swaps = l.is_transposed && l.width == 16;
    return (uint64_t)l.start >> 4 | (uint64_t)(swaps ? l.stride : l.leading) << 12 |
           (uint64_t)(swaps ? l.leading : l.stride) << 28;
}

static uint64_t hopper_swizzle(struct layout l)
{
    return (l.width == 128 ? 1ULL : l.width == 64 ? 2ULL : l.width == 32 ? 3ULL : 0) << 62;
}

/* Registers of wgmma and mma, for the warp that has a row. */

enum { FIRST_A = 128, METADATA = 132, FIRST_B, A_SCALES = FIRST_B + 4, B_SCALES, REGISTERS };

static uint32_t *registers_of(int row, int in_quad)
{
    return blocks->words[row / 16 * WARP_SIZE + row % 8 * 4 + in_quad];
}

static int accumulator_bit(int row, int column)
{
    return (column / 8 * 4 + row / 8 % 2 * 2 + column % 2) * p.d_type->bits;
}

static void fill_fragments(int selector)
{
    int per_word = 32 / p.slot_bits;
    for (int row = 0; row < p.m; row++) {
        int half = row / 8 % 2;
        for (int i = 0; i < stored_count(); i++)
            put_bits(registers_of(row, i / per_word % 4) + FIRST_A + i / per_word / 4 * 2 + half,
                     i % per_word * p.slot_bits, p.slot_bits, in_slot(p.a_type, p.a[row][i]));
        for (int column = 0; column < p.n; column++)
            put_bits(registers_of(row, column % 8 / 2), accumulator_bit(row, column),
                     p.d_type->bits, p.c[row][column]);
        for (int part = 0; part < 2; part++) {
            if (p.slot_bits <= 8)
                registers_of(row, 2 * part + half)[METADATA] = p.metadata[row] >> 32 * part;
            else
                put_bits(registers_of(row, 2 * selector + part) + METADATA, 16 * half, 16,
                         p.metadata[row] >> 16 * part);
        }
    }
}

static void expect_fragments(void)
{
    for (int row = 0; row < p.m; row++) {
        for (int column = 0; column < p.n; column++) {
            int bit = accumulator_bit(row, column);
            uint32_t word = registers_of(row, column % 8 / 2)[bit / 32] >> bit % 32;
            expect_element(p.d_type == &f16 ? word & 0xffff : word, row, column);
        }
    }
}

/* Most products are narrow, which keeps the plain loops short. */
static int random_columns(int unit)
{
    return unit * (1 + below((below(8) ? 64 : MOST) / unit));
}

START_TEST(wgmma)
{
    static const struct format *const types[][3] = {
        {&f16, &f16, &f32},   {&f16, &f16, &f16},   {&bf16, &bf16, &f32}, {&tf32, &tf32, &f32},
        {&e4m3, &e5m2, &f32}, {&e5m2, &e4m3, &f16}, {&e4m3, &e4m3, &f32}, {&s8, &u8, &s32},
        {&u8, &s8, &s32},     {&b1, &b1, &s32},
    };
    start(_i, "90a", REGISTERS);
    __auto_type type = types[_i % COUNT_OF(types)];
    p.a_type = type[0], p.b_type = type[1], p.d_type = type[2];
    p.slot_bits = p.a_type->bits;
    p.m = 64;
    p.n = random_columns(p.d_type == &s32 ? 16 : 8);
    p.is_sparse = p.a_type != &b1 && below(2);
    p.accumulates = below(4);
    p.negates_a = p.d_type != &s32 && below(2);
    p.negates_b = p.d_type != &s32 && below(2);
    randomise();
    int selector = p.slot_bits > 8 ? below(2) : 0;
    bool has_a_in_registers = below(2);
    struct layout a = random_layout(0, p.m, stored_count(), p.slot_bits == 16);
    struct layout b = random_layout(B_START, p.n, p.k, p.slot_bits == 16);
    fill_fragments(selector);

    text_add(&ptx,
             "wgmma.fence.sync.aligned; wgmma.mma_async%s.sync.aligned.m64n%dk%d%s.%s.%s.%s%s",
             p.is_sparse ? ".sp" : "", p.n, p.k, p.saturates ? ".satfinite" : "", p.d_type->name,
             p.a_type->name, p.b_type->name, p.a_type == &b1 ? ".and.popc" : "");
    add_registers(0, p.n * p.d_type->bits / 64, ",");
    if (has_a_in_registers)
        add_registers(FIRST_A, 4, ",");
    else
        text_add(&ptx, "%#lx,",
                 lay_out(blocks->shared, a, p.a_type, p.a, p.m, stored_count()) |
                     hopper_swizzle(a));
    text_add(&ptx, "%#lx", lay_out(blocks->shared, b, p.b_type, p.b, p.n, p.k) | hopper_swizzle(b));
    if (p.is_sparse)
        text_add(&ptx, ", r%d, %d", METADATA, selector);
    text_add(&ptx, ", %d", p.accumulates);
    if (p.d_type != &s32)
        text_add(&ptx, ", %d, %d", p.negates_a ? -1 : 1, p.negates_b ? -1 : 1);
    if (p.slot_bits == 16 && !has_a_in_registers)
        text_add(&ptx, ", %d", a.is_transposed);
    if (p.slot_bits == 16)
        text_add(&ptx, ", %d", b.is_transposed);
    text_add(&ptx, "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;\n");
    run(FIRST_A, 1);
    expect_fragments();
}
END_TEST

enum kind { F8F6F4, MXF8F6F4, MXF4, MXF4NVF4, F16, TF32, I8, KINDS };

static const char *choose_kind(enum kind kind)
{
    static const char *const names[] = {"f8f6f4", "mxf8f6f4", "mxf4", "mxf4nvf4",
                                        "f16",    "tf32",     "i8"};
    const struct format **types[] = {&p.a_type, &p.b_type}, *half = below(2) ? &f16 : &bf16;
    for (int i = 0; i < 2; i++)
        *types[i] = kind <= MXF8F6F4   ? RANDOM_ITEM(&generator, small_floats)
                    : kind <= MXF4NVF4 ? &e2m1
                    : kind == I8       ? (below(2) ? &s8 : &u8)
                    : kind == TF32     ? &tf32
                                       : half;
    p.d_type = kind == I8 ? &s32 : (kind == F8F6F4 || p.a_type == &f16) && below(2) ? &f16 : &f32;
    p.slot_bits = kind <= MXF8F6F4 ? 8 : p.a_type->bits;
    p.scale_count = kind == MXF4NVF4 ? 2 << below(2) : kind < MXF4NVF4 ? (int)kind : 0;
    p.has_e4m3_scales = p.scale_count == 4;
    p.is_sparse = below(2);
    return names[kind];
}

static int random_scale_byte(void)
{
    return p.scale_count ? below(4 / p.scale_count) * p.scale_count : 0;
}

static void put_scales(uint32_t *word, int byte, const uint8_t *scales)
{
    memcpy((uint8_t *)word + byte, scales, p.scale_count);
}

START_TEST(mma_of_a_kind)
{
    start(_i, "120a", REGISTERS);
    const char *kind = choose_kind(_i % (MXF4NVF4 + 1));
    p.m = 16, p.n = 8, p.accumulates = true;
    randomise();
    fill_fragments(0);
    int per_word = 32 / p.slot_bits, a_byte = random_scale_byte(), b_byte = random_scale_byte();
    int a_pair = below(2), b_thread = below(4);
    for (int row = 0; row < p.m; row++)
        put_scales(registers_of(row, 2 * a_pair + row / 8) + A_SCALES, a_byte, p.a_scales[row]);
    for (int column = 0; column < p.n; column++) {
        put_scales(registers_of(column, b_thread) + B_SCALES, b_byte, p.b_scales[column]);
        for (int k = 0; k < p.k; k++)
            put_bits(registers_of(column, k / per_word % 4) + FIRST_B + k / per_word / 4,
                     k % per_word * p.slot_bits, p.slot_bits, in_slot(p.b_type, p.b[column][k]));
    }

    text_add(&ptx, "mma%s.sync.aligned.m16n8k%d.row.col.kind::%s.%s.%s.%s.%s",
             p.is_sparse ? ".sp::ordered_metadata" : "", p.k, kind, p.d_type->name, p.a_type->name,
             p.b_type->name, p.d_type->name);
    if (p.scale_count)
        text_add(&ptx, ".block_scale.scale_vec::%dX.%s", p.scale_count,
                 p.has_e4m3_scales ? "ue4m3" : "ue8m0");
    add_registers(0, p.d_type->bits / 8, ",");
    add_registers(FIRST_A, 4, ",");
    add_registers(FIRST_B, 2 << p.is_sparse, ",");
    add_registers(0, p.d_type->bits / 8, "");
    if (p.is_sparse)
        text_add(&ptx, ", r%d, 0", METADATA);
    if (p.scale_count)
        text_add(&ptx, ", r%d, {%d, %d}, r%d, {%d, %d}", A_SCALES, a_byte, a_pair, B_SCALES, b_byte,
                 b_thread);
    text_add(&ptx, ";\n");
    run(4, 1);
    expect_fragments();
}
END_TEST

/* Tensor memory. */

enum { D_COLUMN = 32, A_COLUMN = 8, METADATA_COLUMN = 4, A_SCALE_COLUMN = 16, B_SCALE_COLUMN = 20 };

static struct {
    int blocks, first_lane, selector, a_byte, b_byte;
    bool uses_half, is_weight_stationary;
    uint32_t disabled[8];
} tmem;

/* What one lane of a block holds. */
struct lane_share {
    int row, first_column, columns; /* the row is -1 if it holds none */
};

static struct lane_share share_of(int rank, int lane)
{
    int rows = p.m / tmem.blocks, columns = p.n * rows / THREADS;
    if (tmem.uses_half)
        return (struct lane_share){(lane & 16) == tmem.first_lane ? lane / 32 * 16 + lane % 16 : -1,
                                   0, p.n};
    return (struct lane_share){rank * rows + lane % rows, lane / rows * columns, columns};
}

static void fill_lane(int rank, int lane)
{
    struct lane_share share = share_of(rank, lane);
    uint32_t *words = blocks[rank].words[lane];
    if (share.row < 0)
        return;
    memcpy(words + D_COLUMN, &p.c[share.row][share.first_column], share.columns * sizeof *words);
    for (int i = 0; i < stored_count(); i++)
        put_bits(words + A_COLUMN, i * p.slot_bits, p.slot_bits,
                 in_slot(p.a_type, p.a[share.row][i]));
    if (p.slot_bits <= 8)
        put_bits(words + METADATA_COLUMN, 0, 64, p.metadata[share.row]);
    for (int part = 0; p.slot_bits > 8 && part < 2; part++)
        put_bits(&blocks[rank].words[(lane & ~8) + 8 * part][METADATA_COLUMN + tmem.selector],
                 lane & 8 ? 16 : 0, 16, p.metadata[share.row] >> 16 * part);
    int rows = p.m / tmem.blocks;
    for (int row = lane % 32; row < rows; row += 32)
        put_scales(words + A_SCALE_COLUMN + row / 32, tmem.a_byte, p.a_scales[rank * rows + row]);
    for (int column = lane % 32; column < share.columns; column += 32)
        put_scales(words + B_SCALE_COLUMN + column / 32, tmem.b_byte,
                   p.b_scales[share.first_column + column]);
}

static void expect_lane(const uint32_t *before, int rank, int lane)
{
    struct lane_share share = share_of(rank, lane);
    bool is_updated = share.row >= 0 && !(tmem.disabled[4 * rank + lane / 32] >> lane % 32 & 1);
    for (int i = 0; i < WORDS; i++) {
        uint32_t word = blocks[rank].words[lane][i];
        if (is_updated && i >= D_COLUMN && i < D_COLUMN + share.columns)
            expect_element(word, share.row, share.first_column + i - D_COLUMN);
        else if (word != before[i])
            ck_abort_msg("lane %d, column %d has changed", lane, i);
    }
}

static void choose_shape(enum kind kind)
{
    memset(&tmem, 0, sizeof tmem);
    tmem.blocks = 1 + below(2);
    tmem.is_weight_stationary = tmem.blocks == 1 && !p.scale_count && !below(3);
    bool needs_all_rows = tmem.blocks == 1 ? p.scale_count : p.is_sparse;
    p.m = (needs_all_rows ? 128 : 128 >> below(2 + tmem.is_weight_stationary)) * tmem.blocks;
    p.n = tmem.is_weight_stationary ? 64 << below(3 - p.is_sparse)
                                    : random_columns(tmem.blocks * (p.slot_bits == 8 ? 16 : 8));
    tmem.uses_half = p.m == 64 && !tmem.is_weight_stationary;
    tmem.first_lane = tmem.uses_half ? 16 * below(2) : 0;
    tmem.selector = p.is_sparse && p.slot_bits > 8 ? below(2) : 0;
    tmem.a_byte = random_scale_byte();
    tmem.b_byte = random_scale_byte();
    p.accumulates = below(4);
    p.negates_a = kind != I8 && below(2);
    p.negates_b = kind != I8 && below(2);
    p.c_shift = (kind == F16 || kind == TF32) && !tmem.is_weight_stationary && !below(4) ? 3 : 0;
}

static uint32_t instruction_descriptor(bool transposes_a, bool transposes_b)
{
    uint32_t types =
        p.slot_bits == 4 ? 1 << 7 | 1 << 10 : p.a_type->code << 7 | p.b_type->code << 10;
    uint32_t common = types | p.is_sparse << 2 | p.negates_a << 13 | p.negates_b << 14 |
                      transposes_a << 15 | transposes_b << 16 | p.n / 8 << 17;
    if (p.scale_count)
        return common | tmem.b_byte << 4 | !p.has_e4m3_scales << 23 | p.m / 128 << 27 |
               tmem.a_byte << 29;
    return common | tmem.selector | p.saturates << 3 | p.d_type->code << 4 | p.m / 16 << 24;
}

static void add_descriptor(struct layout l, const struct format *f, uint32_t (*elements)[MOST],
                           int lines, int k)
{
    uint64_t fields = 0;
    for (size_t rank = 0; rank < (size_t)tmem.blocks; rank++)
        fields = lay_out(blocks[rank].shared, l, f, elements + rank * lines, lines, k);
    text_add(&ptx, "%#lx, ",
             fields | 1UL << 46 | (l.has_wide_units ? 1UL << 61 : hopper_swizzle(l)));
}

static void add_product(const char *kind)
{
    int rows = p.m / tmem.blocks, columns = p.n / tmem.blocks, lane = tmem.first_lane << 16;
    bool has_a_in_tmem = below(2);
    struct layout a = random_layout(0, rows, stored_count(), p.slot_bits > 4 && !has_a_in_tmem);
    struct layout b = random_layout(B_START, columns, p.k, p.slot_bits > 4);
    text_add(&ptx, "@p tcgen05.mma%s%s.cta_group::%d.kind::%s",
             tmem.is_weight_stationary ? ".ws" : "", p.is_sparse ? ".sp" : "", tmem.blocks, kind);
    if (p.scale_count)
        text_add(&ptx, ".block_scale.scale_vec::%dX", p.scale_count);
    text_add(&ptx, " [i+%d], ", lane + D_COLUMN);
    if (has_a_in_tmem)
        text_add(&ptx, "[i+%d], ", lane + A_COLUMN);
    else
        add_descriptor(a, p.a_type, p.a, rows, stored_count());
    add_descriptor(b, p.b_type, p.b, columns, p.k);
    if (p.is_sparse)
        text_add(&ptx, "[i+%d], ", lane + METADATA_COLUMN);
    text_add(&ptx, "%#x, ", instruction_descriptor(a.is_transposed, b.is_transposed));
    if (p.scale_count) {
        text_add(&ptx, "[i+%d], [i+%d], ", A_SCALE_COLUMN, B_SCALE_COLUMN);
    } else if (!tmem.is_weight_stationary && below(2)) {
        for (int i = 0; i < 4 * tmem.blocks; i++) {
            tmem.disabled[i] = below(2) ? (uint32_t)random_bits(&generator) : 0;
            text_add(&ptx, "%s%#x", i ? ", " : "{", tmem.disabled[i]);
        }
        text_add(&ptx, "}, ");
    }
    text_add(&ptx, p.c_shift ? "%d, 3;\n" : "%d;\n", p.accumulates);
}

#define CLUSTER_SYNC "barrier.cluster.arrive; barrier.cluster.wait;\n"

START_TEST(tcgen05_mma)
{
    enum { AT_ONCE = 64, ADDRESS = SHARED_BYTES - 4 };
    static uint32_t before[2][THREADS][WORDS];
    start(_i, "100a", WORDS);
    const char *kind = choose_kind(_i % KINDS);
    choose_shape(_i % KINDS);
    randomise();
    for (int rank = 0; rank < tmem.blocks; rank++) {
        for (int lane = 0; lane < THREADS; lane++)
            fill_lane(rank, lane);
        memcpy(before[rank], blocks[rank].words, sizeof *before);
    }

    text_add(&ptx,
             "setp.lt.u32 p, t, 32; @p tcgen05.alloc.cta_group::%d.sync.aligned.shared::cta.b32 "
             "[image+%d], 512; bar.sync 0; ld.shared.u32 i, [image+%d];\n",
             tmem.blocks, ADDRESS, ADDRESS);
    for (int first = 0; first < WORDS; first += AT_ONCE) {
        text_add(&ptx, "tcgen05.st.sync.aligned.32x32b.x%d.b32 [i+%d],", AT_ONCE, first);
        add_registers(first, AT_ONCE, ";\n");
    }
    text_add(&ptx, CLUSTER_SYNC "or.b32 rank, rank, t; setp.eq.u32 p, rank, 0;\n");
    add_product(kind);
    text_add(&ptx, CLUSTER_SYNC);
    for (int first = 0; first < WORDS; first += AT_ONCE) {
        text_add(&ptx, "tcgen05.ld.sync.aligned.32x32b.x%d.b32", AT_ONCE);
        add_registers(first, AT_ONCE, ",");
        text_add(&ptx, "[i+%d];\n", first);
    }
    text_add(&ptx,
             CLUSTER_SYNC
             "setp.lt.u32 p, t, 32; @p tcgen05.dealloc.cta_group::%d.sync.aligned.b32 i, 512;\n",
             tmem.blocks);
    run(WORDS, tmem.blocks);
    for (int rank = 0; rank < tmem.blocks; rank++)
        for (int lane = 0; lane < THREADS; lane++)
            expect_lane(before[rank][lane], rank, lane);
}
END_TEST

static void tear_down(void)
{
    harness_free(&harness);
    text_free(&ptx);
}

Suite *test_suite(void)
{
    TCase *tests = tcase_create("large_products");
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, wgmma, 0, CASES);
    tcase_add_loop_test(tests, mma_of_a_kind, 0, CASES / 3);
    tcase_add_loop_test(tests, tcgen05_mma, 0, CASES);

    Suite *suite = suite_create("large_products");
    suite_add_tcase(suite, tests);
    return suite;
}
