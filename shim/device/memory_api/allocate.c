/* Wraps the allocation table with the checks and waits that streams require. When device memory
 * runs short, it reclaims what queued frees, pools and graphs hold. */
#include "shim/device/memory_api/allocate.h"

#include "shim/device/checks.h"
#include "shim/device/memory/graph_memory.h"
#include "shim/device/memory/pool.h"
#include "shim/device/memory_api/stream_ordered.h"
#include "shim/device/stream/capture_rules.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/queue.h"

void memory_trim_caches(const struct device *device)
{
    graph_memory_trim(device->ordinal);
    pools_release_unused(device);
}

enum status memory_allocate(struct allocation *allocation)
{
    allocation->start = NULL;
    if (allocation->size == 0)
        return STATUS_OK;
    if (allocation->owner == OWNER_PROGRAM)
        TRY(capture_forbid_unsafe_call());
    if (allocation->kind == MEMORY_DEVICE &&
        allocation->size > memory_available(allocation->device)) {
        /* A running kernel may ask for memory of the other owners, and must not wait for itself. */
        if (allocation->owner == OWNER_PROGRAM)
            pools_wait_for_frees(allocation->device);
        memory_trim_caches(allocation->device);
    }
    return memory_add_new(allocation);
}

enum status memory_register(const struct allocation *allocation)
{
    uintptr_t start = (uintptr_t)allocation->start, end = start + allocation->size;
    REQUIRE_VALID(start && end > start && memory_is_mapped(start, allocation->size));
    TRY(capture_forbid_unsafe_call());
    return memory_add_registered(allocation);
}

void memory_wait_for_use(const void *start)
{
    struct allocation allocation;
    if ((checks_streams() || !queues_are_empty()) &&
        memory_locate(start, 1, &allocation) == PLACE_ALLOCATED)
        device_wait(allocation.device);
}

enum status virtual_unmap(uintptr_t start, size_t size)
{
    memory_wait_for_use((void *)start);
    return virtual_remove_mappings(start, size);
}

enum status virtual_set_access(uintptr_t start, size_t size, const struct access_grant *grants,
                               size_t count)
{
    memory_wait_for_use((void *)start);
    return virtual_protect_mappings(start, size, grants, count);
}
