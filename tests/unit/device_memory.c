/* Tests the device's allocation table, the storage behind it, the device heap and the handle
 * table. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "shim/device/handle.h"
#include "shim/device/lifecycle/startup.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/device/memory_api/heap.h"
#include "suite.h"

enum { PAGE = 4096, MIB = 1 << 20 };

static struct device device;

static void set_up(void)
{
    device_init(&device, 0, 0);
    device.limits[LIMIT_HEAP_BYTES] = 4096;
}

static char *allocate(size_t size, enum memory_owner owner)
{
    struct allocation allocation = {.size = size, .owner = owner, .device = &device};
    ck_assert_int_eq(memory_allocate(&allocation), STATUS_OK);
    return allocation.start;
}

static enum status free_device(void *start)
{
    return memory_free(start, KIND_BIT(MEMORY_DEVICE));
}

static enum place place_of(const void *start, size_t size)
{
    return memory_locate(start, size, &(struct allocation){0});
}

static int count_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    ck_assert_ptr_nonnull(maps);
    int lines = 0;
    for (int c; (c = getc(maps)) != EOF;)
        lines += c == '\n';
    fclose(maps);
    return lines;
}

START_TEST(many_allocations_take_few_mappings_and_give_them_back)
{
    static char *blocks[100000];
    int before = count_mappings();
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = allocate(1 + i % 2000, OWNER_PROGRAM);
    ck_assert_int_lt(count_mappings() - before, 200);

    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        ck_assert_int_eq(free_device(blocks[i * 7919 % COUNT_OF(blocks)]), STATUS_OK);
    ck_assert_int_lt(count_mappings() - before, 20);
    struct memory_usage usage = memory_usage(&device, MEMORY_DEVICE);
    ck_assert_uint_eq(usage.bytes, 0);
    ck_assert_uint_eq(usage.allocations, COUNT_OF(blocks));
    ck_assert_uint_ge(usage.peak_bytes, 1000 * COUNT_OF(blocks));
}
END_TEST

START_TEST(bounds_are_exact)
{
    char *block = allocate(100, OWNER_PROGRAM), local;
    ck_assert_int_eq(place_of(block + 99, 1), PLACE_ALLOCATED);
    ck_assert_int_eq(place_of(block + 99, 2), PLACE_INVALID);
    ck_assert_int_eq(place_of(block, SIZE_MAX), PLACE_INVALID);
    ck_assert_int_eq(place_of(&local, 1), PLACE_PAGEABLE);
    ck_assert_int_eq(free_device(block + 1), STATUS_INVALID_VALUE);
    ck_assert_int_eq(free_device(block), STATUS_OK);
    ck_assert_int_eq(place_of(block, 1), PLACE_INVALID);
}
END_TEST

START_TEST(the_total_is_a_hard_limit)
{
    char *block = allocate(memory_total(), OWNER_PROGRAM);
    struct allocation more = {.size = 1, .device = &device};
    ck_assert_int_eq(memory_allocate(&more), STATUS_OUT_OF_MEMORY);
    free_device(block);
    ck_assert_int_eq(memory_allocate(&more), STATUS_OK);
}
END_TEST

START_TEST(only_the_programs_own_memory_goes_in_a_reset)
{
    char *own = allocate(64, OWNER_PROGRAM), *pooled = allocate(64, OWNER_POOL);
    char *variable = allocate(64, OWNER_DEVICE);
    memory_free_all_of_device(&device);
    ck_assert_int_eq(place_of(own, 1), PLACE_INVALID);
    ck_assert_int_eq(free_device(pooled), STATUS_OK);
    ck_assert_int_eq(free_device(variable), STATUS_INVALID_VALUE);
    ck_assert_int_eq(place_of(variable, 64), PLACE_ALLOCATED);
}
END_TEST

START_TEST(variables_are_cleared_even_in_reused_memory)
{
    static const size_t sizes[] = {100, MIB, 3 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *dirty = allocate(sizes[i], OWNER_PROGRAM);
        memset(backing_of((uintptr_t)dirty), 1, sizes[i]);
        free_device(dirty);
        char *variable = allocate(sizes[i], OWNER_DEVICE);
        ck_assert_int_lt(labs(variable - dirty), PAGE); /* large blocks are staggered */
        ck_assert_ptr_null(memchr(backing_of((uintptr_t)variable), 1, sizes[i]));
    }
}
END_TEST

START_TEST(running_a_page_off_a_large_block_faults)
{
    volatile char *block = backing_of((uintptr_t)allocate(4 * MIB, OWNER_PROGRAM));
    allocate(4 * MIB, OWNER_PROGRAM);
    block[4 * MIB + PAGE] = 1;
}
END_TEST

START_TEST(the_heap_fills_and_is_reused)
{
    void *first = heap_allocate(&device, 2048), *second = heap_allocate(&device, 2048);
    ck_assert(first && second && heap_in_use(&device));
    ck_assert_ptr_null(heap_allocate(&device, 1));
    ck_assert_ptr_null(heap_allocate(&device, SIZE_MAX));
    ck_assert(!heap_free(&device, (char *)first + 16));
    ck_assert(heap_free(&device, first) && heap_free(&device, second) && heap_free(&device, NULL));
    ck_assert(!heap_free(&device, first));
    ck_assert_ptr_eq(heap_allocate(&device, 4096), first);
    heap_reset(&device);
    ck_assert_uint_eq(memory_usage(&device, MEMORY_DEVICE).bytes, 0);
}
END_TEST

START_TEST(a_handle_is_stale_even_when_its_slot_is_reused)
{
    int first, second;
    void *stale = handle_create(HANDLE_EVENT, &first);
    ck_assert_ptr_null(handle_lookup(HANDLE_STREAM, stale));
    ck_assert_ptr_eq(handle_revoke(HANDLE_EVENT, stale), &first);
    void *fresh = handle_create(HANDLE_EVENT, &second);
    ck_assert_ptr_eq(handle_lookup(HANDLE_EVENT, fresh), &second);
    ck_assert_ptr_null(handle_revoke(HANDLE_EVENT, stale));
    for (int bit = 0; bit < 64; bit++)
        ck_assert_ptr_null(handle_lookup(HANDLE_EVENT, (void *)((uintptr_t)fresh ^ 1ul << bit)));
}
END_TEST

static bool is_same_object(const void *object, const void *key)
{
    return object == key;
}

/* It would never return if the table were still locked. */
static void count_remaining_events(void *object)
{
    *(size_t *)object = handle_count(HANDLE_EVENT);
}

START_TEST(revoked_objects_are_destroyed_outside_the_tables_lock)
{
    size_t remaining = 0, other;
    handle_create(HANDLE_EVENT, &remaining);
    handle_create(HANDLE_EVENT, &other);
    handle_revoke_all(HANDLE_EVENT, is_same_object, &remaining, count_remaining_events);
    ck_assert_uint_eq(remaining, 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("device_memory");
    TCase *cases = tcase_create("device_memory");
    tcase_add_checked_fixture(cases, set_up, NULL);
    tcase_add_test(cases, many_allocations_take_few_mappings_and_give_them_back);
    tcase_add_test(cases, bounds_are_exact);
    tcase_add_test(cases, the_total_is_a_hard_limit);
    tcase_add_test(cases, only_the_programs_own_memory_goes_in_a_reset);
    tcase_add_test(cases, variables_are_cleared_even_in_reused_memory);
    tcase_add_test_raise_signal(cases, running_a_page_off_a_large_block_faults, SIGSEGV);
    tcase_add_test(cases, the_heap_fills_and_is_reused);
    tcase_add_test(cases, a_handle_is_stale_even_when_its_slot_is_reused);
    tcase_add_test(cases, revoked_objects_are_destroyed_outside_the_tables_lock);
    suite_add_tcase(suite, cases);
    return suite;
}
