/* Tests the arena allocator: its blocks, and the strings that it copies. */
#include "base/arena.h"
#include "base/macros.h"
#include "suite.h"

#include <stdalign.h>

START_TEST(blocks_are_zeroed_aligned_and_disjoint)
{
    static const size_t sizes[] = {1, 3, 16, 1000, 1 << 20, 7, 70000, 1};
    struct arena arena = {0};
    unsigned char *blocks[COUNT_OF(sizes)];

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        blocks[i] = arena_alloc(&arena, sizes[i]);
        ck_assert_uint_eq((uintptr_t)blocks[i] % alignof(max_align_t), 0);
        ck_assert(blocks[i][0] == 0 && memcmp(blocks[i], blocks[i] + 1, sizes[i] - 1) == 0);
        memset(blocks[i], (int)i + 1, sizes[i]);
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        ck_assert(blocks[i][0] == i + 1 && blocks[i][sizes[i] - 1] == i + 1);
    arena_free(&arena);
}
END_TEST

START_TEST(strings_are_cut_and_terminated)
{
    struct arena arena = {0};
    ck_assert_str_eq(arena_string(&arena, "ld.global", 2), "ld");
    ck_assert_str_eq(arena_string(&arena, "ld.global", 0), "");
    arena_free(&arena);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("arena");
    TCase *cases = tcase_create("arena");
    tcase_add_test(cases, blocks_are_zeroed_aligned_and_disjoint);
    tcase_add_test(cases, strings_are_cut_and_terminated);
    suite_add_tcase(suite, cases);
    return suite;
}
