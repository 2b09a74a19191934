/* Keeps live allocations in one set of ranges, and the most recently freed in a ring. */
#include "shim/device/check/tracked_allocations.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/text.h"
#include "base/threads/lock.h"
#include "shim/device/check/origin.h"
#include "shim/device/memory/ranges.h"
#include "shim/device/memory/storage.h"

enum { REMEMBERED_FREES = 4096, MAX_BLAME_DISTANCE = 64 << 20 };

struct tracked_range {
    struct range range;
    struct allocation_info info;
};

struct tracked_entry {
    struct tracked_range tracked;
    struct region region;
};

/* Per process, since it is searched by address. */
static struct tracked_table {
    struct mutex lock;
    struct ranges live, freed;
    struct tracked_range *freed_ring; /* the entries that are in use have a size */
    size_t free_count, users;
    VEC(struct tracked_entry *) retired;
} table = {.lock = MUTEX(LOCK_TRACKED)};

static struct tracked_range *tracked_of(struct range *range)
{
    return range ? CONTAINER_OF(range, struct tracked_range, range) : NULL;
}

static struct tracked_entry *entry_at(uintptr_t address)
{
    struct tracked_range *tracked = tracked_of(ranges_find(&table.live, address));
    return tracked ? CONTAINER_OF(tracked, struct tracked_entry, tracked) : NULL;
}

static struct allocation_info info_of(struct range *range)
{
    return range ? tracked_of(range)->info : (struct allocation_info){0};
}

static void forget_freed(struct range *range)
{
    ranges_remove(&table.freed, range);
    range->size = 0;
}

/* Running work may still point at the entry's region, so collect() frees it. */
static void retire(struct tracked_entry *entry)
{
    ranges_remove(&table.live, &entry->tracked.range);
    entry->region.size = 0;
    VEC_PUSH(&table.retired, entry);
}

void tracked_add(struct allocation_info info)
{
    struct tracked_entry *entry = xcalloc(1, sizeof *entry);
    entry->tracked = (struct tracked_range){{.start = info.start, .size = info.size}, info};
    entry->region =
        (struct region){info.start, info.size, .on_heap = info.on_heap, .written = info.size};
    /* Only device memory starts out unwritten. The host's writes to the other kinds are not seen,
     * and our own allocations start as zeros. */
    if (options()->checks & CHECK_INIT && info.kind == MEMORY_DEVICE && !info.is_written &&
        (info.owner == OWNER_PROGRAM || info.owner == OWNER_POOL))
        region_begin_unwritten(&entry->region);

    HOLD(&table.lock);
    for (struct range *old;
         (old = ranges_from(&table.freed, info.start)) && old->start < info.start + info.size;)
        forget_freed(old);
    for (struct range *old;
         (old = ranges_from(&table.live, info.start)) && old->start < info.start + info.size;)
        retire(entry_at(old->start));
    ranges_insert(&table.live, &entry->tracked.range);
}

static void remember_freed(struct tracked_range tracked)
{
    if (!table.freed_ring)
        table.freed_ring = xcalloc(REMEMBERED_FREES, sizeof *table.freed_ring);
    struct tracked_range *place = &table.freed_ring[table.free_count++ % REMEMBERED_FREES];
    if (place->range.size)
        forget_freed(&place->range);
    *place = tracked;
    place->info.is_freed = true;
    place->info.freed = tracked.info.on_heap ? NULL : command_backtrace();
    ranges_insert(&table.freed, &place->range);
}

static void collect(void)
{
    while (!table.users && table.retired.count) {
        struct tracked_entry *entry = VEC_POP(&table.retired);
        region_free_shadows(&entry->region);
        free(entry);
    }
}

struct allocation_info tracked_remove(uintptr_t start, bool is_remembered)
{
    HOLD(&table.lock);
    struct tracked_entry *entry = entry_at(start);
    if (!entry)
        return (struct allocation_info){0};
    struct allocation_info removed = entry->tracked.info;
    retire(entry);
    if (is_remembered)
        remember_freed(entry->tracked);
    collect();
    return removed;
}

void tracked_hold(void)
{
    HOLD(&table.lock);
    table.users++;
}

void tracked_release(void)
{
    HOLD(&table.lock);
    table.users--;
    collect();
}

void tracked_set_name(uintptr_t start, const char *name)
{
    static struct names known;
    HOLD(&table.lock);
    char *kept = names_get(&known, slice_of(name));
    if (!kept) {
        kept = xstrdup(name);
        names_set(&known, slice_of(kept), kept);
    }
    entry_at(start)->tracked.info.name = kept;
}

struct region *tracked_find(uintptr_t address, struct allocation_info *info)
{
    HOLD(&table.lock);
    struct tracked_entry *entry = entry_at(address);
    if (entry && info)
        *info = entry->tracked.info;
    return entry ? &entry->region : NULL;
}

struct allocation_info tracked_next(uintptr_t address)
{
    HOLD(&table.lock);
    return info_of(ranges_from(&table.live, address));
}

struct allocation_info tracked_nearest(uintptr_t address)
{
    HOLD(&table.lock);
    struct range *inside = ranges_find(&table.live, address) ?: ranges_find(&table.freed, address);
    if (inside || !storage_covers(address))
        return info_of(inside);
    struct range *below = ranges_below(&table.live, address),
                 *above = ranges_from(&table.live, address);
    uint64_t past =
        below ? stray_distance((int64_t)(address - below->start), below->size) : UINT64_MAX;
    uint64_t before =
        above ? stray_distance((int64_t)(address - above->start), above->size) : UINT64_MAX;
    return info_of(MIN(past, before) > MAX_BLAME_DISTANCE ? NULL : past <= before ? below : above);
}

char *allocation_title(const struct allocation_info *info)
{
    const char *state = info->is_freed ? "freed " : "";
    if (info->on_heap)
        return text_format("a %s%zu-byte block of the device's heap", state, info->size);
    if (info->is_array)
        return text_format("a %s%zu-byte array", state, info->size);
    if (!info->name)
        return text_format("a %s%zu-byte %s allocation", state, info->size,
                           memory_kind_name(info->kind));
    SCOPED_TEXT name = demangle(info->name);
    return text_format("the %s%zu-byte variable '%s'", state, info->size, name);
}

char *allocation_locate(const struct allocation_info *info, uintptr_t address)
{
    if (!info->size)
        return text_format("at 0x%" PRIxPTR ", which is in no allocation", address);
    SCOPED_TEXT offset = describe_offset((int64_t)(address - info->start), info->size);
    SCOPED_TEXT title = allocation_title(info);
    return text_format("%s %s", offset, title);
}
