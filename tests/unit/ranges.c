/* Tests the tree of address ranges: its free list against a simple model, and its balance. */
#include "shim/device/memory/ranges.h"

#include "engine/random.h"
#include "suite.h"

enum { BASE = 0x1000, SPACE = 600 };

/* The same first fit, byte by byte. */
static uintptr_t model_take(bool used[SPACE], size_t size)
{
    size_t run = 0;
    for (size_t end = 1; end <= SPACE; end++) {
        run = used[end - 1] ? 0 : run + 1;
        if (run == size) {
            memset(used + end - size, true, size);
            return BASE + end - size;
        }
    }
    return 0;
}

START_TEST(a_free_list_agrees_with_a_plain_model)
{
    struct random random = {test_seed()};
    struct ranges free_list = {0};
    struct range blocks[64] = {0};
    bool used[SPACE] = {0};
    ranges_give(&free_list, BASE, SPACE);

    for (int step = 0; step < 20000; step++) {
        struct range *block = &RANDOM_ITEM(&random, blocks);
        if (block->start) {
            ranges_give(&free_list, block->start, block->size);
            memset(used + (block->start - BASE), false, block->size);
            block->start = 0;
        } else {
            block->size = random_between(&random, 1, 40);
            block->start = ranges_take(&free_list, block->size);
            ck_assert_uint_eq(block->start, model_take(used, block->size));
        }
        size_t probe = random_below(&random, SPACE);
        ck_assert_int_eq(!ranges_find(&free_list, BASE + probe), used[probe]);
    }

    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (blocks[i].start)
            ranges_give(&free_list, blocks[i].start, blocks[i].size);
    ck_assert_uint_eq(ranges_take(&free_list, SPACE), BASE);
    ck_assert_ptr_null(free_list.root);
}
END_TEST

static int depth_of(const struct range *tree)
{
    if (!tree)
        return 0;
    int left = depth_of(tree->left), right = depth_of(tree->right);
    return 1 + MAX(left, right);
}

START_TEST(rising_addresses_leave_the_tree_shallow)
{
    static struct range nodes[100000];
    struct ranges set = {0};
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        nodes[i] = (struct range){.start = BASE + 16 * i, .size = 8};
        ranges_insert(&set, &nodes[i]);
    }
    ck_assert_int_lt(depth_of(set.root), 80);
    ck_assert_ptr_eq(ranges_find(&set, BASE + 16 * 77 + 7), &nodes[77]);
    ck_assert_ptr_null(ranges_find(&set, BASE + 16 * 77 + 8));
    ck_assert_ptr_eq(ranges_from(&set, BASE + 16 * 77 + 8), &nodes[78]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("ranges");
    TCase *cases = tcase_create("ranges");
    tcase_add_test(cases, a_free_list_agrees_with_a_plain_model);
    tcase_add_test(cases, rising_addresses_leave_the_tree_shallow);
    suite_add_tcase(suite, cases);
    return suite;
}
