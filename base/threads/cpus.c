/* Chooses the SIMD set, and counts CPUs by the affinity mask and the quotas of cgroups (v1 and v2).
 */
#include "base/threads/cpus.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/cpu.h"
#include "base/threads/affinity.h"

enum simd usable_simd(void)
{
    enum simd best = arch_widest_simd();
    return options()->limits_simd ? MIN(best, options()->simd) : best;
}

/* The first two numbers in a file. What is missing, or is "max", gives 0. */
static void read_numbers(const char *directory, const char *name, long long numbers[2])
{
    char path[2 * PATH_MAX], text[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = 0;
        fclose(file);
    }
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static unsigned quota_of(const char *directory, bool is_version_1)
{
    long long limit[2], period[2];
    read_numbers(directory, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max", limit);
    if (is_version_1) {
        read_numbers(directory, "cpu.cfs_period_us", period);
        limit[1] = period[0];
    }
    return limit[0] > 0 && limit[1] > 0 ? (unsigned)MIN((limit[0] - 1) / limit[1] + 1, INT_MAX) : 0;
}

static unsigned tighter(unsigned a, unsigned b)
{
    return a && b ? MIN(a, b) : a | b;
}

static bool lists_cpu(char *controllers)
{
    for (char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

unsigned cgroup_cpu_quota(const char *membership, const char *mount)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return 0;
    unsigned quota = 0;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *group = line, directory[PATH_MAX];
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        bool is_version_1 = group && *controllers;
        if (!group || (is_version_1 && !lists_cpu(controllers)))
            continue;
        /* A container may see only the top of its path, so try each level. */
        for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
            *end = 0;
            snprintf(directory, sizeof directory, "%s%s%s", mount, is_version_1 ? "/cpu" : "",
                     group);
            quota = tighter(quota, quota_of(directory, is_version_1));
        }
    }
    fclose(file);
    return quota;
}

unsigned usable_cpus(void)
{
    struct affinity own = affinity_of_thread();
    unsigned allowed = MAX(affinity_count(&starting_affinity), affinity_count(&own));
    return tighter(allowed ?: 1, cgroup_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}
