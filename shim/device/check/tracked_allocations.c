#include "shim/device/check/tracked_allocations.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/text.h"
#include "base/threads/lock.h"
#include "shim/device/check/stream_races.h"
#include "shim/device/memory/storage.h"

enum { REMEMBERED_FREES = 4096, FARTHEST_STRAY = 64 << 20 };

struct page {
    struct range range;
    struct biography biography;
};

struct entry {
    struct page page;
    struct region region;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ranges live, freed;
static struct page *graves; /* a ring; those in use have a size */
static size_t free_count, users;
static VEC(struct entry *) retired;

static struct page *page_of(struct range *range)
{
    return range ? CONTAINER_OF(range, struct page, range) : NULL;
}

static struct entry *entry_at(uintptr_t address)
{
    struct page *page = page_of(ranges_find(&live, address));
    return page ? CONTAINER_OF(page, struct entry, page) : NULL;
}

static struct biography biography_of(struct range *range)
{
    return range ? page_of(range)->biography : (struct biography){0};
}

static void forget_freed(struct range *range)
{
    ranges_remove(&freed, range);
    range->size = 0;
}

void ledger_add(struct biography biography)
{
    struct entry *entry = xcalloc(1, sizeof *entry);
    entry->page = (struct page){{.start = biography.start, .size = biography.size}, biography};
    entry->region = (struct region){biography.start, biography.size, .on_heap = biography.on_heap,
                                    .written = biography.size};
    /* The host's writes to the other kinds are not seen, and ours start as zeros. */
    if (options()->checks & CHECK_INIT && biography.kind == MEMORY_DEVICE &&
        (biography.owner == OWNER_PROGRAM || biography.owner == OWNER_POOL))
        region_begin_unwritten(&entry->region);

    HOLD(&lock);
    for (struct range *old; (old = ranges_from(&freed, biography.start)) &&
                            old->start < biography.start + biography.size;)
        forget_freed(old);
    ranges_insert(&live, &entry->page.range);
}

static void bury(struct page page)
{
    if (!graves)
        graves = xcalloc(REMEMBERED_FREES, sizeof *graves);
    struct page *grave = &graves[free_count++ % REMEMBERED_FREES];
    if (grave->range.size)
        forget_freed(&grave->range);
    *grave = page;
    grave->biography.is_freed = true;
    grave->biography.freed = page.biography.on_heap ? NULL : command_backtrace();
    ranges_insert(&freed, &grave->range);
}

static void collect(void)
{
    while (!users && retired.count) {
        struct entry *entry = VEC_POP(&retired);
        region_free_shadows(&entry->region);
        free(entry);
    }
}

struct biography ledger_remove(uintptr_t start, bool is_remembered)
{
    HOLD(&lock);
    struct entry *entry = entry_at(start);
    if (!entry)
        return (struct biography){0};
    struct biography removed = entry->page.biography;
    ranges_remove(&live, &entry->page.range);
    if (is_remembered)
        bury(entry->page);
    entry->region.size = 0;
    VEC_PUSH(&retired, entry);
    collect();
    return removed;
}

void ledger_enter(void)
{
    HOLD(&lock);
    users++;
}

void ledger_leave(void)
{
    HOLD(&lock);
    users--;
    collect();
}

void ledger_set_name(uintptr_t start, const char *name)
{
    static struct names known;
    HOLD(&lock);
    char *kept = names_get(&known, slice_of(name));
    if (!kept) {
        kept = xstrdup(name);
        names_set(&known, slice_of(kept), kept);
    }
    entry_at(start)->page.biography.name = kept;
}

struct region *ledger_find(uintptr_t address, struct biography *biography)
{
    HOLD(&lock);
    struct entry *entry = entry_at(address);
    if (entry && biography)
        *biography = entry->page.biography;
    return entry ? &entry->region : NULL;
}

struct biography ledger_next(uintptr_t address)
{
    HOLD(&lock);
    return biography_of(ranges_from(&live, address));
}

struct biography ledger_nearest(uintptr_t address)
{
    HOLD(&lock);
    struct range *inside = ranges_find(&live, address) ?: ranges_find(&freed, address);
    if (inside || !storage_covers(address))
        return biography_of(inside);
    struct range *below = ranges_below(&live, address), *above = ranges_from(&live, address);
    uint64_t past =
        below ? stray_distance((int64_t)(address - below->start), below->size) : UINT64_MAX;
    uint64_t before =
        above ? stray_distance((int64_t)(address - above->start), above->size) : UINT64_MAX;
    return biography_of(MIN(past, before) > FARTHEST_STRAY ? NULL : past <= before ? below : above);
}

char *biography_title(const struct biography *biography)
{
    const char *state = biography->is_freed ? "freed " : "";
    if (biography->on_heap)
        return text_format("a %s%zu-byte block of the device's heap", state, biography->size);
    if (biography->is_array)
        return text_format("a %s%zu-byte array", state, biography->size);
    if (!biography->name)
        return text_format("a %s%zu-byte %s allocation", state, biography->size,
                           memory_kind_name(biography->kind));
    SCOPED_TEXT name = demangle(biography->name);
    return text_format("the %s%zu-byte variable '%s'", state, biography->size, name);
}

char *biography_locate(const struct biography *biography, uintptr_t address)
{
    if (!biography->size)
        return text_format("at 0x%" PRIxPTR ", which is in no allocation", address);
    SCOPED_TEXT offset = describe_offset((int64_t)(address - biography->start), biography->size);
    SCOPED_TEXT title = biography_title(biography);
    return text_format("%s %s", offset, title);
}
