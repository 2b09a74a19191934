#include "interpose/process/exit.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/run/run_record.h"
#include "base/run/verdict.h"
#include "interpose/dynamic_loader.h"
#include "interpose/process/environment.h"
#include "interpose/process/libc_next.h"
#include "interpose/process/report_files.h"

static pid_t self;

/* One thread concludes the process. Any other that would end it waits for that one. */
static _Atomic pid_t concluding_thread;
static atomic_bool is_concluded, is_in_exec;

/* From the program before an exec, and from the record once that is closed. */
static _Atomic unsigned known_verdict;

static void start_afresh(void)
{
    self = getpid();
    concluding_thread = 0;
    is_concluded = is_in_exec = false;
    known_verdict = 0;
}

static unsigned own_verdict(void)
{
    const struct core *core = loader_core_if_loaded();
    return known_verdict | verdict_of_process() | (core ? core->verdict() : 0);
}

/* The child of a vfork has our memory, and must leave it alone. */
bool exit_needs_concluding(void)
{
    return getpid() == self && (loader_core_if_loaded() || own_verdict() || record_is_ours());
}

/* While a handler runs, its signal is blocked. */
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
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL); /* cannot be cancelled */
}

/* False if the process has been concluded, or is being so and this thread cannot wait for that. An
 * interrupted thread may hold a lock which the concluding one needs. */
static bool take_turn(bool is_interrupted)
{
    pid_t thread = gettid();
    uint64_t deadline = is_interrupted ? clock_nanoseconds() + 5 * SECOND : UINT64_MAX;
    for (pid_t other = 0; !atomic_compare_exchange_strong(&concluding_thread, &other, thread);
         other = 0) {
        if (other == thread || is_concluded || clock_nanoseconds() > deadline)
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

struct conclusion {
    enum ending ending;
    bool is_interrupted;
    int status;
};

/* A time-out signals a whole group, whose other processes are writing their parts just now. */
static void wait_for_summaries(void)
{
    for (uint64_t start = clock_nanoseconds();
         record_each(RECORD_SUMMARY_DUE, NULL, NULL) && clock_nanoseconds() - start < SECOND;)
        pause_briefly();
}

static void conclude_process(void *context)
{
    const struct conclusion *conclusion = context;
    const struct core *core = loader_core_if_loaded();
    if (core)
        core->finish(conclusion->ending, conclusion->is_interrupted);
}

/* Changes the status to the one to exit with. */
static void conclude(void *context)
{
    struct conclusion *conclusion = context;
    if (!take_turn(conclusion->is_interrupted)) {
        unsigned of_run = !is_concluded && record_is_ours() ? verdict_of_run() : 0;
        conclusion->status = status_given(own_verdict() | of_run, conclusion->status);
        return;
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    conclude_process(conclusion);

    bool is_first = record_is_ours();
    if (is_first && conclusion->ending == ENDING_SIGTERM)
        wait_for_summaries();
    unsigned verdict = known_verdict |= own_verdict() | (is_first ? verdict_of_run() : 0);
    int status = status_given(verdict, conclusion->status);
    if (status != conclusion->status)
        log_message("%s would have exited with 0, but %s: exiting with %d",
                    program_invocation_short_name, reason_for(verdict), status);
    conclusion->status = status;
    if (is_first) {
        reports_merge(status & 0xff, verdict);
        record_close();
    }
    /* The signal has ended the process already, as far as other threads may know. */
    is_concluded = conclusion->ending != ENDING_SIGTERM;
}

/* Ways of ending. */

static _Noreturn void leave(int status)
{
    if (next._exit)
        next._exit(status);
    for (;;)
        __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(status) : "rcx", "r11");
}

static void conclude_at_once(void *context)
{
    struct conclusion *conclusion = context;
    conclusion->is_interrupted = may_be_in_handler();
    conclude(conclusion);
}

void exit_at_once(int status)
{
    struct conclusion conclusion = {ENDING_EXIT, .status = status};
    if (exit_needs_concluding())
        call_on_new_stack(conclude_at_once, &conclusion);
    leave(conclusion.status);
}

void exit_by_sigterm(void)
{
    if (exit_needs_concluding())
        call_on_new_stack(conclude, &(struct conclusion){ENDING_SIGTERM, true, 128 + SIGTERM});
}

unsigned exit_by_exec(void)
{
    if (loader_core_if_loaded() && take_turn(true)) {
        is_in_exec = true;
        call_on_new_stack(conclude_process, &(struct conclusion){ENDING_EXEC, true, 0});
    }
    return own_verdict();
}

void exit_by_exec_failed(void)
{
    KEEP_ERRNO;
    if (!is_in_exec || concluding_thread != gettid())
        return;
    loader_core_if_loaded()->carry_on();
    is_in_exec = false;
    concluding_thread = 0;
}

/* Threads that exit together share one list of handlers, and the first to find it empty ends the
 * process with its own status. So ours is there many times over, and holds each that comes. */
enum { HANDLER_COPIES = 8 };

/* There is one of these if the program has a sanitizer. */
EXPORT __attribute__((weak)) void __sanitizer_set_report_path(const char *path);

static void on_normal_exit(int status, UNUSED void *context)
{
    if (!exit_needs_concluding())
        return;
    if (!is_concluded && concluding_thread != gettid()) {
        on_exit(on_normal_exit, NULL);
        const struct core *core = loader_core_if_loaded();
        if (core)
            core->drain(); /* destructors may have queued more */
        if (options()->stats || options()->report || options()->junit)
            fflush_unlocked(stdout); /* so that ours comes last */
    }
    struct conclusion conclusion = {ENDING_EXIT, .status = status};
    conclude(&conclusion);
    if (conclusion.status == status)
        return;
    /* Handlers can be older than ours only in these cases. glibc carries on with them. */
    if (!options()->run_count || __sanitizer_set_report_path)
        exit(conclusion.status);
    fcloseall(); /* which is how exit() flushes the streams */
    leave(conclusion.status);
}

/* The handlers of quick_exit() are not told the status. */
static _Atomic int quick_status;
static atomic_bool has_quick_status;

static void on_quick_exit(void)
{
    if (!has_quick_status || !exit_needs_concluding())
        return;
    struct conclusion conclusion = {ENDING_EXIT, .status = quick_status};
    call_on_new_stack(conclude_at_once, &conclusion);
    if (conclusion.status == quick_status)
        return;
    if (!options()->run_count)
        next.quick_exit(conclusion.status);
    leave(conclusion.status);
}

void exit_watch(void)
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
    if (next.quick_exit)
        next.quick_exit(status);
    exit_at_once(status);
}

/* For syscall() in exit_stubs.S. */
__attribute__((used)) long fail_system_call(long result)
{
    errno = (int)-result;
    return -1;
}
