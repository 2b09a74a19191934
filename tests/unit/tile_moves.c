/* Tests the instructions that move whole tiles, against plain loops over their elements: copies
 * through seeded tensor maps, tcgen05's loads, stores and copies, and ldmatrix and stmatrix of
 * bytes. */
#include "engine/tensor_map.h"
#include "tests/unit/engine/harness.h"
#include "tests/unit/engine/random.h"
#include "tests/unit/suite.h"

enum { SHARED_BYTES = 48 << 10, TENSOR_BYTES = 256 << 10, THREADS = 128, WORDS = 64, CASES = 200 };

static struct data {
    _Alignas(64) struct tensor_map map;
    uint8_t shared[SHARED_BYTES];
    uint32_t words[THREADS][WORDS];
    uint8_t tensor[TENSOR_BYTES];
} data, expected;

static struct harness harness;
static struct random generator;
static struct text body;

static int between(int low, int high)
{
    return random_between(&generator, low, high);
}

static void start(int index)
{
    setenv("ACCEL_SIMD", (const char *[]){"portable", "avx2", "avx512"}[index % 3], true);
    generator.state = test_seed() * CASES + index;
    for (size_t i = 0; i < sizeof data / sizeof(uint64_t); i++)
        ((uint64_t *)&data)[i] = random_bits(&generator);
    expected = data;
}

/* Runs `body` with data.shared in shared memory, and each thread's data.words in r0 and on. The
 * predicates `first` and `leads` hold in thread 0 and in warp 0. */
static bool try_body(void)
{
    static struct text ptx; /* the harness borrows it */
    text_free(&ptx);
    text_add(&ptx,
             ".version 8.8\n.target sm_103a\n.address_size 64\n"
             ".extern .shared .align 1024 .b8 image[]; .entry k(.param .u64 data) {\n"
             ".reg .b32 t, i, r<%d>; .reg .b64 map, own, x, y; .reg .pred p, first, leads;\n"
             "ld.param.u64 map, [data]; mov.u32 t, %%tid.x; mad.wide.u32 own, t, %d, map;\n"
             "setp.eq.u32 first, t, 0; setp.lt.u32 leads, t, 32;\n",
             WORDS, 4 * WORDS);
    for (int pass = 0; pass < 2; pass++) {
        text_add(&ptx,
                 "{ mul.lo.u32 i, t, 8; again: cvt.u64.u32 x, i; add.u64 x, x, map; %s\n"
                 "add.u32 i, i, 1024; setp.lt.u32 p, i, %d; @p bra again; }\n",
                 pass ? "ld.shared.u64 y, [i]; st.u64 [x+128], y;"
                      : "ld.u64 y, [x+128]; st.shared.u64 [i], y;",
                 SHARED_BYTES);
        for (size_t i = 0; i < WORDS; i++)
            text_add(&ptx, pass ? "st.u32 [own+%2$zu], r%1$zu;\n" : "ld.u32 r%zu, [own+%zu];\n", i,
                     offsetof(struct data, words) + 4 * i);
        text_add(&ptx, pass ? "}" : "bar.sync 0;\n%s\nbar.sync 0;\n", text_string(&body));
    }
    harness.dynamic_shared_bytes = SHARED_BYTES + 16;
    return harness_load(&harness, ptx.chars) &&
           harness_run(&harness, "k", EXTENT(1), EXTENT(THREADS), &data);
}

static void run_and_compare(void)
{
    ck_assert_msg(try_body(), "%s", harness_error(&harness));
    for (size_t i = offsetof(struct data, shared); i < sizeof data; i++)
        if (((uint8_t *)&data)[i] != ((uint8_t *)&expected)[i])
            ck_abort_msg("byte %zu differs after %.900s", i, body.chars);
}

static uint64_t get_bits(const void *bytes, size_t first, int count)
{
    uint64_t value = 0;
    for (int i = 0; i < count; i++)
        value |= (uint64_t)(((const uint8_t *)bytes)[(first + i) / 8] >> (first + i) % 8 & 1) << i;
    return value;
}

static void put_bits(void *bytes, size_t first, int count, uint64_t value)
{
    for (int i = 0; i < count; i++) {
        uint8_t *byte = (uint8_t *)bytes + (first + i) / 8;
        *byte ^= ((*byte >> (first + i) % 8 ^ value >> i) & 1) << (first + i) % 8;
    }
}

/* Tensor copies. */

enum mode { TILED, IM2COL, FOUR_ROWS };
enum direction { LOAD, STORE, REDUCE };

static const char *const reductions[] = {"add", "min", "max", "inc", "dec", "and", "or", "xor"};

static struct {
    enum mode mode;
    enum direction direction;
    int rank, bits, shared_bits, reduction, shared_start, rows, bytes;
    int coordinates[MAX_TENSOR_RANK], offsets[MAX_PIXEL_AXES];
} copy;

static void choose_map(struct tensor_map *map)
{
    static const uint8_t elements[] = {TENSOR_U8,  TENSOR_F16, TENSOR_U32,       TENSOR_F64,
                                       TENSOR_S32, TENSOR_B4,  TENSOR_B6_PADDED, TENSOR_B4_PADDED};
    *map = (struct tensor_map){.address = (uintptr_t)data.tensor, .is_im2col = copy.mode == IM2COL};
    map->last_axis = copy.rank - 1;
    map->element = copy.direction == REDUCE
                       ? (copy.reduction < 3 && between(0, 1) ? TENSOR_S32 : TENSOR_U32)
                       : elements[between(0, 7 - copy.direction)];
    map->fills_with_nan =
        (map->element == TENSOR_F16 || map->element == TENSOR_F64) && between(0, 1);
    copy.bits = (int)tensor_element_bits(map->element);
    copy.shared_bits = map->element > TENSOR_B4 ? 8 : copy.bits;
    bool is_padded = copy.bits != copy.shared_bits;
    map->swizzle = is_padded ? 3 * between(0, 1) : between(0, 3);
    if (map->swizzle == SWIZZLE_128 && between(0, 1))
        map->swizzle_unit = is_padded || between(0, 1) ? UNIT_32 : UNIT_64;
    int per_piece = 128 / copy.shared_bits;
    map->box[0] = per_piece * (is_padded ? 8 : map->swizzle ? 1 << map->swizzle : between(1, 5));
    map->last_indices[0] = is_padded ? 128 * between(1, 2) - 1 : 2 * between(1, 6 * per_piece) - 1;
    map->steps[0] = 1;
    copy.coordinates[0] = (is_padded ? 128 : per_piece) * between(copy.direction ? 0 : -1, 1);
    uint64_t stride = ((map->last_indices[0] + 1) * copy.bits / 256 + 1) * 32ULL;
    for (int axis = 1; axis < copy.rank; axis++) {
        map->strides[axis - 1] = stride;
        map->last_indices[axis] = between(2, copy.rank == 2 ? 30 : 4);
        map->box[axis] = copy.mode == FOUR_ROWS ? 1 : between(1, copy.rank == 2 ? 40 : 4);
        map->steps[axis] = copy.mode == IM2COL && axis == map->last_axis ? 1 : between(1, 2);
        stride *= map->last_indices[axis] + 1;
    }
}

static void choose_start(struct tensor_map *map)
{
    for (int axis = 1; axis < (copy.mode == FOUR_ROWS ? 5 : copy.rank); axis++)
        copy.coordinates[axis] = copy.mode == FOUR_ROWS ? axis % 4 * 5 + between(0, 4)
                                                        : between(copy.direction ? 0 : -1, 2);
    if (copy.mode != IM2COL)
        return;
    map->pixels = between(1, 40);
    for (int i = 0; i < copy.rank - 2; i++) {
        map->lower_corner[i] = (int16_t)(copy.direction ? between(0, 1) : between(-2, 0));
        map->upper_corner[i] = (int16_t)between(-1, 0);
        copy.offsets[i] = copy.direction ? 0 : between(0, 2);
        copy.coordinates[i + 1] =
            between(map->lower_corner[i], (int)map->last_indices[i + 1] + map->upper_corner[i]);
    }
}

static uint32_t reduced(uint32_t old, uint32_t value)
{
    bool is_less = data.map.element == TENSOR_S32 ? (int32_t)value < (int32_t)old : value < old;
    return (uint32_t[]){old + value,
                        is_less ? value : old,
                        is_less ? old : value,
                        old >= value ? 0 : old + 1,
                        !old || old > value ? value : old - 1,
                        old & value,
                        old | value,
                        old ^ value}[copy.reduction];
}

static void expect_row(const int *position)
{
    const struct tensor_map *map = &data.map;
    int per_piece = 128 / copy.shared_bits, row_bytes = (int)map->box[0] * copy.shared_bits / 8;
    for (int i = 0; i < (int)map->box[0]; i++) {
        size_t piece = copy.shared_start + copy.rows * row_bytes + i / per_piece * 16;
        int unit = map->swizzle_unit == UNIT_64 ? 64 : map->swizzle_unit ? 32 : 16;
        piece ^= piece / 128 % ((16 << map->swizzle) / unit) * unit;
        size_t global = (size_t)(position[0] + i) * copy.bits;
        bool is_inside = (unsigned)(position[0] + i) <= map->last_indices[0];
        for (int axis = 1; axis < copy.rank; axis++) {
            global += 8 * map->strides[axis - 1] * position[axis];
            is_inside &= (unsigned)position[axis] <= map->last_indices[axis];
        }
        if (copy.direction == LOAD) {
            if (i % per_piece == 0)
                memset(expected.shared + piece, 0, 16);
            put_bits(expected.shared + piece, (size_t)i % per_piece * copy.bits, copy.bits,
                     is_inside ? get_bits(data.tensor, global, copy.bits)
                               : map->fills_with_nan * 0x7ff77ff77ff77ff7ULL);
        } else if (is_inside) {
            uint64_t value =
                get_bits(data.shared + piece, (size_t)i % per_piece * copy.shared_bits, copy.bits);
            put_bits(expected.tensor, global, copy.bits,
                     copy.direction == STORE ? value
                                             : reduced(get_bits(data.tensor, global, 32), value));
        }
    }
    copy.rows++;
    copy.bytes += (int)map->box[0] * copy.bits / 8;
}

static void expect_tile(int *position, int axis)
{
    if (!axis)
        expect_row(position);
    for (int i = 0; axis && i < (int)data.map.box[axis]; i += data.map.steps[axis]) {
        position[axis] = copy.coordinates[axis] + i;
        expect_tile(position, axis - 1);
    }
}

/* The filter's corner moves through the bounding box, beginning at the coordinates. */
static void expect_pixels(int *position, int axis)
{
    const struct tensor_map *map = &data.map;
    if (!axis) {
        expect_row(position);
        return;
    }
    bool is_batch = axis == copy.rank - 1;
    int last = is_batch ? INT32_MAX : (int)map->last_indices[axis] + map->upper_corner[axis - 1];
    for (int i = copy.rows ? map->lower_corner[axis - 1] : copy.coordinates[axis];
         i <= last && copy.rows < (int)map->pixels; i += map->steps[axis]) {
        position[axis] = i + (is_batch ? 0 : copy.offsets[axis - 1]);
        expect_pixels(position, axis - 1);
    }
}

static void add_list(const int *values, int count, const char *after)
{
    for (int i = 0; i < count; i++)
        text_add(&body, "%s%d", i ? ", " : ", {", values[i]);
    text_add(&body, "}%s", after);
}

/* A load that counts other bytes than it should leaves the phase open, and traps. */
static void add_copy(void)
{
    static const char *const modes[][2] = {
        {"tile", "tile"}, {"im2col", "im2col_no_offs"}, {"tile::gather4", "tile::scatter4"}};
    const char *mode = modes[copy.mode][copy.direction != LOAD];
    int count = copy.mode == FOUR_ROWS ? 5 : copy.rank;
    if (copy.direction != LOAD) {
        text_add(&body,
                 "@first cp%s.async.bulk.tensor.%dd.global.shared::cta.%s.%s.bulk_group [map",
                 copy.direction == REDUCE ? ".reduce" : "", copy.rank, mode,
                 copy.direction == REDUCE ? reductions[copy.reduction] : "L2::cache_hint");
        add_list(copy.coordinates, count, "]");
        text_add(&body, ", [image+%d];", copy.shared_start);
        return;
    }
    text_add(&body,
             "mov.u32 i, image+%d; @first mbarrier.init.shared.b64 [i], 1;\n"
             "@first mbarrier.arrive.expect_tx.shared.b64 _, [i], %d;\n"
             "@first cp.async.bulk.tensor.%dd.shared::cta.global.%s.mbarrier::complete_tx::bytes "
             "[image+%d], [map",
             SHARED_BYTES, copy.bytes, copy.rank, mode, copy.shared_start);
    add_list(copy.coordinates, count, "], [i]");
    if (copy.mode == IM2COL)
        add_list(copy.offsets, copy.rank - 2, "");
    text_add(&body, "; bar.sync 0; mbarrier.test_wait.parity.shared.b64 p, [i], 0; @!p trap;");
}

/* Builds the map on the device, from zeros. */
static void add_replacements(const struct tensor_map *map)
{
#define REPLACE(field, type, format, ...)                                                          \
    text_add(&body, "@first tensormap.replace.tile." field ".b1024." type " [map], " format ";\n", \
             __VA_ARGS__)
    REPLACE("global_address", "b64", "%lu", map->address);
    REPLACE("rank", "b32", "%u", map->last_axis);
    REPLACE("elemtype", "b32", "%u", map->element);
    REPLACE("swizzle_mode", "b32", "%u", map->swizzle);
    REPLACE("swizzle_atomicity", "b32", "%u", map->swizzle_unit);
    REPLACE("fill_mode", "b32", "%u", map->fills_with_nan);
    for (int axis = 0; axis < copy.rank; axis++) {
        REPLACE("box_dim", "b32", "%d, %u", axis, map->box[axis]);
        REPLACE("global_dim", "b32", "%d, %u", axis, map->last_indices[axis] + 1);
        REPLACE("element_stride", "b32", "%d, %u", axis, map->steps[axis]);
        if (axis)
            REPLACE("global_stride", "b64", "%d, %lu", axis - 1, map->strides[axis - 1]);
    }
#undef REPLACE
}

START_TEST(tensor_copies)
{
    start(_i);
    memset(&copy, 0, sizeof copy);
    copy.mode = _i % 4 % 3;
    copy.direction = between(LOAD, copy.mode == FOUR_ROWS ? STORE : REDUCE);
    copy.rank = copy.mode == FOUR_ROWS ? 2 : between(copy.mode == IM2COL ? 3 : 1, 5);
    copy.reduction = between(0, COUNT_OF(reductions) - 1);
    copy.shared_start = 128 * between(0, 9);
    choose_map(&data.map);
    choose_start(&data.map);
    int position[MAX_TENSOR_RANK] = {copy.coordinates[0]};
    for (int row = 1; copy.mode == FOUR_ROWS && row <= 4; row++)
        expect_row((int[]){position[0], copy.coordinates[row]});
    if (copy.mode != FOUR_ROWS)
        (copy.mode == TILED ? expect_tile : expect_pixels)(position, copy.rank - 1);
    if (copy.mode != IM2COL && between(0, 1)) {
        add_replacements(&data.map);
        memset(&data.map, 0, sizeof data.map);
    }
    add_copy();
    run_and_compare();
}
END_TEST

/* Tensor memory. Its first WORDS columns are shown as each lane's data.words. */

#define ALLOCATE_AS(columns)                                                                     \
    "@leads tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [image+49152], " columns ";" \
    "bar.sync 0; ld.shared.u32 i, [image+49152];\n"
#define ALLOCATE ALLOCATE_AS("64")
#define FREE "bar.sync 0; @leads tcgen05.dealloc.cta_group::1.sync.aligned.b32 i, 64;"

static void add_registers(int count)
{
    for (int i = 0; i < count; i++)
        text_add(&body, "%sr%d", i ? ", " : " {", i);
    text_add(&body, "}");
}

static void store_all_columns(void)
{
    text_add(&body, ALLOCATE "tcgen05.st.sync.aligned.32x32b.x64.b32 [i],");
    add_registers(WORDS);
    text_add(&body, "; bar.sync 0;\n");
}

static void load_all_columns(void)
{
    text_add(&body, "bar.sync 0; tcgen05.ld.sync.aligned.32x32b.x64.b32");
    add_registers(WORDS);
    text_add(&body, ", [i];\n");
}

/* Each bit of a thread's number, and then of a register's, is worth so many lanes or columns. */
#define LANES(count) ((count) << 16)
static const struct {
    const char *name;
    int registers, weights[5 + 3];
} shapes[] = {
    {"32x32b.x8", 8, {LANES(1), LANES(2), LANES(4), LANES(8), LANES(16), 1, 2, 4}},
    {"16x64b.x8", 8, {LANES(8), 1, LANES(1), LANES(2), LANES(4), 2, 4, 8}},
    {"16x128b.x4", 8, {1, 2, LANES(1), LANES(2), LANES(4), LANES(8), 4, 8}},
    {"16x256b.x2", 8, {2, 4, LANES(1), LANES(2), LANES(4), 1, LANES(8), 8}},
    {"16x32bx2.x4", 4, {LANES(1), LANES(2), LANES(4), LANES(8), 10, 1, 2}},
};

START_TEST(loads_and_stores_of_tensor_memory)
{
    start(_i);
    __auto_type shape = &shapes[_i / 4];
    bool stores = _i & 1, packs = _i & 2;
    int address = between(0, 9) + (shape == shapes ? 0 : LANES(16) * between(0, 1));
    const char *split = shape->registers == 8 ? "" : packs ? ", 20" : ", 10";
    store_all_columns();
    text_add(&body, "tcgen05.%s.sync.aligned.%s%s.b32", stores ? "st" : "ld", shape->name,
             !packs   ? ""
             : stores ? ".unpack::16b"
                      : ".pack::16b");
    if (stores)
        text_add(&body, " [i+%d]%s,", address, split);
    add_registers(shape->registers);
    text_add(&body, stores ? ";\n" : ", [i+%d]%s;\n", address, split);
    if (stores)
        load_all_columns();
    text_add(&body, FREE);
    for (int thread = 0; thread < THREADS; thread++) {
        for (int r = 0; r < shape->registers; r++) {
            int offset = 0;
            for (int bit = 0; bit < 8; bit++)
                offset += ((thread % 32 + 32 * r) >> bit & 1) * shape->weights[bit];
            int lane = thread / 32 * 32 + ((address + offset) >> 16);
            int column = (address & 0xffff) + ((offset & 0xffff) << packs);
            for (int half = 0; half <= packs; half++) {
                size_t first = (size_t)16 * half;
                if (stores)
                    expected.words[lane][column + half] =
                        get_bits(&data.words[thread][r], first, 32 >> packs);
                else
                    put_bits(&expected.words[thread][r], first, 32 >> packs,
                             data.words[lane][column + half]);
            }
        }
    }
    run_and_compare();
}
END_TEST

START_TEST(a_load_may_reduce)
{
    start(_i);
    store_all_columns();
    text_add(&body, "tcgen05.ld.red.sync.aligned.32x32b.x2.%s {r0, r1}, r2, [i];" FREE,
             _i ? "max.abs.f32" : "min.s32");
    for (int thread = 0; thread < THREADS; thread++) {
        uint32_t *r = data.words[thread];
        r[0] &= ~(1U << 30), r[1] &= ~(1U << 30); /* so that neither is a NaN */
        memcpy(expected.words[thread], r, 2 * sizeof *r);
        expected.words[thread][2] = _i ? MAX(r[0] & INT32_MAX, r[1] & INT32_MAX)
                                       : (uint32_t)MIN((int32_t)r[0], (int32_t)r[1]);
    }
    run_and_compare();
}
END_TEST

static const struct {
    const char *name;
    int bytes, bits, first_rows[4];
} copies[] = {
    {"128x256b", 32, 8, {0, 32, 64, 96}},
    {"128x128b.b8x16.b6x16_p32", 16, 6, {0, 32, 64, 96}},
    {"64x128b.warpx2::02_13", 16, 8, {0, 32, 0, 32}},
    {"64x128b.warpx2::01_23", 16, 8, {0, 0, 32, 32}},
    {"32x128b.warpx4", 16, 8, {0, 0, 0, 0}},
};

START_TEST(copies_to_tensor_memory)
{
    enum { COLUMN = 12, LEADING = 128, STRIDE = 256 };
    start(_i);
    store_all_columns();
    text_add(&body, "@first tcgen05.cp.cta_group::1.%s [i+%d], %#lx;", copies[_i].name, COLUMN,
             1UL << 46 | (uint64_t)STRIDE << 28 | LEADING << 12);
    load_all_columns();
    text_add(&body, FREE);
    for (int lane = 0; lane < THREADS; lane++) {
        int row = copies[_i].first_rows[lane / 32] + lane % 32;
        for (int i = 0; i < copies[_i].bytes; i++)
            ((uint8_t *)&expected.words[lane][COLUMN])[i] =
                get_bits(&data.shared[row / 8 * STRIDE + row % 8 * 16 + i / 16 * LEADING],
                         (size_t)i % 16 * copies[_i].bits, copies[_i].bits);
    }
    run_and_compare();
}
END_TEST

/* ldmatrix and stmatrix. Thread i of the first warp names the row at byte 32i. */

static const struct {
    const char *name;
    int bits;
} byte_loads[] = {
    {"m8n16.x4.b8x16.b4x16_p64", 4},
    {"m8n16.x4.b8x16.b6x16_p32", 6},
    {"m16n16.x2.trans.b8", 8},
    {"m16n16.x2.trans.b8x16.b4x16_p64", 4},
    {"m16n16.x2.trans.b8x16.b6x16_p32", 6},
};

START_TEST(ldmatrix_of_bytes)
{
    start(_i);
    text_add(&body,
             "mul.lo.u32 i, t, 32; @leads ldmatrix.sync.aligned.shared.%s {r0, r1, r2, r3}, [i];",
             byte_loads[_i].name);
    bool transposes = strstr(byte_loads[_i].name, "trans");
    for (size_t lane = 0; lane < WARP_SIZE; lane++) {
        for (size_t i = 0; i < 16; i++) {
            size_t r = i / 4, along = lane % 4 * 4 + i % 4, line = lane / 4;
            size_t row = transposes ? r / 2 * 16 + along : r * 8 + line;
            size_t column = transposes ? r % 2 * 8 + line : along;
            ((uint8_t *)expected.words[lane])[i] =
                get_bits(data.shared + 32 * row, column * byte_loads[_i].bits, byte_loads[_i].bits);
        }
    }
    run_and_compare();
}
END_TEST

START_TEST(stmatrix_of_bytes)
{
    start(0);
    text_add(&body, "mul.lo.u32 i, t, 32; @leads stmatrix.sync.aligned.m16n8.x4.trans.shared.b8 "
                    "[i], {r0, r1, r2, r3};");
    for (size_t lane = 0; lane < WARP_SIZE; lane++)
        for (size_t i = 0; i < 16; i++)
            expected.shared[32 * (i / 4 * 8 + lane % 4 * 2 + i % 2) + lane / 4 + i / 2 % 2 * 8] =
                ((uint8_t *)data.words[lane])[i];
    run_and_compare();
}
END_TEST

START_TEST(the_address_of_a_parameter_fits_in_a_word)
{
    start(0);
    text_add(&body,
             "mov.b32 i, data; ld.param.u32 r0, [i+4]; cvt.u64.u32 x, i; cvta.param.u64 x, x;"
             "ld.u32 r1, [x];");
    for (int thread = 0; thread < THREADS; thread++) {
        expected.words[thread][0] = (uintptr_t)&data >> 32;
        expected.words[thread][1] = (uint32_t)(uintptr_t)&data;
    }
    run_and_compare();
}
END_TEST

#define STORE_BOX(rank, coordinates)                                                         \
    "cp.async.bulk.tensor." rank ".global.shared::cta.bulk_group [map, {" coordinates "}], " \
    "[image];"
#define PRODUCT(descriptor, instruction)                                                  \
    ALLOCATE "@first tcgen05.mma.cta_group::1.kind::f16 [i], " descriptor ", " descriptor \
             ", " instruction ", 0;"

static const struct {
    const char *body, *message;
} failures[] = {
    {STORE_BOX("2d", "0, 0"), "differ in their number of dimensions"},
    {STORE_BOX("1d", "3"), "a multiple of 16 bytes"},
    {STORE_BOX("1d", "-16"), "negative coordinate"},
    {"@first tensormap.replace.tile.box_dim.b1024.b32 [map], 0, 272;" STORE_BOX("1d", "0"),
     "from 1 to 256"},
    {"add.u64 map, map, 128;" STORE_BOX("1d", "0"), "not a tensor map"},
    {"cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [map, {0}], [image];",
     "no such reduction"},
    {ALLOCATE, "without freeing its tensor memory"},
    {ALLOCATE_AS("96"), "power of two"},
    {ALLOCATE ALLOCATE_AS("512"), "would wait"},
    {ALLOCATE "tcgen05.ld.sync.aligned.32x32b.x2.b32 {r0, r1}, [i+63];", "not allocated"},
    {ALLOCATE "tcgen05.ld.sync.aligned.32x32b.x1.b32 {r0}, [t];", "the same operands"},
    {"tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [image], 32;", "needs a cluster"},
    {PRODUCT("0", "0x8020010"), "must hold 1"},
    {PRODUCT("0x400000000000", "0x3020010"), "no such M and N"},
    {PRODUCT("0x400000000000", "0x8020110"), "a type of another kind"},
    {PRODUCT("0x400000000000", "0x8200010"), "not allocated"},
    {PRODUCT("0x400000003000", "0x8020010"), "illegal shared address 0x30000"},
    {"tcgen05.shift.cta_group::1.down [i];", "'.shift' is not supported"},
};

START_TEST(failures_are_explained)
{
    start(0);
    data.map = (struct tensor_map){
        .address = (uintptr_t)data.tensor, .last_indices = {99}, .box = {16}, .steps = {1}};
    text_add(&body, "%s", failures[_i].body);
    ck_assert(!try_body());
    ck_assert_msg(strstr(harness_error(&harness), failures[_i].message), "%s",
                  harness_error(&harness));
}
END_TEST

static void tear_down(void)
{
    harness_free(&harness);
    text_free(&body);
}

Suite *test_suite(void)
{
    TCase *tests = tcase_create("tile_moves");
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, tensor_copies, 0, CASES);
    tcase_add_loop_test(tests, loads_and_stores_of_tensor_memory, 0, 4 * COUNT_OF(shapes));
    tcase_add_loop_test(tests, a_load_may_reduce, 0, 2);
    tcase_add_loop_test(tests, copies_to_tensor_memory, 0, COUNT_OF(copies));
    tcase_add_loop_test(tests, ldmatrix_of_bytes, 0, COUNT_OF(byte_loads));
    tcase_add_test(tests, stmatrix_of_bytes);
    tcase_add_test(tests, the_address_of_a_parameter_fits_in_a_word);
    tcase_add_loop_test(tests, failures_are_explained, 0, COUNT_OF(failures));

    Suite *suite = suite_create("tile_moves");
    suite_add_tcase(suite, tests);
    return suite;
}
