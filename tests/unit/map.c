/* Tests the hash map and the linked list of base/. */
#include "base/map.h"
#include "base/list.h"
#include "suite.h"

START_TEST(a_map_agrees_with_an_array)
{
    enum { KEYS = 500 };
    static char *expected[KEYS], values[KEYS];
    struct map map = {0};
    size_t count = 0;
    for (uint64_t step = 0, state = 1; step < 50000; step++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        uint64_t key = (state >> 33) % KEYS;
        if (map_get(&map, key << 4) != expected[key])
            ck_abort_msg("key %d differs at step %d", (int)key, (int)step);
        count -= expected[key] != NULL;
        expected[key] = state >> 63 ? &values[step % KEYS] : NULL;
        count += expected[key] != NULL;
        if (expected[key])
            map_set(&map, key << 4, expected[key]);
        else
            map_remove(&map, key << 4);
    }
    ck_assert_uint_eq(map.count, count);
    map_free(&map);
    ck_assert_ptr_null(map_get(&map, 0));
}
END_TEST

START_TEST(a_list_keeps_its_order_as_items_leave)
{
    struct item {
        int digit;
        struct list_link link;
    } items[5];
    struct list list = {0};
    for (int i = 0; i < 5; i++) {
        items[i].digit = i + 1;
        list_append(&list, &items[i].link);
    }
    LIST_EACH (item, &list, struct item, link)
        if (item->digit % 2)
            list_remove(&list, &item->link);
    list_append(&list, &items[0].link);
    int digits = 0;
    LIST_EACH (item, &list, struct item, link)
        digits = 10 * digits + item->digit;
    ck_assert_int_eq(digits, 241);
    ck_assert(list_has(&list, &items[1].link) && !list_has(&list, &items[2].link));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("map");
    TCase *cases = tcase_create("map");
    tcase_add_test(cases, a_map_agrees_with_an_array);
    tcase_add_test(cases, a_list_keeps_its_order_as_items_leave);
    suite_add_tcase(suite, cases);
    return suite;
}
