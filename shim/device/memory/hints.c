/* Keeps the hints for managed memory as a set of address ranges, split where the hints differ. */
#include "shim/device/memory/hints.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "shim/device/memory/ranges.h"

/* Bytes of one allocation that have the same hints. Bytes in no run have none. */
struct hint_run {
    struct range range;
    struct managed_hints hints;
    const void *allocation;
};

/* Per process, since managed memory belongs to no one device. */
static struct hint_store {
    struct mutex lock;
    struct ranges runs;
} store = {.lock = MUTEX(LOCK_LEAF)};

static struct hint_run *run_of(struct range *range)
{
    return range ? CONTAINER_OF(range, struct hint_run, range) : NULL;
}

static struct hint_run *add_run(uintptr_t start, uintptr_t end, const void *allocation,
                                struct managed_hints hints)
{
    struct hint_run *run = xcalloc(1, sizeof *run);
    *run = (struct hint_run){{.start = start, .size = end - start}, hints, allocation};
    ranges_insert(&store.runs, &run->range);
    return run;
}

static void remove_run(struct hint_run *run)
{
    ranges_remove(&store.runs, &run->range);
    free(run);
}

static void split_at(uintptr_t address)
{
    struct hint_run *run = run_of(ranges_find(&store.runs, address));
    if (!run || run->range.start == address)
        return;
    struct hint_run whole = *run;
    remove_run(run);
    add_run(whole.range.start, address, whole.allocation, whole.hints);
    add_run(address, range_end(&whole.range), whole.allocation, whole.hints);
}

/* Removes the first run from the span, and gives that run's hints. Runs are split or created to fit
 * the span. Returns NULL once the span is empty. */
static struct managed_hints *take_run(struct managed_span *span)
{
    if (span->start == span->end)
        return NULL;
    split_at(span->start);
    split_at(span->end);
    struct hint_run *run = run_of(ranges_from(&store.runs, span->start));
    if (!run || run->range.start > span->start) {
        uintptr_t end = run ? MIN(run->range.start, span->end) : span->end;
        run = add_run(span->start, end, span->allocation, (struct managed_hints){0});
    }
    span->start = range_end(&run->range);
    return &run->hints;
}

void hints_forget(const void *start)
{
    HOLD(&store.lock);
    struct hint_run *run;
    while ((run = run_of(ranges_from(&store.runs, (uintptr_t)start))) && run->allocation == start)
        remove_run(run);
}

void hints_visit(struct managed_span span, void (*visit)(struct managed_hints *hints, void *data),
                 void *data)
{
    HOLD(&store.lock);
    for (struct managed_hints *hints; (hints = take_run(&span));)
        visit(hints, data);
}
