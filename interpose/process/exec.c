/* Overrides the exec family and posix_spawn(), to keep the new program under accel-run whatever
 * environment it is given. The child of a vfork calls these, so nothing here uses the heap or a
 * lock. */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "base/log.h"
#include "base/run/run_record.h"
#include "interpose/detect/executable.h"
#include "interpose/process/environment.h"
#include "interpose/process/exit.h"
#include "interpose/process/libc_next.h"

struct exec_request {
    enum { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_PATH_AT } how;
    const char *name;
    int fd, flags;
    char *const *arguments;

    /* For posix_spawn(). */
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

/* Returns the path of the program to be run, or NULL if there is no such program. */
static const char *locate(const struct exec_request *request, char path[PATH_MAX])
{
    if (request->how == BY_PATH || request->how == BY_SEARCH)
        return executable_locate(request->name, request->how == BY_SEARCH ? path : NULL, PATH_MAX);
    if (request->fd == AT_FDCWD || *request->name == '/')
        return executable_locate(request->name, NULL, 0);
    snprintf(path, PATH_MAX, "/proc/self/fd/%d%s%s", request->fd, *request->name ? "/" : "",
             request->name);
    return path;
}

static bool can_read_our_libraries(void)
{
    KEEP_ERRNO;
    const char *libraries = environment_libraries();
    if (!libraries)
        return true;
    char path[strlen(libraries) + sizeof "/libaccel.so.0"];
    strcpy(stpcpy(path, libraries), "/libaccel.so.0");
    return access(path, R_OK) == 0;
}

/* After a change of user or of root directory, the loader may be unable to read libaccel, and would
 * run the program without it. A program with kernels would then find no GPU, and perhaps skip its
 * tests. */
__attribute__((noinline)) static bool may_run_without_us(const struct exec_request *request)
{
    char buffer[PATH_MAX];
    const char *path = locate(request, buffer);
    if (!path)
        return true;
    bool has_kernels = executable_examine(path).has_kernels;
    log_message("user %d cannot read %s, so %s %s", getuid(), environment_libraries(), path,
                has_kernels ? "is not started: its kernels could not be run" : "is not emulated");
    if (has_kernels)
        run_record_mark(RUN_RECORD_UNDONE);
    return !has_kernels;
}

static bool may_start(const struct exec_request *request, bool is_disabled)
{
    return is_disabled || can_read_our_libraries() || may_run_without_us(request);
}

/* The exec family. */

static int call_exec(char *const *variables, void *context)
{
    const struct exec_request *request = context;
    switch (request->how) {
    case BY_PATH: return LIBC_NEXT(execve)(request->name, request->arguments, variables);
    case BY_SEARCH: return LIBC_NEXT(execvpe)(request->name, request->arguments, variables);
    case BY_DESCRIPTOR: return LIBC_NEXT(fexecve)(request->fd, request->arguments, variables);
    default: /* glibc has had execveat() only since 2.34 */
        return (int)syscall(SYS_execveat, request->fd, request->name, request->arguments, variables,
                            request->flags);
    }
}

static int exec_supervisor(const char *path, char *const *arguments, char *const *variables,
                           unsigned verdict)
{
    size_t count = 0;
    while (arguments && arguments[count])
        count++;
    char supervisor[strlen(environment_libraries()) + sizeof "/" SUPERVISOR];
    strcpy(stpcpy(supervisor, environment_libraries()), "/" SUPERVISOR);
    /* The supervisor searches PATH for a bare name. */
    char program[strlen(path) + sizeof "./"];
    strcpy(stpcpy(program, strchr(path, '/') ? "" : "./"), path);

    char *command[count + 3];
    command[0] = supervisor;
    command[1] = program;
    for (size_t i = 0; i < count; i++)
        command[i + 2] = arguments[i];
    command[count + 2] = NULL;
    return environment_for_program(
        variables, (struct environment_request){false, verdict}, call_exec,
        &(struct exec_request){BY_PATH, supervisor, .arguments = command});
}

/* The supervisor cannot be given a path through a descriptor, which the exec may close. */
static bool needs_supervisor(const char *path, bool is_disabled)
{
    return environment_libraries() && run_record_is_ours() && !starts_with(path, "/proc/") &&
           !starts_with(path, "/dev/fd/") &&
           (is_disabled || executable_examine(path).needs_supervisor);
}

/* The exec of a process that has statistics or a verdict, its own or the run's, which must not be
 * lost. */
__attribute__((noinline)) static int finalize_and_exec(struct exec_request *request,
                                                       char *const *variables, bool is_disabled)
{
    char buffer[PATH_MAX];
    const char *path = locate(request, buffer);
    /* Many programs search PATH by trying an exec in each directory, so finalize only if this exec
     * can succeed. */
    unsigned verdict = path ? exit_by_exec() : 0;
    if (path && needs_supervisor(path, is_disabled))
        exec_supervisor(path, request->arguments, variables, verdict);
    int result = environment_for_program(
        variables, (struct environment_request){is_disabled, verdict}, call_exec, request);
    exit_by_exec_failed();
    return result;
}

static int exec(struct exec_request request, char *const *variables)
{
    if (!request.name)
        return call_exec(variables, &request);
    bool is_disabled = environment_disables_accel(variables);
    if (!may_start(&request, is_disabled)) {
        errno = EACCES;
        return -1;
    }
    if (exit_needs_finalizing())
        return finalize_and_exec(&request, variables, is_disabled);
    return environment_for_program(variables, (struct environment_request){is_disabled, 0},
                                   call_exec, &request);
}

EXPORT int execve(const char *path, char *const arguments[], char *const variables[])
{
    return exec((struct exec_request){BY_PATH, path, .arguments = arguments}, variables);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return exec((struct exec_request){BY_PATH, path, .arguments = arguments}, environ);
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const variables[])
{
    return exec((struct exec_request){BY_SEARCH, name, .arguments = arguments}, variables);
}

EXPORT int execvp(const char *name, char *const arguments[])
{
    return exec((struct exec_request){BY_SEARCH, name, .arguments = arguments}, environ);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const variables[])
{
    return exec((struct exec_request){BY_DESCRIPTOR, "", fd, .arguments = arguments}, variables);
}

EXPORT int execveat(int fd, const char *path, char *const arguments[], char *const variables[],
                    int flags)
{
    return exec((struct exec_request){BY_PATH_AT, path, fd, flags, .arguments = arguments},
                variables);
}

/* The arguments are `first` and those in `rest`, up to a null one. */
static int exec_list(struct exec_request request, const char *first, va_list rest,
                     bool has_variables)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    request.arguments = arguments;
    return exec(request, has_variables ? va_arg(rest, char *const *) : environ);
}

#define EXEC_LIST(function, how, has_variables)                                                 \
    EXPORT int function(const char *program, const char *first, ...)                            \
    {                                                                                           \
        va_list rest;                                                                           \
        va_start(rest, first);                                                                  \
        int result =                                                                            \
            exec_list((struct exec_request){how, .name = program}, first, rest, has_variables); \
        va_end(rest);                                                                           \
        return result;                                                                          \
    }

EXEC_LIST(execl, BY_PATH, false)
EXEC_LIST(execle, BY_PATH, true)
EXEC_LIST(execlp, BY_SEARCH, false)

/* posix_spawn. */

static int call_spawn(char *const *variables, void *context)
{
    const struct exec_request *request = context;
    return (request->how == BY_SEARCH ? LIBC_NEXT(posix_spawnp) : LIBC_NEXT(posix_spawn))(
        request->pid, request->name, request->actions, request->attributes, request->arguments,
        variables);
}

static int spawn(struct exec_request request, char *const *variables)
{
    bool is_disabled = environment_disables_accel(variables);
    if (!may_start(&request, is_disabled))
        return EACCES;
    return environment_for_program(variables, (struct environment_request){is_disabled, 0},
                                   call_spawn, &request);
}

#define SPAWN(function, how)                                                                      \
    EXPORT int function(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,  \
                        const posix_spawnattr_t *attributes, char *const arguments[],             \
                        char *const variables[])                                                  \
    {                                                                                             \
        return spawn((struct exec_request){how, name, 0, 0, arguments, pid, actions, attributes}, \
                     variables);                                                                  \
    }

SPAWN(posix_spawn, BY_PATH)
SPAWN(posix_spawnp, BY_SEARCH)
