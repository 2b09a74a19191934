/* Notices that PyTorch has been loaded, decides whether it needs the bridge, and installs it. */
#include "shim/torch/torch.h"

#include <stdatomic.h>

#include "base/log.h"
#include "base/run/options.h"
#include "base/run/verdict.h"
#include "base/text.h"
#include "base/threads/lock.h"
#include "base/vec.h"
#include "engine/fatbin/cubin.h"
#include "shim/device/code/module.h"
#include "shim/device/code/ptx_units.h"
#include "shim/torch/bridge_library.h"
#include "shim/torch/services.h"

static struct mutex fatbins_lock = MUTEX(LOCK_FACE_STATE);
static VEC(const void *) fatbins;

static struct mutex install_lock = MUTEX(LOCK_FACE_STATE);
static atomic_bool is_undecided; /* PyTorch has been loaded, and the next use of CUDA decides */
static struct bridge_library library;
static bool is_installed;

bool torch_add_fatbin(const void *wrapper)
{
    if (options()->torch_kernels == TORCH_KERNELS_CUDA ||
        strcmp(ptx_units_file_name(wrapper), TORCH_CUDA_LIBRARY) != 0)
        return false;
    HOLD(&fatbins_lock);
    VEC_PUSH(&fatbins, wrapper);
    is_undecided = true;
    return true;
}

void torch_remove_fatbin(const void *wrapper)
{
    HOLD(&fatbins_lock);
    VEC_REMOVE(&fatbins, wrapper);
}

/* A build with PTX has a few fatbins for one GPU only, and a build without may have a few from
 * another project that have some. So the majority decides. */
static bool needs_bridge(void)
{
    HOLD(&fatbins_lock);
    if (options()->torch_kernels == TORCH_KERNELS_CPU)
        return fatbins.count;
    size_t with_ptx = 0;
    VEC_EACH (wrapper, &fatbins)
        with_ptx += ptx_units_needed_capability(*wrapper) != 0;
    return 2 * with_ptx < fatbins.count;
}

/* A program may only have asked whether there is a GPU, so a failure here does not fail the run:
 * its first kernel with no PTX will. But kernels with PTX must not run in place of the CPU's. */
static void explain_failure(const char *reason)
{
    if (options()->torch_kernels == TORCH_KERNELS_CPU)
        work_not_done(0, "cannot run PyTorch's operators as CPU kernels: %s", reason);
    else
        log_message("cannot run PyTorch's operators as CPU kernels: %s", reason);
}

/* With NULL, it installs the library that was loaded before, if there is one. */
static void install(const struct bridge_library *loaded)
{
    HOLD(&install_lock);
    if (loaded)
        library = *loaded;
    if (!library.bridge || is_installed)
        return;
    const char *failure = library.bridge->install(torch_services(), library.folders);
    is_installed = !failure;
    if (failure)
        explain_failure(failure);
}

/* Threads that come here together each load the library, since dlopen() is never called under a
 * lock of ours. */
void torch_install_bridge(void)
{
    if (LIKELY(!is_undecided))
        return;
    KEEP_ERRNO;
    struct bridge_library loaded;
    struct diag diag;
    if (needs_bridge()) {
        if (bridge_library_load(&loaded, &diag))
            install(&loaded);
        else
            explain_failure(diag.text);
    }
    is_undecided = false;
}

void torch_suspend_bridge(void)
{
    HOLD(&install_lock);
    if (is_installed)
        library.bridge->uninstall();
    is_installed = false;
}

void torch_resume_bridge(void)
{
    install(NULL);
}

/* spin_kernel(long cycles) returns once the clock has advanced by so many cycles. */
static char *spin_kernel_ptx(const char *name)
{
    return text_format(".version 7.0\n.target sm_50\n.address_size 64\n"
                       ".entry %s(.param .s64 cycles)\n"
                       "{\n"
                       "    .reg .s64 wanted, start, elapsed;\n"
                       "    .reg .pred is_early;\n"
                       "    ld.param.s64 wanted, [cycles];\n"
                       "    mov.u64 start, %%clock64;\n"
                       "spin:\n"
                       "    mov.u64 elapsed, %%clock64;\n"
                       "    sub.s64 elapsed, elapsed, start;\n"
                       "    setp.lt.s64 is_early, elapsed, wanted;\n"
                       "    @is_early bra spin;\n"
                       "    ret;\n"
                       "}\n",
                       name);
}

struct module *torch_substitute_module(const void *wrapper, const char *kernel_name)
{
    /* The mangled name of at::cuda::(anonymous namespace)::spin_kernel(long) varies in between. */
    if (!starts_with(kernel_name, "_ZN2at4cuda") || !strstr(kernel_name, "11spin_kernelEl") ||
        ptx_units_needed_capability(wrapper))
        return NULL;
    ptx_list units = {0};
    VEC_PUSH(&units, spin_kernel_ptx(kernel_name));
    struct slice cubin = cubin_with_ptx((struct slice){0}, &units);
    ptx_list_free(&units);
    return module_create(cubin.start); /* both last as long as the process */
}
