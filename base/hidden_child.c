/* wait() passes over a child that has no exit signal, but execve() gives every process one. So the
 * host's child is a go-between that never calls execve(), and the program is that one's child. */
#include "base/hidden_child.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/macros.h"

/* Both children borrow the caller's memory and thread-local storage, as after vfork(). So they make
 * raw system calls, which neither our own hooks nor a sanitizer's see. */
#define IN_CHILD __attribute__((no_sanitize("address", "thread")))
int __clone(int (*run)(void *), void *stack_top, int flags, void *argument, ...);

enum { STACK_BYTES = 64 << 10, STREAM_COUNT = 3 };

struct request {
    _Alignas(16) char stacks[2][STACK_BYTES];
    const char *path;
    const int *files;
    pid_t parent;
};

IN_CHILD static bool dies_with_parent(const struct request *request)
{
    return syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL) == 0 &&
           syscall(SYS_getppid) == request->parent;
}

IN_CHILD static int start_and_wait(int (*run)(void *), struct request *request, char *stack,
                                   int exit_signal)
{
    int status = 0;
    request->parent = (pid_t)syscall(SYS_getpid);
    pid_t child = __clone(run, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK | exit_signal, request);
    if (child < 0 || syscall(SYS_wait4, child, &status, __WALL, NULL) != child)
        return CHILD_NOT_STARTED;
    return WIFEXITED(status) ? WEXITSTATUS(status) : CHILD_SIGNALLED + WTERMSIG(status);
}

IN_CHILD static int become_program(void *argument)
{
    const struct request *request = argument;
    const char *arguments[] = {request->path, NULL};
    if (dies_with_parent(request))
        syscall(SYS_execve, request->path, arguments, &arguments[1]);
    return CHILD_NOT_STARTED;
}

IN_CHILD static int go_between(void *argument)
{
    struct request *request = argument;
    /* The files are moved out of the way first, since a host may have closed its standard streams.
     */
    long copies[STREAM_COUNT];
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        copies[fd] = syscall(SYS_fcntl, request->files[fd], F_DUPFD, STREAM_COUNT);
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        if (syscall(SYS_dup3, copies[fd], fd, 0) != fd)
            return CHILD_NOT_STARTED;
    closefrom(STREAM_COUNT);

    /* If the host ignores SIGCHLD, the program's status would be lost. All zeros mean SIG_DFL. */
    static const struct sigaction default_action;
    syscall(SYS_rt_sigaction, SIGCHLD, &default_action, NULL, _NSIG / 8);
    return dies_with_parent(request)
               ? start_and_wait(become_program, request, request->stacks[1], SIGCHLD)
               : CHILD_NOT_STARTED;
}

int hidden_child_run(const char *path, const int files[static 3])
{
    struct request *request = xcalloc(1, sizeof *request);
    request->path = path;
    request->files = files;
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int status = start_and_wait(go_between, request, request->stacks[0], 0);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    free(request);
    return status;
}
