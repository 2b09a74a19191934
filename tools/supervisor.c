/* accel-supervisor PROGRAM ARG0 [ARG]...: runs as its child a program whose exit libaccel could not
 * see, such as a static one. It passes signals on and ends as the program did. libaccel is
 * preloaded into the supervisor, and sets the exit status and writes the reports there. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"

enum { FAILED = 125, CANNOT_RUN = 126, NOT_FOUND = 127 };

static _Noreturn void become_program(char **argv, pid_t supervisor)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* SIGKILL cannot be caught and passed on */
    if (getppid() == supervisor)
        execvp(argv[1], argv + 2);
    log_message("%s: %m", argv[1]);
    _exit(errno == ENOENT ? NOT_FOUND : CANNOT_RUN);
}

/* Whether to pass a signal on. A terminal signals the whole group, so the program has already had
 * most signals that come from the kernel. The exceptions are a hang-up, which goes only to the
 * session's leader, and a timer that was set before the supervisor started. */
static bool is_for_program(const siginfo_t *info, pid_t program)
{
    if (info->si_code <= 0)
        return info->si_pid != program;
    return info->si_signo == SIGALRM || (info->si_signo == SIGHUP && getsid(0) == getpid());
}

static int wait_for(pid_t program, const sigset_t *signals)
{
    for (;;) {
        siginfo_t info;
        int status;
        if (sigwaitinfo(signals, &info) > 0 && is_for_program(&info, program))
            kill(program, info.si_signo);
        /* There can be other children: those from before the exec of the supervisor, and adopted
         * orphans. */
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == program)
                return status;
    }
}

static void die_by(int number)
{
    sigset_t just_this;
    sigemptyset(&just_this);
    sigaddset(&just_this, number);
    prctl(PR_SET_DUMPABLE, false); /* only the program's own core dump is wanted */
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &just_this, NULL);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        log_message("accel-supervisor is for accel-run to call");
        return FAILED;
    }
    program_invocation_short_name = basename(argv[1]);

    /* Job control must stop the supervisor along with the program, or the shell would not
     * notice. */
    sigset_t signals, blocked;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    sigprocmask(SIG_BLOCK, &signals, &blocked);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);

    pid_t supervisor = getpid(), program = fork();
    if (program < 0) {
        log_message("cannot start %s: %m", argv[1]);
        return FAILED;
    }
    if (program == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &blocked, NULL);
        become_program(argv, supervisor);
    }
    close(STDIN_FILENO); /* so that a writer sees the program close it */

    int status = wait_for(program, &signals);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    die_by(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
