/* A SIGTERM handler that writes the reports and then lets the signal kill the process, with
 * overrides of sigaction() and signal() that hide the handler from the program. */
#include "interpose/process/sigterm.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "interpose/process/exit.h"
#include "interpose/process/libc_next.h"

static atomic_bool is_watching;

/* glibc's own name for sigaction(). Sanitizers set their handlers before we can call dlsym(). */
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

static int next_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return (libc_next.sigaction ?: __sigaction)(number, action, old);
}

static void on_sigterm(int number)
{
    exit_by_sigterm();
    __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigset_t just_this;
    sigemptyset(&just_this);
    sigaddset(&just_this, number);
    pthread_sigmask(SIG_UNBLOCK, &just_this, NULL);
    raise(number);
    exit_at_once(128 + number); /* pid 1 of a namespace is not killed by the signal */
}

static int install(struct sigaction *old)
{
    struct sigaction ours = {.sa_handler = on_sigterm, .sa_flags = SA_ONSTACK};
    sigfillset(&ours.sa_mask);
    return next_sigaction(SIGTERM, &ours, old);
}

void sigterm_install_handler(void)
{
    struct sigaction action;
    is_watching = true;
    if (next_sigaction(SIGTERM, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        install(NULL);
}

/* Our handler is shown as SIG_DFL, because programs such as Python cannot restore a handler that
 * they did not install. */
EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number != SIGTERM || !is_watching)
        return next_sigaction(number, action, old);
    int result = action && action->sa_handler == SIG_DFL ? install(old)
                                                         : next_sigaction(number, action, old);
    if (result == 0 && old && old->sa_handler == on_sigterm)
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    return result;
}

static sighandler_t set_handler(sighandler_t (*set)(int, sighandler_t), int number,
                                sighandler_t handler)
{
    struct sigaction old;
    if (number == SIGTERM && is_watching && handler == SIG_DFL)
        old.sa_handler = install(&old) == 0 ? old.sa_handler : SIG_ERR;
    else
        old.sa_handler = set(number, handler);
    return old.sa_handler == on_sigterm ? SIG_DFL : old.sa_handler;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(LIBC_NEXT(signal), number, handler);
}

/* What signal() becomes under -std=c11 and the like. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(LIBC_NEXT(__sysv_signal), number, handler);
}
