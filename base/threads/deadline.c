/* Limits a function's time with a POSIX timer whose signal handler calls siglongjmp(). */
#include "base/threads/deadline.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

static sigjmp_buf escape;
static pid_t working_thread;

static void on_deadline(UNUSED int number)
{
    if (gettid() == working_thread)
        siglongjmp(escape, 1);
}

/* The timer is made with raw system calls, since the C library's timers may allocate. */
bool run_with_deadline(void (*work)(void *context), void *context, uint64_t nanoseconds)
{
    KEEP_ERRNO;
    const int number = SIGRTMAX - 1; /* Valgrind reserves SIGRTMAX */
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = number};
    event._sigev_un._tid = working_thread = gettid();
    int timer;
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) != 0) {
        work(context);
        return true;
    }

    struct sigaction host_action;
    sigset_t ours, blocked;
    sigemptyset(&ours);
    sigaddset(&ours, number);
    sigaction(number, &(struct sigaction){.sa_handler = on_deadline}, &host_action);
    pthread_sigmask(SIG_UNBLOCK, &ours, &blocked);

    volatile bool finished = false;
    if (!sigsetjmp(escape, true)) {
        struct itimerspec time = {
            .it_value = {(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)}};
        syscall(SYS_timer_settime, timer, 0, &time, NULL);
        work(context);
        finished = true;
    }
    syscall(SYS_timer_delete, timer);
    sigaction(number, &host_action, NULL);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    return finished;
}
