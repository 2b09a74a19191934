/* Works out each page's protection from its history, and applies it with mprotect() to spans of
 * pages. */
#include "shim/device/check/host_watch.h"

#include <sys/mman.h>

#include "engine/fault_guard.h"
#include "shim/device/check/tracked_allocations.h"

/* Each span costs two system calls for each command, and splits a mapping. */
enum { MAX_SPANS = 256 };

enum { OPEN = PROT_READ | PROT_WRITE };

/* Neighbouring pages that have the same protection. */
struct span {
    uintptr_t start, end;
    int protection;
};

/* Per process, like the protection of its pages. */
static struct host_watch {
    VEC(struct span) spans;
    uint64_t version_of_spans, openings;
    size_t pauses;
    bool is_applied;
} watch;

static void apply(bool protect)
{
    if (protect == watch.is_applied || !watch.spans.count)
        return;
    KEEP_ERRNO;
    if (protect)
        fault_guard_install();
    VEC_EACH (span, &watch.spans)
        mprotect((void *)span->start, span->end - span->start, protect ? span->protection : OPEN);
    watch.is_applied = protect;
    watch.openings += !protect;
}

/* Whether the use treats its bytes as a flag, which the host may access at any time. */
static bool is_flag(enum access_use use)
{
    return use == USE_VOLATILE_READ || use == USE_VOLATILE_WRITE || use == USE_AWAIT;
}

static bool conflicts_with_host(const struct past_access *access, bool host_writes)
{
    enum access_use use = access->page_use->use;
    return !is_flag(use) && (host_writes || use_writes(use)) &&
           !order_precedes_host(access->activity);
}

/* Marks the bytes of a page that the program may use. Registered memory shares its pages with the
 * program's other data, so there that is the whole page. */
static void find_bytes_in_use(uintptr_t page, uint64_t bytes[FOOTPRINT_PAGE_WORDS])
{
    const uintptr_t end = page + FOOTPRINT_PAGE_BYTES;
    struct allocation_info next;
    for (uintptr_t at = page; at < end && (next = tracked_next(at)).size && next.start < end;) {
        uintptr_t first = next.kind == MEMORY_REGISTERED ? page : MAX(next.start, page);
        at = next.kind == MEMORY_REGISTERED ? end : MIN(next.start + next.size, end);
        page_bits_set(bytes, first - page, at - first);
    }
}

static bool is_all_forbidden(const struct page_history *page,
                             const uint64_t in_use[FOOTPRINT_PAGE_WORDS], bool host_writes)
{
    uint64_t forbidden[FOOTPRINT_PAGE_WORDS] = {0}, flags[FOOTPRINT_PAGE_WORDS] = {0}, any = 0;
    VEC_EACH (access, &page->accesses) {
        uint64_t *sum = is_flag(access->page_use->use)             ? flags
                        : conflicts_with_host(access, host_writes) ? forbidden
                                                                   : NULL;
        for (unsigned i = 0; sum && i < FOOTPRINT_PAGE_WORDS; i++)
            sum[i] |= access->page_use->bytes[i];
    }
    for (unsigned i = 0; i < FOOTPRINT_PAGE_WORDS; i++) {
        if (in_use[i] & (~forbidden[i] | flags[i]))
            return false;
        any |= in_use[i];
    }
    return any;
}

static int protection_of(struct page_history *page)
{
    struct page_protection *cached = &page->cached;
    if (cached->is_exempt)
        return OPEN;
    /* More order among the work never protects a page that was open. */
    if (cached->is_known && (cached->protection == OPEN || cached->version == order_version()))
        return cached->protection;
    uint64_t in_use[FOOTPRINT_PAGE_WORDS] = {0};
    find_bytes_in_use(page->range.start, in_use);
    int protection = is_all_forbidden(page, in_use, false)  ? PROT_NONE
                     : is_all_forbidden(page, in_use, true) ? PROT_READ
                                                            : OPEN;
    *cached = (struct page_protection){true, false, protection, order_version()};
    return protection;
}

static void find_spans(void)
{
    watch.spans.count = 0;
    struct page_history *page;
    for (uintptr_t at = 0; (page = history_on_host_from(at));) {
        at = range_end(&page->range);
        struct span span = {page->range.start, at, protection_of(page)};
        if (watch.spans.count && VEC_LAST(&watch.spans).end == span.start &&
            VEC_LAST(&watch.spans).protection == span.protection)
            VEC_LAST(&watch.spans).end = span.end;
        else if (span.protection != OPEN && watch.spans.count < MAX_SPANS)
            VEC_PUSH(&watch.spans, span);
    }
}

void host_watch_update(void)
{
    uint64_t version = order_version() + history_on_host_version();
    if (watch.pauses)
        return;
    if (version != watch.version_of_spans) {
        apply(false);
        find_spans();
        watch.version_of_spans = version;
    }
    apply(true);
}

void host_watch_pause(void)
{
    watch.pauses++;
    apply(false);
}

void host_watch_resume(void)
{
    watch.pauses--;
    host_watch_update();
}

static struct racing_access find_conflict(uintptr_t address, bool writes)
{
    struct racing_access conflict = {0};
    const struct page_history *page = history_on_host_from(address);
    size_t offset = address % FOOTPRINT_PAGE_BYTES;
    if (!page || page->range.start > address)
        return conflict;
    VEC_EACH (access, &page->accesses)
        if (conflicts_with_host(access, writes) &&
            access->page_use->bytes[offset / 64] >> offset % 64 & 1)
            conflict = (struct racing_access){access->activity, access->page_use->site,
                                              access->page_use->use};
    return conflict;
}

/* Stops protecting all of the allocation's part of the span, so that a loop over a buffer faults
 * only once. */
static void exempt(struct span span, uintptr_t address)
{
    struct allocation_info allocation;
    uintptr_t start = address, end = address + 1;
    if (tracked_find(address, &allocation)) {
        start = MAX(span.start, allocation.start);
        end = MIN(span.end, allocation.start + allocation.size);
    }
    struct page_history *page;
    for (uintptr_t at = start; (page = history_on_host_from(at)) && page->range.start < end;) {
        at = range_end(&page->range);
        page->cached.is_exempt = true;
    }
    apply(false);
    find_spans();
    apply(true);
}

/* Another thread may have opened the page since the fault, so retry once. If not, the same fault
 * comes again. */
static bool deserves_another_try(uintptr_t address)
{
    static uintptr_t last_address;
    static uint64_t last_openings;
    struct allocation_info allocation;
    if (!watch.openings || (address == last_address && watch.openings == last_openings) ||
        !tracked_find(address, &allocation) || allocation.kind == MEMORY_DEVICE)
        return false;
    last_address = address;
    last_openings = watch.openings;
    return true;
}

bool host_watch_explain(uintptr_t address, bool writes, struct racing_access *conflict)
{
    VEC_EACH (span, &watch.spans) {
        if (!watch.is_applied || address < span->start || address >= span->end)
            continue;
        *conflict = find_conflict(address, writes);
        /* Open the page even with no conflict: the access may only begin outside the program's
         * bytes. */
        exempt(*span, address);
        return true;
    }
    return deserves_another_try(address);
}
