/* Compares each new access with the unordered past accesses to the same page, as bitmaps of bytes.
 * A page keeps a bounded number of accesses. */
#include "shim/device/check/access_history.h"

#include "shim/device/check/race_report.h"
#include "shim/device/check/tracked_allocations.h"

enum { MAX_ACCESSES_PER_PAGE = 32, MAX_RACES_AT_ONCE = 64, FEWEST_PAGES_TO_SWEEP = 1024 };

enum {
    VOLATILE_USES = USE_BIT(USE_VOLATILE_READ) | USE_BIT(USE_VOLATILE_WRITE),
    ATOMIC_USES = VOLATILE_USES | USE_BIT(USE_REDUCE) | USE_BIT(USE_EXCHANGE),
    SMALL_USES = USE_BIT(USE_SMALL_READ) | USE_BIT(USE_SMALL_WRITE),
    POLLING_USES = (READING_USES & ~USE_BIT(USE_READ)) | USE_BIT(USE_EXCHANGE),
};

/* For each use, the uses that it may overlap with, unordered, even if one of the two writes. The
 * relation is symmetric. */
static const unsigned tolerated[USE_COUNT] = {
    [USE_WRITE] = USE_BIT(USE_AWAIT),
    [USE_REDUCE] = ATOMIC_USES | USE_BIT(USE_AWAIT),
    [USE_EXCHANGE] = ATOMIC_USES | USE_BIT(USE_SMALL_WRITE) | USE_BIT(USE_AWAIT),
    [USE_VOLATILE_READ] = ATOMIC_USES | SMALL_USES,
    [USE_VOLATILE_WRITE] = ATOMIC_USES | SMALL_USES | USE_BIT(USE_AWAIT),
    [USE_SMALL_READ] = VOLATILE_USES,
    [USE_SMALL_WRITE] = VOLATILE_USES | USE_BIT(USE_EXCHANGE) | USE_BIT(USE_AWAIT),
    [USE_AWAIT] = (ATOMIC_USES & ~READING_USES) | USE_BIT(USE_WRITE) | USE_BIT(USE_SMALL_WRITE),
};

typedef VEC(struct stream_race) race_list;

/* A stream-ordered allocation, for as long as it lives. */
struct ordered_allocation {
    struct range range;
    struct activity *activity;
};

/* Per process, since it is searched by address. */
static struct access_history {
    struct ranges on_device, on_host, allocations;
    size_t page_count, pages_after_sweep;
    uint64_t on_host_version;
} history;

unsigned uses_that_may_signal(enum access_use use)
{
    return POLLING_USES & USE_BIT(use) ? tolerated[use] & ~(unsigned)READING_USES : 0;
}

static bool uses_conflict(enum access_use a, enum access_use b)
{
    return (use_writes(a) || use_writes(b)) && !(tolerated[a] & USE_BIT(b));
}

/* The address of the first byte that both accesses touch, or 0. */
static uintptr_t first_in_common(const struct footprint_page *a, const struct footprint_page *b)
{
    for (uintptr_t i = 0; i < FOOTPRINT_PAGE_WORDS; i++)
        if (a->bytes[i] & b->bytes[i])
            return a->page + 64 * i + (unsigned)__builtin_ctzll(a->bytes[i] & b->bytes[i]);
    return 0;
}

/* Removes one access's bytes from another's. Returns false if none are left. */
static bool subtract(struct footprint_page *from, const struct footprint_page *page_use)
{
    uint64_t left = 0;
    for (unsigned i = 0; i < FOOTPRINT_PAGE_WORDS; i++)
        left |= from->bytes[i] &= ~page_use->bytes[i];
    return left;
}

/* An access to the part of a page that lies between two addresses. */
static struct footprint_page page_use_between(uintptr_t page, uintptr_t start, uintptr_t end,
                                              enum access_use use)
{
    struct footprint_page page_use = {.page = page, .use = use};
    uintptr_t first = MAX(start, page);
    page_bits_set(page_use.bytes, first - page, MIN(end, page + FOOTPRINT_PAGE_BYTES) - first);
    return page_use;
}

/* The first stream-ordered allocation that has any of the bytes between two addresses, or NULL. */
static struct ordered_allocation *allocation_between(uintptr_t start, uintptr_t end)
{
    struct range *range = start < end ? ranges_from(&history.allocations, start) : NULL;
    return range && range->start < end ? CONTAINER_OF(range, struct ordered_allocation, range)
                                       : NULL;
}

/* Pages. */

static struct page_history *page_of(struct range *range)
{
    return range ? CONTAINER_OF(range, struct page_history, range) : NULL;
}

static struct page_history *find_page(uintptr_t address)
{
    return page_of(ranges_find(&history.on_device, address)
                       ?: ranges_find(&history.on_host, address));
}

static void note_change(struct page_history *page)
{
    page->cached = (struct page_protection){0};
    history.on_host_version++;
}

/* Finds or creates the history of the page that an access is in. Returns NULL if the memory has
 * been freed. */
static struct page_history *page_to_change(const struct footprint_page *page_use)
{
    struct page_history *page = page_of(ranges_find(&history.on_device, page_use->page));
    if (page)
        return page;
    page = page_of(ranges_find(&history.on_host, page_use->page));
    if (!page) {
        struct allocation_info allocation;
        if (!tracked_find(first_in_common(page_use, page_use), &allocation))
            return NULL;
        page = xcalloc(1, sizeof *page);
        page->range = (struct range){.start = page_use->page, .size = FOOTPRINT_PAGE_BYTES};
        history.page_count++;
        ranges_insert(allocation.kind == MEMORY_DEVICE ? &history.on_device : &history.on_host,
                      &page->range);
        if (allocation.kind == MEMORY_DEVICE)
            return page;
    }
    note_change(page);
    return page;
}

static void drop_access(struct page_history *page, size_t index)
{
    struct past_access *access = &page->accesses.items[index];
    activity_release(access->activity);
    free(access->page_use);
    memmove(access, access + 1, (--page->accesses.count - index) * sizeof *access);
}

static void free_if_empty(struct ranges *pages, struct page_history *page)
{
    if (page->accesses.count)
        return;
    ranges_remove(pages, &page->range);
    VEC_FREE(&page->accesses);
    free(page);
    history.page_count--;
}

static void drop_settled(struct page_history *page)
{
    for (size_t i = page->accesses.count; i--;)
        if (order_is_settled(page->accesses.items[i].activity))
            drop_access(page, i);
}

static void sweep(struct ranges *pages)
{
    struct page_history *page;
    for (uintptr_t at = 0; (page = page_of(ranges_from(pages, at)));) {
        at = range_end(&page->range);
        drop_settled(page);
        free_if_empty(pages, page);
    }
}

static void forget_in(struct ranges *pages, uintptr_t start, uintptr_t end)
{
    struct page_history *page;
    for (uintptr_t at = start;
         (page = page_of(ranges_from(pages, at))) && page->range.start < end;) {
        struct footprint_page gone = page_use_between(page->range.start, start, end, USE_FREE);
        at = range_end(&page->range);
        for (size_t i = page->accesses.count; i--;)
            if (!subtract(page->accesses.items[i].page_use, &gone))
                drop_access(page, i);
        if (pages == &history.on_host)
            note_change(page);
        free_if_empty(pages, page);
    }
}

void history_forget(uintptr_t start, size_t size)
{
    forget_in(&history.on_device, start, start + size);
    forget_in(&history.on_host, start, start + size);
    for (struct ordered_allocation *allocation;
         (allocation = allocation_between(start, start + size));) {
        ranges_remove(&history.allocations, &allocation->range);
        activity_release(allocation->activity);
        free(allocation);
    }
}

/* The host's pages are walked often, so those that have only settled accesses are dropped on the
 * way. */
struct page_history *history_on_host_from(uintptr_t address)
{
    struct page_history *page;
    while ((page = page_of(ranges_from(&history.on_host, address)))) {
        drop_settled(page);
        if (page->accesses.count)
            break;
        free_if_empty(&history.on_host, page);
    }
    return page;
}

uint64_t history_on_host_version(void)
{
    return history.on_host_version;
}

/* Accesses. */

static bool are_unordered(const struct activity *a, const struct activity *b)
{
    return !clock_follows(&a->clock, b) && !clock_follows(&b->clock, a) && !order_is_settled(a) &&
           !order_is_settled(b);
}

void history_settle_signallers(const struct activity *activity,
                               const struct footprint_page *page_uses)
{
    for (const struct footprint_page *page_use = page_uses; page_use; page_use = page_use->next) {
        unsigned signalling = uses_that_may_signal(page_use->use);
        const struct page_history *page = signalling ? find_page(page_use->page) : NULL;
        if (!page)
            continue;
        VEC_EACH (past, &page->accesses)
            if (signalling & USE_BIT(past->page_use->use) &&
                !clock_follows(&activity->clock, past->activity) &&
                first_in_common(page_use, past->page_use))
                order_settle(&past->activity->clock);
    }
}

static bool is_same_access(struct racing_access a, struct racing_access b)
{
    return a.activity == b.activity && a.site == b.site && a.use == b.use;
}

static void note_race(race_list *races, struct past_access a, struct past_access b,
                      uintptr_t address)
{
    bool is_later = activity_time(a.activity) > activity_time(b.activity);
    struct past_access later = is_later ? a : b, earlier = is_later ? b : a;
    struct stream_race race = {{later.activity, later.page_use->site, later.page_use->use},
                               {earlier.activity, earlier.page_use->site, earlier.page_use->use},
                               address};
    VEC_EACH (known, races) {
        if (is_same_access(known->later, race.later) &&
            is_same_access(known->earlier, race.earlier)) {
            known->address = MIN(known->address, address);
            return;
        }
    }
    if (races->count < MAX_RACES_AT_ONCE)
        VEC_PUSH(races, race);
}

static void find_races(race_list *races, struct past_access now)
{
    const struct page_history *page = find_page(now.page_use->page);
    if (!page)
        return;
    VEC_EACH (past, &page->accesses) {
        if (!uses_conflict(now.page_use->use, past->page_use->use) ||
            !are_unordered(now.activity, past->activity))
            continue;
        uintptr_t address = first_in_common(now.page_use, past->page_use);
        if (address)
            note_race(races, now, *past, address);
    }
}

static void find_races_with_allocations(race_list *races, struct past_access now)
{
    const uintptr_t page = now.page_use->page;
    const struct ordered_allocation *allocation;
    for (uintptr_t at = page; (allocation = allocation_between(at, page + FOOTPRINT_PAGE_BYTES));) {
        at = range_end(&allocation->range);
        if (!are_unordered(now.activity, allocation->activity))
            continue;
        struct footprint_page allocated =
            page_use_between(page, allocation->range.start, at, USE_ALLOCATE);
        uintptr_t address = first_in_common(now.page_use, &allocated);
        if (address)
            note_race(races, now, (struct past_access){allocation->activity, &allocated}, address);
    }
}

static void report_races(race_list *races)
{
    VEC_EACH (race, races)
        report_stream_race(race);
    VEC_FREE(races);
}

void history_add_allocation(struct activity *activity, uintptr_t start, size_t size)
{
    struct ordered_allocation *allocation = xcalloc(1, sizeof *allocation);
    *allocation = (struct ordered_allocation){{.start = start, .size = size}, activity};
    activity->references++;
    history_forget(start, size);
    ranges_insert(&history.allocations, &allocation->range);
}

static void find_races_of_free(race_list *races, const struct ranges *pages,
                               struct activity *activity, uintptr_t start, uintptr_t end)
{
    const struct range *page;
    for (uintptr_t at = start; (page = ranges_from(pages, at)) && page->start < end;
         at = range_end(page)) {
        struct footprint_page freed = page_use_between(page->start, start, end, USE_FREE);
        find_races(races, (struct past_access){activity, &freed});
    }
}

/* The free itself is not kept, since the memory's history ends here. */
void history_add_free(struct activity *activity, uintptr_t start, size_t size)
{
    race_list races = {0};
    struct footprint_page first =
        page_use_between(start - start % FOOTPRINT_PAGE_BYTES, start, start + size, USE_FREE);
    find_races_with_allocations(&races, (struct past_access){activity, &first});
    find_races_of_free(&races, &history.on_device, activity, start, start + size);
    find_races_of_free(&races, &history.on_host, activity, start, start + size);
    report_races(&races);
}

/* Whether everything that would race with the past access races with the new one too. */
static bool supersedes(struct past_access now, struct past_access past)
{
    return now.activity != past.activity && clock_follows(&now.activity->clock, past.activity) &&
           (now.page_use->use == past.page_use->use || now.page_use->use == USE_WRITE);
}

/* Forgetting an access only hides races, but forgetting the write of a flag would invent them. So
 * the work that wrote a flag is settled first. */
static void drop_oldest(struct page_history *page)
{
    const struct past_access *oldest = page->accesses.items;
    if (use_writes(oldest->page_use->use) &&
        (ATOMIC_USES | SMALL_USES) & USE_BIT(oldest->page_use->use))
        order_settle(&oldest->activity->clock);
    drop_access(page, 0);
}

static void keep(struct past_access now)
{
    struct page_history *page = page_to_change(now.page_use);
    if (!page) {
        free(now.page_use);
        return;
    }
    drop_settled(page);
    for (size_t i = page->accesses.count; i--;) {
        struct past_access past = page->accesses.items[i];
        if (supersedes(now, past) && !subtract(past.page_use, now.page_use))
            drop_access(page, i);
    }
    if (page->accesses.count == MAX_ACCESSES_PER_PAGE)
        drop_oldest(page);
    now.activity->references++;
    VEC_PUSH(&page->accesses, now);
}

void history_add(struct activity *activity, struct footprint_page *page_uses)
{
    race_list races = {0};
    for (struct footprint_page *page_use = page_uses; page_use; page_use = page_use->next) {
        find_races(&races, (struct past_access){activity, page_use});
        find_races_with_allocations(&races, (struct past_access){activity, page_use});
    }
    report_races(&races);

    for (struct footprint_page *page_use = page_uses, *next; page_use; page_use = next) {
        next = page_use->next;
        keep((struct past_access){activity, page_use});
    }
    if (history.page_count > 2 * MAX(history.pages_after_sweep, (size_t)FEWEST_PAGES_TO_SWEEP)) {
        sweep(&history.on_device);
        history.pages_after_sweep = history.page_count;
    }
}
