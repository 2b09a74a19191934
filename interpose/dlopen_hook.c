/* Decides whether an object that calls dlopen("libcuda.so") is denied the driver, and whether that
 * fails the run. watched_dlopen.S is the hook's entry point. */
#include "interpose/dlopen_hook.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include "base/run/verdict.h"
#include "base/text.h"
#include "base/threads/loader_lock.h"
#include "interpose/detect/cuda_scan.h"
#include "interpose/nvrtc_hooks.h"
#include "interpose/registration_log.h"

/* Since glibc 2.34, __libc_start_main calls the executable's constructors itself, and main through
 * another of its own functions. */
static bool is_executables_constructor(void *frame, void *caller)
{
    Dl_info inner, outer;
    return dladdr(frame, &inner) && dladdr(caller, &outer) && inner.dli_fbase != outer.dli_fbase &&
           outer.dli_saddr &&
           outer.dli_saddr == dlvsym(RTLD_DEFAULT, "__libc_start_main", "GLIBC_2.34");
}

/* Whether the call comes from a library's constructor, or optionally from the executable's.
 * cuBLASLt opens the driver there whether or not the program will ever call it. */
static bool is_in_constructor(bool or_executables)
{
    void *frames[32];
    struct loaded_object object;
    for (int i = backtrace(frames, COUNT_OF(frames)); i-- > 0;)
        if ((loader_object_at(frames[i], &object) && object.elf.bias == _r_debug.r_ldbase) ||
            (or_executables && i > 0 && is_executables_constructor(frames[i - 1], frames[i])))
            return true;
    return false;
}

struct dlopen_request {
    void *caller;
    bool denied;
};

static void check_driver_request(void *context)
{
    struct dlopen_request *request = context;
    static const Elf64_Phdr *last_reported;
    struct loaded_object object;
    if (!loader_object_at(request->caller, &object))
        return;
    request->denied = is_rtc_library(&object); /* NVRTC wants the driver only for its cache */
    if (request->denied)
        return;
    SCOPED_TEXT path = loader_path_of(&object);
    const char *soname = elf_dynamic_string(&object.elf, DT_SONAME, 0);
    bool needs_gpu = soname && (library_needs_gpu(soname) || library_prefix(soname));
    bool known = object.elf.segments == last_reported;
    const struct static_library *linked =
        needs_gpu || known ? NULL : cuda_scan_static_library(&object.elf, path);
    request->denied = needs_gpu || known || linked || cuda_scan_confirms_runtime(&object.elf);
    bool may_open_driver_at_load = needs_gpu || (linked && linked->opens_driver_at_load);
    if (!request->denied || known || (may_open_driver_at_load && is_in_constructor(linked)))
        return;
    if (needs_gpu)
        work_not_done(0, "%s is not supported yet", soname);
    else if (linked)
        work_not_done(0, "%s is kept from the driver: %s", path, linked->reason);
    else
        work_not_done(0,
                      "%s has a stripped CUDA runtime of a release that is not known, so its calls "
                      "cannot be emulated; " UNKNOWN_RUNTIME_ADVICE,
                      path);
    last_reported = object.elf.segments;
}

/* Called by watched_dlopen.S. Returns the name to pass on to the real dlopen(). */
const char *dlopen_hook_name_to_open(const char *name, void *caller)
{
    struct dlopen_request request = {caller, false};
    if (name && starts_with(name, "libcuda.so") && registration_active_side() == SIDE_EMULATED)
        loader_exclusively(check_driver_request, &request);
    /* NVIDIA's code is never run on top of our driver, so it gets a path that cannot exist. */
    return request.denied ? "/dev/null/libcuda.so.1" : name;
}
