/* Reads and changes the calling thread's affinity mask. */
#include "base/threads/affinity.h"

#include <stdbool.h>

struct affinity starting_affinity;

struct affinity affinity_of_thread(void)
{
    struct affinity affinity = {0};
    sched_getaffinity(0, sizeof affinity.masks, affinity.masks);
    return affinity;
}

unsigned affinity_count(const struct affinity *affinity)
{
    return (unsigned)CPU_COUNT_S(sizeof affinity->masks, affinity->masks);
}

static bool is_pinned(const struct affinity *affinity)
{
    return affinity_count(affinity) &&
           affinity_count(&starting_affinity) > affinity_count(affinity);
}

struct affinity affinity_unpin(void)
{
    struct affinity former = affinity_of_thread();
    if (is_pinned(&former))
        sched_setaffinity(0, sizeof starting_affinity.masks, starting_affinity.masks);
    return former;
}

void affinity_restore(const struct affinity *former)
{
    if (is_pinned(former))
        sched_setaffinity(0, sizeof former->masks, former->masks);
}
