/* Hooks exit(), _exit() and quick_exit(), and finalizes the process exactly once however it ends,
 * even if several threads or a signal handler try to end it together. */
#include "interpose/process/exit.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/machine_code.h"
#include "arch/stack.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/run/run_record.h"
#include "base/run/verdict.h"
#include "interpose/process/core_library.h"
#include "interpose/process/environment.h"
#include "interpose/process/libc_next.h"
#include "interpose/process/report_files.h"

static pid_t self;

/* One thread finalizes the process. Any other thread that tries to end it waits for that one. */
static _Atomic pid_t finalizing_thread;
static atomic_bool is_finalized, is_in_exec;

/* The verdict inherited across an exec, and the run's verdict once its record has been deleted. */
static _Atomic unsigned known_verdict;

static void start_afresh(void)
{
    self = getpid();
    finalizing_thread = 0;
    is_finalized = is_in_exec = false;
    known_verdict = 0;
}

static unsigned own_verdict(void)
{
    const struct core *core = core_library_if_loaded();
    return known_verdict | verdict_of_process() | (core ? core->verdict() : 0);
}

/* The child of a vfork shares its parent's memory, and must not finalize: hence the test of the
 * pid. */
bool exit_needs_finalizing(void)
{
    return getpid() == self && (core_library_if_loaded() || own_verdict() || run_record_is_ours());
}

/* A guess, from the fact that a signal is blocked while its handler runs. */
static bool may_be_in_handler(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigismember(&blocked, number) == 1 && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            return true;
    }
    return false;
}

static void pause_briefly(void)
{
    /* not a cancellation point */
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
}

/* Returns false if the process has already been finalized, or if another thread is finalizing it
 * and this thread cannot go on waiting. A thread that a signal has interrupted waits only briefly,
 * because it may hold a lock which the finalizing thread needs. */
static bool become_finalizer(bool is_interrupted)
{
    pid_t thread = gettid();
    uint64_t deadline = is_interrupted ? clock_nanoseconds() + 5 * SECOND : UINT64_MAX;
    for (pid_t other = 0; !atomic_compare_exchange_strong(&finalizing_thread, &other, thread);
         other = 0) {
        if (other == thread || is_finalized || clock_nanoseconds() > deadline)
            return false;
        pause_briefly();
    }
    return true;
}

static const char *reason_for(unsigned verdict)
{
    if (verdict & VERDICT_WORK_NOT_DONE)
        return "CUDA work was not done";
    if (verdict & VERDICT_BUG_FOUND)
        return "--check found a bug";
    if (verdict & VERDICT_RECORD_LOST)
        return "the run's record is gone from /dev/shm, and with it any word of undone work";
    return "--expect-kernels was given, and no kernel or library routine ran";
}

static int status_given(unsigned verdict, int status)
{
    return verdict && (status & 0xff) == 0 ? EXIT_NOT_GREEN : status;
}

struct finalization {
    enum termination termination;
    bool is_interrupted;
    int status;
};

/* A time-out sends SIGTERM to a whole process group, so the run's other processes may be writing
 * their reports at this moment. */
static void wait_for_pending_reports(void)
{
    for (uint64_t start = clock_nanoseconds();
         run_record_each(RUN_RECORD_REPORT_PENDING, NULL, NULL) &&
         clock_nanoseconds() - start < SECOND;)
        pause_briefly();
}

static void finalize_core(void *context)
{
    const struct finalization *finalization = context;
    const struct core *core = core_library_if_loaded();
    if (!core)
        return;
    core->finish(finalization->termination, finalization->is_interrupted);
    if (finalization->termination == TERMINATION_EXIT && (finalization->status & 0xff))
        core->explain_failure();
}

/* Takes a `struct finalization`, and changes its status to the one to exit with. */
static void finalize(void *context)
{
    struct finalization *finalization = context;
    if (!become_finalizer(finalization->is_interrupted)) {
        unsigned of_run = !is_finalized && run_record_is_ours() ? verdict_of_run() : 0;
        finalization->status = status_given(own_verdict() | of_run, finalization->status);
        return;
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    finalize_core(finalization);

    bool is_first = run_record_is_ours();
    if (is_first && finalization->termination == TERMINATION_SIGTERM)
        wait_for_pending_reports();
    unsigned verdict = known_verdict |= own_verdict() | (is_first ? verdict_of_run() : 0);
    int status = status_given(verdict, finalization->status);
    if (status != finalization->status)
        log_message("%s would have exited with 0, but %s: exiting with %d",
                    program_invocation_short_name, reason_for(verdict), status);
    finalization->status = status;
    if (is_first) {
        report_files_write(status & 0xff, verdict);
        run_record_close();
    }
    /* After SIGTERM, other threads must keep waiting, so that the signal is what ends the
     * process. */
    is_finalized = finalization->termination != TERMINATION_SIGTERM;
}

/* Ways of ending. */

static _Noreturn void leave(int status)
{
    if (libc_next._exit)
        libc_next._exit(status);
    arch_exit_group(status);
}

/* This and the other finalizers run on a new stack, because the caller's may have only a few
 * kilobytes, and the demangler alone can need hundreds. */
static void finalize_at_once(void *context)
{
    struct finalization *finalization = context;
    finalization->is_interrupted = may_be_in_handler();
    finalize(finalization);
}

void exit_at_once(int status)
{
    struct finalization finalization = {TERMINATION_EXIT, .status = status};
    if (exit_needs_finalizing())
        arch_call_on_new_stack(finalize_at_once, &finalization);
    leave(finalization.status);
}

void exit_by_sigterm(void)
{
    if (exit_needs_finalizing())
        arch_call_on_new_stack(finalize,
                               &(struct finalization){TERMINATION_SIGTERM, true, 128 + SIGTERM});
}

unsigned exit_by_exec(void)
{
    if (core_library_if_loaded() && become_finalizer(true)) {
        is_in_exec = true;
        arch_call_on_new_stack(finalize_core, &(struct finalization){TERMINATION_EXEC, true, 0});
    }
    return own_verdict();
}

void exit_by_exec_failed(void)
{
    KEEP_ERRNO;
    if (!is_in_exec || finalizing_thread != gettid())
        return;
    core_library_if_loaded()->undo_finish();
    is_in_exec = false;
    finalizing_thread = 0;
}

/* Threads that call exit() together share one list of handlers, and the first to find the list
 * empty ends the process with its own status. So our handler is registered several times, and each
 * such thread is caught by one copy. */
enum { HANDLER_COPIES = 8 };

/* Defined only if the program has a sanitizer. */
EXPORT __attribute__((weak)) void __sanitizer_set_report_path(const char *path);

static void on_normal_exit(int status, UNUSED void *context)
{
    if (!exit_needs_finalizing())
        return;
    if (!is_finalized && finalizing_thread != gettid()) {
        on_exit(on_normal_exit, NULL);
        const struct core *core = core_library_if_loaded();
        if (core)
            core->drain(); /* destructors may have queued more */
        if (options()->stats || options()->report || options()->junit)
            fflush_unlocked(stdout); /* so that our output comes after the program's */
    }
    struct finalization finalization = {TERMINATION_EXIT, .status = status};
    finalize(&finalization);
    if (finalization.status == status)
        return;
    /* Only outside accel-run, or with a sanitizer, can there be handlers that were registered
     * before ours. A nested exit() makes glibc run them, and use the new status. */
    if (!options()->run_count || __sanitizer_set_report_path)
        exit(finalization.status);
    fcloseall(); /* flushes the streams as exit() does */
    leave(finalization.status);
}

/* The handlers of quick_exit() are not told the status. */
static _Atomic int quick_status;
static atomic_bool has_quick_status;

static void on_quick_exit(void)
{
    if (!has_quick_status || !exit_needs_finalizing())
        return;
    struct finalization finalization = {TERMINATION_EXIT, .status = quick_status};
    arch_call_on_new_stack(finalize_at_once, &finalization);
    if (finalization.status == quick_status)
        return;
    if (!options()->run_count)
        libc_next.quick_exit(finalization.status);
    leave(finalization.status);
}

void exit_install_handlers(void)
{
    start_afresh();
    known_verdict = environment_inherited_verdict();
    pthread_atfork(NULL, NULL, start_afresh);
    for (int i = 0; i < HANDLER_COPIES; i++) {
        on_exit(on_normal_exit, NULL);
        at_quick_exit(on_quick_exit);
    }
}

EXPORT void _exit(int status)
{
    exit_at_once(status);
}

EXPORT void _Exit(int status)
{
    exit_at_once(status);
}

EXPORT void quick_exit(int status)
{
    quick_status = status;
    has_quick_status = true;
    if (libc_next.quick_exit)
        libc_next.quick_exit(status);
    exit_at_once(status);
}

/* Sets errno for syscall() in syscall.S. */
__attribute__((used)) long fail_system_call(long result)
{
    errno = (int)-result;
    return -1;
}
