/* Tests the linking of PTX units: names across units, variables and their initialisers, and a
 * kernel's kernel_info. */
#include <string.h>

#include "tests/unit/engine/harness.h"
#include "tests/unit/suite.h"

static struct harness harness;

static void tear_down(void)
{
    harness_free(&harness);
}

/* The units are named a.ptx and b.ptx, and come in the order that `swapped` says. */
static bool link_pair(const char *a, const char *b, bool swapped)
{
    static struct ptx_text units[2];
    units[swapped] = (struct ptx_text){.name = "a.ptx", .text = a};
    units[!swapped] = (struct ptx_text){.name = "b.ptx", .text = b};
    return harness_link(&harness, units, COUNT_OF(units));
}

static void load(const char *ptx)
{
    ck_assert_msg(harness_load(&harness, ptx), "%s", harness_error(&harness));
}

static void *variable(const char *name)
{
    void *address = harness_variable(&harness, name);
    ck_assert_msg(address, "%s: %s", name, harness_error(&harness));
    return address;
}

/* A kernel that stores %value. */
#define KERNEL(name, statements)                                      \
    ".visible .entry " name "(.param .u64 out) {\n"                   \
    ".reg .b32 %value, %other; .reg .b64 %address;\n" statements "\n" \
    "ld.param.u64 %address, [out]; st.global.u32 [%address], %value; ret;\n}\n"
#define FUNCTION(linkage, name, statements)                                     \
    linkage " .func (.param .b32 r) " name "() { .reg .b32 %value; " statements \
            " st.param.b32 [r], %value; ret; }\n"
#define RETURNING(linkage, name, value) FUNCTION(linkage, name, "mov.b32 %value, " value ";")
#define DECLARED(name) ".extern .func (.param .b32 r) " name "();\n"
#define CALL(name) "{ .param .b32 got; call (got), " name ", (); ld.param.b32 %value, [got]; }"
#define CALL_ADDRESS                                                 \
    "{ .param .b32 got; type: .callprototype (.param .b32 _) _ (); " \
    "call (got), %address, (), type; ld.param.b32 %value, [got]; }"
#define LOAD(name) "ld.global.u32 %value, [" name "];"

static uint32_t result_of(const char *kernel_name)
{
    uint32_t result = 0;
    ck_assert_msg(harness_run(&harness, kernel_name, EXTENT(1), EXTENT(1), &result), "%s",
                  harness_error(&harness));
    return result;
}

/* Kernel k must give 42, in either order of the units. */
static const struct {
    const char *what, *a, *b;
} links[] = {
    /* clang-format off */
    {"an external function",
     PTX_HEADER DECLARED("f") KERNEL("k", CALL("f")),
     PTX_HEADER RETURNING(".visible", "f", "42")},
    {"an external variable",
     PTX_HEADER ".extern .global .u32 x;" KERNEL("k", LOAD("x")),
     PTX_HEADER ".visible .global .u32 x = 42;"},
    {"an external array of unknown size",
     PTX_HEADER ".extern .const .u32 x[];" KERNEL("k", "ld.const.u32 %value, [x+8];"),
     PTX_HEADER ".visible .const .u32 x[3] = {1, 2, 42};"},
    {"a strong function over a weak one",
     PTX_HEADER RETURNING(".weak", "f", "1") KERNEL("k", CALL("f")),
     PTX_HEADER RETURNING(".visible", "f", "42")},
    {"a strong variable over a weak one",
     PTX_HEADER ".weak .global .u32 x = 1;" KERNEL("k", LOAD("x")),
     PTX_HEADER ".visible .global .u32 x = 42;"},
    {"weak variables merge",
     PTX_HEADER ".weak .global .u32 x;" DECLARED("f")
                KERNEL("k", "st.global.u32 [x], 42;" CALL("f")),
     PTX_HEADER ".weak .global .u32 x;" FUNCTION(".visible", "f", LOAD("x"))},
    {"an internal function over another unit's visible one",
     PTX_HEADER RETURNING("", "f", "42") KERNEL("k", CALL("f")),
     PTX_HEADER RETURNING(".visible", "f", "1")},
    {"internal variables stay apart",
     PTX_HEADER ".global .u32 x = 40;" DECLARED("f")
                KERNEL("k", CALL("f") "ld.global.u32 %other, [x]; add.u32 %value, %value, %other;"),
     PTX_HEADER ".global .u32 x = 2;" FUNCTION(".visible", "f", LOAD("x"))},
    {"a callee's internal functions are its own unit's",
     PTX_HEADER RETURNING("", "g", "1") DECLARED("f") KERNEL("k", CALL("g") CALL("f")),
     PTX_HEADER RETURNING("", "g", "42") FUNCTION(".visible", "f", CALL("g"))},
    {"a call back into the first unit",
     PTX_HEADER RETURNING(".visible", "g", "42") DECLARED("f") KERNEL("k", CALL("f")),
     PTX_HEADER DECLARED("g") FUNCTION(".visible", "f", CALL("g"))},
    {"a definition after its declaration",
     PTX_HEADER ".func (.param .b32 r) f();" KERNEL("k", CALL("f")) RETURNING("", "f", "42"),
     PTX_HEADER},
    {"an unused declaration that nothing defines",
     PTX_HEADER DECLARED("nowhere") KERNEL("k", "mov.b32 %value, 42;"),
     PTX_HEADER},
    {"the address of another unit's variable",
     PTX_HEADER ".extern .global .u32 x[2]; .global .u64 p = generic(x)+4;"
                KERNEL("k", "ld.global.u64 %address, [p]; ld.u32 %value, [%address];"),
     PTX_HEADER ".visible .global .u32 x[2] = {1, 42};"},
    {"a table of functions that only the initialiser names",
     PTX_HEADER ".extern .global .u64 table[2];"
                KERNEL("k", "ld.global.u64 %address, [table+8];" CALL_ADDRESS),
     PTX_HEADER RETURNING("", "f", "1") RETURNING("", "g", "42")
                ".visible .global .u64 table[2] = {f, g};"},
    {"shared memory that a callee in another unit declares",
     PTX_HEADER DECLARED("f") KERNEL("k", ".shared .u32 s; st.shared.u32 [s], 42;" CALL("f")
                                          "ld.shared.u32 %value, [s];"),
     PTX_HEADER ".shared .u32 s;"
                FUNCTION(".visible", "f", "st.shared.u32 [s], 1; mov.b32 %value, 0;")},
    /* clang-format on */
};

START_TEST(names_resolve)
{
    ck_assert_msg(link_pair(links[_i / 2].a, links[_i / 2].b, _i % 2), "%s: %s", links[_i / 2].what,
                  harness_error(&harness));
    uint32_t result = result_of("k");
    ck_assert_msg(result == 42, "%s: got %u", links[_i / 2].what, result);
}
END_TEST

/* The message names `culprit`. */
static const struct {
    const char *a, *b;
} broken_links[] = {
    {PTX_HEADER DECLARED("culprit") KERNEL("k", CALL("culprit")), PTX_HEADER},
    {PTX_HEADER DECLARED("culprit") KERNEL("k", CALL("culprit")),
     PTX_HEADER RETURNING("", "culprit", "1")},
    {PTX_HEADER ".extern .global .u32 culprit;\n" KERNEL("k", LOAD("culprit")),
     PTX_HEADER ".global .u32 culprit;"},
    {PTX_HEADER DECLARED("culprit") KERNEL("k", CALL("culprit")),
     PTX_HEADER ".visible .global .u32 culprit;"},
    {PTX_HEADER DECLARED("culprit") KERNEL("k", CALL("culprit")),
     PTX_HEADER ".visible .func (.param .b32 r) culprit(.param .b64 x) { ret; }"},
};

START_TEST(unresolved_names_are_refused)
{
    ck_assert(!link_pair(broken_links[_i].a, broken_links[_i].b, false) ||
              harness_find(&harness, "k") == LOOKUP_INVALID);
    ck_assert_msg(strstr(harness.diag.text, "culprit") && strstr(harness.diag.text, "a.ptx:"), "%s",
                  harness.diag.text);
}
END_TEST

START_TEST(the_host_finds_visible_names_first)
{
    ck_assert(link_pair(PTX_HEADER ".global .u32 x = 1; .global .u32 own = 3;",
                        PTX_HEADER ".visible .global .u32 x = 2;" RETURNING(".visible", "f", "0"),
                        _i));
    ck_assert_uint_eq(*(uint32_t *)variable("x"), 2);
    ck_assert_uint_eq(*(uint32_t *)variable("own"), 3);

    const struct variable *found;
    ck_assert_int_eq(program_variable(harness.program, "y", &found, &harness.diag), LOOKUP_ABSENT);
    ck_assert_int_eq(program_variable(harness.program, "f", &found, &harness.diag), LOOKUP_ABSENT);
    ck_assert_int_eq(harness_find(&harness, "f"), LOOKUP_ABSENT);
    ck_assert_int_eq(harness_find(&harness, "x"), LOOKUP_ABSENT);
}
END_TEST

START_TEST(kernels_and_the_host_share_a_variable)
{
    load(PTX_HEADER ".global .u32 x = 5;\n" KERNEL("first", "atom.global.add.u32 %value, [x], 1;")
             KERNEL("second", LOAD("x")));
    ck_assert_uint_eq(result_of("first"), 5);
    ck_assert_uint_eq(*(uint32_t *)variable("x"), 6);
    *(uint32_t *)variable("x") = 9;
    ck_assert_uint_eq(result_of("second"), 9);
}
END_TEST

#define BYTES(type, ...) (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__})

static const struct {
    const char *ptx;
    const void *bytes;
    size_t size;
} initialisers[] = {
    {PTX_HEADER ".global .u32 x;", BYTES(uint32_t, 0)},
    {PTX_HEADER ".global .s16 x[4] = {-1, 2};", BYTES(int16_t, -1, 2, 0, 0)},
    {PTX_HEADER ".const .b8 x[] = {104, 105, 255};", BYTES(uint8_t, 104, 105, 255)},
    {PTX_HEADER ".global .u64 x = 0xfedcba9876543210;", BYTES(uint64_t, 0xfedcba9876543210)},
    {PTX_HEADER ".global .f32 x[3] = {0.5, 0f40400000, -1e2};", BYTES(float, 0.5F, 3, -100)},
    {PTX_HEADER ".global .f64 x[2] = {0.1, 0dC000000000000000};", BYTES(double, 0.1, -2)},
    {PTX_HEADER ".global .u32 x[2][3] = {{1}, {4, 5}};", BYTES(uint32_t, 1, 0, 0, 4, 5, 0)},
    {PTX_HEADER ".global .u8 x[][2] = {{1, 2}, {3, 4}};", BYTES(uint8_t, 1, 2, 3, 4)},
    {PTX_HEADER ".global .v2 .u32 x = {7, 8};", BYTES(uint32_t, 7, 8)},
    {PTX_HEADER ".global .u32 w = 1, x = 2 * 3 + 1;", BYTES(uint32_t, 7)},
};

START_TEST(variables_start_as_initialised)
{
    const struct variable *x;
    load(initialisers[_i].ptx);
    ck_assert_msg(program_variable(harness.program, "x", &x, &harness.diag) == LOOKUP_FOUND, "%s",
                  harness.diag.text);
    ck_assert_uint_eq(x->size, initialisers[_i].size);
    ck_assert_mem_eq(x->address, initialisers[_i].bytes, x->size);
}
END_TEST

/* nvcc spells a pointer inside a packed structure a byte at a time. */
START_TEST(initialisers_hold_addresses)
{
    load(PTX_HEADER ".global .u32 x[4];\n"
                    ".global .u64 pointers[3] = {x, generic(x), generic(x)+12};\n"
                    ".global .u8 packed[9] = {7, 0xFF(generic(x)+4), 0xFF00(generic(x)+4), "
                    "0xFF0000(generic(x)+4), 0xFF000000(generic(x)+4), 0xFF00000000(generic(x)+4), "
                    "0xFF0000000000(generic(x)+4), 0xFF000000000000(generic(x)+4), "
                    "0xFF00000000000000(generic(x)+4)};");
    uint32_t **pointers = variable("pointers"), *x = variable("x"), *second = x + 1;
    ck_assert_ptr_eq(pointers[0], x);
    ck_assert_ptr_eq(pointers[1], x);
    ck_assert_ptr_eq(pointers[2], x + 3);
    ck_assert_mem_eq((char *)variable("packed") + 1, &second, sizeof second);
}
END_TEST

START_TEST(variables_carry_their_attributes)
{
    const struct variable *c, *m;
    load(PTX_HEADER ".const .align 256 .b8 c[3]; .global .attribute(.managed) .u64 m;");
    ck_assert_int_eq(program_variable(harness.program, "c", &c, &harness.diag), LOOKUP_FOUND);
    ck_assert_int_eq(program_variable(harness.program, "m", &m, &harness.diag), LOOKUP_FOUND);
    ck_assert(c->constant && !c->managed && c->alignment == 256);
    ck_assert(m->managed && !m->constant && m->alignment >= 8);
}
END_TEST

START_TEST(a_variable_that_does_not_fit_is_out_of_memory)
{
    load(PTX_HEADER ".global .b8 x[1073741824];\n" KERNEL("k", LOAD("x")));
    ck_assert_int_eq(harness_find(&harness, "k"), LOOKUP_NO_MEMORY);
}
END_TEST

START_TEST(kernels_describe_themselves)
{
    load(PTX_HEADER ".entry k(.param .u8 a, .param .u64 .ptr .global .align 4 b, .param .u16 c,\n"
                    "         .param .align 16 .b8 d[20]) .reqntid 8, 4 {\n"
                    ".shared .b32 s[25]; st.shared.u32 [s], 1; }\n"
                    ".entry idle() .maxntid 64, 2 { ret; }");
    ck_assert_uint_eq(program_kernel_count(harness.program), 2);

    ck_assert_int_eq(harness_find(&harness, "k"), LOOKUP_FOUND);
    const struct kernel_info *info = kernel_info(harness.kernel);
    const struct kernel_param params[] = {{0, 1}, {8, 8}, {16, 2}, {32, 20}};
    ck_assert_str_eq(info->name, "k");
    ck_assert_uint_eq(info->param_count, COUNT_OF(params));
    ck_assert_mem_eq(info->params, params, sizeof params);
    ck_assert_uint_eq(info->param_bytes, 52);
    ck_assert_uint_eq(info->shared_bytes, 100);
    ck_assert_uint_eq(info->max_threads, 32);
    ck_assert_mem_eq(&info->required_block, (&(struct extent){8, 4, 1}), sizeof(struct extent));
    ck_assert_uint_eq(info->target, 100);
    ck_assert(!info->empty);

    ck_assert_int_eq(harness_find(&harness, "idle"), LOOKUP_FOUND);
    ck_assert_uint_eq(kernel_info(harness.kernel)->max_threads, 128);
    ck_assert(kernel_info(harness.kernel)->empty);
}
END_TEST

/* Adds up nine words, and traps if the first is 40. */
static bool add_up(const struct external_call *call)
{
    for (unsigned i = 0; i < 9; i++)
        call->results[0] += call->arguments[i];
    return call->context == &harness && call->arguments[0] != 40;
}

START_TEST(the_device_supplies_functions)
{
    harness.external = &(struct external_function){"sum", 9, 1, add_up};
    load(PTX_HEADER ".extern .func (.param .b32 r) sum(.param .align 4 .b8 words[36]);\n" KERNEL(
        "k", "{ .param .b32 got; .param .align 4 .b8 words[36]; mov.b32 %other, %tid.x;"
             "st.param.b32 [words], %other; st.param.b32 [words+32], 100;"
             "call (got), sum, (words); ld.param.b32 %value, [got]; }")
             KERNEL("mismatched", CALL("sum")));
    uint32_t sum = 0;
    ck_assert(harness_run(&harness, "k", EXTENT(1), EXTENT(8), &sum));
    ck_assert_uint_eq(sum, 107);
    ck_assert(!harness_run(&harness, "k", EXTENT(1), EXTENT(64), &sum));
    ck_assert_int_eq(harness.fault.kind, FAULT_TRAP);
    ck_assert_uint_eq(harness.fault.thread.x, 40);
    ck_assert_int_eq(harness_find(&harness, "mismatched"), LOOKUP_INVALID);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("linking");
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, names_resolve, 0, 2 * COUNT_OF(links));
    tcase_add_loop_test(tests, unresolved_names_are_refused, 0, COUNT_OF(broken_links));
    tcase_add_loop_test(tests, the_host_finds_visible_names_first, 0, 2);
    tcase_add_test(tests, kernels_and_the_host_share_a_variable);
    tcase_add_loop_test(tests, variables_start_as_initialised, 0, COUNT_OF(initialisers));
    tcase_add_test(tests, initialisers_hold_addresses);
    tcase_add_test(tests, variables_carry_their_attributes);
    tcase_add_test(tests, a_variable_that_does_not_fit_is_out_of_memory);
    tcase_add_test(tests, kernels_describe_themselves);
    tcase_add_test(tests, the_device_supplies_functions);

    Suite *suite = suite_create("linking");
    suite_add_tcase(suite, tests);
    return suite;
}
