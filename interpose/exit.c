#include "interpose/exit.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/options.h"
#include "base/record.h"
#include "base/verdict.h"
#include "interpose/loader.h"
#include "interpose/report.h"

/* Tells us from the child of a vfork, which has our memory and must leave it alone. */
static pid_t self;

static void note_self(void)
{
    self = getpid();
}

/* Gives the status to exit with. Unless an option asks for a summary, this is async-signal-safe, as
 * _exit must be. */
static int conclude(int status)
{
    static _Atomic pid_t concluded;
    if (getpid() != self || atomic_exchange(&concluded, self) == self)
        return status;

    const struct core *core = loader_core_if_loaded();
    bool is_first = self == options()->first_process;
    unsigned verdict = core ? core->finish() : 0;
    verdict |= verdict_of_process() | (is_first ? verdict_of_run() : 0);
    if (verdict && (status & 0xff) == 0) {
        status = EXIT_NOT_GREEN;
        log_message(
            "%s would have exited with 0, but %s: exiting with %d", program_invocation_short_name,
            verdict & VERDICT_WORK_NOT_DONE ? "CUDA work was not done" : "--check found a bug",
            status);
    }
    if (is_first) {
        reports_merge(status & 0xff, verdict);
        record_close();
    }
    return status;
}

static void on_normal_exit(int status, UNUSED void *context)
{
    if (options()->stats)
        fflush_unlocked(stdout); /* so that the statistics come last */
    int concluded = conclude(status);
    if (concluded != status)
        exit(concluded); /* glibc carries on with the remaining handlers, then uses this status */
}

static void (*next_exit)(int), (*next_quick_exit)(int);

void exit_watch(void)
{
    note_self();
    pthread_atfork(NULL, NULL, note_self);
    on_exit(on_normal_exit, NULL);
    next_exit = dlsym(RTLD_NEXT, "_exit");
    next_quick_exit = dlsym(RTLD_NEXT, "quick_exit");
}

__attribute__((noreturn)) static void leave_through(void (*next)(int), int status)
{
    status = conclude(status);
    if (next)
        next(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORT void _exit(int status)
{
    leave_through(next_exit, status);
}

EXPORT void _Exit(int status)
{
    leave_through(next_exit, status);
}

EXPORT void quick_exit(int status)
{
    leave_through(next_quick_exit, status);
}
