/* Fills in `accel_core`, the table through which libaccel reaches the faces, the device's memory
 * statistics, and the work to be done as a process ends. */
#include "shim/core.h"

#include "base/clock.h"
#include "base/run/verdict.h"
#include "base/threads/deadline.h"
#include "base/threads/lock.h"
#include "shim/cuda/driver_symbols.h"
#include "shim/device/check/checker.h"
#include "shim/device/check/findings.h"
#include "shim/device/handle.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/pool.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/device/pending_errors.h"
#include "shim/device/stream/queue.h"
#include "shim/face/call.h"
#include "shim/libraries.h"
#include "shim/report/process_report.h"
#include "shim/torch/torch.h"

/* A runtime face exists only if its toolkit's headers were found at build time. */
extern const struct face runtime_face_12 __attribute__((weak, visibility("hidden")));
extern const struct face runtime_face_13 __attribute__((weak, visibility("hidden")));

static const struct face *runtime_face(unsigned major)
{
    switch (major) {
    case 11: return runtime_face(12) ? runtime_face_12.earlier : NULL;
    case 12: return &runtime_face_12;
    case 13: return &runtime_face_13;
    default: return NULL;
    }
}

#define DECLARE_FACE(table, soname, prefix) extern const struct face table;
LIBRARIES(DECLARE_FACE)

static const struct face *library_face(const char *wanted)
{
#define MATCH_FACE(table, soname, prefix) \
    if (strcmp(wanted, soname) == 0)      \
        return &(table);
    LIBRARIES(MATCH_FACE)
    return NULL;
}

__attribute__((constructor)) static void init_driver_symbols(void)
{
    driver_symbols_init(library_face(DRIVER_SONAME));
}

static bool program_holds_nothing(void *diag)
{
    if (devices_lost_in_fork())
        return diag_fail(diag, "this process was forked from one that had used CUDA");
    size_t allocations = memory_count_held() + handle_count(HANDLE_ARRAY);
    size_t streams = handle_count(HANDLE_STREAM);
    if (!allocations && !streams)
        return true;
    return diag_fail(diag,
                     "the program holds %zu emulated allocation%s and %zu stream%s, which the real "
                     "runtime would not know; release them first, or call cudaDeviceReset",
                     allocations, allocations == 1 ? "" : "s", streams, streams == 1 ? "" : "s");
}

static bool suspend(struct diag *diag)
{
    if (!call_stop_acquiring(program_holds_nothing, diag))
        return false;
    torch_suspend_bridge();
    return true;
}

static void resume(void)
{
    call_resume_acquiring();
    torch_resume_bridge();
}

static int count_devices(void)
{
    return devices_start() == STATUS_OK ? devices_count() : 0;
}

static bool describe_memory(int ordinal, struct core_memory *memory)
{
    struct device *device;
    if (device_get(ordinal, &device) != STATUS_OK)
        return false;
    struct memory_usage usage = memory_recent_usage(device);
    *memory = (struct core_memory){
        .total_bytes = memory_total(),
        .bytes = usage.bytes,
        .peak_bytes = usage.peak_bytes,
        .allocations = usage.allocations,
        .reserved_bytes = usage.reserved_bytes,
        .peak_reserved_bytes = usage.peak_reserved_bytes,
        .frees = usage.frees,
    };
    return true;
}

static bool act_on_memory(int ordinal, enum core_memory_action action)
{
    struct device *device;
    if (device_get(ordinal, &device) != STATUS_OK)
        return false;
    switch (action) {
    case CORE_RESET_PEAKS: memory_restart_peaks(device); break;
    case CORE_RESET_COUNTS: memory_restart_counts(device); break;
    case CORE_EMPTY_CACHE: memory_trim_caches(device); break;
    }
    return true;
}

static void publish_findings(UNUSED void *context)
{
    findings_publish();
}

static void finish(enum termination termination, bool is_interrupted)
{
    pending_errors_report();
    if (devices_lost_in_fork()) /* all the remaining state is the parent's */
        return;
    IF_LOCK_CHECKS(lock_order_suspend(is_interrupted));
    /* Work that is still queued when SIGTERM kills the process does not count as undone. */
    if (termination != TERMINATION_SIGTERM && queues_abandon())
        verdict_set_work_dropped(true);
    if (devices_count())
        call_report_unused_failures();
    if (!is_interrupted)
        check_finish();
    else if (checks_on)
        run_with_deadline(publish_findings, NULL, 2 * SECOND);
    process_report_publish(termination, is_interrupted);
    IF_LOCK_CHECKS(lock_order_suspend(false));
}

static void undo_finish(void)
{
    verdict_set_work_dropped(false);
    pending_errors_reopen();
    queues_resume();
    process_report_reopen();
}

const struct core accel_core = {
    .runtime_face = runtime_face,
    .library_face = library_face,
    .rtc_hooks = rtc_hooks,
    .starting_affinity = &starting_affinity,
    .suspend = suspend,
    .resume = resume,
    .device_count = count_devices,
    .memory = describe_memory,
    .act_on_memory = act_on_memory,
    .drain = queues_finish,
    .finish = finish,
    .undo_finish = undo_finish,
    .explain_failure = call_report_refused_queries,
    .verdict = verdict_of_process,
};
