/* Tracks the frees that are queued in streams. If a stream asks for an allocation just like one
 * that it is about to free, the free is cancelled and the memory is used again. */
#include "shim/device/memory_api/stream_ordered.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/map.h"
#include "base/threads/lock.h"
#include "shim/device/checks.h"
#include "shim/device/memory/observer.h"
#include "shim/device/stream/capture_rules.h"
#include "shim/device/stream/observer.h"
#include "shim/device/stream/queue.h"
#include "shim/device/stream/submit.h"

struct pending_free {
    uint64_t number, stream;
    void *start;
    size_t size;
    pool_handle pool; /* NULL if the memory is not from a live pool */
    struct list_link in_alike;
};

/* Per process, since it is searched by address. */
static struct pending_free_table {
    struct mutex lock;
    struct map by_start;    /* by start address */
    struct map by_likeness; /* lists of pending frees, by likeness() */
    _Atomic size_t unfinished_frees;
} table = {.lock = MUTEX(LOCK_LEAF)};

/* Hashes what a new allocation must have in common with a pending free in order to cancel it. */
static uint64_t likeness(pool_handle pool, size_t size, uint64_t stream)
{
    const uint64_t odd = 0x9E3779B97F4A7C15u;
    return ((uintptr_t)pool * odd + size) * odd + stream;
}

static void forget_pending(struct pending_free *pending)
{
    uint64_t key = likeness(pending->pool, pending->size, pending->stream);
    struct list *alike = map_get(&table.by_likeness, key);
    list_remove(alike, &pending->in_alike);
    if (!alike->count) {
        map_remove(&table.by_likeness, key);
        free(alike);
    }
    map_remove(&table.by_start, (uintptr_t)pending->start);
    free(pending);
}

/* Cancels a pending free that matches, and returns its memory, or NULL. Not under --check, which
 * must see the old allocation end and the new one begin. */
static void *reuse_pending(pool_handle pool, size_t size, const struct stream *stream)
{
    HOLD(&table.lock);
    const struct list *alike = map_get(&table.by_likeness, likeness(pool, size, stream->id));
    if (!alike || checks_on)
        return NULL;
    LIST_EACH (pending, alike, struct pending_free, in_alike) {
        if (pending->pool == pool && pending->size == size && pending->stream == stream->id) {
            void *start = pending->start;
            forget_pending(pending);
            return start;
        }
    }
    return NULL;
}

static enum status allocate(pool_handle pool, size_t size, struct stream *stream, void **start)
{
    *start = reuse_pending(pool, size, stream);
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
    TRY(forbid_in_host_function());
    TRY(pool_get_properties(handle, &properties));
    *start = NULL;
    if (size == 0)
        return STATUS_OK;
    if (stream->capture_member)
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
           (allocation->suballocator ||
            (allocation->owner == OWNER_PROGRAM && allocation->kind == MEMORY_DEVICE));
}

bool pool_is_freeing(const void *start)
{
    HOLD(&table.lock);
    return map_get(&table.by_start, (uintptr_t)start);
}

/* Returns the number of the new pending free, or 0 if the allocation is being freed already. */
static uint64_t add_pending(const struct allocation *allocation, const struct stream *stream)
{
    static uint64_t last_number;
    pool_handle pool = pool_of_allocation(allocation);
    HOLD(&table.lock);
    if (map_get(&table.by_start, (uintptr_t)allocation->start))
        return 0;
    struct pending_free *pending = xcalloc(1, sizeof *pending);
    *pending = (struct pending_free){++last_number, stream->id, allocation->start, allocation->size,
                                     .pool = pool};
    map_set(&table.by_start, (uintptr_t)pending->start, pending);
    uint64_t key = likeness(pending->pool, pending->size, pending->stream);
    struct list *alike = map_get(&table.by_likeness, key) ?: xcalloc(1, sizeof *alike);
    map_set(&table.by_likeness, key, alike);
    list_append(alike, &pending->in_alike);
    return last_number;
}

/* Returns false if the free has been cancelled. */
static bool remove_pending(struct free_command command)
{
    HOLD(&table.lock);
    struct pending_free *pending = map_get(&table.by_start, (uintptr_t)command.start);
    if (!pending || pending->number != command.number)
        return false;
    forget_pending(pending);
    return true;
}

static void run_free(UNUSED struct device *device, const struct command *command)
{
    if (remove_pending(command->free))
        memory_free(command->free.start, ANY_KIND);
    table.unfinished_frees--;
}

static const struct command_ops free_ops = {.kind = COMMAND_FREE, .run = run_free};

enum status pool_free(void *start, struct stream *stream)
{
    /* A pool outlives the reset that ends a fault, so it must get its memory back all the same. */
    struct command command = {&free_ops, .free.start = start, .runs_after_fault = true};
    struct allocation allocation;
    if (!start)
        return STATUS_OK;
    if (stream->capture_member) /* a graph's free node has rules of its own */
        return stream_submit(stream, &command);
    if (can_free_in_stream(start, &allocation))
        command.free.number = add_pending(&allocation, stream);
    if (!command.free.number) {
        NOTIFY(memory_observer, bad_free, start);
        return STATUS_INVALID_VALUE;
    }
    table.unfinished_frees++;
    enum status status = stream_submit(stream, &command);
    if (status != STATUS_OK) {
        remove_pending(command.free);
        table.unfinished_frees--;
    }
    return status;
}

void pools_wait_for_frees(const struct device *device)
{
    if (table.unfinished_frees)
        fence_wait(fence_of_device(device));
}
