/* Allocates, frees and looks up memory. All allocations are kept in one set of address ranges, and
 * an account for each kind of memory on each device enforces the device's size. */
#include "shim/device/memory/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/host.h"
#include "base/alloc.h"
#include "base/run/options.h"
#include "base/threads/lock.h"
#include "shim/device/checks.h"
#include "shim/device/context.h"
#include "shim/device/memory/hints.h"
#include "shim/device/memory/observer.h"
#include "shim/device/memory/ranges.h"
#include "shim/device/memory/storage.h"

#define DEFAULT_TOTAL_BYTES ((size_t)8 << 30)

struct entry {
    struct range range;
    struct allocation allocation;
};

/* The storage and the usage of one kind of memory on one device. */
struct account {
    struct storage_pool pool;
    struct memory_usage usage, recent_usage;
};

struct device_memory {
    struct account accounts[MEMORY_KINDS];
};

/* Per process, since all the devices share one address space. The lock also guards each device's
 * `struct device_memory`. */
static struct allocation_table {
    struct mutex lock;
    struct ranges entries;
    size_t held_by_program;
    _Atomic size_t granted_on_host;
    struct storage_pool suballocator_storage[MEMORY_KINDS];
} table = {.lock = MUTEX(LOCK_ALLOCATIONS)};

const struct memory_observer *memory_observer;

void memory_init_device(struct device *device)
{
    device->memory = xcalloc(1, sizeof *device->memory);
}

const char *memory_kind_name(enum memory_kind kind)
{
    static const char *const names[MEMORY_KINDS] = {
        [MEMORY_DEVICE] = "device",
        [MEMORY_MANAGED] = "managed",
        [MEMORY_PINNED] = "pinned",
        [MEMORY_REGISTERED] = "registered",
    };
    return names[kind];
}

static struct account *account_of(const struct allocation *allocation)
{
    return &allocation->device->memory->accounts[allocation->kind];
}

static struct storage_pool *pool_of(const struct allocation *allocation)
{
    return &account_of(allocation)->pool;
}

static struct entry *entry_of(struct range *range)
{
    return range ? CONTAINER_OF(range, struct entry, range) : NULL;
}

static size_t footprint(const struct allocation *allocation)
{
    return align_up(allocation->size, STORAGE_ALIGNMENT);
}

/* --check=stream watches the host's accesses by the page, so small allocations that the host can
 * use must not share one. */
static size_t padded_size(const struct allocation *allocation)
{
    enum { LARGEST_PADDED = 512 << 10 };
    bool is_padded =
        checks_streams() && allocation->kind != MEMORY_DEVICE && allocation->size <= LARGEST_PADDED;
    return allocation->size + (is_padded ? HOST_PAGE_BYTES : 0);
}

static struct account *device_account(const struct device *device)
{
    return &device->memory->accounts[MEMORY_DEVICE];
}

static void adjust_usage(struct memory_usage *usage, ssize_t allocated, ssize_t set_aside)
{
    usage->bytes += (size_t)allocated;
    usage->reserved_bytes += (size_t)(allocated + set_aside);
    usage->peak_bytes = MAX(usage->peak_bytes, usage->bytes);
    usage->peak_reserved_bytes = MAX(usage->peak_reserved_bytes, usage->reserved_bytes);
    usage->allocations += allocated > 0;
    usage->frees += allocated < 0;
}

static void adjust_account(struct account *account, ssize_t allocated, ssize_t set_aside)
{
    adjust_usage(&account->usage, allocated, set_aside);
    adjust_usage(&account->recent_usage, allocated, set_aside);
}

enum change { ENDED = -1, BEGUN = 1 };

static void count_allocation(const struct allocation *allocation, enum change change)
{
    ssize_t bytes = change * (ssize_t)footprint(allocation);
    bool was_set_aside = allocation->suballocator && allocation->kind == MEMORY_DEVICE;
    if (allocation->owner != OWNER_MAPPING)
        adjust_account(account_of(allocation), bytes, was_set_aside ? -bytes : 0);
    if (allocation->owner != OWNER_DEVICE)
        table.held_by_program += (size_t)change;
    if (allocation->kind == MEMORY_REGISTERED ||
        (allocation->kind == MEMORY_PINNED && allocation->owner == OWNER_POOL))
        table.granted_on_host += (size_t)change;
}

/* Gives the allocation's id. */
static uint64_t add_entry(const struct allocation *allocation)
{
    static uint64_t last_id;
    struct entry *entry = xcalloc(1, sizeof *entry);
    entry->range = (struct range){.start = (uintptr_t)allocation->start, .size = allocation->size};
    entry->allocation = *allocation;
    entry->allocation.context = context_owning(allocation->device);
    entry->allocation.id = ++last_id;
    ranges_insert(&table.entries, &entry->range);
    count_allocation(allocation, BEGUN);
    NOTIFY(memory_observer, allocated, allocation);
    return last_id;
}

static void destroy_entry(struct entry *entry)
{
    const struct allocation *allocation = &entry->allocation;
    count_allocation(allocation, ENDED);
    NOTIFY(memory_observer, freed, allocation->start);
    if (allocation->kind != MEMORY_REGISTERED && allocation->owner != OWNER_MAPPING &&
        !allocation->suballocator)
        storage_give(pool_of(allocation), entry->range.start, padded_size(allocation));
    if (allocation->kind == MEMORY_MANAGED)
        hints_forget(allocation->start);
    ranges_remove(&table.entries, &entry->range);
    free(entry);
}

size_t memory_count_held(void)
{
    HOLD(&table.lock);
    return table.held_by_program;
}

bool memory_has_grants_on_host(void)
{
    return table.granted_on_host;
}

size_t memory_total(void)
{
    size_t total = options()->memory ? options()->memory : DEFAULT_TOTAL_BYTES;
    return total - total % STORAGE_ALIGNMENT;
}

static size_t available(const struct device *device)
{
    return memory_total() - device_account(device)->usage.reserved_bytes;
}

static bool has_room_for(const struct allocation *allocation)
{
    return allocation->kind != MEMORY_DEVICE || allocation->owner == OWNER_MAPPING ||
           allocation->size <= available(allocation->device);
}

size_t memory_available(const struct device *device)
{
    HOLD(&table.lock);
    return available(device);
}

enum status memory_reserve(const struct device *device, size_t size)
{
    HOLD(&table.lock);
    if (size > available(device))
        return STATUS_OUT_OF_MEMORY;
    adjust_account(device_account(device), 0, (ssize_t)size);
    return STATUS_OK;
}

void memory_unreserve(const struct device *device, size_t size)
{
    HOLD(&table.lock);
    adjust_account(device_account(device), 0, -(ssize_t)size);
}

uintptr_t memory_take_addresses(enum memory_kind kind, size_t size)
{
    HOLD(&table.lock);
    return memory_address(kind, storage_take(&table.suballocator_storage[kind], size, false));
}

void memory_give_addresses(enum memory_kind kind, uintptr_t start, size_t size)
{
    HOLD(&table.lock);
    storage_give(&table.suballocator_storage[kind], start, size);
}

void memory_add_existing(const struct allocation *allocation)
{
    HOLD(&table.lock);
    add_entry(allocation);
}

enum status memory_charge(const struct allocation *allocation)
{
    HOLD(&table.lock);
    if (!has_room_for(allocation))
        return STATUS_OUT_OF_MEMORY;
    count_allocation(allocation, BEGUN);
    return STATUS_OK;
}

void memory_refund(const struct allocation *allocation)
{
    HOLD(&table.lock);
    count_allocation(allocation, ENDED);
}

enum status memory_add_new(struct allocation *allocation)
{
    HOLD(&table.lock);
    if (!has_room_for(allocation))
        return STATUS_OUT_OF_MEMORY;
    bool zeroed = allocation->owner == OWNER_DEVICE;
    uintptr_t storage = storage_take(pool_of(allocation), padded_size(allocation), zeroed);
    allocation->start = (void *)memory_address(allocation->kind, storage);
    if (!allocation->start)
        return STATUS_OUT_OF_MEMORY;
    allocation->id = add_entry(allocation);
    return STATUS_OK;
}

bool memory_is_mapped(uintptr_t start, size_t size)
{
    /* An asynchronous msync does nothing except fail if part of the range is unmapped. */
    size_t offset = start % (size_t)getpagesize();
    return msync((void *)(start - offset), offset + size, MS_ASYNC) == 0;
}

enum status memory_add_registered(const struct allocation *allocation)
{
    uintptr_t start = (uintptr_t)allocation->start, end = start + allocation->size;
    HOLD(&table.lock);
    if (storage_covers(start) || storage_covers(end - 1))
        return STATUS_INVALID_VALUE;
    const struct range *next = ranges_from(&table.entries, start);
    if (next && next->start < end)
        return STATUS_ALREADY_REGISTERED;
    add_entry(allocation);
    return STATUS_OK;
}

static enum status remove_allocation(void *start, unsigned kinds, struct allocation *removed)
{
    HOLD(&table.lock);
    struct entry *entry = entry_of(ranges_find(&table.entries, (uintptr_t)start));
    if (!entry && kinds == KIND_BIT(MEMORY_REGISTERED))
        return STATUS_NOT_REGISTERED;
    if (!entry || entry->allocation.start != start || entry->allocation.owner == OWNER_DEVICE ||
        (entry->allocation.owner == OWNER_MAPPING && !entry->allocation.suballocator) ||
        !(kinds & KIND_BIT(entry->allocation.kind)))
        return STATUS_INVALID_VALUE;
    *removed = entry->allocation;
    destroy_entry(entry);
    return STATUS_OK;
}

/* Suballocators call into the table with their own locks held, so the table's lock is released
 * before one is told of the free. */
enum status memory_free(void *start, unsigned kinds)
{
    struct allocation freed;
    enum status status = remove_allocation(start, kinds, &freed);
    if (status != STATUS_OK) {
        NOTIFY(memory_observer, bad_free, start);
        return status;
    }
    if (freed.suballocator)
        freed.suballocator->release_allocation(freed.suballocator, &freed);
    return STATUS_OK;
}

void memory_free_internal(void *start)
{
    HOLD(&table.lock);
    destroy_entry(entry_of(ranges_find(&table.entries, (uintptr_t)start)));
}

/* Frees the program's allocations that belong to `owner`, which is a device or a context's
 * handle. */
static void free_all_of(const void *owner)
{
    HOLD(&table.lock);
    struct entry *entry;
    for (uintptr_t address = 0; (entry = entry_of(ranges_from(&table.entries, address)));) {
        address = range_end(&entry->range);
        const struct allocation *allocation = &entry->allocation;
        if ((allocation->device == owner || allocation->context == owner) &&
            allocation->owner == OWNER_PROGRAM)
            destroy_entry(entry);
    }
}

void memory_free_all_of_device(const struct device *device)
{
    free_all_of(device);
}

void memory_free_all_of_context(const void *context)
{
    free_all_of(context);
}

/* Extends a mapping over the mappings that follow it without a gap, until it reaches `end`. */
static void join_mappings(struct allocation *mapping, uintptr_t end)
{
    for (uintptr_t reached; (reached = (uintptr_t)mapping->start + mapping->size) < end;) {
        const struct entry *next = entry_of(ranges_find(&table.entries, reached));
        if (!next || next->allocation.owner != OWNER_MAPPING)
            return;
        mapping->size += next->allocation.size;
        mapping->read_only |= next->allocation.read_only;
    }
}

enum place memory_locate(const void *start, size_t size, struct allocation *allocation)
{
    uintptr_t address = (uintptr_t)start;
    if (!address || size > UINTPTR_MAX - address)
        return PLACE_INVALID;

    HOLD(&table.lock);
    const struct entry *entry = entry_of(ranges_find(&table.entries, address));
    if (entry) {
        *allocation = entry->allocation;
        if (allocation->owner == OWNER_MAPPING)
            join_mappings(allocation, address + size);
        if (address + size <= (uintptr_t)allocation->start + allocation->size)
            return PLACE_ALLOCATED;
    }
    return storage_covers(address) ? PLACE_INVALID : PLACE_PAGEABLE;
}

bool memory_find_in(uintptr_t start, size_t size, struct allocation *allocation)
{
    HOLD(&table.lock);
    const struct entry *entry = entry_of(ranges_from(&table.entries, start));
    if (!entry || entry->range.start > start + (size - 1))
        return false;
    *allocation = entry->allocation;
    return true;
}

bool memory_is_on_host(const void *start)
{
    struct allocation allocation;
    enum place place = memory_locate(start, 1, &allocation);
    return place == PLACE_ALLOCATED ? allocation.kind >= MEMORY_PINNED : place == PLACE_PAGEABLE;
}

struct memory_usage memory_usage(const struct device *device, enum memory_kind kind)
{
    HOLD(&table.lock);
    return device->memory->accounts[kind].usage;
}

struct memory_usage memory_recent_usage(const struct device *device)
{
    HOLD(&table.lock);
    return device_account(device)->recent_usage;
}

void memory_restart_peaks(const struct device *device)
{
    HOLD(&table.lock);
    struct memory_usage *usage = &device_account(device)->recent_usage;
    usage->peak_bytes = usage->bytes;
    usage->peak_reserved_bytes = usage->reserved_bytes;
}

void memory_restart_counts(const struct device *device)
{
    HOLD(&table.lock);
    struct memory_usage *usage = &device_account(device)->recent_usage;
    usage->allocations = usage->frees = 0;
}
