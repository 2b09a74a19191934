/* Keeps the kernels' figures in a table by name, and in a list that can be read without a lock. */
#include "shim/device/statistics.h"

#include <stdatomic.h>

#include "base/alloc.h"
#include "base/names.h"
#include "base/threads/lock.h"

/* Per process: a kernel's figures cover all the devices. */
static struct statistics_table {
    struct mutex lock;
    struct names by_name;
    const struct kernel_statistics *_Atomic newest;
} table = {.lock = MUTEX(LOCK_LEAF)};

struct kernel_statistics *statistics_of_kernel(const char *name)
{
    HOLD(&table.lock);
    struct kernel_statistics *statistics = names_get(&table.by_name, slice_of(name));
    if (!statistics) {
        statistics = xcalloc(1, sizeof *statistics);
        statistics->name = xstrdup(name);
        statistics->next = table.newest;
        table.newest = statistics;
        names_set(&table.by_name, slice_of(statistics->name), statistics);
    }
    return statistics;
}

void statistics_count_usage(struct kernel_statistics *statistics, const struct kernel *code,
                            struct kernel_usage *counted)
{
    HOLD(&table.lock);
    struct kernel_usage usage = kernel_usage(code);
    statistics->interpreted_blocks += usage.interpreted_blocks - counted->interpreted_blocks;
    statistics->compiled_blocks += usage.compiled_blocks - counted->compiled_blocks;
    if (usage.declined && !statistics->declined)
        statistics->declined = xstrdup(usage.declined);
    *counted = usage;
}

static void (*_Atomic work_observer)(void);

void statistics_work_begins(void)
{
    if (LIKELY(!work_observer))
        return;
    void (*observer)(void) = atomic_exchange(&work_observer, NULL);
    if (observer)
        observer();
}

void statistics_on_next_work(void (*observer)(void))
{
    work_observer = observer;
}

const struct kernel_statistics *statistics_of_all_kernels(void)
{
    return table.newest;
}
