/* Tests the engine's limits: input that asks for too much is refused, by name, within a modest
 * amount of memory. */
#include <elf.h>
#include <sys/resource.h>

#include "engine/fatbin/cubin.h"
#include "fatbin_builder.h"
#include "suite.h"
#include "tests/unit/engine/harness.h"

/* A block's two windows take 1.6 GiB of addresses, so the cap is on memory that can be written. A
 * sanitizer's own shadow would exceed it. */
static void cap_memory(void)
{
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    ck_assert_int_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){768 << 20, 768 << 20}), 0);
#endif
}

static void expect_words(const char *message, const char *words)
{
    ck_assert_msg(strstr(message, words), "'%s' is not in: %s", words, message);
}

/* `%d` is the amount, or else `open` and `close` are repeated so many times. */
static const struct {
    const char *before, *open, *middle, *close, *after;
    int most;
    const char *complaint;
} limits[] = {
    {".entry k() { .reg .b32 r<%d>; }", "", "", "", "", 1 << 22, "limit of 4194304"},
    {".entry k() { .reg .b32 a<%1$d>, b<%1$d>, c<%1$d>, d<%1$d>, e<%1$d>, f<%1$d>, g<%1$d>, "
     "h<%1$d>; }",
     "", "", "", "", 1 << 21, "16777216 registers"},
    {".entry k() { .local .b8 a[%d]; }", "", "", "", "", 512 << 10, "524288 bytes of local"},
    {".entry k(.param .b8 a[%d]) {}", "", "", "", "", 32764, "32764 bytes"},
    {".entry k() { .shared .b8 a[%d]; st.shared.b8 [a], 0; }", "", "", "", "", 48 << 10,
     "limit is 49152"},
    {".target sm_100a .entry k() { .shared .b8 a[%d]; st.shared.b8 [a], 0; }", "", "", "", "",
     228 << 10, "233472 bytes of shared"},
    {".entry k() ", "{", "ret;", "}", "", 1024, "1024 deep"},
    {".entry k() { .reg .b32 r; mov.b32 r, 1 + ", "(", "1", ")", "; }", 62, "nested"},
};

static bool loads(struct harness *harness, struct text *ptx, size_t index, int amount)
{
    __auto_type limit = &limits[index];
    text_add(ptx, PTX_HEADER);
    text_add(ptx, limit->before, amount);
    for (int i = 0; *limit->open && i < amount; i++)
        text_add(ptx, "%s", limit->open);
    text_add(ptx, "%s", limit->middle);
    for (int i = 0; *limit->close && i < amount; i++)
        text_add(ptx, "%s", limit->close);
    text_add(ptx, "%s", limit->after);
    return harness_load(harness, ptx->chars) && harness_find(harness, "k") == LOOKUP_FOUND;
}

START_TEST(each_limit_on_ptx_can_be_reached_but_not_passed)
{
    for (int factor = 1; factor <= 2; factor++) {
        struct harness harness = {0};
        struct text ptx = {0};
        bool loaded = loads(&harness, &ptx, _i, factor * limits[_i].most);
        ck_assert_msg(loaded == (factor == 1), "%d times: %s", factor, harness_error(&harness));
        if (!loaded)
            expect_words(harness_error(&harness), limits[_i].complaint);
        harness_free(&harness);
        text_free(&ptx);
    }
}
END_TEST

START_TEST(endless_recursion_is_a_stack_overflow)
{
    struct harness harness = {0};
    ck_assert(harness_load(&harness, PTX_HEADER ".func f() { call f; call f; }"
                                                ".entry k(.param .b64 p) { call f; }"));
    ck_assert(!harness_run(&harness, "k", EXTENT(4), EXTENT(1024), NULL));
    expect_words(harness_error(&harness), "stack overflow");
    harness_free(&harness);
}
END_TEST

START_TEST(calls_that_double_at_each_level_are_not_all_inlined)
{
    enum { LEVELS = 100 };
    struct harness harness = {0};
    struct text ptx = {0};
    text_add(&ptx, PTX_HEADER ".func f0() { membar.gl; }");
    for (int i = 1; i <= LEVELS; i++)
        text_add(&ptx, ".func f%d() { call f%d; call f%d; }", i, i - 1, i - 1);
    text_add(&ptx, ".entry k() { call f%d; }", LEVELS);
    ck_assert(harness_load(&harness, ptx.chars));
    ck_assert_int_eq(harness_find(&harness, "k"), LOOKUP_FOUND);
    harness_free(&harness);
    text_free(&ptx);
}
END_TEST

START_TEST(a_fatbin_that_claims_too_much_is_not_decompressed)
{
    struct built_fatbin fatbin = EMPTY_FATBIN;
    add_entry(&fatbin, FATBIN_PTX, 80, FATBIN_FLAG_ZSTD, "x")->uncompressed_size = 1ULL << 40;
    struct diag diag;
    ptx_list list = {0};
    ck_assert(!ptx_extract((struct slice){(char *)&fatbin, built_size(&fatbin)}, 80, &list, &diag));
    expect_words(diag.text, "limit of 512 MiB");
}
END_TEST

START_TEST(sections_that_all_name_the_same_bytes_count_each_time)
{
    enum { SECTIONS = 20000, UNIT_BYTES = 1 << 20 };
    char *unit = memset(xcalloc(UNIT_BYTES + 1, 1), ' ', UNIT_BYTES);
    struct slice one = cubin_with_ptx((struct slice){"", 0}, &(ptx_list){&unit, 1, 1});
    size_t size = one.length + SECTIONS * sizeof(Elf64_Shdr);
    char *many = xreallocarray((void *)one.start, size, 1);
    Elf64_Shdr *last = (Elf64_Shdr *)(many + one.length) - 1;
    for (int i = 1; i <= SECTIONS; i++)
        last[i] = *last;
    ((Elf64_Ehdr *)many)->e_shnum += SECTIONS;

    struct diag diag;
    ptx_list list = {0};
    ck_assert(!ptx_extract((struct slice){many, size}, 80, &list, &diag));
    expect_words(diag.text, "limit of 512 MiB");
    ptx_list_free(&list);
    free(many);
    free(unit);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("limits");
    TCase *cases = tcase_create("limits");
    tcase_set_timeout(cases, 120);
    tcase_add_checked_fixture(cases, cap_memory, NULL);
    tcase_add_loop_test(cases, each_limit_on_ptx_can_be_reached_but_not_passed, 0,
                        COUNT_OF(limits));
    tcase_add_test(cases, endless_recursion_is_a_stack_overflow);
    tcase_add_test(cases, calls_that_double_at_each_level_are_not_all_inlined);
    tcase_add_test(cases, a_fatbin_that_claims_too_much_is_not_decompressed);
    tcase_add_test(cases, sections_that_all_name_the_same_bytes_count_each_time);
    suite_add_tcase(suite, cases);
    return suite;
}
