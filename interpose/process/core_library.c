/* Loads libaccel-core.so with dlopen() the first time that a process needs the emulation, so that
 * a process which never uses CUDA does not pay for it. */
#include "interpose/process/core_library.h"

#include <dlfcn.h>

#include "base/log.h"
#include "base/run/options.h"
#include "base/text.h"
#include "interpose/detect/search_paths.h"
#include "interpose/process/sigterm.h"

static const struct core *_Atomic core;

const struct core *core_library_load(void)
{
    static bool tried;
    if (!tried) {
        tried = true;
        SCOPED_TEXT path = path_beside_us(CORE_LIBRARY);
        void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
        const struct core *loaded = library ? dlsym(library, "accel_core") : NULL;
        if (loaded)
            *loaded->starting_affinity = starting_affinity;
        core = loaded;
        if (!core)
            log_message("the installation is incomplete: %s", dlerror());
        else if (options()->stats || options()->report || options()->junit)
            sigterm_install_handler();
    }
    return core;
}

const struct core *core_library_if_loaded(void)
{
    return core;
}
