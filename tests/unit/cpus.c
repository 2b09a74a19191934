/* Tests how many CPUs a process is taken to have, given its cgroup quotas and its affinity mask. */
#include "base/threads/cpus.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/threads/affinity.h"
#include "tests/unit/scratch.h"

static void write_file(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    ck_assert_int_eq(fclose(file), 0);
}

static const struct {
    const char *what, *membership;
    unsigned quota;
    struct {
        const char *name, *text;
    } files[3];
} layouts[] = {
    {"no membership file", NULL, 0, {{"cpu.max", "100000 100000\n"}}},
    {"no limit", "0::/a\n", 0, {{"a/cpu.max", "max 100000\n"}}},
    {"the root", "0::/\n", 2, {{"cpu.max", "200000 100000\n"}}},
    {"a fraction rounds up", "0::/a\n", 2, {{"a/cpu.max", "100001 100000\n"}}},
    {"less than one", "0::/a", 1, {{"a/cpu.max", "1000 100000\n"}}},
    {"a tighter parent", "0::/a/b\n", 3, {{"a/cpu.max", "30 10\n"}, {"a/b/cpu.max", "50 10\n"}}},
    {"a tighter child", "0::/a/b\n", 2, {{"a/cpu.max", "30 10\n"}, {"a/b/cpu.max", "20 10\n"}}},
    {"a sibling", "0::/a\n", 0, {{"b/cpu.max", "10 10\n"}}},
    {"a container that sees only its own group", "0::/pods/x\n", 4, {{"cpu.max", "40 10\n"}}},
    {"a colon in the name", "0::/a:b\n", 4, {{"a:b/cpu.max", "40 10\n"}}},
    {"a period of zero", "0::/\n", 0, {{"cpu.max", "10 0\n"}}},
    {"nonsense", "\nnonsense\n1:\n0::/\n", 0, {{"cpu.max", "banana\n"}}},
    {"version 1",
     "5:memory:/m\n4:cpuacct,cpu:/a\n",
     3,
     {{"cpu/a/cpu.cfs_quota_us", "250000\n"}, {"cpu/a/cpu.cfs_period_us", "100000\n"}}},
    {"version 1 with no limit",
     "4:cpu:/\n",
     0,
     {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}},
    {"another controller's group",
     "3:cpuset:/a\n",
     0,
     {{"cpu/a/cpu.cfs_quota_us", "10\n"}, {"cpu/a/cpu.cfs_period_us", "10\n"}}},
};

START_TEST(the_tightest_quota_counts)
{
    if (layouts[_i].membership)
        write_file("membership", layouts[_i].membership);
    for (size_t i = 0; layouts[_i].files[i].name; i++)
        write_file(layouts[_i].files[i].name, layouts[_i].files[i].text);

    char membership[PATH_MAX];
    snprintf(membership, sizeof membership, "%s/membership", root);
    unsigned quota = cgroup_cpu_quota(membership, root);
    ck_assert_msg(quota == layouts[_i].quota, "%s: got %u", layouts[_i].what, quota);
}
END_TEST

START_TEST(the_starting_affinity_counts)
{
    unsigned all = usable_cpus();
    starting_affinity = affinity_of_thread();
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    ck_assert_uint_eq(usable_cpus(), all);
    starting_affinity = affinity_of_thread();
    ck_assert_uint_eq(usable_cpus(), 1);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("cpus");
    tcase_add_checked_fixture(tests, make_root, remove_root);
    tcase_add_loop_test(tests, the_tightest_quota_counts, 0, COUNT_OF(layouts));
    tcase_add_test(tests, the_starting_affinity_counts);

    Suite *suite = suite_create("cpus");
    suite_add_tcase(suite, tests);
    return suite;
}
