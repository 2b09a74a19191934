/* A background thread that saves interim reports for --report while the device is busy, since a
 * process can be killed, or still be working when the run ends. This file also marks the run's
 * record when the device is first used. */
#include <unistd.h>

#include "base/run/run_record.h"
#include "base/threads/thread_pool.h"
#include "shim/device/statistics.h"
#include "shim/report/process_report.h"

enum { FIRST_PAUSE_MICROSECONDS = 50000, PAUSE_MICROSECONDS = 500000 };

static atomic_bool has_thread, work_has_begun;

static void on_work(void);

static bool a_kernel_is_running(void)
{
    for (const struct kernel_statistics *k = statistics_of_all_kernels(); k; k = k->next)
        if (k->running)
            return true;
    return false;
}

/* The thread ends once the device is idle, as our other threads do. */
static void *record_while_busy(UNUSED void *argument)
{
    usleep(FIRST_PAUSE_MICROSECONDS);
    do {
        for (bool busy = true; busy;) {
            work_has_begun = false;
            statistics_on_next_work(on_work);
            busy = a_kernel_is_running();
            process_report_save_progress();
            usleep(PAUSE_MICROSECONDS);
            busy |= work_has_begun;
        }
        has_thread = false;
    } while (work_has_begun && !atomic_exchange(&has_thread, true));
    return NULL;
}

static void on_work(void)
{
    KEEP_ERRNO;
    work_has_begun = true;
    if (!atomic_exchange(&has_thread, true))
        start_quiet_thread(record_while_busy, NULL, "accel-progress");
}

static void on_first_work(void)
{
    run_record_mark(RUN_RECORD_DEVICE_USED);
    if (options()->report || options()->junit)
        run_record_mark(RUN_RECORD_REPORT_PENDING);
    if (options()->report)
        on_work();
}

__attribute__((constructor)) static void await_first_work(void)
{
    if (options()->run_count)
        statistics_on_next_work(on_first_work);
}
