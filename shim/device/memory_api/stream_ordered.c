/* Tracks the frees that are queued in streams. If a stream asks for an allocation just like one
 * that it is about to free, the free is cancelled and the memory is used again. */
#include "shim/device/memory_api/stream_ordered.h"

#include "base/list.h"
#include "base/map.h"
#include <stdlib.h>

struct departure {
    uint64_t number, stream;
    void *start;
    size_t size;
    pool_handle pool; /* NULL if the memory is not from a live pool */
    struct list_link in_alike;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map departures;       /* by start address */
static struct map alike_departures; /* lists of pending frees, by likeness() */
static _Atomic size_t unfinished_frees;

/* A hash of what an allocation must share with a departure to call it off. */
static uint64_t likeness(pool_handle pool, size_t size, uint64_t stream)
{
    const uint64_t odd = 0x9E3779B97F4A7C15u;
    return ((uintptr_t)pool * odd + size) * odd + stream;
}

static void forget_departure(struct departure *departure)
{
    uint64_t key = likeness(departure->pool, departure->size, departure->stream);
    struct list *alike = map_get(&alike_departures, key);
    list_remove(alike, &departure->in_alike);
    if (!alike->count) {
        map_remove(&alike_departures, key);
        free(alike);
    }
    map_remove(&departures, (uintptr_t)departure->start);
    free(departure);
}

/* --check must see the old allocation end, and the new one begin. */
static void *recall(pool_handle pool, size_t size, const struct stream *stream)
{
    HOLD(&lock);
    const struct list *alike = map_get(&alike_departures, likeness(pool, size, stream->id));
    if (!alike || checks_on)
        return NULL;
    LIST_EACH (departure, alike, struct departure, in_alike) {
        if (departure->pool == pool && departure->size == size && departure->stream == stream->id) {
            void *start = departure->start;
            forget_departure(departure);
            return start;
        }
    }
    return NULL;
}

static enum status allocate(pool_handle pool, size_t size, struct stream *stream, void **start)
{
    *start = recall(pool, size, stream);
    if (*start)
        return STATUS_OK;
    TRY(pool_take(pool, size, start));
    NOTIFY(order_observer, place_memory, stream, NULL, USE_ALLOCATE, *start, size);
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
    enum status status = allocate(handle, size, stream, start);
    if (status != STATUS_OUT_OF_MEMORY || !may_be_freeing)
        return status;
    pools_wait_for_frees(stream->device);
    return allocate(handle, size, stream, start);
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
    return map_get(&departures, (uintptr_t)start);
}

/* Gives its number, or 0 if the allocation is departing already. */
static uint64_t add_departure(const struct allocation *allocation, const struct stream *stream)
{
    static uint64_t last_number;
    pool_handle pool = pool_of_allocation(allocation);
    HOLD(&lock);
    if (map_get(&departures, (uintptr_t)allocation->start))
        return 0;
    struct departure *departure = xcalloc(1, sizeof *departure);
    *departure = (struct departure){++last_number, stream->id, allocation->start, allocation->size,
                                    .pool = pool};
    map_set(&departures, (uintptr_t)departure->start, departure);
    uint64_t key = likeness(departure->pool, departure->size, departure->stream);
    struct list *alike = map_get(&alike_departures, key) ?: xcalloc(1, sizeof *alike);
    map_set(&alike_departures, key, alike);
    list_append(alike, &departure->in_alike);
    return last_number;
}

/* False if it has been called off. */
static bool remove_departure(struct free_command command)
{
    HOLD(&lock);
    struct departure *departure = map_get(&departures, (uintptr_t)command.start);
    if (!departure || departure->number != command.departure)
        return false;
    forget_departure(departure);
    return true;
}

static void run_free(UNUSED struct device *device, const struct command *command)
{
    if (remove_departure(command->free))
        memory_free(command->free.start, ANY_KIND);
    unfinished_frees--;
}

static const struct command_ops free_ops = {.kind = COMMAND_FREE, .run = run_free};

enum status pool_free(void *start, struct stream *stream)
{
    /* A pool outlives the reset that ends a fault, so it must get its memory back all the same. */
    struct command command = {&free_ops, .free.start = start, .runs_after_fault = true};
    struct allocation allocation;
    if (!start)
        return STATUS_OK;
    if (stream->capturer) /* a node has its own rules */
        return submit(stream, &command);
    if (can_free_in_stream(start, &allocation))
        command.free.departure = add_departure(&allocation, stream);
    if (!command.free.departure) {
        NOTIFY(memory_observer, bad_free, start);
        return STATUS_INVALID_VALUE;
    }
    unfinished_frees++;
    enum status status = submit(stream, &command);
    if (status != STATUS_OK) {
        remove_departure(command.free);
        unfinished_frees--;
    }
    return status;
}

void pools_wait_for_frees(const struct device *device)
{
    if (unfinished_frees)
        mark_wait(mark_of_device(device));
}
