/* Handles a fault of host code in the addresses that allocations come from: names the allocation,
 * or passes the fault to --check=memory. */
#include "shim/device/memory/host_fault.h"

#include <stdio.h>

#include "base/log.h"
#include "base/threads/backtrace.h"
#include "base/threads/large_stack.h"
#include "engine/fault_guard.h"
#include "shim/device/checks.h"
#include "shim/device/device.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/observer.h"
#include "shim/device/memory/storage.h"

struct host_access {
    uintptr_t address;
    bool writes;
    const void *instruction;
    bool goes_ahead;
};

static void explain(const struct host_access *access)
{
    /* The program's own signal handler may retry the same instruction, or catch many such
     * faults. */
    enum { MAX_MESSAGES = 20 };
    static _Atomic uintptr_t last_address;
    static _Atomic unsigned messages;
    if (atomic_exchange(&last_address, access->address) == access->address ||
        messages++ >= MAX_MESSAGES)
        return;

    char where[128] = "";
    struct allocation in;
    if (!devices_lost_in_fork() &&
        memory_locate((void *)access->address, 1, &in) == PLACE_ALLOCATED)
        snprintf(where, sizeof where, ", %zu bytes into a %zu-byte allocation on device %d",
                 access->address - (uintptr_t)in.start, in.size, in.device->ordinal);
    log_message("host code %s device memory at %p%s", access->writes ? "writes" : "reads",
                (void *)access->address, where);
    log_message("only the device can use that pointer, so neither follow it nor pass it where a "
                "host pointer is expected: use cudaMemcpy, or allocate with cudaMallocManaged");
    if (!devices_lost_in_fork())
        backtrace_log_from(access->instruction);
}

static void report(void *argument)
{
    struct host_access *access = argument;
    if (checks_on & CHECK_MEMORY && !devices_lost_in_fork())
        access->goes_ahead =
            memory_observer->host_faulted(access->address, access->writes, access->instruction);
    else
        explain(access);
}

/* Under --check=memory, a stray access near pinned or managed memory is worth a finding too. */
static bool on_fault(uintptr_t address, bool writes, const void *instruction)
{
    bool is_checked = checks_on & CHECK_MEMORY && !devices_lost_in_fork();
    if (!storage_covers(address) || !(is_checked || is_closed_to_host(address)))
        return false;
    struct host_access access = {address, writes, instruction, false};
    call_on_large_stack(report, &access);
    return access.goes_ahead;
}

void host_faults_watch(void)
{
    fault_guard_watch_host(on_fault);
}
