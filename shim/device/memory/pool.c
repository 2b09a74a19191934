/* A pool maps chunks of whole granules, and carves allocations out of them by first fit. Trimming
 * unmaps the chunks that are empty. */
#include "shim/device/memory/pool.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/run/verdict.h"
#include "base/threads/lock.h"
#include "shim/device/checks.h"
#include "shim/device/handle.h"
#include "shim/device/memory/observer.h"
#include "shim/device/memory/pool_file.h"
#include "shim/device/memory/ranges.h"
#include "shim/device/memory/redzone.h"
#include "shim/device/memory/storage.h"

/* A chunk's size is a multiple of this. A guard follows each chunk, so a free range never spans
 * two. */
#define CHUNK_BYTES ((size_t)2 << 20)

/* Numbered as in CUDA. The first three are policies for reusing memory whose free is still queued
 * in another stream. We reuse such memory only by waiting for the free, when there is no other
 * memory. */
enum attribute {
    REUSE_AFTER_EVENTS = 1,
    REUSE_WHEN_DONE,
    REUSE_BY_WAITING,
    RELEASE_THRESHOLD,
    RESERVED,
    RESERVED_PEAK,
    USED,
    USED_PEAK,
    ATTRIBUTES, /* the number that a pool stores; the rest read its properties */
    ALLOCATION_TYPE = ATTRIBUTES,
    HANDLE_TYPES,
    LOCATION_ID,
    LOCATION_TYPE,
    MAX_BYTES,
    DECOMPRESSES,
};

enum { SHARED_BY_DESCRIPTOR = 1 };

/* Pools number their locations: first the devices by ordinal, and then these. */
enum { ON_HOST = MAX_DEVICES, ON_HOST_NODE, NOWHERE, LOCATIONS };

struct chunk {
    struct range range;
    uint64_t offset; /* in the pool's file, if it has one */
    struct list_link in_emptied;
};

struct pool {
    struct suballocator suballocator;
    pool_handle handle; /* NULL once destroyed */
    struct pool_properties properties;
    struct pool_slot *slot;
    int location;
    enum memory_kind kind;
    struct device *device;
    uint64_t attributes[ATTRIBUTES];
    enum protection protections[LOCATIONS];
    struct ranges chunks, free_list;
    struct list emptied; /* the chunks that have been empty since the last trim, and may still be */
    struct list_link in_pools, in_unchecked;
    struct pool_file file;
    bool imported;
};

/* The default pool and the current pool of one type at one location. */
struct pool_slot {
    struct pool *default_pool, *current;
};

/* A device's default and current pools of each type. */
struct device_pools {
    struct pool_slot slots[POOL_MANAGED + 1];
};

/* Per process, since pools outlive a reset and some are the host's. The lock guards every pool, and
 * each device's `struct device_pools`. */
static struct pool_registry {
    struct mutex lock;
    struct list pools;
    struct list unchecked; /* the pools that may have gone over their release thresholds */
    struct pool_slot host_slots[LOCATIONS - MAX_DEVICES][POOL_MANAGED + 1];
    _Atomic bool may_have_excess;
} registry = {.lock = MUTEX(LOCK_SUBALLOCATOR)};

void pools_init_device(struct device *device)
{
    device->pools = xcalloc(1, sizeof *device->pools);
}

static struct pool_slot *slot_at(int location, enum pool_type type)
{
    return location < MAX_DEVICES ? &device_at(location)->pools->slots[type]
                                  : &registry.host_slots[location - MAX_DEVICES][type];
}

static enum status number_location(const struct location *location, int *number)
{
    struct device *device;
    REQUIRE_VALID(location);
    TRY(devices_start());
    switch (location->type) {
    case LOCATION_NONE: *number = NOWHERE; return STATUS_OK;
    case LOCATION_DEVICE: *number = location->id; return device_get(location->id, &device);
    case LOCATION_HOST: *number = ON_HOST; return STATUS_OK;
    case LOCATION_NUMA_NODE:
        *number = ON_HOST_NODE;
        return location->id == 0 ? STATUS_OK : STATUS_INVALID_VALUE;
    default: return STATUS_INVALID_VALUE;
    }
}

static enum status find_slot(const struct location *location, enum pool_type type, int *number)
{
    TRY(number_location(location, number));
    REQUIRE_VALID(type == POOL_MANAGED || (type == POOL_PINNED && *number != NOWHERE));
    return STATUS_OK;
}

/* Chunks. */

static void count(struct pool *pool, enum attribute figure, enum attribute peak, ssize_t change)
{
    pool->attributes[figure] += (uint64_t)change;
    pool->attributes[peak] = MAX(pool->attributes[peak], pool->attributes[figure]);
}

static struct chunk *chunk_at(const struct pool *pool, uintptr_t address)
{
    struct range *range = ranges_find(&pool->chunks, address);
    return range ? CONTAINER_OF(range, struct chunk, range) : NULL;
}

static struct chunk map_chunk(struct pool *pool, size_t size)
{
    struct chunk chunk = {.range.size = size};
    chunk.range.start =
        pool->file.fd < 0
            ? memory_take_addresses(pool->kind, size)
            : memory_address(pool->kind, pool_file_add_chunk(&pool->file, size, &chunk.offset));
    return chunk;
}

static void unmap_chunk(const struct pool *pool, const struct chunk *chunk)
{
    if (pool->file.fd < 0)
        memory_give_addresses(pool->kind, chunk->range.start, chunk->range.size);
    else
        pool_file_drop_chunk(&pool->file, chunk->range.start, chunk->range.size, chunk->offset);
}

static void release_chunk(struct pool *pool, struct chunk *chunk)
{
    unmap_chunk(pool, chunk);
    if (pool->kind == MEMORY_DEVICE)
        memory_unreserve(pool->device, chunk->range.size);
    count(pool, RESERVED, RESERVED_PEAK, -(ssize_t)chunk->range.size);
    ranges_remove(&pool->chunks, &chunk->range);
    free(chunk);
}

static void trim(struct pool *pool, uint64_t bytes_to_keep)
{
    LIST_EACH (chunk, &pool->emptied, struct chunk, in_emptied) {
        if (pool->attributes[RESERVED] - CHUNK_BYTES < bytes_to_keep)
            break;
        struct range *gap = ranges_find(&pool->free_list, chunk->range.start);
        bool is_empty = gap && gap->size == chunk->range.size;
        if (is_empty && pool->attributes[RESERVED] - chunk->range.size < bytes_to_keep)
            continue;
        list_remove(&pool->emptied, &chunk->in_emptied);
        if (is_empty) {
            ranges_discard(&pool->free_list, gap);
            release_chunk(pool, chunk);
        }
    }
}

static void trim_all(const struct device *device)
{
    LIST_EACH (pool, &registry.pools, struct pool, in_pools)
        if (pool->device == device)
            trim(pool, 0);
}

static void check_threshold_later(struct pool *pool)
{
    if (!list_has(&registry.unchecked, &pool->in_unchecked))
        list_append(&registry.unchecked, &pool->in_unchecked);
    registry.may_have_excess = true;
}

static enum status grow(struct pool *pool, size_t size)
{
    size = align_up(size, CHUNK_BYTES);
    size_t limit = align_up(pool->properties.max_bytes, CHUNK_BYTES);
    if (limit && pool->attributes[RESERVED] + size > limit)
        return STATUS_OUT_OF_MEMORY;
    struct chunk chunk = map_chunk(pool, size);
    if (!chunk.range.start)
        return STATUS_OUT_OF_MEMORY;
    if (pool->kind == MEMORY_DEVICE && memory_reserve(pool->device, size) != STATUS_OK) {
        unmap_chunk(pool, &chunk);
        return STATUS_OUT_OF_MEMORY;
    }
    struct chunk *kept = xcalloc(1, sizeof *kept);
    *kept = chunk;
    ranges_insert(&pool->chunks, &kept->range);
    ranges_give(&pool->free_list, chunk.range.start, size);
    count(pool, RESERVED, RESERVED_PEAK, (ssize_t)size);
    return STATUS_OK;
}

void pools_release_excess(void)
{
    if (!registry.may_have_excess)
        return;
    HOLD(&registry.lock);
    registry.may_have_excess = false;
    LIST_EACH (pool, &registry.unchecked, struct pool, in_unchecked) {
        list_remove(&registry.unchecked, &pool->in_unchecked);
        trim(pool, pool->attributes[RELEASE_THRESHOLD]);
    }
}

void pools_release_unused(const struct device *device)
{
    HOLD(&registry.lock);
    trim_all(device);
}

/* Creating and destroying. */

static void free_if_finished(struct pool *pool)
{
    if (pool->handle || pool->attributes[USED])
        return;
    trim(pool, 0);
    pool_file_close(&pool->file);
    list_remove(&registry.pools, &pool->in_pools);
    if (list_has(&registry.unchecked, &pool->in_unchecked))
        list_remove(&registry.unchecked, &pool->in_unchecked);
    free(pool);
}

/* The redzone that --check wants is left out if it would make the allocation need a larger
 * chunk. */
static size_t footprint_of(size_t size)
{
    return MIN(align_up(size + MIN(redzone_after(size), 1), STORAGE_ALIGNMENT),
               align_up(size, CHUNK_BYTES));
}

static void release_allocation(struct suballocator *suballocator,
                               const struct allocation *allocation)
{
    struct pool *pool = CONTAINER_OF(suballocator, struct pool, suballocator);
    HOLD(&registry.lock);
    const struct range *gap =
        ranges_give(&pool->free_list, (uintptr_t)allocation->start, footprint_of(allocation->size));
    struct chunk *chunk = chunk_at(pool, gap->start);
    if (gap->size == chunk->range.size && !list_has(&pool->emptied, &chunk->in_emptied))
        list_append(&pool->emptied, &chunk->in_emptied);
    count(pool, USED, USED_PEAK, -(ssize_t)allocation->size);
    check_threshold_later(pool);
    free_if_finished(pool);
}

static enum protection access_of(struct suballocator *suballocator, const struct device *device)
{
    const struct pool *pool = CONTAINER_OF(suballocator, struct pool, suballocator);
    HOLD(&registry.lock);
    return pool->kind == MEMORY_MANAGED ? PROTECTION_READ_WRITE
                                        : pool->protections[device->ordinal];
}

static struct pool *pool_new(const struct pool_properties *properties, int location)
{
    bool on_device = location < MAX_DEVICES;
    struct pool *pool = xcalloc(1, sizeof *pool);
    *pool = (struct pool){
        .suballocator = {release_allocation, access_of},
        .handle = handle_create(HANDLE_POOL, pool),
        .properties = *properties,
        .slot = slot_at(location, properties->type),
        .location = location,
        .kind = on_device ? MEMORY_DEVICE : MEMORY_PINNED,
        .attributes = {[REUSE_AFTER_EVENTS] = 1, [REUSE_WHEN_DONE] = 1, [REUSE_BY_WAITING] = 1},
        .file.fd = -1,
    };
    if (properties->type == POOL_MANAGED)
        pool->kind = MEMORY_MANAGED;
    device_get(on_device ? location : 0, &pool->device);
    pool->protections[location] = PROTECTION_READ_WRITE;
    list_append(&registry.pools, &pool->in_pools);
    return pool;
}

enum status pool_create(pool_handle *handle, const struct pool_properties *properties)
{
    int location;
    REQUIRE_VALID(handle && properties);
    TRY(devices_start());
    REQUIRE_VALID(find_slot(&properties->location, properties->type, &location) == STATUS_OK);
    bool managed = properties->type == POOL_MANAGED;
    REQUIRE_VALID(!managed || !properties->max_bytes);
    REQUIRE_VALID(!properties->handle_types || (!managed && location != ON_HOST));
    if (properties->handle_types > SHARED_BY_DESCRIPTOR || properties->usage)
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED); /* as the device's attributes say */
    struct pool_file file = {.fd = -1};
    if (properties->handle_types)
        TRY(pool_file_create(&file, properties->location));
    HOLD(&registry.lock);
    struct pool *pool = pool_new(properties, location);
    pool->file = file;
    *handle = pool->handle;
    return STATUS_OK;
}

/* The caller holds the lock, and must have started the devices before taking it. */
static enum status find_pool(pool_handle handle, struct pool **pool)
{
    *pool = handle_lookup(HANDLE_POOL, handle);
    return *pool ? STATUS_OK : STATUS_INVALID_VALUE;
}

/* Declares `pool`, and holds the lock for the rest of the block. */
#define ENTER_POOL(pool, handle) \
    struct pool *pool;           \
    TRY(devices_start());        \
    HOLD(&registry.lock);        \
    TRY(find_pool(handle, &(pool)))

enum status pool_destroy(pool_handle handle)
{
    ENTER_POOL(pool, handle);
    REQUIRE_VALID(pool != pool->slot->default_pool);
    if (pool->slot->current == pool)
        pool->slot->current = NULL;
    handle_revoke(HANDLE_POOL, handle);
    pool->handle = NULL;
    pool->attributes[RELEASE_THRESHOLD] = 0;
    free_if_finished(pool);
    return STATUS_OK;
}

static enum status get_pool(pool_handle *handle, const struct location *location,
                            enum pool_type type, bool current)
{
    int number;
    REQUIRE_VALID(handle);
    TRY(find_slot(location, type, &number));
    HOLD(&registry.lock);
    struct pool_slot *slot = slot_at(number, type);
    if (!slot->default_pool)
        slot->default_pool =
            pool_new(&(struct pool_properties){type, .location = *location}, number);
    *handle = (current && slot->current ? slot->current : slot->default_pool)->handle;
    return STATUS_OK;
}

enum status pool_get_default(pool_handle *handle, const struct location *location,
                             enum pool_type type)
{
    return get_pool(handle, location, type, false);
}

enum status pool_get_current(pool_handle *handle, const struct location *location,
                             enum pool_type type)
{
    return get_pool(handle, location, type, true);
}

enum status pool_set_current(pool_handle handle, const struct location *location,
                             enum pool_type type)
{
    int number;
    TRY(find_slot(location, type, &number));
    ENTER_POOL(pool, handle);
    REQUIRE_VALID(pool->slot == slot_at(number, type) && !pool->imported);
    pool->slot->current = pool;
    return STATUS_OK;
}

/* Settings. */

enum status pool_get_properties(pool_handle handle, struct pool_properties *properties)
{
    ENTER_POOL(pool, handle);
    *properties = pool->properties;
    return STATUS_OK;
}

static uint64_t attribute_of(const struct pool *pool, enum attribute attribute)
{
    switch (attribute) {
    case ALLOCATION_TYPE: return pool->properties.type;
    case HANDLE_TYPES: return pool->imported ? 0 : pool->properties.handle_types;
    case LOCATION_ID: return (uint64_t)pool->properties.location.id;
    case LOCATION_TYPE: return pool->properties.location.type;
    case MAX_BYTES: return align_up(pool->properties.max_bytes, CHUNK_BYTES);
    case DECOMPRESSES: return false;
    default: return pool->attributes[attribute];
    }
}

enum status pool_get_attribute(pool_handle handle, int attribute, void *value)
{
    REQUIRE_VALID(value && attribute >= REUSE_AFTER_EVENTS && attribute <= DECOMPRESSES);
    ENTER_POOL(pool, handle);
    if ((attribute >= RELEASE_THRESHOLD && attribute <= USED_PEAK) || attribute == MAX_BYTES)
        *(uint64_t *)value = attribute_of(pool, attribute);
    else
        *(int *)value = (int)attribute_of(pool, attribute);
    return STATUS_OK;
}

enum status pool_set_attribute(pool_handle handle, int attribute, const void *value)
{
    REQUIRE_VALID(value);
    ENTER_POOL(pool, handle);
    uint64_t *attributes = pool->attributes;
    switch (attribute) {
    case REUSE_AFTER_EVENTS:
    case REUSE_WHEN_DONE:
    case REUSE_BY_WAITING: attributes[attribute] = *(const int *)value != 0; return STATUS_OK;
    case RELEASE_THRESHOLD:
        attributes[attribute] = *(const uint64_t *)value;
        check_threshold_later(pool);
        return STATUS_OK;
    case RESERVED_PEAK:
    case USED_PEAK:
        REQUIRE_VALID(*(const uint64_t *)value == 0);
        attributes[attribute] = attributes[attribute == USED_PEAK ? USED : RESERVED];
        return STATUS_OK;
    default: return STATUS_INVALID_VALUE;
    }
}

enum status grants_check(const struct access_grant *grants, size_t count)
{
    REQUIRE_VALID(grants || !count);
    for (size_t i = 0; i < count; i++) {
        int number;
        TRY(number_location(&grants[i].location, &number));
        enum protection protection = grants[i].access;
        REQUIRE_VALID(number != NOWHERE &&
                      (protection <= PROTECTION_READ || protection == PROTECTION_READ_WRITE));
    }
    return STATUS_OK;
}

enum status pool_get_access(pool_handle handle, const struct location *location,
                            enum protection *protection)
{
    int number;
    TRY(number_location(location, &number));
    REQUIRE_VALID(protection && number != NOWHERE);
    ENTER_POOL(pool, handle);
    *protection = pool->kind == MEMORY_MANAGED ? PROTECTION_READ_WRITE : pool->protections[number];
    return STATUS_OK;
}

enum status pool_set_access(pool_handle handle, const struct access_grant *grants, size_t count)
{
    TRY(grants_check(grants, count));
    ENTER_POOL(pool, handle);
    enum protection protections[LOCATIONS];
    memcpy(protections, pool->protections, sizeof protections);
    for (size_t i = 0; i < count; i++) {
        int number;
        TRY(number_location(&grants[i].location, &number));
        protections[number] = grants[i].access;
    }
    if (protections[pool->location] != PROTECTION_READ_WRITE)
        return STATUS_INVALID_DEVICE;
    memcpy(pool->protections, protections, sizeof protections);
    return STATUS_OK;
}

enum status pool_trim(pool_handle handle, size_t bytes_to_keep)
{
    ENTER_POOL(pool, handle);
    trim(pool, bytes_to_keep);
    return STATUS_OK;
}

/* Allocations. */

enum status pool_take(pool_handle handle, size_t size, void **start)
{
    ENTER_POOL(pool, handle);
    REQUIRE_VALID(!pool->imported);
    if (size > SIZE_MAX / 2)
        return STATUS_OUT_OF_MEMORY;
    size_t footprint = footprint_of(size);
    uintptr_t address = ranges_take(&pool->free_list, footprint);
    if (!address) {
        if (grow(pool, footprint) != STATUS_OK) {
            trim_all(pool->device);
            TRY(grow(pool, footprint));
        }
        address = ranges_take(&pool->free_list, footprint);
    }
    count(pool, USED, USED_PEAK, (ssize_t)size);
    *start = (void *)address;
    memory_add_existing(&(struct allocation){
        .start = *start,
        .size = size,
        .kind = pool->kind,
        .owner = OWNER_POOL,
        .device = pool->device,
        .suballocator = &pool->suballocator,
    });
    return STATUS_OK;
}

pool_handle pool_of_allocation(const struct allocation *allocation)
{
    if (!allocation->suballocator ||
        allocation->suballocator->release_allocation != release_allocation)
        return NULL;
    HOLD(&registry.lock);
    return CONTAINER_OF(allocation->suballocator, struct pool, suballocator)->handle;
}

/* Sharing. */

enum status pool_export(pool_handle handle, unsigned type, int *fd)
{
    ENTER_POOL(pool, handle);
    REQUIRE_VALID(fd && type == SHARED_BY_DESCRIPTOR && pool->file.fd >= 0 && !pool->imported);
    *fd = fcntl(pool->file.fd, F_DUPFD_CLOEXEC, 0);
    return *fd < 0 ? STATUS_OUT_OF_MEMORY : STATUS_OK;
}

enum status pool_import(pool_handle *handle, unsigned type, int fd)
{
    struct pool_properties properties = {.type = POOL_PINNED, .handle_types = type};
    struct pool_file file;
    REQUIRE_VALID(handle && type == SHARED_BY_DESCRIPTOR);
    TRY(devices_start());
    TRY(pool_file_import(&file, fd, &properties.location));
    bool on_device = properties.location.type == LOCATION_DEVICE;
    HOLD(&registry.lock);
    struct pool *pool = pool_new(&properties, on_device ? properties.location.id : ON_HOST_NODE);
    pool->file = file;
    pool->imported = true;
    *handle = pool->handle;
    return STATUS_OK;
}

enum status pool_export_allocation(const void *start, void *exported)
{
    struct allocation allocation;
    TRY(devices_start());
    REQUIRE_VALID(exported && memory_locate(start, 1, &allocation) == PLACE_ALLOCATED);
    pool_handle handle = pool_of_allocation(&allocation);
    ENTER_POOL(pool, handle);
    const struct chunk *chunk = chunk_at(pool, (uintptr_t)allocation.start);
    REQUIRE_VALID(chunk && pool->file.fd >= 0);
    *(struct pool_export_data *)exported = (struct pool_export_data){
        .inode = pool->file.inode,
        .offset = chunk->offset + ((uintptr_t)allocation.start - chunk->range.start),
        .size = allocation.size,
    };
    NOTIFY(memory_observer, exported, &allocation);
    return STATUS_OK;
}

enum status pool_import_allocation(pool_handle handle, const void *exported, void **start)
{
    ENTER_POOL(pool, handle);
    REQUIRE_VALID(exported && start && pool->imported);
    struct allocation mapping = {.kind = pool->kind, .device = pool->device};
    TRY(pool_file_open(&pool->file, exported, &mapping));
    *start = mapping.start;
    return STATUS_OK;
}
