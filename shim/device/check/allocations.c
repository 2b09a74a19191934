/* The checks on allocating and freeing, and on the host's own use of device memory. */

#include "base/text.h"
#include "shim/device/check/checker.h"
#include "shim/device/check/finding_format.h"
#include "shim/device/check/findings.h"
#include "shim/device/check/host_mirror.h"
#include "shim/device/memory/pool.h"
#include "shim/device/memory/storage.h"

unsigned checks_on;

bool check_host_access(uintptr_t address, bool writes, const void *instruction)
{
    struct biography allocation = ledger_nearest(address);
    SCOPED_TEXT location = biography_locate(&allocation, address);
    findings_add((struct finding){
        .kind = allocation.is_freed ? FINDING_USE_AFTER_FREE : FINDING_HOST_ACCESS,
        .message = text_format("host code %s %s", writes ? "writes" : "reads", location),
        .allocation = allocation,
        .backtrace = backtrace_capture_from(instruction),
    });
    findings_publish();
    struct allocation near;
    uintptr_t page = address - address % STORAGE_PAGE;
    return is_closed_to_host(address) && memory_find_in(page, STORAGE_PAGE, &near) &&
           !(writes && near.read_only) && host_copy_make(address, writes);
}

__attribute__((constructor)) static void start_checks(void)
{
    checks_on = options()->checks;
    if (checks_on)
        backtrace_prepare();
}

void check_allocated(const struct allocation *allocation)
{
    if (checks_on)
        ledger_add((struct biography){
            .start = (uintptr_t)allocation->start,
            .size = allocation->size,
            .kind = allocation->kind,
            .owner = allocation->owner,
            .device = allocation->device,
            .is_array = allocation->is_array,
            .made = allocation->owner == OWNER_DEVICE && !allocation->is_array
                        ? NULL
                        : backtrace_capture(),
        });
}

void check_freed(const void *start)
{
    host_copies_end();
    if (checks_on)
        ledger_remove((uintptr_t)start, checks_on & CHECK_MEMORY);
}

void check_name_variable(const void *start, const char *name)
{
    if (checks_on)
        ledger_set_name((uintptr_t)start, name);
}

void check_shared_with_others(const struct allocation *allocation)
{
    if (!checks_on)
        return;
    ledger_enter();
    struct region *region = ledger_find((uintptr_t)allocation->start, NULL);
    if (region)
        region_mark_written(region, 0, region->size);
    ledger_leave();
}

void check_heap_created(const void *start)
{
    if (checks_on)
        ledger_remove((uintptr_t)start, false);
}

void check_heap_allocated(struct device *device, void *start, size_t size)
{
    if (checks_on)
        ledger_add((struct biography){(uintptr_t)start, MAX(size, 1U), MEMORY_DEVICE, OWNER_PROGRAM,
                                      device, .on_heap = true});
}

static void report_call(enum finding_kind kind, char *message, struct biography allocation)
{
    findings_add((struct finding){kind, message, .allocation = allocation,
                                  .backtrace = command_backtrace()});
    findings_publish();
}

void check_bad_free(const void *pointer)
{
    if (!(checks_on & CHECK_MEMORY))
        return;
    struct biography allocation = ledger_nearest((uintptr_t)pointer);
    SCOPED_TEXT title = biography_title(&allocation);
    SCOPED_TEXT location = biography_locate(&allocation, (uintptr_t)pointer);
    char *message;
    if (allocation.start != (uintptr_t)pointer)
        message = text_format("free of a pointer %s", location);
    else if (allocation.is_freed || pool_is_freeing(pointer))
        message = text_format("second free of %s", title);
    else
        message = text_format("free of %s, by the wrong call", title);
    report_call(FINDING_BAD_FREE, message, allocation);
}

void check_bad_range(enum finding_kind kind, const char *action, const void *start, size_t size)
{
    if (!(checks_on & CHECK_MEMORY))
        return;
    struct biography allocation = ledger_nearest((uintptr_t)start);
    SCOPED_TEXT location = biography_locate(&allocation, (uintptr_t)start);
    report_call(allocation.is_freed ? FINDING_USE_AFTER_FREE : kind,
                text_format("%s %zu bytes, starting %s", action, size, location), allocation);
}

void check_leaks(const struct device *device)
{
    if (!(checks_on & CHECK_LEAK))
        return;
    for (struct biography held = {0}; (held = ledger_next(held.start + held.size)).size;) {
        bool is_to_free =
            held.owner == OWNER_PROGRAM || held.is_array || (held.owner == OWNER_POOL && !device);
        /* After a fault nothing can be freed. */
        if (!is_to_free || held.kind == MEMORY_REGISTERED || (device && held.device != device) ||
            held.device->fault)
            continue;
        SCOPED_TEXT title = biography_title(&held);
        findings_add((struct finding){FINDING_LEAK, text_format("%s is never freed", title),
                                      .allocation = held, .leaked_bytes = held.size});
    }
    findings_publish();
}

void check_finish(void)
{
    if (!checks_on || devices_lost_in_fork())
        return;
    queues_finish(); /* destructors may have queued frees */
    check_leaks(NULL);
    findings_publish();
    findings_log_summary();
}
