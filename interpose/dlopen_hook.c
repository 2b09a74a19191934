#include "interpose/dlopen_hook.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include "base/run/verdict.h"
#include "base/text.h"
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

/* cuBLASLt looks as it is loaded, whether or not it will be called. */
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

struct request {
    void *caller;
    bool denied;
};

static void denounce(void *context)
{
    struct request *request = context;
    static const Elf64_Phdr *last_denounced;
    struct loaded_object object;
    if (!loader_object_at(request->caller, &object))
        return;
    request->denied = is_compiler(&object); /* which wants only the driver's cache */
    if (request->denied)
        return;
    SCOPED_TEXT path = loader_path_of(&object);
    const char *soname = elf_dynamic_string(&object.elf, DT_SONAME, 0);
    bool needs_gpu = soname && (library_needs_gpu(soname) || library_prefix(soname));
    bool known = object.elf.segments == last_denounced;
    const struct refused_library *linked =
        needs_gpu || known ? NULL : survey_static_library(&object.elf, path);
    request->denied = needs_gpu || known || linked || survey_confirms_suspect(&object.elf);
    bool may_look_early = needs_gpu || (linked && linked->looks_early);
    if (!request->denied || known || (may_look_early && is_in_constructor(linked)))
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
    last_denounced = object.elf.segments;
}

/* Called by watched_dlopen.S. */
const char *name_to_open(const char *name, void *caller)
{
    struct request request = {caller, false};
    if (name && starts_with(name, "libcuda.so") && registry_side() == SIDE_EMULATED)
        loader_exclusively(denounce, &request);
    /* NVIDIA's code is never run on top of our driver. */
    return request.denied ? "/dev/null/libcuda.so.1" : name;
}
