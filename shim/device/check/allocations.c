/* Mirrors each allocation and free in the tracked allocations, and turns refused frees, bad ranges
 * and the host's faults into findings. */
#include "shim/device/check/allocations.h"

#include "arch/host.h"
#include "base/text.h"
#include "shim/device/check/findings.h"
#include "shim/device/check/host_mirror.h"
#include "shim/device/check/origin.h"
#include "shim/device/check/stream_races.h"
#include "shim/device/check/suballocations.h"
#include "shim/device/check/tracked_allocations.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/storage.h"
#include "shim/device/memory_api/stream_ordered.h"

static bool on_host_faulted(uintptr_t address, bool writes, const void *instruction)
{
    struct allocation_info allocation = tracked_nearest(address);
    SCOPED_TEXT location = allocation_locate(&allocation, address);
    findings_add((struct finding){
        .kind = allocation.is_freed ? FINDING_USE_AFTER_FREE : FINDING_HOST_ACCESS,
        .message = text_format("host code %s %s", writes ? "writes" : "reads", location),
        .allocation = allocation,
        .backtrace = backtrace_capture_from(instruction),
    });
    findings_publish();
    struct allocation near;
    uintptr_t page = address - address % HOST_PAGE_BYTES;
    return is_closed_to_host(address) && memory_find_in(page, HOST_PAGE_BYTES, &near) &&
           !(writes && near.read_only) && host_mirror_add(address, writes);
}

static void on_allocated(const struct allocation *allocation)
{
    tracked_add((struct allocation_info){
        .start = (uintptr_t)allocation->start,
        .size = allocation->size,
        .kind = allocation->kind,
        .owner = allocation->owner,
        .device = allocation->device,
        .is_array = allocation->is_array,
        .made =
            allocation->owner == OWNER_DEVICE && !allocation->is_array ? NULL : backtrace_capture(),
    });
    check_memory_changes((uintptr_t)allocation->start, allocation->size, allocation->kind, false);
}

static void untrack(uintptr_t start, bool is_remembered)
{
    struct allocation_info removed = tracked_remove(start, is_remembered);
    if (removed.size && !removed.on_heap)
        check_memory_changes(removed.start, removed.size, removed.kind, true);
}

static void on_freed(const void *start)
{
    host_mirrors_end();
    suballocations_end(start);
    untrack((uintptr_t)start, checks_on & CHECK_MEMORY);
}

static void on_variable_named(const void *start, const char *name)
{
    tracked_set_name((uintptr_t)start, name);
}

static void on_exported(const struct allocation *allocation)
{
    suballocations_end(allocation->start);
    tracked_hold();
    struct region *region = tracked_find((uintptr_t)allocation->start, NULL);
    if (region)
        region_mark_written(region, 0, region->size);
    tracked_release();
}

static void on_heap_created(const void *start)
{
    untrack((uintptr_t)start, false);
}

static void on_heap_allocated(struct device *device, void *start, size_t size)
{
    tracked_add((struct allocation_info){(uintptr_t)start, MAX(size, 1U), MEMORY_DEVICE,
                                         OWNER_PROGRAM, device, .on_heap = true});
}

static void report_call(enum finding_kind kind, char *message, struct allocation_info allocation)
{
    findings_add((struct finding){kind, message, .allocation = allocation,
                                  .backtrace = command_backtrace()});
    findings_publish();
}

static void on_bad_free(const void *pointer)
{
    if (!(checks_on & CHECK_MEMORY))
        return;
    struct allocation_info allocation = tracked_nearest((uintptr_t)pointer);
    SCOPED_TEXT title = allocation_title(&allocation);
    SCOPED_TEXT location = allocation_locate(&allocation, (uintptr_t)pointer);
    char *message;
    if (allocation.start != (uintptr_t)pointer)
        message = text_format("free of a pointer %s", location);
    else if (allocation.is_freed || pool_is_freeing(pointer))
        message = text_format("second free of %s", title);
    else
        message = text_format("free of %s, by the wrong call", title);
    report_call(FINDING_BAD_FREE, message, allocation);
}

static void on_bad_range(enum finding_kind kind, const char *action, const void *start, size_t size)
{
    if (!(checks_on & CHECK_MEMORY))
        return;
    struct allocation_info allocation = tracked_nearest((uintptr_t)start);
    SCOPED_TEXT location = allocation_locate(&allocation, (uintptr_t)start);
    report_call(allocation.is_freed ? FINDING_USE_AFTER_FREE : kind,
                text_format("%s %zu bytes, starting %s", action, size, location), allocation);
}

const struct memory_observer allocation_checks = {
    .allocated = on_allocated,
    .freed = on_freed,
    .variable_named = on_variable_named,
    .exported = on_exported,
    .heap_created = on_heap_created,
    .heap_allocated = on_heap_allocated,
    .bad_free = on_bad_free,
    .bad_range = on_bad_range,
    .host_faulted = on_host_faulted,
};
