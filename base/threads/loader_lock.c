/* No function exists to take the dynamic loader's lock, but dlsym() holds it while it runs the
 * resolver of an indirect function. So this file looks up such a function, which libaccel exports,
 * and does the work in the resolver. */
#include "base/threads/loader_lock.h"

#include <dlfcn.h>

#include "base/macros.h"

struct loader_task {
    void (*work)(void *context);
    void *context;
};

static _Thread_local struct loader_task pending;

static struct loader_task take_pending(void)
{
    struct loader_task task = pending;
    pending.work = NULL;
    return task;
}

typedef __typeof__(loader_exclusively) exclusive_runner;

__attribute__((used)) static exclusive_runner *resolve_by_running_pending(void)
{
    struct loader_task task = take_pending();
    if (task.work)
        task.work(task.context);
    return loader_exclusively;
}

EXPORT exclusive_runner accel_private_exclusively
    __attribute__((ifunc("resolve_by_running_pending")));

void loader_exclusively(void (*work)(void *context), void *context)
{
    KEEP_ERRNO;
    pending = (struct loader_task){work, context};
    /* dlsym() is called through a pointer, because glibc declares it as never calling back. */
    void *(*volatile look_up)(void *, const char *) = dlsym;
    exclusive_runner *answered = look_up(RTLD_DEFAULT, "accel_private_exclusively");
    if (!take_pending().work)
        return;
    /* Another library's copy of this file answered, as libaccel's does for the core, or none did.
     */
    if (answered)
        answered(work, context);
    else
        work(context);
}
