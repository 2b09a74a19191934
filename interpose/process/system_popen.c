/* Overrides system() and popen(), to keep the shell under accel-run. glibc's versions pass
 * `environ` to an internal spawn that cannot be overridden, so they are used directly only when the
 * environment needs no repair. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "interpose/process/environment.h"
#include "interpose/process/libc_next.h"

static int with_repaired_environment(environment_user *use, void *context)
{
    struct environment_request wanted = {.is_disabled = environment_disables_accel(environ)};
    return environment_for_program(environ, wanted, use, context);
}

/* As POSIX asks, the caller ignores the terminal's signals while any thread is in system(). */

static const int terminal_signals[] = {SIGINT, SIGQUIT};
static struct sigaction hosts[COUNT_OF(terminal_signals)];
static struct mutex lock = MUTEX(LOCK_LEAF);
static unsigned waiting_threads;

/* Ignores the terminal's signals, and returns those for which the child needs the default
 * action. */
static sigset_t ignore_terminal(void)
{
    sigset_t defaults;
    sigemptyset(&defaults);
    mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(terminal_signals); i++) {
        if (!waiting_threads)
            sigaction(terminal_signals[i], &(struct sigaction){.sa_handler = SIG_IGN}, &hosts[i]);
        if (hosts[i].sa_handler != SIG_IGN)
            sigaddset(&defaults, terminal_signals[i]);
    }
    waiting_threads++;
    mutex_unlock(&lock);
    return defaults;
}

static void heed_terminal(UNUSED void *context)
{
    mutex_lock(&lock);
    waiting_threads--;
    for (size_t i = 0; !waiting_threads && i < COUNT_OF(terminal_signals); i++)
        sigaction(terminal_signals[i], &hosts[i], NULL);
    mutex_unlock(&lock);
}

static int wait_for(pid_t child)
{
    int status;
    return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child ? status : -1;
}

static int run_command(char *const *variables, void *command)
{
    if (variables == environ)
        return LIBC_NEXT(system)(command);

    sigset_t defaults = ignore_terminal(), child_signal, blocked;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child_signal, &blocked);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    pid_t child;
    int error = LIBC_NEXT(posix_spawn)(&child, "/bin/sh", NULL, &attributes,
                                       (char *[]){"sh", "-c", command, NULL}, variables);
    posix_spawnattr_destroy(&attributes);

    int status;
    pthread_cleanup_push(heed_terminal, NULL);
    status = error ? W_EXITCODE(127, 0) : wait_for(child);
    pthread_cleanup_pop(true);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    if (error)
        errno = error;
    return status;
}

EXPORT int system(const char *command)
{
    return command ? with_repaired_environment(run_command, (void *)command)
                   : LIBC_NEXT(system)(NULL);
}

/* Only the C library can make a stream that pclose() accepts, so its popen() must be used. That
 * does not wait for the command, so `environ` is swapped for the repaired copy just during the
 * call. */

struct pipe_request {
    const char *command, *mode;
    FILE *stream;
};

/* The copy is a single allocation. */
static char **copy_variables(char *const *variables)
{
    size_t count = 0, size = 0;
    for (; variables[count]; count++)
        size += strlen(variables[count]) + 1;
    char **copy = xcalloc(1, (count + 1) * sizeof *copy + size);
    char *text = (char *)(copy + count + 1);
    for (size_t i = 0; i < count; i++)
        text = stpcpy(copy[i] = text, variables[i]) + 1;
    return copy;
}

static int open_pipe(char *const *variables, void *context)
{
    struct pipe_request *request = context;
    char **own = environ, **lent = variables == own ? NULL : copy_variables(variables);
    if (lent)
        environ = lent;
    request->stream = LIBC_NEXT(popen)(request->command, request->mode);
    if (lent && environ == lent)
        environ = own;
    if (__libc_single_threaded) /* otherwise another thread's getenv() may still be reading it */
        free(lent);
    return 0;
}

/* Threads take turns, or one could mistake another's temporary `environ` for the program's own. */
EXPORT FILE *popen(const char *command, const char *mode)
{
    static _Atomic pid_t holder; /* not a mutex, which a fork could leave locked */
    while (atomic_exchange(&holder, getpid()) == getpid())
        sched_yield();
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct pipe_request request = {command, mode, NULL};
    with_repaired_environment(open_pipe, &request);
    holder = 0;
    pthread_setcancelstate(cancel_state, NULL);
    return request.stream;
}
