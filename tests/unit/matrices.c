/* Tests the tensor core instructions on every SIMD set, against plain loops over whole matrices. */
#include <math.h>
#include <stdio.h>

#include "tests/unit/engine/harness.h"
#include "tests/unit/engine/random.h"
#include "tests/unit/suite.h"

enum { MOST = 256, REGISTERS = 8, PITCH = 512, SIMD_SETS = 3 };

struct format {
    const char *name;
    int bits, exponent_bits, fraction_bits;
    bool is_signed;
};

static const struct format f16 = {"f16", 16, 5, 10, true}, bf16 = {"bf16", 16, 8, 7, true},
                           tf32 = {"tf32", 32, 8, 10, true}, f32 = {"f32", 32, 8, 23, true},
                           f64 = {"f64", 64, 11, 52, true}, e4m3 = {"e4m3", 8, 4, 3, true},
                           e5m2 = {"e5m2", 8, 5, 2, true}, s32 = {"s32", 32, .is_signed = true},
                           s8 = {"s8", 8, .is_signed = true}, u8 = {"u8", .bits = 8},
                           s4 = {"s4", 4, .is_signed = true}, u4 = {"u4", .bits = 4},
                           b1 = {"b1", .bits = 1};

struct mma_form {
    int m, n, k;
    const struct format *a, *b, *c;
    const char *extra;      /* modifiers */
    const struct format *d; /* if it is not c */
};

/* Elements as their bits. */
typedef uint64_t matrix[MOST][MOST];
static matrix a, b, c, d;

/* The kernel's registers, as %a0 to %d7 for each lane; and for wmma, matrices in memory. */
static struct {
    _Alignas(32) uint64_t registers[4][REGISTERS][WARP_SIZE];
    uint8_t memory[4][32 * PITCH];
} data;

static struct harness harness;
static struct random generator;

static bool has(const struct mma_form *form, const char *modifier)
{
    return strstr(form->extra, modifier);
}

static uint64_t low_bits(uint64_t bits, int count)
{
    return bits & UINT64_MAX >> (64 - count);
}

static double value_of(const struct format *f, uint64_t bits)
{
    bool negative = f->is_signed && bits >> (f->bits - 1);
    if (!f->exponent_bits)
        return (double)bits - (negative ? ldexp(1, f->bits) : 0);
    bits >>= f->bits - 1 - f->exponent_bits - f->fraction_bits;
    int exponent = (int)low_bits(bits >> f->fraction_bits, f->exponent_bits);
    double fraction = ldexp((double)low_bits(bits, f->fraction_bits), -f->fraction_bits);
    return (negative ? -1 : 1) *
           ldexp(fraction + (exponent > 0), MAX(exponent, 1) + 1 - (1 << (f->exponent_bits - 1)));
}

/* Floats are small enough that no sum overflows a half. */
static void randomise(matrix elements, const struct format *f, int rows, int columns)
{
    for (int i = 0; i < rows * columns; i++) {
        uint64_t bits = low_bits(random_bits(&generator), f->bits);
        if (f->exponent_bits) {
            int shift = f->bits - 1 - f->exponent_bits, bias = (1 << (f->exponent_bits - 1)) - 1;
            uint64_t exponent = random_between(&generator, MAX(bias - 15, 0), bias + 2);
            bits = (bits & ~(low_bits(UINT64_MAX, f->exponent_bits) << shift)) | exponent << shift;
        } else if (f == &s32 && i % 2) {
            bits =
                (uint32_t)INT32_MAX + random_between(&generator, -200, 200); /* near either end */
        }
        elements[i / columns][i % columns] = bits;
    }
}

static double expected_at(const struct mma_form *form, int row, int column)
{
    double sum = value_of(form->c, c[row][column]);
    for (int k = 0; k < form->k; k++) {
        double x = value_of(form->a, a[row][k]), y = value_of(form->b, b[k][column]);
        if (form->c == &s32)
            sum += has(form, "xor") ? x != y : x * y;
        else
            sum = form->c == &f64 ? fma(x, y, sum) : fmaf((float)x, (float)y, (float)sum);
    }
    if (form->c == &s32)
        return has(form, "satfinite") ? fmax(INT32_MIN, fmin(sum, INT32_MAX))
                                      : (int32_t)(int64_t)sum;
    if (form->d != &f16)
        return sum;
    int last_place = MAX(ilogb(sum), -14) - 10;
    return ldexp(nearbyint(ldexp(sum, -last_place)), last_place);
}

static void check_product(const struct mma_form *form)
{
    for (int row = 0; row < form->m; row++)
        for (int column = 0; column < form->n; column++)
            if (value_of(form->d, d[row][column]) != expected_at(form, row, column))
                ck_abort_msg("m%dn%dk%d.%s%s: D[%d][%d] is %a, not %a", form->m, form->n, form->k,
                             form->a->name, form->extra, row, column,
                             value_of(form->d, d[row][column]), expected_at(form, row, column));
}

static int per_register(const struct format *f)
{
    return MAX(32 / f->bits, 1);
}

static void put(int operand, int lane, int index, const struct format *f, uint64_t bits)
{
    data.registers[operand][index / per_register(f)][lane] |= bits
                                                              << index % per_register(f) * f->bits;
}

static uint64_t get(int operand, int lane, int index, const struct format *f)
{
    return low_bits(data.registers[operand][index / per_register(f)][lane] >>
                        index % per_register(f) * f->bits,
                    f->bits);
}

static void add_registers(struct text *text, const char *before, char name, int count,
                          const char *after)
{
    text_add(text, "%s{", before);
    for (int i = 0; i < count; i++)
        text_add(text, "%s%%%c%d", i ? ", " : "", name, i);
    text_add(text, "}%s", after);
}

/* Runs one warp through `body`, in which %memory is the address of data.memory. */
static bool run_body(const char *body, int register_bits)
{
    static struct text ptx; /* the harness borrows it */
    text_free(&ptx);
    text_add(&ptx,
             PTX_HEADER
             ".entry k(.param .u64 data) { .shared .align 16 .b8 tiles[1024];\n"
             ".reg .b%d %%a<8>, %%b<8>, %%c<8>, %%d<8>; .reg .b64 %%mine, %%memory, %%p;\n"
             ".reg .b32 %%lane, %%r; .reg .pred %%q; ld.param.u64 %%memory, [data];\n"
             "mov.u32 %%lane, %%laneid; mad.wide.u32 %%mine, %%lane, 8, %%memory;\n"
             "add.u64 %%memory, %%memory, %zu;\n",
             register_bits, sizeof data.registers);
    for (int i = 0; i < 4 * REGISTERS; i++)
        text_add(&ptx, "ld.b%d %%%c%d, [%%mine+%d];\n", register_bits, 'a' + i / REGISTERS,
                 i % REGISTERS, i * WARP_SIZE * 8);
    text_add(&ptx, "%s\n", body);
    for (int i = 3 * REGISTERS; i < 4 * REGISTERS; i++)
        text_add(&ptx, "st.b%d [%%mine+%d], %%d%d;\n", register_bits, i * WARP_SIZE * 8,
                 i % REGISTERS);
    text_add(&ptx, "}");
    harness_free(&harness);
    return harness_load(&harness, ptx.chars) &&
           harness_run(&harness, "k", EXTENT(1), EXTENT(WARP_SIZE), &data);
}

static void run(struct text *body, int register_bits)
{
    ck_assert_msg(run_body(body->chars, register_bits), "%s", harness_error(&harness));
    text_free(body);
}

/* Each test is a process of its own, and reads the options afresh. */
static void start(int index)
{
    setenv("ACCEL_SIMD", (const char *[]){"portable", "avx2", "avx512"}[index % SIMD_SETS], true);
    generator.state = test_seed() + index;
}

static struct mma_form start_product(const struct mma_form *forms, int index)
{
    start(index);
    struct mma_form form = forms[index / SIMD_SETS];
    form.d = form.d ?: form.c;
    randomise(a, form.a, form.m, form.k);
    randomise(b, form.b, form.k, form.n);
    randomise(c, form.c, form.m, form.n);
    return form;
}

/* `elements` is how many each lane has of D, A and B. */
static void run_mma(const struct mma_form *f, const char *layouts, const int elements[3],
                    const char *rest)
{
    struct text body = {0};
    text_add(&body, "mma.sync.aligned.m%dn%dk%d.%s.%s.%s.%s.%s%s", f->m, f->n, f->k, layouts,
             f->d->name, f->a->name, f->b->name, f->c->name, f->extra);
    add_registers(&body, " ", 'd', elements[0] / per_register(f->d), ", ");
    add_registers(&body, "", 'a', elements[1] / per_register(f->a), ", ");
    add_registers(&body, "", 'b', elements[2] / per_register(f->b), ", ");
    add_registers(&body, "", 'c', elements[0] / per_register(f->c), rest);
    run(&body, MAX(f->a->bits, 32));
}

/* `held` is A as the registers hold it, `columns` wide. */
static void compute_mma(const struct mma_form *f, matrix held, int columns, const char *rest)
{
    const int elements[] = {f->m / 4, f->m * columns / WARP_SIZE, f->k / 4};
    const int run = per_register(f->a), halves = f->m / 8;
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        int group = lane / 4, member = lane % 4;
        for (int i = 0; i < elements[1]; i++)
            put(0, lane, i, f->a,
                held[group + i / run % halves * 8]
                    [(i / run / halves * 4 + member) * run + i % run]);
        for (int i = 0; i < elements[2]; i++)
            put(1, lane, i, f->b, b[(i / run * 4 + member) * run + i % run][group]);
        for (int i = 0; i < elements[0]; i++)
            put(2, lane, i, f->c, c[group + i / 2 * 8][member * 2 + i % 2]);
    }
    run_mma(f, "row.col", elements, rest);
    for (int lane = 0; lane < WARP_SIZE; lane++)
        for (int i = 0; i < elements[0]; i++)
            d[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2] = get(3, lane, i, f->d);
}

#define FORM(m, n, k, a, b, c, ...)                        \
    {                                                      \
        m, n, k, &(a), &(b), &(c), .extra = "" __VA_ARGS__ \
    }

static const struct mma_form dense_forms[] = {
    FORM(16, 8, 8, f16, f16, f16),
    FORM(16, 8, 8, f16, f16, f32),
    FORM(16, 8, 16, f16, f16, f16),
    FORM(16, 8, 16, f16, f16, f32),
    FORM(16, 8, 8, bf16, bf16, f32),
    FORM(16, 8, 16, bf16, bf16, f32),
    FORM(16, 8, 4, tf32, tf32, f32),
    FORM(16, 8, 8, tf32, tf32, f32),
    FORM(16, 8, 16, e4m3, e5m2, f16),
    FORM(16, 8, 32, e5m2, e4m3, f32),
    FORM(8, 8, 4, f64, f64, f64),
    FORM(16, 8, 4, f64, f64, f64, ".rn"),
    FORM(16, 8, 8, f64, f64, f64),
    FORM(16, 8, 16, f64, f64, f64),
    FORM(8, 8, 16, s8, u8, s32),
    FORM(16, 8, 16, u8, u8, s32, ".satfinite"),
    FORM(16, 8, 32, s8, s8, s32),
    FORM(16, 8, 32, u8, s8, s32, ".satfinite"),
    FORM(8, 8, 32, s4, u4, s32),
    FORM(16, 8, 32, u4, s4, s32, ".satfinite"),
    FORM(16, 8, 64, s4, s4, s32),
    FORM(8, 8, 128, b1, b1, s32, ".xor.popc"),
    FORM(16, 8, 128, b1, b1, s32, ".and.popc"),
    FORM(16, 8, 256, b1, b1, s32, ".xor.popc"),
};

START_TEST(dense_products)
{
    struct mma_form form = start_product(dense_forms, _i);
    compute_mma(&form, a, form.k, ";");
    check_product(&form);
}
END_TEST

enum { SPARSE_FLOAT_FORMS = 5 }; /* which come first */

static const struct mma_form sparse_forms[] = {
    FORM(16, 8, 16, f16, f16, f16, ".sp"),
    FORM(16, 8, 32, bf16, bf16, f32, ".sp::ordered_metadata"),
    FORM(16, 8, 8, tf32, tf32, f32, ".sp"),
    FORM(16, 8, 16, tf32, tf32, f32, ".sp"),
    FORM(16, 8, 64, e4m3, e5m2, f32, ".sp"),
    FORM(16, 8, 32, s8, u8, s32, ".sp"),
    FORM(16, 8, 64, s8, s8, s32, ".sp.satfinite"),
    FORM(16, 8, 64, u4, s4, s32, ".sp"),
    FORM(16, 8, 128, s4, s4, s32, ".sp"),
};

/* Zeroes half of the `width` elements of A from `first`, copies the rest to `kept`, and gives the
 * four bits that say which those are. */
static uint64_t thin_out(uint64_t *first, int width, uint64_t *kept)
{
    static const int patterns[] = {0x4, 0xe, 0x8, 0x9, 0xc, 0xd};
    int pattern = patterns[random_below(&generator, width == 2 ? 2 : COUNT_OF(patterns))];
    for (int i = 0; i < width; i++) {
        if (i * 4 / width == pattern % 4 || i * 4 / width == pattern / 4)
            *kept++ = first[i];
        else
            first[i] = 0;
    }
    return pattern;
}

/* Zeroes half of A at random, and multiplies what is left. */
static void compute_sparse_mma(struct mma_form form)
{
    static matrix kept;
    int width = form.a == &tf32 ? 2 : form.a->bits == 4 ? 8 : 4, groups = form.k / width;
    int holders = groups / 4, selector = (int)random_below(&generator, 4 / holders);
    for (int row = 0; row < form.m; row++) {
        for (int g = 0; g < groups; g++) {
            bool small = form.a->bits < 16;
            int holder = small ? g / 8 * 2 + row / 8 : g / 4,
                field = small ? g % 8 : row / 8 * 4 + g % 4;
            data.registers[0][7][row % 8 * 4 + selector * holders + holder] |=
                thin_out(a[row] + (ptrdiff_t)g * width, width, kept[row] + g * width / 2)
                << 4 * field;
        }
    }
    char rest[32];
    snprintf(rest, sizeof rest, ", %%a7, %d;", selector);
    compute_mma(&form, kept, form.k / 2, rest);
}

START_TEST(sparse_products)
{
    struct mma_form form = start_product(sparse_forms, _i);
    compute_sparse_mma(form);
    check_product(&form);
}
END_TEST

static uint64_t infinity_of(const struct format *f)
{
    return low_bits(UINT64_MAX, f->exponent_bits) << (f->bits - 1 - f->exponent_bits);
}

/* Each column of B has one infinity or NaN, which must reach only the rows of A that store an
 * element for it. */
START_TEST(a_sparse_product_multiplies_only_what_is_stored)
{
    struct mma_form form = start_product(sparse_forms, _i);
    for (int i = 0; i < form.m * form.k; i++)
        a[i / form.k][i % form.k] |= 1; /* so that only what is not stored is 0 */
    int special_k[8], skipped = 0;
    for (int column = 0; column < form.n; column++) {
        special_k[column] = (int)random_below(&generator, form.k);
        b[special_k[column]][column] =
            column % 2 ? infinity_of(form.b) : low_bits(UINT64_MAX, form.b->bits);
    }
    compute_sparse_mma(form);

    for (int column = 0; column < form.n; column++) {
        b[special_k[column]][column] = 0;
        for (int row = 0; row < form.m; row++) {
            if (a[row][special_k[column]]) {
                ck_assert_uint_eq(d[row][column] & infinity_of(form.d), infinity_of(form.d));
            } else {
                ck_assert_double_eq(value_of(form.d, d[row][column]),
                                    expected_at(&form, row, column));
                skipped++;
            }
        }
    }
    ck_assert(skipped > 0 && skipped < form.m * form.n);
}
END_TEST

static const struct mma_form quad_pair_forms[] = {
    FORM(8, 8, 4, f16, f16, f16),
    FORM(8, 8, 4, f16, f16, f32),
    FORM(8, 8, 4, f16, f16, f16, , &f32),
};

static uint64_t *quad_pair_element(matrix m, const struct format *f, int lane, int i)
{
    int upper = lane / 16 * 4;
    return f == &f16 ? &m[upper + lane % 4][i]
                     : &m[upper + (lane & 1) + (i & 2)][(i & 4) + (lane & 2) + (i & 1)];
}

/* Of the warp's four products, the three that are not looked at are of zeros. */
START_TEST(products_in_quad_pairs)
{
    struct mma_form f = start_product(quad_pair_forms, _i / 4);
    int pair = _i % 4, a_by_column = _i % 2, b_by_column = _i / 2 % 2;
    for (int line = 0; line < 8; line++) {
        int lane = line / 4 * 16 + pair * 4 + line % 4, upper = line & 4;
        for (int i = 0; i < 4; i++) {
            put(0, lane, i, f.a, a_by_column ? a[upper + i][line % 4] : a[line][i]);
            put(1, lane, i, f.b, b_by_column ? b[i][line] : b[line % 4][upper + i]);
        }
        for (int i = 0; i < 8; i++)
            put(2, lane, i, f.c, *quad_pair_element(c, f.c, lane, i));
    }
    run_mma(&f, (const char *[]){"row.row", "col.row", "row.col", "col.col"}[_i % 4],
            (int[]){8, 4, 4}, ";");
    for (int lane = 0; lane < WARP_SIZE; lane++)
        for (int i = 0; i < 8 && lane / 4 % 4 == pair; i++)
            *quad_pair_element(d, f.d, lane, i) = get(3, lane, i, f.d);
    check_product(&f);
}
END_TEST

static const struct mma_form wmma_forms[] = {
    FORM(16, 16, 16, f16, f16, f32),   FORM(16, 16, 16, f16, f16, f16, , &f32),
    FORM(8, 32, 16, f16, f16, f16),    FORM(32, 8, 16, f16, f16, f32, , &f16),
    FORM(16, 16, 16, bf16, bf16, f32), FORM(8, 32, 16, bf16, bf16, f32),
    FORM(32, 8, 16, bf16, bf16, f32),  FORM(16, 16, 8, tf32, tf32, f32),
    FORM(16, 16, 16, s8, s8, s32),     FORM(8, 32, 16, u8, u8, s32, ".satfinite"),
    FORM(32, 8, 16, s8, s8, s32),      FORM(8, 8, 4, f64, f64, f64),
    FORM(8, 8, 32, s4, s4, s32),       FORM(8, 8, 128, b1, b1, s32, ".xor.popc"),
};

/* One of wmma's four matrices. */
struct operand {
    uint64_t (*elements)[MOST];
    const struct format *format;
    int rows, columns;
    bool by_column, padded;
};

static void exchange_with_memory(const struct operand *o, uint8_t *memory, bool reads)
{
    int bits = o->format->bits;
    int pitch = o->padded ? PITCH * 8 : (o->by_column ? o->rows : o->columns) * bits;
    for (int i = 0; i < o->rows * o->columns; i++) {
        int row = i / o->columns, column = i % o->columns;
        int at = o->by_column ? column * pitch + row * bits : row * pitch + column * bits;
        if (reads)
            memcpy(&o->elements[row][column], memory + at / 8, bits / 8);
        for (int bit = 0; bit < bits && !reads; bit++, at++)
            memory[at / 8] |= (o->elements[row][column] >> bit & 1) << at % 8;
    }
}

static int fragment_length(const struct operand *o, int index)
{
    return index < 2 && o->format == &f16
               ? 8
               : o->rows * o->columns / WARP_SIZE / per_register(o->format);
}

static void add_transfer(struct text *body, const struct mma_form *f, const struct operand *o,
                         int index)
{
    text_add(body, "add.u64 %%p, %%memory, %zu; wmma.%s.%c.sync.aligned.%s.m%dn%dk%d.%s",
             index * sizeof data.memory[0], index < 3 ? "load" : "store", 'a' + index,
             o->by_column ? "col" : "row", f->m, f->n, f->k, o->format->name);
    add_registers(body, index < 3 ? " " : " [%p], ", (char)('a' + index), fragment_length(o, index),
                  index < 3 ? ", [%p]" : "");
    if (o->padded)
        text_add(body, ", %d", PITCH * 8 / o->format->bits);
    text_add(body, ";\n");
}

START_TEST(wmma_products)
{
    struct mma_form f = start_product(wmma_forms, _i);
    bool turned = _i % SIMD_SETS == 1, can_turn = f.a->bits >= 8, padded = _i % SIMD_SETS != 0;
    const struct operand operands[] = {{a, f.a, f.m, f.k, turned && can_turn, padded},
                                       {b, f.b, f.k, f.n, !(turned && can_turn), padded},
                                       {c, f.c, f.m, f.n, turned, padded},
                                       {d, f.d, f.m, f.n, !turned, padded}};
    struct text body = {0};
    for (int i = 0; i < 3; i++) {
        exchange_with_memory(&operands[i], data.memory[i], false);
        add_transfer(&body, &f, &operands[i], i);
    }
    text_add(&body, "wmma.mma.sync.aligned.%s.m%dn%dk%d%s.%s",
             operands[0].by_column ? "col.row" : "row.col", f.m, f.n, f.k, f.extra, f.d->name);
    if (f.a != &f16)
        text_add(&body, ".%s.%s", f.a->name, f.b->name);
    text_add(&body, ".%s", f.c->name);
    for (int i = 3; i < 7; i++)
        add_registers(&body, " ", (char)('a' + i % 4), fragment_length(&operands[i % 4], i % 4),
                      i < 6 ? "," : ";\n");
    add_transfer(&body, &f, &operands[3], 3);
    run(&body, MAX(f.a->bits, 32));
    exchange_with_memory(&operands[3], data.memory[3], true);
    check_product(&f);
}
END_TEST

/* Each lane names a line of `tiles`, in an order that is not theirs. */
#define LINE_ADDRESS "mov.u32 %r, tiles; xor.b32 %c0, %lane, 5; mad.lo.u32 %r, %c0, 32, %r;\n"
#define STORE_A "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%r+16], {%a0, %a1, %a2, %a3};"
#define STORE_LINES "st.shared.v4.b32 [%r+16], {%a0, %a1, %a2, %a3};"
#define LOAD_D "ldmatrix.sync.aligned.m8n8.x4.shared::cta.b16 {%d0, %d1, %d2, %d3}, [%r+16];"

enum arrangement { AS_LINES, AS_TILES, AS_TRANSPOSED_TILES };

static const struct {
    const char *body;
    int count;
    enum arrangement a, d;
} movements[] = {
    {STORE_LINES LOAD_D, 4, AS_LINES, AS_TILES},
    {STORE_LINES "cvt.u64.u32 %p, %r; cvta.shared.u64 %p, %p;"
                 "ldmatrix.sync.aligned.x2.trans.m8n8.b16 {%d0, %d1}, [%p+16];",
     2, AS_LINES, AS_TRANSPOSED_TILES},
    {STORE_A "ld.shared.v4.b32 {%d0, %d1, %d2, %d3}, [%r+16];", 4, AS_TILES, AS_LINES},
    {"stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%r+16], {%a0};" LOAD_D, 1,
     AS_TRANSPOSED_TILES, AS_TILES},
    {"movmatrix.sync.aligned.m8n8.trans.b16 %d0, %a0;", 1, AS_TILES, AS_TRANSPOSED_TILES},
    /* Half the warp comes late. */
    {"setp.lt.u32 %q, %lane, 16; mov.u32 %c1, 9; @%q bra on; late: nanosleep.u32 1; sub.u32 %c1, "
     "%c1, 1;"
     "setp.ne.u32 %q, %c1, 0; @%q bra late; on:" STORE_A LOAD_D,
     4, AS_TILES, AS_TILES},
};

static uint64_t tile_element(int operand, enum arrangement how, int tile, int row, int column)
{
    if (how == AS_LINES)
        return get(operand, tile * 8 + row, column, &f16);
    return how == AS_TILES ? get(operand, row * 4 + column / 2, tile * 2 + column % 2, &f16)
                           : get(operand, column * 4 + row / 2, tile * 2 + row % 2, &f16);
}

START_TEST(tiles_move)
{
    start(_i);
    __auto_type movement = &movements[_i / SIMD_SETS];
    for (int i = 0; i < 4 * WARP_SIZE; i++)
        data.registers[0][i % 4][i / 4] = (uint32_t)random_bits(&generator);
    struct text body = {0};
    text_add(&body, "%s%s", LINE_ADDRESS, movement->body);
    run(&body, 32);
    for (int i = 0; i < movement->count * 64; i++)
        ck_assert_uint_eq(tile_element(3, movement->d, i / 64, i / 8 % 8, i % 8),
                          tile_element(0, movement->a, i / 64, i / 8 % 8, i % 8));
}
END_TEST

#define SMALL_PRODUCT " {%d0, %d1, %d2, %d3}, {%a0, %a1}, {%b0}, {%c0, %c1, %c2, %c3};"

START_TEST(invalid_products_give_the_canonical_nan)
{
    start(_i);
    data.registers[0][0][0] = 0x7c00; /* infinity, which meets zeros */
    ck_assert(run_body("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32" SMALL_PRODUCT, 32));
    for (int lane = 0; lane < WARP_SIZE; lane++)
        ck_assert_uint_eq(data.registers[3][1][lane], lane < 4 ? 0x7fffffff : 0);
}
END_TEST

START_TEST(a_double_product_keeps_a_nan)
{
    const uint64_t in_a = 0x7ff80000000007a2, in_c = 0xfff8123400000000;
    start(_i);
    data.registers[0][0][1] = in_a; /* in the row of lanes 0 to 3 */
    data.registers[2][1][2] = data.registers[2][1][9] = in_c;
    ck_assert(run_body("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 "
                       "{%d0, %d1}, {%a0}, {%b0}, {%c0, %c1};",
                       64));
    for (int lane = 0; lane < WARP_SIZE; lane++)
        ck_assert_uint_eq(data.registers[3][1][lane], lane < 4 ? in_a : lane == 9 ? in_c : 0);
}
END_TEST

static const struct {
    const char *body, *message;
} failures[] = {
    {"mma.sync.aligned.m16n8k8.row.col.f32.f16.bf16.f32" SMALL_PRODUCT, "these types"},
    {"mma.sync.aligned.m16n8k8.col.row.f32.f16.f16.f32" SMALL_PRODUCT, "no such shape"},
    {"mma.sync.aligned.m16n8k256.row.col.f32.f16.f16.f32" SMALL_PRODUCT, "no such shape"},
    {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32" SMALL_PRODUCT, "needs 4 elements"},
    {"wmma.load.a.sync.aligned.row.m32n8k16.f64 {%a0}, [%memory];", "no such shape"},
    {"mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e3m2.e2m3.f32" SMALL_PRODUCT,
     "needs .target sm_1"},
    {"wgmma.fence.sync.aligned;", "needs .target sm_90a, and this is for sm_100"},
    {"tcgen05.fence::before_thread_sync;", "tcgen05"},
    {"mov.u32 %r, tiles; mad.lo.u32 %r, %lane, 8, %r;" LOAD_D,
     "misaligned shared address 0x18; block (0,0,0), thread (1,"},
    {"mov.u32 %r, tiles; mad.lo.u32 %r, %lane, 0x200, %r;" LOAD_D,
     "illegal shared address 0x610; block (0,0,0), thread (3,"},
};

START_TEST(failures_are_explained)
{
    ck_assert(!run_body(failures[_i].body, 32));
    ck_assert_msg(strstr(harness_error(&harness), failures[_i].message), "%s",
                  harness_error(&harness));
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("matrices");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, dense_products, 0, SIMD_SETS * COUNT_OF(dense_forms));
    tcase_add_loop_test(tests, sparse_products, 0, SIMD_SETS * COUNT_OF(sparse_forms));
    tcase_add_loop_test(tests, a_sparse_product_multiplies_only_what_is_stored, 0,
                        SIMD_SETS * SPARSE_FLOAT_FORMS);
    tcase_add_loop_test(tests, products_in_quad_pairs, 0,
                        COUNT_OF(quad_pair_forms) * SIMD_SETS * 4);
    tcase_add_loop_test(tests, wmma_products, 0, SIMD_SETS * COUNT_OF(wmma_forms));
    tcase_add_loop_test(tests, tiles_move, 0, SIMD_SETS * COUNT_OF(movements));
    tcase_add_loop_test(tests, invalid_products_give_the_canonical_nan, 0, SIMD_SETS);
    tcase_add_loop_test(tests, a_double_product_keeps_a_nan, 0, SIMD_SETS);
    tcase_add_loop_test(tests, failures_are_explained, 0, COUNT_OF(failures));

    Suite *suite = suite_create("matrices");
    suite_add_tcase(suite, tests);
    return suite;
}
