#include "shim/device/pool.h"

#include <fcntl.h>

#include "base/vec.h"
#include "base/verdict.h"
#include "shim/device/check/streams.h"
#include "shim/device/graph/capture.h"
#include "shim/device/handle.h"
#include "shim/device/lock.h"
#include "shim/device/pool_file.h"
#include "shim/device/storage.h"

/* Chunks are multiples of this. Each is followed by a guard, so free space never spans two. */
#define CHUNK_BYTES ((size_t)2 << 20)

/* Numbered as in CUDA. The first three are policies for reusing memory whose free is still queued
 * in another stream, which is done only by waiting, when there is no other. */
enum attribute {
    REUSE_AFTER_EVENTS = 1,
    REUSE_WHEN_DONE,
    REUSE_BY_WAITING,
    RELEASE_THRESHOLD,
    RESERVED,
    RESERVED_PEAK,
    USED,
    USED_PEAK,
    ATTRIBUTES, /* that a pool keeps. The rest give its properties back. */
    ALLOCATION_TYPE = ATTRIBUTES,
    HANDLE_TYPES,
    LOCATION_ID,
    LOCATION_TYPE,
    MAX_BYTES,
    DECOMPRESSES,
};

enum { SHARED_BY_DESCRIPTOR = 1 };

/* Locations are numbered as the devices are, and then these. */
enum { ON_HOST = MAX_DEVICES, ON_HOST_NODE, NOWHERE, LOCATIONS };

struct chunk {
    uintptr_t start;
    size_t size;
    uint64_t offset; /* in the pool's file, if it has one */
};

struct pool {
    struct lender lender;
    pool_handle handle; /* NULL once destroyed */
    struct pool_properties properties;
    struct home *home;
    int location;
    enum memory_kind kind;
    struct device *device;
    uint64_t attributes[ATTRIBUTES];
    enum protection protections[LOCATIONS];
    VEC(struct chunk) chunks;
    struct ranges free_list;
    struct pool_file file;
    bool imported;
};

/* The pools of one type at one location. */
struct home {
    struct pool *standard, *current;
};

/* An allocation whose free is queued. If its stream asks for as much again, the free is called off.
 */
struct departure {
    uint64_t number, stream;
    void *start;
    size_t size;
    const struct lender *lender;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct pool *) pools;
static struct home homes[LOCATIONS][POOL_MANAGED + 1];
static VEC(struct departure) departures;
static _Atomic size_t unfinished_frees;
static _Atomic bool may_have_excess;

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

static enum status find_home(const struct location *location, enum pool_type type, int *number)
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

static struct chunk map_chunk(struct pool *pool, size_t size)
{
    struct chunk chunk = {.size = size};
    chunk.start =
        pool->file.fd < 0
            ? memory_take_addresses(pool->kind, size)
            : memory_address(pool->kind, pool_file_add_chunk(&pool->file, size, &chunk.offset));
    return chunk;
}

static void unmap_chunk(const struct pool *pool, struct chunk chunk)
{
    if (pool->file.fd < 0)
        memory_give_addresses(pool->kind, chunk.start, chunk.size);
    else
        pool_file_drop_chunk(&pool->file, chunk.start, chunk.size, chunk.offset);
}

static void trim(struct pool *pool, uint64_t bytes_to_keep)
{
    for (size_t i = pool->chunks.count; i--;) {
        struct chunk chunk = pool->chunks.items[i];
        struct range *gap = ranges_find(&pool->free_list, chunk.start);
        if (!gap || gap->size != chunk.size ||
            pool->attributes[RESERVED] - chunk.size < bytes_to_keep)
            continue;
        ranges_discard(&pool->free_list, gap);
        unmap_chunk(pool, chunk);
        if (pool->kind == MEMORY_DEVICE)
            memory_unreserve(pool->device, chunk.size);
        count(pool, RESERVED, RESERVED_PEAK, -(ssize_t)chunk.size);
        struct chunk last = VEC_POP(&pool->chunks);
        pool->chunks.items[i] = last;
    }
}

static void trim_all(const struct device *device)
{
    VEC_EACH (pool, &pools)
        if ((*pool)->device == device)
            trim(*pool, 0);
}

static enum status grow(struct pool *pool, size_t size)
{
    size = align_up(size, CHUNK_BYTES);
    size_t limit = align_up(pool->properties.max_bytes, CHUNK_BYTES);
    if (limit && pool->attributes[RESERVED] + size > limit)
        return STATUS_OUT_OF_MEMORY;
    struct chunk chunk = map_chunk(pool, size);
    if (!chunk.start)
        return STATUS_OUT_OF_MEMORY;
    if (pool->kind == MEMORY_DEVICE && memory_reserve(pool->device, size) != STATUS_OK) {
        unmap_chunk(pool, chunk);
        return STATUS_OUT_OF_MEMORY;
    }
    VEC_PUSH(&pool->chunks, chunk);
    ranges_give(&pool->free_list, chunk.start, size);
    count(pool, RESERVED, RESERVED_PEAK, (ssize_t)size);
    return STATUS_OK;
}

void pools_release_excess(void)
{
    if (!may_have_excess)
        return;
    HOLD(&lock);
    may_have_excess = false;
    VEC_EACH (pool, &pools)
        trim(*pool, (*pool)->attributes[RELEASE_THRESHOLD]);
}

void pools_trim(const struct device *device)
{
    graph_memory_trim(device->ordinal);
    HOLD(&lock);
    trim_all(device);
}

/* Life. */

static void free_if_finished(struct pool *pool)
{
    if (pool->handle || pool->attributes[USED])
        return;
    trim(pool, 0);
    pool_file_close(&pool->file);
    VEC_FREE(&pool->chunks);
    VEC_REMOVE(&pools, pool);
    free(pool);
}

/* The gap that --check wants never makes a block need more chunks. */
static size_t footprint_of(size_t size)
{
    return MIN(align_up(size + MIN(check_gap_after(size), 1), STORAGE_ALIGNMENT),
               align_up(size, CHUNK_BYTES));
}

static void take_back(struct lender *lender, const struct allocation *allocation)
{
    struct pool *pool = CONTAINER_OF(lender, struct pool, lender);
    HOLD(&lock);
    ranges_give(&pool->free_list, (uintptr_t)allocation->start, footprint_of(allocation->size));
    count(pool, USED, USED_PEAK, -(ssize_t)allocation->size);
    may_have_excess = true;
    free_if_finished(pool);
}

static enum protection access_of(struct lender *lender, const struct device *device)
{
    const struct pool *pool = CONTAINER_OF(lender, struct pool, lender);
    HOLD(&lock);
    return pool->kind == MEMORY_DEVICE ? pool->protections[device->ordinal] : PROTECTION_READ_WRITE;
}

static struct pool *pool_new(const struct pool_properties *properties, int location)
{
    bool on_device = location < MAX_DEVICES;
    struct pool *pool = xcalloc(1, sizeof *pool);
    *pool = (struct pool){
        .lender = {take_back, access_of},
        .handle = handle_create(HANDLE_POOL, pool),
        .properties = *properties,
        .home = &homes[location][properties->type],
        .location = location,
        .kind = on_device ? MEMORY_DEVICE : MEMORY_PINNED,
        .attributes = {[REUSE_AFTER_EVENTS] = 1, [REUSE_WHEN_DONE] = 1, [REUSE_BY_WAITING] = 1},
        .file.fd = -1,
    };
    if (properties->type == POOL_MANAGED)
        pool->kind = MEMORY_MANAGED;
    device_get(on_device ? location : 0, &pool->device);
    pool->protections[location] = PROTECTION_READ_WRITE;
    VEC_PUSH(&pools, pool);
    return pool;
}

enum status pool_create(pool_handle *handle, const struct pool_properties *properties)
{
    int location;
    REQUIRE_VALID(handle && properties);
    TRY(devices_start());
    REQUIRE_VALID(find_home(&properties->location, properties->type, &location) == STATUS_OK);
    bool managed = properties->type == POOL_MANAGED;
    REQUIRE_VALID(!managed || !properties->max_bytes);
    REQUIRE_VALID(!properties->handle_types || (!managed && location != ON_HOST));
    if (properties->handle_types > SHARED_BY_DESCRIPTOR || properties->usage)
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED); /* as the device's attributes say */
    struct pool_file file = {.fd = -1};
    if (properties->handle_types)
        TRY(pool_file_create(&file, properties->location));
    HOLD(&lock);
    struct pool *pool = pool_new(properties, location);
    pool->file = file;
    *handle = pool->handle;
    return STATUS_OK;
}

/* The caller holds the lock, which it must not take before starting the devices. */
static enum status find_pool(pool_handle handle, struct pool **pool)
{
    *pool = handle_lookup(HANDLE_POOL, handle);
    return *pool ? STATUS_OK : STATUS_INVALID_VALUE;
}

/* Declares `pool`, and holds the lock for the rest of the block. */
#define ENTER_POOL(pool, handle) \
    struct pool *pool;           \
    TRY(devices_start());        \
    HOLD(&lock);                 \
    TRY(find_pool(handle, &(pool)))

enum status pool_destroy(pool_handle handle)
{
    ENTER_POOL(pool, handle);
    REQUIRE_VALID(pool != pool->home->standard);
    if (pool->home->current == pool)
        pool->home->current = NULL;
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
    TRY(find_home(location, type, &number));
    HOLD(&lock);
    struct home *home = &homes[number][type];
    if (!home->standard)
        home->standard = pool_new(&(struct pool_properties){type, .location = *location}, number);
    *handle = (current && home->current ? home->current : home->standard)->handle;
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
    TRY(find_home(location, type, &number));
    ENTER_POOL(pool, handle);
    REQUIRE_VALID(pool->home == &homes[number][type] && !pool->imported);
    pool->home->current = pool;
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
        may_have_excess = true;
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

/* --check must see the old allocation end, and the new one begin. */
static void *recall(const struct pool *pool, size_t size, const struct stream *stream)
{
    VEC_EACH (departure, &departures) {
        if (departure->lender == &pool->lender && departure->size == size &&
            departure->stream == stream->id && !checks_on) {
            void *start = departure->start;
            *departure = VEC_POP(&departures);
            return start;
        }
    }
    return NULL;
}

static enum status lend(pool_handle handle, size_t size, struct stream *stream, void **start)
{
    ENTER_POOL(pool, handle);
    REQUIRE_VALID(!pool->imported);
    *start = recall(pool, size, stream);
    if (*start)
        return STATUS_OK;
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
    memory_record(&(struct allocation){
        .start = *start,
        .size = size,
        .kind = pool->kind,
        .owner = OWNER_POOL,
        .device = pool->device,
        .lender = &pool->lender,
    });
    check_place_memory(stream, NULL, USE_ALLOCATE, *start, size);
    return STATUS_OK;
}

enum status pool_allocate_from(void **start, size_t size, pool_handle handle, struct stream *stream)
{
    struct pool_properties properties;
    REQUIRE_VALID(start);
    TRY(check_outside_host_function());
    TRY(pool_get_properties(handle, &properties));
    *start = NULL;
    if (size == 0)
        return STATUS_OK;
    if (stream->capturer)
        return capture_allocation(stream, &properties, size, start);
    TRY(capture_forbid_in(stream));
    bool may_be_freeing = !queues_are_empty();
    enum status status = lend(handle, size, stream, start);
    if (status != STATUS_OUT_OF_MEMORY || !may_be_freeing)
        return status;
    pools_wait_for_frees(stream->device);
    return lend(handle, size, stream, start);
}

enum status pool_allocate(void **start, size_t size, struct stream *stream)
{
    pool_handle handle;
    TRY(pool_get_current(&handle, ON_DEVICE(stream->device->ordinal), POOL_PINNED));
    return pool_allocate_from(start, size, handle, stream);
}

static bool can_free_in_stream(const void *start, struct allocation *allocation)
{
    return memory_locate(start, 1, allocation) == PLACE_ALLOCATED && allocation->start == start &&
           (allocation->lender ||
            (allocation->owner == OWNER_PROGRAM && allocation->kind == MEMORY_DEVICE));
}

bool pool_is_freeing(const void *start)
{
    HOLD(&lock);
    VEC_EACH (departure, &departures)
        if (departure->start == start)
            return true;
    return false;
}

static uint64_t add_departure(const struct allocation *allocation, const struct stream *stream)
{
    static uint64_t last_number;
    HOLD(&lock);
    VEC_PUSH(&departures, (struct departure){++last_number, stream->id, allocation->start,
                                             allocation->size, allocation->lender});
    return last_number;
}

/* False if it has been called off. */
static bool remove_departure(uint64_t number)
{
    HOLD(&lock);
    VEC_EACH (departure, &departures) {
        if (departure->number == number) {
            *departure = VEC_POP(&departures);
            return true;
        }
    }
    return false;
}

enum status pool_free(void *start, struct stream *stream)
{
    struct command command = {.kind = COMMAND_FREE, .free.start = start};
    struct allocation allocation;
    if (!start)
        return STATUS_OK;
    if (stream->capturer) /* a node has its own rules */
        return submit(stream, &command);
    if (pool_is_freeing(start) || !can_free_in_stream(start, &allocation)) {
        check_bad_free(start);
        return STATUS_INVALID_VALUE;
    }
    command.free.departure = add_departure(&allocation, stream);
    unfinished_frees++;
    enum status status = submit(stream, &command);
    if (status != STATUS_OK) {
        remove_departure(command.free.departure);
        unfinished_frees--;
    }
    return status;
}

void pool_run_free(struct free_command command)
{
    if (remove_departure(command.departure))
        memory_free(command.start, ANY_KIND);
    unfinished_frees--;
}

void pools_wait_for_frees(const struct device *device)
{
    if (unfinished_frees)
        mark_wait(mark_of_device(device));
}

pool_handle pool_of_allocation(const struct allocation *allocation)
{
    if (!allocation->lender || allocation->lender->take_back != take_back)
        return NULL;
    HOLD(&lock);
    return CONTAINER_OF(allocation->lender, struct pool, lender)->handle;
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
    HOLD(&lock);
    struct pool *pool = pool_new(&properties, on_device ? properties.location.id : ON_HOST_NODE);
    pool->file = file;
    pool->imported = true;
    *handle = pool->handle;
    return STATUS_OK;
}

enum status pool_export_allocation(const void *start, void *ticket)
{
    struct allocation allocation;
    TRY(devices_start());
    REQUIRE_VALID(ticket && memory_locate(start, 1, &allocation) == PLACE_ALLOCATED);
    pool_handle handle = pool_of_allocation(&allocation);
    ENTER_POOL(pool, handle);
    VEC_EACH (chunk, &pool->chunks) {
        size_t offset = (uintptr_t)allocation.start - chunk->start;
        if (pool->file.fd >= 0 && offset < chunk->size) {
            *(struct pool_ticket *)ticket = (struct pool_ticket){.inode = pool->file.inode,
                                                                 .offset = chunk->offset + offset,
                                                                 .size = allocation.size};
            check_shared_with_others(&allocation);
            return STATUS_OK;
        }
    }
    return STATUS_INVALID_VALUE;
}

enum status pool_import_allocation(pool_handle handle, const void *ticket, void **start)
{
    ENTER_POOL(pool, handle);
    REQUIRE_VALID(ticket && start && pool->imported);
    struct allocation view = {.kind = pool->kind, .device = pool->device};
    TRY(pool_file_open(&pool->file, ticket, &view));
    *start = view.start;
    return STATUS_OK;
}
