/* Captures host backtraces with libunwind, or else glibc's backtrace(), and symbolises them with
 * libdw. Our own frames and nvcc's launch stubs are left out. */
#include "base/threads/backtrace.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/demangle.h"
#include "base/log.h"
#include "base/names.h"
#include "base/text.h"
#include "base/threads/large_stack.h"
#include "base/threads/lock.h"

enum { MAX_FRAMES = 48, MAX_BACKTRACES = 20 };

/* Libraries are loaded privately, because libunwind exports names that would capture the host's
 * exceptions. */
#define PRIVATELY (RTLD_LAZY | RTLD_LOCAL)

static __typeof__(backtrace) *_Atomic unwind;
static struct mutex lock = MUTEX(LOCK_LEAF);

void backtrace_prepare(void)
{
    if (unwind)
        return;
    KEEP_ERRNO;
    void *library = dlopen("libunwind.so.8", PRIVATELY);
    __typeof__(backtrace) *unwinder = library ? dlsym(library, "unw_backtrace") : NULL;
    unwind = unwinder ? unwinder : backtrace;
}

static struct backtrace *intern(void **addresses, size_t depth)
{
    static struct names known;
    size_t bytes = depth * sizeof *addresses;
    mutex_lock(&lock);
    struct backtrace *trace = names_get(&known, (struct slice){(char *)addresses, bytes});
    if (!trace) {
        trace = xcalloc(1, sizeof *trace + bytes);
        trace->depth = depth;
        memcpy(trace->addresses, addresses, bytes);
        names_set(&known, (struct slice){(char *)trace->addresses, bytes}, trace);
    }
    mutex_unlock(&lock);
    return trace;
}

struct backtrace *backtrace_capture_from(const void *instruction)
{
    KEEP_ERRNO;
    backtrace_prepare();
    void *addresses[MAX_FRAMES];
    size_t depth = (size_t)unwind(addresses, MAX_FRAMES), first = 0;
    if (!instruction)
        return intern(addresses, depth);

    /* Skip the handler's frames. The unwinder may report the instruction's address minus one. */
    while (first + 1 < depth && (uintptr_t)instruction - (uintptr_t)addresses[first] > 1)
        first++;
    addresses[first] = (char *)instruction + 1; /* the other entries are return addresses too */
    return intern(addresses + first, MAX(depth, 1U) - first);
}

struct backtrace *backtrace_capture(void)
{
    return backtrace_capture_from(NULL);
}

#define LIBDW_FUNCTIONS(X)      \
    X(dwfl_begin)               \
    X(dwfl_end)                 \
    X(dwfl_linux_proc_find_elf) \
    X(dwfl_linux_proc_report)   \
    X(dwfl_report_end)          \
    X(dwfl_addrmodule)          \
    X(dwfl_module_addrname)     \
    X(dwfl_module_getsrc)       \
    X(dwfl_lineinfo)

struct symbolizer {
#define X(name) __typeof__(name) *name;
    LIBDW_FUNCTIONS(X)
#undef X
    Dwfl_Callbacks callbacks;
    Dwfl *session; /* NULL without libdw */
};

/* libdw's own search for separate debug information may go to the network. */
static int find_no_debuginfo(UNUSED Dwfl_Module *module, UNUSED void **data,
                             UNUSED const char *name, UNUSED Dwarf_Addr base,
                             UNUSED const char *file, UNUSED const char *link, UNUSED GElf_Word crc,
                             UNUSED char **found)
{
    return -1;
}

static void symbolizer_open(struct symbolizer *dw)
{
    void *library = dlopen("libdw.so.1", PRIVATELY);
#define X(name)                                          \
    if (!library || !(dw->name = dlsym(library, #name))) \
        return;
    LIBDW_FUNCTIONS(X)
#undef X
    dw->callbacks = (Dwfl_Callbacks){dw->dwfl_linux_proc_find_elf, find_no_debuginfo, NULL, NULL};
    dw->session = dw->dwfl_begin(&dw->callbacks);
    if (dw->session) {
        dw->dwfl_linux_proc_report(dw->session, getpid());
        dw->dwfl_report_end(dw->session, NULL, NULL);
    }
}

static Dl_info object_at(const void *address)
{
    Dl_info object;
    return dladdr(address, &object) ? object : (Dl_info){.dli_fname = "??"};
}

static struct host_frame resolve_frame(const struct symbolizer *dw, uintptr_t call,
                                       const Dl_info *object)
{
    Dwfl_Module *module = dw->session ? dw->dwfl_addrmodule(dw->session, call) : NULL;
    const char *symbol = module ? dw->dwfl_module_addrname(module, call) : object->dli_sname;
    Dwfl_Line *source = module ? dw->dwfl_module_getsrc(module, call) : NULL;
    int line = 0;
    const char *file = source ? dw->dwfl_lineinfo(source, NULL, &line, NULL, NULL, NULL) : NULL;
    return (struct host_frame){demangle(symbol ? symbol : "??"), file ? xstrdup(file) : NULL, line,
                               xstrdup(object->dli_fname), call - (uintptr_t)object->dli_fbase};
}

static void free_frame(const struct host_frame *frame)
{
    free(frame->function);
    free(frame->file);
    free(frame->object);
}

/* Whether the function is one that nvcc generates for <<< >>>. */
static bool is_launch_stub(const char *function)
{
    return starts_with(function, "__cudaLaunchKernel_helper") || strstr(function, "__device_stub_");
}

/* Looks symbols up without holding `lock`: dladdr() takes the dynamic loader's lock, whose holder
 * may be waiting for ours. */
static void resolve(const struct symbolizer *dw, struct backtrace *trace)
{
    const void *ours = object_at(backtrace_log).dli_fbase;
    __typeof__(trace->frames) frames = {0};
    for (size_t i = 0; i < trace->depth; i++) {
        const char *call = (const char *)trace->addresses[i] - 1; /* the call, not the line after */
        Dl_info object = object_at(call);
        if (object.dli_fbase == ours)
            continue;
        struct host_frame frame = resolve_frame(dw, (uintptr_t)call, &object);
        if (is_launch_stub(frame.function)) {
            free_frame(&frame);
            continue;
        }
        VEC_PUSH(&frames, frame);
        if (strcmp(frame.function, "main") == 0)
            break; /* below main() there is only the C library */
    }
    mutex_lock(&lock);
    bool is_first = !trace->is_resolved;
    if (is_first)
        trace->frames = frames;
    trace->is_resolved = true;
    mutex_unlock(&lock);
    if (is_first)
        return;
    VEC_EACH (frame, &frames)
        free_frame(frame);
    VEC_FREE(&frames);
}

struct trace_list {
    struct backtrace *const *traces;
    size_t count;
};

static bool needs_resolving(const struct backtrace *trace)
{
    return trace && !trace->is_resolved;
}

static void resolve_all(void *argument)
{
    const struct trace_list *list = argument;
    struct symbolizer dw = {0};
    symbolizer_open(&dw);
    for (size_t i = 0; i < list->count; i++)
        if (needs_resolving(list->traces[i]))
            resolve(&dw, list->traces[i]);
    if (dw.session)
        dw.dwfl_end(dw.session);
}

/* The process may be ending on any stack, and libdw needs 160 KiB. */
void backtraces_resolve(struct backtrace *const *traces, size_t count)
{
    size_t first = 0;
    while (first < count && !needs_resolving(traces[first]))
        first++;
    if (first < count)
        call_on_large_stack(resolve_all, &(struct trace_list){traces, count});
}

char *host_frame_text(const struct host_frame *frame)
{
    return frame->file
               ? text_format("%.500s at %s:%d", frame->function, frame->file, frame->line)
               : text_format("%.500s in %s+%#zx", frame->function, frame->object, frame->offset);
}

void backtrace_log_from(const void *instruction)
{
    static _Atomic unsigned logged;
    if (logged++ >= MAX_BACKTRACES)
        return;
    struct backtrace *trace = backtrace_capture_from(instruction);
    backtraces_resolve(&trace, 1);
    VEC_EACH (frame, &trace->frames) {
        SCOPED_TEXT text = host_frame_text(frame);
        log_message("  #%td %s", frame - trace->frames.items, text);
    }
}

void backtrace_log(void)
{
    backtrace_log_from(NULL);
}
