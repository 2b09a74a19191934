/* Tests the fatbin reader: which PTX each compute capability gets, and that damaged input is
 * reported and never read out of bounds. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/random.h"
#include "fatbin_builder.h"
#include "suite.h"

static struct built_fatbin built;
static struct fatbin_entry_header *lz4_entry, *zstd_entry;
static struct fatbin fatbin;
static struct diag diag;

static void build_mixed_fatbin(void)
{
    built = EMPTY_FATBIN;
    add_entry(&built, FATBIN_CUBIN, 70, 0, "machine code");
    lz4_entry = add_entry(&built, FATBIN_PTX, 80, FATBIN_FLAG_LZ4, "80 in lz4 lz4 lz4 lz4 lz4 lz4");
    add_entry(&built, FATBIN_PTX, 75, 0, "75 plain");
    add_entry(&built, FATBIN_PTX, 90, FATBIN_FLAG_ARCH_SPECIFIC, "90a");
    zstd_entry = add_entry(&built, FATBIN_PTX, 90, FATBIN_FLAG_ZSTD, "90 in zstd");
    add_entry(&built, FATBIN_PTX, 100, FATBIN_FLAG_FAMILY_SPECIFIC, "100f");
}

static bool open_built(void)
{
    return fatbin_open(&fatbin, &built, built_size(&built), &diag);
}

static char *read_for(unsigned capability)
{
    struct fatbin_entry entry;
    ck_assert(open_built());
    ck_assert(fatbin_choose_ptx(&fatbin, capability, &entry));
    return fatbin_read_ptx(&entry, &diag);
}

static void expect_complaint(const void *about, const char *words)
{
    char position[32];
    snprintf(position, sizeof position, "at byte %td:", (const char *)about - (char *)&built);
    ck_assert_msg(strstr(diag.text, position) && strstr(diag.text, words), "%s", diag.text);
}

START_TEST(each_capability_gets_the_ptx_that_a_gpu_would)
{
    static const struct {
        unsigned capability;
        const char *text;
    } cases[] = {
        {50, "75 plain"}, {75, "75 plain"}, {86, "80 in lz4 lz4 lz4 lz4 lz4 lz4"},
        {90, "90a"},      {103, "100f"},    {120, "90 in zstd"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = read_for(cases[i].capability);
        ck_assert_pstr_eq(text, cases[i].text);
        free(text);
    }
    ck_assert_uint_eq(fatbin_lowest_ptx(&fatbin), 75);
}
END_TEST

START_TEST(entries_are_listed_within_the_room_given)
{
    char text[128];
    ck_assert(open_built());
    fatbin_describe(&fatbin, text, sizeof text);
    ck_assert_str_eq(text, "sm_70, compute_80, compute_75, compute_90a, compute_90, compute_100f");
    fatbin_describe(&fatbin, text, 10);
    ck_assert_str_eq(text, "sm_70, co");
}
END_TEST

START_TEST(having_no_ptx_is_no_damage)
{
    built = EMPTY_FATBIN;
    ck_assert(open_built());
    add_entry(&built, FATBIN_CUBIN, 80, 0, "machine code");
    ck_assert(open_built());
    ck_assert(!fatbin_choose_ptx(&fatbin, 80, &(struct fatbin_entry){0}));
    ck_assert_uint_eq(fatbin_lowest_ptx(&fatbin), 0);
}
END_TEST

START_TEST(a_linked_wrapper_gives_its_inputs)
{
    struct built_fatbin first, second;
    const void *inputs[] = {&first, &second, NULL};
    struct fatbin_wrapper wrapper = {FATBIN_WRAPPER_MAGIC, FATBIN_WRAPPER_LINKED, &built, inputs};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        ck_assert_ptr_eq(fatbin_unwrap(&wrapper, i), inputs[i]);

    wrapper.version = FATBIN_WRAPPER_WHOLE;
    ck_assert_ptr_eq(fatbin_unwrap(&wrapper, 0), &built);
    ck_assert_ptr_null(fatbin_unwrap(&wrapper, 1));
    ck_assert_ptr_eq(fatbin_unwrap(&built, 0), &built);
}
END_TEST

START_TEST(damaged_headers_are_located)
{
    built.header.magic++;
    ck_assert(!open_built());
    expect_complaint(&built, "magic");

    build_mixed_fatbin();
    zstd_entry->payload_size = UINT64_MAX - 8;
    ck_assert(!open_built());
    expect_complaint(zstd_entry, "past the end");

    build_mixed_fatbin();
    lz4_entry->header_size = 0;
    ck_assert(!open_built());
    expect_complaint(lz4_entry, "impossible size");
}
END_TEST

START_TEST(damaged_payloads_are_located)
{
    lz4_entry->uncompressed_size++;
    ck_assert_ptr_null(read_for(80));
    expect_complaint(lz4_entry, "LZ4");

    zstd_entry->compressed_size--;
    ck_assert_ptr_null(read_for(120));
    expect_complaint(zstd_entry, "zstd");

    zstd_entry->uncompressed_size = UINT64_MAX;
    ck_assert_ptr_null(read_for(120));
    expect_complaint(zstd_entry, "limit");

    lz4_entry->flags = 0;
    ck_assert_ptr_null(read_for(80));
    expect_complaint(lz4_entry, "unknown way");
}
END_TEST

/* Each copy ends where an unreadable page begins. */
START_TEST(no_damage_leads_to_a_read_out_of_bounds)
{
    size_t page = (size_t)getpagesize(), size = built_size(&built);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_int_eq(mprotect(pages + page, page, PROT_NONE), 0);
    for (size_t cut = 0; cut < size; cut++)
        ck_assert(!fatbin_open(&fatbin, memcpy(pages + page - cut, &built, cut), cut, &diag));

    struct random random = {test_seed()};
    unsigned accepted = 0, rounds = 20000;
    for (unsigned round = 0; round < rounds; round++) {
        char *copy = memcpy(pages + page - size, &built, size);
        for (int i = 0; i < 3; i++)
            copy[random_below(&random, size)] = (char)random_bits(&random);
        if (!fatbin_open(&fatbin, copy, size, &diag))
            continue;
        accepted++;
        for (struct fatbin_entry entry = {0}; fatbin_next(&fatbin, &entry);)
            free(fatbin_read_ptx(&entry, &diag));
    }
    ck_assert(accepted > 0 && accepted < rounds);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("fatbin");
    TCase *cases = tcase_create("fatbin");
    tcase_add_checked_fixture(cases, build_mixed_fatbin, NULL);
    tcase_add_test(cases, each_capability_gets_the_ptx_that_a_gpu_would);
    tcase_add_test(cases, entries_are_listed_within_the_room_given);
    tcase_add_test(cases, having_no_ptx_is_no_damage);
    tcase_add_test(cases, a_linked_wrapper_gives_its_inputs);
    tcase_add_test(cases, damaged_headers_are_located);
    tcase_add_test(cases, damaged_payloads_are_located);
    tcase_add_test(cases, no_damage_leads_to_a_read_out_of_bounds);
    suite_add_tcase(suite, cases);
    return suite;
}
