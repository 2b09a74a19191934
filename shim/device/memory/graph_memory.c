/* The memory of allocation nodes. A block has its addresses from when its node is made, device
 * memory from its first launch until a trim, and is an allocation only until it is freed. */
#include "shim/device/memory/graph_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/threads/lock.h"
#include "shim/device/graph/internal.h"
#include "shim/device/memory/ranges.h"
#include "shim/device/memory/storage.h"

struct graph_block {
    struct range range;
    struct lender lender;
    struct allocation_parameters parameters;
    struct device *device;
    size_t references; /* of nodes, and one while it is allocated */
    bool backed, allocated;
    const void *owner; /* the handle of the graph that allocates it */
    struct map freers; /* a set of graphs' handles */
};

/* Numbered as in CUDA. */
enum { USED, USED_PEAK, RESERVED, RESERVED_PEAK, FIGURES };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ranges blocks;

/* Blocks share no memory, so all that is reserved is in use by some graph. */
struct device_graph_memory {
    uint64_t figures[FIGURES];
};

void graph_memory_init_device(struct device *device)
{
    device->graph_memory = xcalloc(1, sizeof *device->graph_memory);
}

static struct graph_block *block_of(struct range *range)
{
    return range ? CONTAINER_OF(range, struct graph_block, range) : NULL;
}

static void set_backed(struct graph_block *block, bool backed)
{
    uint64_t *figure = block->device->graph_memory->figures;
    block->backed = backed;
    figure[RESERVED] = figure[USED] += backed ? block->range.size : -block->range.size;
    figure[USED_PEAK] = MAX(figure[USED_PEAK], figure[USED]);
    figure[RESERVED_PEAK] = MAX(figure[RESERVED_PEAK], figure[RESERVED]);
}

static void unback(struct graph_block *block)
{
    if (!block->backed || block->allocated)
        return;
    size_t page = (size_t)getpagesize();
    uintptr_t first = align_up(block->range.start, page), end = range_end(&block->range) & -page;
    if (first < end)
        madvise(backing_of(first), end - first, MADV_DONTNEED);
    memory_unreserve(block->device, block->range.size);
    set_backed(block, false);
}

static void trim(const struct device *device)
{
    struct graph_block *block;
    for (uintptr_t at = 0; (block = block_of(ranges_from(&blocks, at)));) {
        at = range_end(&block->range);
        if (block->device == device)
            unback(block);
    }
}

static enum status back(struct graph_block *block)
{
    if (block->backed)
        return STATUS_OK;
    if (block->range.size > memory_available(block->device))
        trim(block->device);
    TRY(memory_reserve(block->device, block->range.size));
    set_backed(block, true);
    return STATUS_OK;
}

static void release(struct graph_block *block)
{
    if (--block->references)
        return;
    unback(block);
    ranges_remove(&blocks, &block->range);
    memory_give_addresses(MEMORY_DEVICE, block->range.start, block->range.size);
    map_free(&block->freers);
    free((void *)block->parameters.grants);
    free(block);
}

static void take_back(struct lender *lender, const struct allocation *allocation UNUSED)
{
    struct graph_block *block = CONTAINER_OF(lender, struct graph_block, lender);
    HOLD(&lock);
    block->allocated = false;
    release(block);
}

static enum protection access_of(struct lender *lender, const struct device *device)
{
    const struct graph_block *block = CONTAINER_OF(lender, struct graph_block, lender);
    enum protection access = device == block->device ? PROTECTION_READ_WRITE : PROTECTION_NONE;
    for (size_t i = 0; i < block->parameters.grant_count; i++)
        if (location_slot(block->parameters.grants[i].location) == device->ordinal)
            access = MAX(access, block->parameters.grants[i].access);
    return access;
}

void graph_block_retain(struct graph_block *block)
{
    HOLD(&lock);
    block->references++;
}

void graph_block_release(struct graph_block *block)
{
    HOLD(&lock);
    release(block);
}

const struct allocation_parameters *graph_block_parameters(const struct graph_block *block)
{
    return &block->parameters;
}

bool graph_block_is_allocated(const struct graph_block *block)
{
    HOLD(&lock);
    return block->allocated;
}

void graph_block_upload(struct graph_block *block)
{
    HOLD(&lock);
    back(block);
}

enum status graph_block_allocate(struct graph_block *block)
{
    HOLD(&lock);
    REQUIRE_VALID(!block->allocated);
    TRY(back(block));
    block->allocated = true;
    block->references++;
    memory_record(&(struct allocation){
        .start = block->parameters.start,
        .size = block->parameters.size,
        .kind = MEMORY_DEVICE,
        .owner = OWNER_POOL,
        .device = block->device,
        .lender = &block->lender,
    });
    return STATUS_OK;
}

enum status graph_block_free(struct graph_block *block)
{
    return memory_free(block->parameters.start, KIND_BIT(MEMORY_DEVICE));
}

enum status graph_block_create(const struct allocation_parameters *parameters,
                               struct graph_block **created)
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
    struct graph_block *block = xcalloc(1, sizeof *block);
    *block = (struct graph_block){
        .range = {.start = start, .size = size},
        .lender = {take_back, access_of},
        .parameters = {*properties, grants, parameters->grant_count, parameters->size,
                       (void *)start},
        .device = device,
        .references = 1,
    };
    *created = block;
    HOLD(&lock);
    ranges_insert(&blocks, &block->range);
    return STATUS_OK;
}

enum status graph_block_find(const void *start, struct graph_block **found)
{
    HOLD(&lock);
    struct graph_block *block = block_of(ranges_find(&blocks, (uintptr_t)start));
    REQUIRE_VALID(block && block->parameters.start == start);
    block->references++;
    *found = block;
    return STATUS_OK;
}

struct device *graph_block_device(const struct graph_block *block)
{
    return block->device;
}

void graph_block_set_owner(struct graph_block *block, const void *graph)
{
    HOLD(&lock);
    block->owner = graph;
}

enum status graph_block_add_freer(struct graph_block *block, void *graph)
{
    HOLD(&lock);
    REQUIRE_VALID(!map_get(&block->freers, (uintptr_t)graph));
    REQUIRE_VALID(!block->freers.count ||
                  (graph != block->owner && !map_get(&block->freers, (uintptr_t)block->owner)));
    map_set(&block->freers, (uintptr_t)graph, graph);
    return STATUS_OK;
}

bool graph_memory_covers(const void *start, size_t size)
{
    HOLD(&lock);
    const struct graph_block *block = block_of(ranges_find(&blocks, (uintptr_t)start));
    size_t offset = block ? (uintptr_t)start - block->range.start : 0;
    return block && offset < block->parameters.size && size <= block->parameters.size - offset;
}

enum status graph_memory_get_attribute(int ordinal, int attribute, void *value)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    REQUIRE_VALID(value && attribute >= 0 && attribute < FIGURES);
    HOLD(&lock);
    *(uint64_t *)value = device->graph_memory->figures[attribute];
    return STATUS_OK;
}

enum status graph_memory_set_attribute(int ordinal, int attribute, const void *value)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    REQUIRE_VALID(attribute == USED_PEAK || attribute == RESERVED_PEAK);
    REQUIRE_VALID(value && *(const uint64_t *)value == 0);
    HOLD(&lock);
    device->graph_memory->figures[attribute] = device->graph_memory->figures[USED];
    return STATUS_OK;
}

enum status graph_memory_trim(int ordinal)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    HOLD(&lock);
    trim(device);
    return STATUS_OK;
}
