/* Loads a CPU library once, by default with RTLD_DEEPBIND so that it prefers its own symbols to the
 * host program's. */
#include "shim/libs/backend/private_library.h"

#include <dlfcn.h>

#include "base/alloc.h"
#include "base/run/verdict.h"
#include "base/threads/loader_lock.h"
#include "base/threads/lock.h"

static void *open_deeply(const char *file)
{
    /* The sanitizers abort a process that uses RTLD_DEEPBIND. */
    bool sanitized = dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path");
    return dlopen(file, RTLD_NOW | RTLD_LOCAL | (sanitized ? 0 : RTLD_DEEPBIND));
}

static bool load(struct private_library *library)
{
    library->handle = (library->open ?: open_deeply)(library->file);
    void *address = library->handle ? dlsym(library->handle, library->symbol) : NULL;
    if (!address) {
        library->problem = xstrdup(dlerror() ?: "what is installed will not do");
        return false;
    }
    memcpy(library->address, &address, sizeof address);
    if (library->prepare)
        library->prepare();
    return true;
}

/* The mutex serves a process without libaccel, where the loader's lock cannot be taken. */
static void load_once(void *argument)
{
    static struct mutex lock = RECURSIVE_MUTEX(LOCK_PRIVATE_LIBRARY);
    struct private_library *library = argument;
    HOLD(&lock);
    if (library->state == PRIVATE_UNTRIED)
        library->state = load(library) ? PRIVATE_LOADED : PRIVATE_MISSING;
}

/* The loader's lock is taken first. A library's constructor that calls us already holds it, and
 * must not wait for a thread that needs it. */
bool private_library_try_load(struct private_library *library)
{
    if (library->state == PRIVATE_UNTRIED)
        loader_exclusively(load_once, library);
    return library->state == PRIVATE_LOADED;
}

bool private_library_load(struct private_library *library)
{
    return private_library_try_load(library) ||
           work_not_done(false, "%s needs %s: %s", library->user, library->needs, library->problem);
}
