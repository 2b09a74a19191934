/* libaccel's start-up, and the hook that tells it of each object that is loaded later. It gets
 * control before an object's constructors, which is when CUDA code registers its kernels. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/host.h"
#include "arch/machine_code.h"
#include "base/log.h"
#include "base/run/options.h"
#include "base/run/run_record.h"
#include "base/threads/affinity.h"
#include "base/threads/loader_lock.h"
#include "interpose/detect/search_paths.h"
#include "interpose/patch_table.h"
#include "interpose/process/environment.h"
#include "interpose/process/exit.h"
#include "interpose/process/libc_next.h"
#include "interpose/process/sigterm.h"
#include "interpose/quirk_triggers.h"

/* The _init of every object calls __gmon_start__, the profiler's hook, if anything defines that
 * symbol, and so libaccel defines it. Two rules for this file: libaccel's own constructor may not
 * have run yet, and almost every process that comes through here has nothing to do with CUDA. */
static void on_load(void);

EXPORT void __gmon_start__(void)
{
    on_load();
}

static void our_gmon_start(void) __attribute__((alias("__gmon_start__")));

/* An executable built with -pg defines __gmon_start__ itself, and its definition wins over ours. So
 * we write a jump over its definition. That is done from an ifunc resolver, while libaccel is being
 * relocated, because other libraries' constructors run before ours. */

static struct {
    unsigned char *hook; /* NULL unless diverted */
    unsigned char bytes[ARCH_FAR_JUMP_BYTES];
} profiler;

/* Exchanges the start of the hook with `profiler.bytes`. */
static void swap_profiler_bytes(void)
{
    unsigned char *page = profiler.hook - (uintptr_t)profiler.hook % HOST_PAGE_BYTES;
    size_t size = (size_t)(profiler.hook - page) + sizeof profiler.bytes;
    if (mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
        profiler.hook = NULL;
        return;
    }
    for (size_t i = 0; i < sizeof profiler.bytes; i++) {
        unsigned char old = profiler.hook[i];
        profiler.hook[i] = profiler.bytes[i];
        profiler.bytes[i] = old;
    }
    mprotect(page, size, PROT_READ | PROT_EXEC);
}

/* Calls the profiler's original hook. One call is enough, since it works only the first time. */
static void start_profiler(void)
{
    void (*hook)(void) = (void (*)(void))profiler.hook;
    if (hook) {
        swap_profiler_bytes();
        hook();
        swap_profiler_bytes();
    }
}

static size_t function_size(const void *function)
{
    Dl_info info;
    const Elf64_Sym *symbol = NULL;
    dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT);
    return symbol ? symbol->st_size : 0;
}

/* The ifunc resolver. It runs before any sanitizer has started, so it must not be instrumented. */
__attribute__((used, no_sanitize("address", "thread"))) static void (*divert_profiler(void))(void)
{
    void (*volatile winner)(void) = __gmon_start__;
    if (winner != our_gmon_start && function_size(winner) >= sizeof profiler.bytes) {
        profiler.hook = (unsigned char *)winner;
        arch_write_far_jump(profiler.bytes, on_load);
        swap_profiler_bytes();
    }
    return start_profiler;
}

static void start_diverted_profiler(void) __attribute__((ifunc("divert_profiler")));

static bool started;

static void update(UNUSED void *context)
{
    if (started) {
        patch_table_update(CONCURRENT_CALLS_NONE);
        return;
    }
    started = true;
    start_diverted_profiler();
    starting_affinity = affinity_of_thread();
    libc_next_look_up();
    environment_save();
    exit_install_handlers();
    if ((options()->report || options()->junit) && run_record_is_ours())
        sigterm_install_handler();
    free(path_beside_us("")); /* resolves our directory before the program can change its own */
    if (options()->unpatched)
        registration_switch_side(SIDE_REAL);
    patch_table_update(
        CONCURRENT_CALLS_POSSIBLE); /* we may have been loaded into a running program */
}

static void on_load(void)
{
    /* A library that does not need the C library can be initialised before it. */
    if (started || environ)
        loader_exclusively(update, NULL);
}

/* If libaccel was loaded with RTLD_LOCAL, as by ctypes, later objects would not find our
 * __gmon_start__. This reopens it with RTLD_GLOBAL. */
static void join_global_scope(void)
{
    Dl_info self;
    void *global = dlopen(NULL, RTLD_LAZY);
    if (dlsym(global, "accel_patch_cuda") || !dladdr(on_load, &self))
        return;
    dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    if (accel_symbols(NULL, 0))
        log_message("libaccel was loaded after CUDA code, so the kernels which that has already "
                    "registered cannot be launched; load libaccel first, or use accel-run");
}

/* Some executables never call __gmon_start__, but their constructors run after this one. */
__attribute__((constructor)) static void on_our_load(int argc, char **argv)
{
    KEEP_ERRNO;
    loader_exclusively(update, NULL);
    join_global_scope();
    quirks_at_program_start(argc, argv);
}

/* By default AddressSanitizer refuses to start if another library was preloaded before it. */
EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
