/* Loads a CPU library once, by default with RTLD_DEEPBIND so that it prefers its own symbols to the
 * host program's. */
#include "shim/libs/backend/private_library.h"

#include <dlfcn.h>

#include "base/run/verdict.h"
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
        return work_not_done(false, "%s needs %s: %s", library->user, library->needs,
                             dlerror() ?: "what is installed will not do");
    }
    memcpy(library->address, &address, sizeof address);
    if (library->prepare)
        library->prepare();
    return true;
}

bool private_library_load(struct private_library *library)
{
    static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    if (library->state == PRIVATE_UNTRIED) {
        HOLD(&lock);
        if (library->state == PRIVATE_UNTRIED)
            library->state = load(library) ? PRIVATE_LOADED : PRIVATE_MISSING;
    }
    return library->state == PRIVATE_LOADED;
}
