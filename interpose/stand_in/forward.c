/* A stand-in has the soname, version and exports of one of NVIDIA's libraries, so that a program
 * loads where that is not installed. Unpatched, it forwards to the real library, or answers as
 * that would on a machine with no driver. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/log.h"
#include "interpose/detect/search_paths.h"
#include "interpose/stand_in/fallback.h"

/* Whether the library is a stand-in, of this installation or another. */
static bool is_stand_in(void *library)
{
    return dlsym(library, "accel_private_stand_in");
}

EXPORT const char accel_private_stand_in;

static bool open_unless_stand_in(const char *path, void *library)
{
    void *candidate = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (candidate && !is_stand_in(candidate))
        *(void **)library = candidate;
    return *(void **)library;
}

/* Opens the library by its path, since for the soname the loader would return this stand-in. */
static void *open_real_library(void)
{
    void *library = NULL;
    if (!paths_as_loader(SONAME, open_unless_stand_in, &library))
        paths_in_toolkits(SONAME, open_unless_stand_in, &library);
    return library;
}

/* Threads that race here get the same answer. A lock could deadlock against the loader's. */
static void *real_library(void)
{
    static void *_Atomic library;
    static atomic_bool searched;
    if (!searched) {
        library = open_real_library();
        searched = true;
    }
    return library;
}

/* A launcher that bypasses the C library can pass on LD_LIBRARY_PATH and drop the rest. The program
 * then finds no GPU, and may quietly skip its tests. */
static void warn_unless_preloaded(void)
{
    static atomic_flag told;
    if (!atomic_flag_test_and_set(&told) && !dlsym(RTLD_DEFAULT, "accel_patch_cuda"))
        log_message("%s has our " SONAME " but not libaccel, so it is not emulated; pass "
                    "LD_PRELOAD and ACCEL_* on to it",
                    program_invocation_short_name);
}

/* Called by stand_in_stubs.S. */

struct export_slot {
    void *_Atomic function;
    const char *name;
};

void stand_in_resolve(struct export_slot *slot)
{
    KEEP_ERRNO;
    void *library = real_library();
    if (!library)
        warn_unless_preloaded();
    void *function = library ? dlsym(library, slot->name) : NULL;
    slot->function = function ? function : fallback_for_missing_library(slot->name);
}
