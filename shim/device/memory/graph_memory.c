/* Keeps the graph allocations in a table by address, and backs each with device memory from its
 * first launch until a trim. */
#include "shim/device/memory/graph_memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/threads/lock.h"
#include "shim/device/memory/ranges.h"
#include "shim/device/memory/storage.h"

struct graph_allocation {
    struct range range;
    struct suballocator suballocator;
    struct allocation_parameters parameters;
    struct device *device;
    size_t references; /* one for each node, and one while it is allocated */
    bool backed, allocated;
    const void *owner; /* the handle of the graph that allocates it */
    struct map freers; /* the set of the handles of the graphs that free it */
};

/* Numbered as in CUDA. */
enum { USED, USED_PEAK, RESERVED, RESERVED_PEAK, FIGURES };

/* Per process, since it is searched by address. The lock also guards each device's figures. */
static struct graph_allocation_table {
    struct mutex lock;
    struct ranges allocations;
} table = {.lock = MUTEX(LOCK_SUBALLOCATOR)};

/* Graph allocations share no memory, so all that is reserved is in use by some graph. */
struct device_graph_memory {
    uint64_t figures[FIGURES];
};

void graph_memory_init_device(struct device *device)
{
    device->graph_memory = xcalloc(1, sizeof *device->graph_memory);
}

static struct graph_allocation *allocation_of(struct range *range)
{
    return range ? CONTAINER_OF(range, struct graph_allocation, range) : NULL;
}

static void set_backed(struct graph_allocation *allocation, bool backed)
{
    uint64_t *figure = allocation->device->graph_memory->figures;
    allocation->backed = backed;
    figure[RESERVED] = figure[USED] += backed ? allocation->range.size : -allocation->range.size;
    figure[USED_PEAK] = MAX(figure[USED_PEAK], figure[USED]);
    figure[RESERVED_PEAK] = MAX(figure[RESERVED_PEAK], figure[RESERVED]);
}

static void unback(struct graph_allocation *allocation)
{
    if (!allocation->backed || allocation->allocated)
        return;
    size_t page = (size_t)getpagesize();
    uintptr_t first = align_up(allocation->range.start, page),
              end = range_end(&allocation->range) & -page;
    if (first < end)
        madvise(backing_of(first), end - first, MADV_DONTNEED);
    memory_unreserve(allocation->device, allocation->range.size);
    set_backed(allocation, false);
}

static void trim(const struct device *device)
{
    struct graph_allocation *allocation;
    for (uintptr_t at = 0; (allocation = allocation_of(ranges_from(&table.allocations, at)));) {
        at = range_end(&allocation->range);
        if (allocation->device == device)
            unback(allocation);
    }
}

static enum status back(struct graph_allocation *allocation)
{
    if (allocation->backed)
        return STATUS_OK;
    if (allocation->range.size > memory_available(allocation->device))
        trim(allocation->device);
    TRY(memory_reserve(allocation->device, allocation->range.size));
    set_backed(allocation, true);
    return STATUS_OK;
}

static void release(struct graph_allocation *allocation)
{
    if (--allocation->references)
        return;
    unback(allocation);
    ranges_remove(&table.allocations, &allocation->range);
    memory_give_addresses(MEMORY_DEVICE, allocation->range.start, allocation->range.size);
    map_free(&allocation->freers);
    free((void *)allocation->parameters.grants);
    free(allocation);
}

static void release_allocation(struct suballocator *suballocator,
                               const struct allocation *freed UNUSED)
{
    struct graph_allocation *allocation =
        CONTAINER_OF(suballocator, struct graph_allocation, suballocator);
    HOLD(&table.lock);
    allocation->allocated = false;
    release(allocation);
}

static enum protection access_of(struct suballocator *suballocator, const struct device *device)
{
    const struct graph_allocation *allocation =
        CONTAINER_OF(suballocator, struct graph_allocation, suballocator);
    enum protection access = device == allocation->device ? PROTECTION_READ_WRITE : PROTECTION_NONE;
    for (size_t i = 0; i < allocation->parameters.grant_count; i++)
        if (location_slot(allocation->parameters.grants[i].location) == device->ordinal)
            access = MAX(access, allocation->parameters.grants[i].access);
    return access;
}

void graph_allocation_retain(struct graph_allocation *allocation)
{
    HOLD(&table.lock);
    allocation->references++;
}

void graph_allocation_release(struct graph_allocation *allocation)
{
    HOLD(&table.lock);
    release(allocation);
}

const struct allocation_parameters *
graph_allocation_parameters(const struct graph_allocation *allocation)
{
    return &allocation->parameters;
}

bool graph_allocation_is_allocated(const struct graph_allocation *allocation)
{
    HOLD(&table.lock);
    return allocation->allocated;
}

void graph_allocation_upload(struct graph_allocation *allocation)
{
    HOLD(&table.lock);
    back(allocation);
}

enum status graph_allocation_allocate(struct graph_allocation *allocation)
{
    HOLD(&table.lock);
    REQUIRE_VALID(!allocation->allocated);
    TRY(back(allocation));
    allocation->allocated = true;
    allocation->references++;
    memory_add_existing(&(struct allocation){
        .start = allocation->parameters.start,
        .size = allocation->parameters.size,
        .kind = MEMORY_DEVICE,
        .owner = OWNER_POOL,
        .device = allocation->device,
        .suballocator = &allocation->suballocator,
    });
    return STATUS_OK;
}

enum status graph_allocation_free(struct graph_allocation *allocation)
{
    return memory_free(allocation->parameters.start, KIND_BIT(MEMORY_DEVICE));
}

enum status graph_allocation_create(const struct allocation_parameters *parameters,
                                    struct graph_allocation **created)
{
    const struct pool_properties *properties = &parameters->properties;
    struct device *device;
    REQUIRE_VALID(parameters->size && properties->type == POOL_PINNED && !properties->handle_types);
    REQUIRE_VALID(properties->location.type == LOCATION_DEVICE);
    REQUIRE_VALID(device_get(properties->location.id, &device) == STATUS_OK);
    TRY(grants_check(parameters->grants, parameters->grant_count));
    if (parameters->size > memory_total())
        return STATUS_OUT_OF_MEMORY;
    size_t size = align_up(parameters->size, STORAGE_ALIGNMENT);
    uintptr_t start = memory_take_addresses(MEMORY_DEVICE, size);
    if (!start)
        return STATUS_OUT_OF_MEMORY;

    struct access_grant *grants = xcalloc(parameters->grant_count + 1, sizeof *grants);
    for (size_t i = 0; i < parameters->grant_count; i++)
        grants[i] = parameters->grants[i];
    struct graph_allocation *allocation = xcalloc(1, sizeof *allocation);
    *allocation = (struct graph_allocation){
        .range = {.start = start, .size = size},
        .suballocator = {release_allocation, access_of},
        .parameters = {*properties, grants, parameters->grant_count, parameters->size,
                       (void *)start},
        .device = device,
        .references = 1,
    };
    *created = allocation;
    HOLD(&table.lock);
    ranges_insert(&table.allocations, &allocation->range);
    return STATUS_OK;
}

enum status graph_allocation_find(const void *start, struct graph_allocation **found)
{
    HOLD(&table.lock);
    struct graph_allocation *allocation =
        allocation_of(ranges_find(&table.allocations, (uintptr_t)start));
    REQUIRE_VALID(allocation && allocation->parameters.start == start);
    allocation->references++;
    *found = allocation;
    return STATUS_OK;
}

struct device *graph_allocation_device(const struct graph_allocation *allocation)
{
    return allocation->device;
}

void graph_allocation_set_owner(struct graph_allocation *allocation, const void *graph)
{
    HOLD(&table.lock);
    allocation->owner = graph;
}

enum status graph_allocation_add_freer(struct graph_allocation *allocation, void *graph)
{
    HOLD(&table.lock);
    REQUIRE_VALID(!map_get(&allocation->freers, (uintptr_t)graph));
    REQUIRE_VALID(!allocation->freers.count ||
                  (graph != allocation->owner &&
                   !map_get(&allocation->freers, (uintptr_t)allocation->owner)));
    map_set(&allocation->freers, (uintptr_t)graph, graph);
    return STATUS_OK;
}

bool graph_memory_covers(const void *start, size_t size)
{
    HOLD(&table.lock);
    const struct graph_allocation *allocation =
        allocation_of(ranges_find(&table.allocations, (uintptr_t)start));
    size_t offset = allocation ? (uintptr_t)start - allocation->range.start : 0;
    return allocation && offset < allocation->parameters.size &&
           size <= allocation->parameters.size - offset;
}

enum status graph_memory_get_attribute(int ordinal, int attribute, void *value)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    REQUIRE_VALID(value && attribute >= 0 && attribute < FIGURES);
    HOLD(&table.lock);
    *(uint64_t *)value = device->graph_memory->figures[attribute];
    return STATUS_OK;
}

enum status graph_memory_set_attribute(int ordinal, int attribute, const void *value)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    REQUIRE_VALID(attribute == USED_PEAK || attribute == RESERVED_PEAK);
    REQUIRE_VALID(value && *(const uint64_t *)value == 0);
    HOLD(&table.lock);
    device->graph_memory->figures[attribute] = device->graph_memory->figures[USED];
    return STATUS_OK;
}

enum status graph_memory_trim(int ordinal)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    HOLD(&table.lock);
    trim(device);
    return STATUS_OK;
}
