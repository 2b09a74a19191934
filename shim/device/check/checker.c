/* Installs the checker's observers, and looks for leaks when a device or the process ends. */
#include "shim/device/check/checker.h"

#include "base/text.h"
#include "base/threads/backtrace.h"
#include "shim/device/check/allocations.h"
#include "shim/device/check/commands.h"
#include "shim/device/check/finding.h"
#include "shim/device/check/findings.h"
#include "shim/device/check/launches.h"
#include "shim/device/check/stream_races.h"
#include "shim/device/check/tracked_allocations.h"
#include "shim/device/launch/observer.h"
#include "shim/device/memory/observer.h"
#include "shim/device/stream/observer.h"
#include "shim/device/stream/queue.h"

void checker_attach(void)
{
    checks_on = options()->checks;
    if (!checks_on)
        return;
    backtrace_prepare();
    memory_observer = &allocation_checks;
    command_observer = &command_checks;
    launch_observer = &launch_checks;
    if (checks_streams())
        order_observer = &stream_race_checks;
}

void check_leaks(const struct device *device)
{
    if (!(checks_on & CHECK_LEAK))
        return;
    for (struct allocation_info held = {0}; (held = tracked_next(held.start + held.size)).size;) {
        bool is_to_free =
            held.owner == OWNER_PROGRAM || held.is_array || (held.owner == OWNER_POOL && !device);
        /* After a fault the program can free nothing, so that is no leak. */
        if (!is_to_free || held.is_cached || held.kind == MEMORY_REGISTERED ||
            (device && held.device != device) || held.device->fault)
            continue;
        SCOPED_TEXT title = allocation_title(&held);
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
