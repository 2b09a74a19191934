/* The watchdog thread, which wakes 20 times a second to expire time limits and to see whether a
 * SIGINT has gone unanswered. */
#include "base/threads/watchdog.h"

#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/threads/lock.h"
#include "base/threads/thread_pool.h"

static const uint64_t TICK_NANOSECONDS = SECOND / 20, GRACE_NANOSECONDS = 3 * SECOND;

static struct mutex lock = MUTEX(LOCK_LEAF);
static struct watch *watches;
static bool has_thread;
static uint64_t last_begin;

/* Our SIGINT handler wraps the host's only while a thread of the program is blocked in our code. */
static struct watch *blocking_watch;
static struct sigaction host_action;
static _Atomic uint64_t interrupted_at;

static void on_interrupt(int number, siginfo_t *info, void *context)
{
    if (!interrupted_at)
        interrupted_at = clock_nanoseconds();
    if (host_action.sa_flags & SA_SIGINFO)
        host_action.sa_sigaction(number, info, context);
    else
        host_action.sa_handler(number);
}

static bool read_handler(struct sigaction *action)
{
    sigaction(SIGINT, NULL, action);
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static bool host_handles_interrupts(uint64_t now)
{
    static _Atomic uint64_t asked_at;
    static atomic_bool handles;
    if (now - asked_at >= TICK_NANOSECONDS) {
        handles = read_handler(&(struct sigaction){0});
        asked_at = now;
    }
    return handles;
}

static void wrap_host_handler(struct watch *watch)
{
    struct sigaction action;
    if (!read_handler(&action))
        return;
    if (action.sa_sigaction != on_interrupt)
        host_action = action;
    blocking_watch = watch;
    interrupted_at = 0;
    action.sa_sigaction = on_interrupt;
    action.sa_flags |= SA_SIGINFO;
    sigaction(SIGINT, &action, NULL);
}

static void restore_host_handler(void)
{
    struct sigaction action;
    if (read_handler(&action) && action.sa_sigaction == on_interrupt)
        sigaction(SIGINT, &host_action, NULL);
    blocking_watch = NULL;
}

static void end_process(const char *activity)
{
    log_message("interrupted, and still %s: ending the process", activity);
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    signal(SIGINT, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
    raise(SIGINT);
}

static void inspect(uint64_t now)
{
    struct watch *oldest = NULL;
    for (struct watch *watch = watches; watch; watch = watch->next) {
        if (watch->limit && now >= watch->start + watch->limit)
            watch->expired = true;
        if (watch->activity && now >= watch->start + TICK_NANOSECONDS)
            oldest = watch;
    }
    if (oldest && !blocking_watch)
        wrap_host_handler(oldest);
    if (blocking_watch && interrupted_at && now >= interrupted_at + GRACE_NANOSECONDS)
        end_process(blocking_watch->activity);
}

static void *watch_while_needed(UNUSED void *argument)
{
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    mutex_lock(&lock);
    for (uint64_t now; now = clock_nanoseconds(), watches || now < last_begin + SECOND;) {
        inspect(now);
        condition_wait_until(&never, &lock, now + TICK_NANOSECONDS);
    }
    has_thread = false;
    mutex_unlock(&lock);
    return NULL;
}

void watch_begin(struct watch *watch)
{
    bool is_needed =
        watch->limit ||
        (watch->activity && host_handles_interrupts(nanoseconds_on(CLOCK_MONOTONIC_COARSE)));
    if (!is_needed)
        return;
    mutex_lock(&lock);
    watch->start = last_begin = clock_nanoseconds();
    watch->next = watches;
    watches = watch;
    has_thread = has_thread || start_quiet_thread(watch_while_needed, NULL, "accel-watchdog");
    bool is_unwatched = watch->limit && !has_thread;
    mutex_unlock(&lock);

    static atomic_flag told = ATOMIC_FLAG_INIT;
    if (is_unwatched && !atomic_flag_test_and_set(&told))
        log_message("--kernel-timeout cannot end kernels: no thread can be started to watch them "
                    "(see ulimit -u)");
}

void watch_end(struct watch *watch)
{
    if (!watch->start)
        return;
    mutex_lock(&lock);
    struct watch **link = &watches;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    if (blocking_watch == watch)
        restore_host_handler();
    mutex_unlock(&lock);
}
