/* Tests the JIT's disk cache: keys, permissions, damaged entries, eviction and parallel writers. */
#include "engine/jit/cache.h"

#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/unit/scratch.h"

enum { ENTRY_BYTES = 1000 };

static struct jit_cache cache;

static void make_cache(void)
{
    make_root();
    cache = (struct jit_cache){text_format("%s/some/where", root), 1 << 20};
}

static void put(int number)
{
    char bytes[ENTRY_BYTES];
    memset(bytes, number, sizeof bytes);
    cache_write(&cache, cache_key_of(&number, sizeof number),
                &(struct object_code){bytes, sizeof bytes});
}

/* Whatever is found must be right. */
static bool has(int number)
{
    struct object_code object = {0};
    if (!cache_read(&cache, cache_key_of(&number, sizeof number), &object))
        return false;
    char expected[ENTRY_BYTES];
    memset(expected, number, sizeof expected);
    bool is_right =
        object.size == sizeof expected && memcmp(object.bytes, expected, sizeof expected) == 0;
    free(object.bytes);
    ck_assert(is_right);
    return true;
}

static glob_t list_files(void)
{
    SCOPED_TEXT pattern = text_format("%s/*", cache.directory);
    glob_t files = {0};
    glob(pattern, 0, NULL, &files);
    return files;
}

static size_t file_count(void)
{
    glob_t files = list_files();
    size_t count = files.gl_pathc;
    globfree(&files);
    return count;
}

START_TEST(entries_come_back_under_their_own_keys)
{
    ck_assert(!has(1));
    put(1);
    put(2);
    ck_assert(has(1) && has(2) && !has(3));
}
END_TEST

START_TEST(only_the_user_has_access)
{
    umask(0);
    put(1);
    glob_t files = list_files();
    struct stat directory, file;
    ck_assert_int_eq(stat(cache.directory, &directory) | stat(files.gl_pathv[0], &file), 0);
    ck_assert_uint_eq((directory.st_mode | file.st_mode) & (S_IRWXG | S_IRWXO), 0);
    globfree(&files);

    ck_assert_int_eq(chmod(cache.directory, S_IRWXU | S_IRWXO), 0);
    ck_assert(!has(1));
    put(2);
    ck_assert_uint_eq(file_count(), 1);
}
END_TEST

START_TEST(a_damaged_entry_is_a_miss_and_can_be_replaced)
{
    static const off_t lengths[] = {0, 4, 8, ENTRY_BYTES, ENTRY_BYTES + 8, ENTRY_BYTES + 9};
    put(1);
    glob_t files = list_files();
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        ck_assert_int_eq(truncate(files.gl_pathv[0], MIN(lengths[i], ENTRY_BYTES)), 0);
        ck_assert_int_eq(truncate(files.gl_pathv[0], lengths[i]), 0);
        ck_assert(!has(1));
        put(1);
        ck_assert(has(1));
    }
    globfree(&files);
}
END_TEST

START_TEST(the_longest_unused_go_when_it_is_full)
{
    cache.most_bytes = 4 * ENTRY_BYTES + ENTRY_BYTES / 2;
    for (int number = 1; number <= 4; number++)
        put(number);
    glob_t files = list_files();
    for (size_t i = 0; i < files.gl_pathc; i++)
        ck_assert_int_eq(utimes(files.gl_pathv[i], (struct timeval[]){{1000, 0}, {1000, 0}}), 0);
    globfree(&files);
    ck_assert(has(1) && has(3) && has(4));
    put(5);
    ck_assert(has(1) && !has(2) && has(3) && has(4) && has(5));
}
END_TEST

START_TEST(a_failed_write_leaves_nothing)
{
    struct rlimit before, small;
    getrlimit(RLIMIT_FSIZE, &before);
    small = (struct rlimit){ENTRY_BYTES / 2, before.rlim_max};
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    put(1);
    setrlimit(RLIMIT_FSIZE, &before);
    ck_assert_uint_eq(file_count(), 0);

    free((void *)cache.directory);
    cache.directory = "/dev/null/kernels";
    put(1);
    ck_assert(!has(1));
}
END_TEST

START_TEST(parallel_writers_never_show_half_an_entry)
{
    enum { WRITERS = 3, ROUNDS = 200 };
    put(1);
    for (int writer = 0; writer < WRITERS; writer++) {
        if (fork() == 0) {
            for (int round = 0; round < ROUNDS; round++)
                put(1);
            _exit(0);
        }
    }
    for (int round = 0; round < WRITERS * ROUNDS; round++)
        ck_assert(has(1));
    while (wait(NULL) > 0)
        ;
    ck_assert_uint_eq(file_count(), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("kernel_cache");
    TCase *all = tcase_create("all");
    tcase_set_timeout(all, 120);
    tcase_add_checked_fixture(all, make_cache, remove_root);
    tcase_add_test(all, entries_come_back_under_their_own_keys);
    tcase_add_test(all, only_the_user_has_access);
    tcase_add_test(all, a_damaged_entry_is_a_miss_and_can_be_replaced);
    tcase_add_test(all, the_longest_unused_go_when_it_is_full);
    tcase_add_test(all, a_failed_write_leaves_nothing);
    tcase_add_test(all, parallel_writers_never_show_half_an_entry);
    suite_add_tcase(suite, all);
    return suite;
}
