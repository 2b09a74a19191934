/* Collects the PTX of each job of NVRTC, nvJitLink and nvPTXCompiler, and appends it to the cubin
 * that the program fetches. */
#include "shim/nvrtc_wrappers.h"

#include "base/file.h"
#include "base/log.h"
#include "base/threads/lock.h"
#include "engine/fatbin/cubin.h"

/* From an input with several PTX entries this takes the lowest, which suits any device. */
enum { ANY_CAPABILITY = 0 };

/* The libraries return a result through two calls: `size_call`, and the next in `enum rtc_call`.
 * The caller frees the result, which ends in an extra NUL. */
static int fetch(const struct rtc_library *compiler, enum rtc_call size_call, void *handle,
                 struct slice *result)
{
    *result = (struct slice){0};
    int error = compiler->original[size_call](handle, &result->length);
    if (error || !result->length)
        return error;
    result->start = xcalloc(result->length + 1, 1);
    return compiler->original[size_call + 1](handle, result->start);
}

/* Answers the call for the cubin's size (given `size`) or for its contents (given `bytes`), with
 * the PTX in `units` added to the cubin. */
static int deliver(const struct rtc_library *compiler, enum rtc_call size_call, void *handle,
                   const ptx_list *units, size_t *size, void *bytes)
{
    if (!units->count || (!size && !bytes))
        return compiler->original[size_call + !size](handle, size ? size : bytes);
    struct slice plain, whole = {0};
    int error = fetch(compiler, size_call, handle, &plain);
    /* A static NVRTC gets its cubin from nvPTXCompiler, whose wrapper has added the PTX. */
    struct slice bare = cubin_without_ptx(plain);
    if (!error && plain.length)
        whole = cubin_with_ptx(bare.length ? bare : plain, units);
    free((void *)bare.start);
    if (!error && size)
        *size = whole.length;
    else if (whole.length)
        memcpy(bytes, whole.start, whole.length);
    free((void *)plain.start);
    free((void *)whole.start);
    return error;
}

static bool fetch_ptx(const struct rtc_library *compiler, enum rtc_call size_call, void *handle,
                      ptx_list *units)
{
    struct slice text;
    bool found = fetch(compiler, size_call, handle, &text) == 0 && text.start && *text.start;
    if (found)
        VEC_PUSH(units, (char *)text.start);
    else
        free((void *)text.start);
    return found;
}

/* NVRTC keeps the PTX from which it made a cubin. */

static int deliver_compiled(const struct rtc_library *compiler, void *program, size_t *size,
                            void *bytes)
{
    ptx_list units = {0};
    fetch_ptx(compiler, NVRTC_GET_PTX_SIZE, program, &units);
    int error = deliver(compiler, NVRTC_GET_CUBIN_SIZE, program, &units, size, bytes);
    ptx_list_free(&units);
    return error;
}

static int get_compiled_size(const struct rtc_library *compiler, void *program, size_t *size)
{
    return deliver_compiled(compiler, program, size, NULL);
}

static int get_compiled(const struct rtc_library *compiler, void *program, void *cubin)
{
    return deliver_compiled(compiler, program, NULL, cubin);
}

/* nvJitLink does not keep the PTX. So we extract it from each input as that is added. Inputs that
 * are LTO IR have none, and go to a second link, `ptx_link`, which is asked to produce PTX. */

struct link {
    void *handle;
    void *ptx_link; /* NULL without -lto */
    bool ptx_link_has_input;
    ptx_list units;
};

/* Numbered as in nvJitLink.h. */
enum { INPUT_LTO_IR = 3 };

static struct mutex lock = MUTEX(LOCK_LEAF);
static VEC(struct link *) links;

static struct link *find_link(const void *handle)
{
    HOLD(&lock);
    VEC_EACH (link, &links)
        if ((*link)->handle == handle)
            return *link;
    return NULL;
}

static void remember(struct link link)
{
    struct link *kept = xcalloc(1, sizeof *kept);
    *kept = link;
    HOLD(&lock);
    VEC_PUSH(&links, kept);
}

static void forget(const struct rtc_library *compiler, void **handle)
{
    struct link *link = handle ? find_link(*handle) : NULL;
    if (!link)
        return;
    if (link->ptx_link)
        compiler->original[LINKER_DESTROY](&link->ptx_link);
    ptx_list_free(&link->units);
    HOLD(&lock);
    VEC_REMOVE(&links, link);
    free(link);
}

static void *create_ptx_link(const struct rtc_library *compiler, uint32_t count,
                             const char **options)
{
    const char *with_ptx[count + 1];
    bool optimises = false;
    for (uint32_t i = 0; i < count; i++) {
        with_ptx[i] = options[i];
        optimises |= strcmp(options[i], "-lto") == 0;
    }
    with_ptx[count] = "-ptx";
    void *ptx_link;
    return optimises && !compiler->original[LINKER_CREATE](&ptx_link, count + 1, with_ptx)
               ? ptx_link
               : NULL;
}

static int create_link(const struct rtc_library *compiler, void **handle, uint32_t count,
                       const char **options)
{
    int error = compiler->original[LINKER_CREATE](handle, count, options);
    if (!error)
        remember((struct link){*handle, .ptx_link = create_ptx_link(compiler, count, options)});
    return error;
}

static int destroy_link(const struct rtc_library *compiler, void **handle)
{
    forget(compiler, handle);
    return compiler->original[LINKER_DESTROY](handle);
}

static void note_input(const struct rtc_library *compiler, void *handle, int type,
                       struct slice input)
{
    struct link *link = find_link(handle);
    if (!link)
        return;
    size_t before = link->units.count;
    if (type != INPUT_LTO_IR)
        ptx_extract(input, ANY_CAPABILITY, &link->units, &(struct diag){0});
    if (link->ptx_link && link->units.count == before)
        link->ptx_link_has_input |= !compiler->original[LINKER_ADD_DATA](
            link->ptx_link, type, input.start, input.length, "");
}

static int add_data(const struct rtc_library *compiler, void *handle, int type, const void *data,
                    size_t size, const char *name)
{
    int error = compiler->original[LINKER_ADD_DATA](handle, type, data, size, name);
    if (!error)
        note_input(compiler, handle, type, (struct slice){data, size});
    return error;
}

static int add_file(const struct rtc_library *compiler, void *handle, int type, const char *path)
{
    struct mapped_file file;
    int error = compiler->original[LINKER_ADD_FILE](handle, type, path);
    if (!error && file_map(path, &file)) {
        note_input(compiler, handle, type, (struct slice){(const char *)file.data, file.size});
        file_unmap(&file);
    }
    return error;
}

static int complete_link(const struct rtc_library *compiler, void *handle)
{
    int error = compiler->original[LINKER_COMPLETE](handle);
    struct link *link = find_link(handle);
    if (error || !link || !link->ptx_link_has_input)
        return error;
    if (compiler->original[LINKER_COMPLETE](link->ptx_link) != 0 ||
        !fetch_ptx(compiler, LINKER_GET_PTX_SIZE, link->ptx_link, &link->units))
        log_message("nvJitLink gave no PTX for a link with -lto, so its kernels cannot be run");
    return 0;
}

static int deliver_linked(const struct rtc_library *compiler, enum rtc_call size_call, void *handle,
                          size_t *size, void *bytes)
{
    const struct link *link = find_link(handle);
    return deliver(compiler, size_call, handle, link ? &link->units : &(ptx_list){0}, size, bytes);
}

static int get_linked_size(const struct rtc_library *compiler, void *handle, size_t *size)
{
    return deliver_linked(compiler, LINKER_GET_CUBIN_SIZE, handle, size, NULL);
}

static int get_linked(const struct rtc_library *compiler, void *handle, void *cubin)
{
    return deliver_linked(compiler, LINKER_GET_CUBIN_SIZE, handle, NULL, cubin);
}

/* A job of nvPTXCompiler is kept as a link with one input. */

static int create_assembler(const struct rtc_library *compiler, void **handle, size_t size,
                            const char *ptx)
{
    int error = compiler->original[ASSEMBLER_CREATE](handle, size, ptx);
    if (error)
        return error;
    struct link link = {.handle = *handle};
    ptx_extract((struct slice){ptx, size}, ANY_CAPABILITY, &link.units, &(struct diag){0});
    remember(link);
    return 0;
}

static int destroy_assembler(const struct rtc_library *compiler, void **handle)
{
    forget(compiler, handle);
    return compiler->original[ASSEMBLER_DESTROY](handle);
}

static int assemble(const struct rtc_library *compiler, void *handle, int count,
                    const char *const *options)
{
    int error = compiler->original[ASSEMBLER_COMPILE](handle, count, options);
    struct link *link = error ? NULL : find_link(handle);
    for (int i = 0; link && link->units.count && i < count; i++)
        if (strstr(options[i], "-fmad") &&
            (strstr(options[i], "false") || (i + 1 < count && !strcmp(options[i + 1], "false"))))
            link->units.items[0] = ptx_marked_unfused(link->units.items[0]);
    return error;
}

static int get_assembled_size(const struct rtc_library *compiler, void *handle, size_t *size)
{
    return deliver_linked(compiler, ASSEMBLER_GET_CUBIN_SIZE, handle, size, NULL);
}

static int get_assembled(const struct rtc_library *compiler, void *handle, void *cubin)
{
    return deliver_linked(compiler, ASSEMBLER_GET_CUBIN_SIZE, handle, NULL, cubin);
}

const struct rtc_hook rtc_hooks[RTC_CALL_COUNT] = {
    [NVRTC_GET_CUBIN_SIZE] = {"nvrtcGetCUBINSize", get_compiled_size},
    [NVRTC_GET_CUBIN] = {"nvrtcGetCUBIN", get_compiled},
    [NVRTC_GET_PTX_SIZE] = {"nvrtcGetPTXSize", NULL},
    [NVRTC_GET_PTX] = {"nvrtcGetPTX", NULL},
    [LINKER_CREATE] = {"nvJitLinkCreate", create_link},
    [LINKER_DESTROY] = {"nvJitLinkDestroy", destroy_link},
    [LINKER_ADD_DATA] = {"nvJitLinkAddData", add_data},
    [LINKER_ADD_FILE] = {"nvJitLinkAddFile", add_file},
    [LINKER_COMPLETE] = {"nvJitLinkComplete", complete_link},
    [LINKER_GET_CUBIN_SIZE] = {"nvJitLinkGetLinkedCubinSize", get_linked_size},
    [LINKER_GET_CUBIN] = {"nvJitLinkGetLinkedCubin", get_linked},
    [LINKER_GET_PTX_SIZE] = {"nvJitLinkGetLinkedPtxSize", NULL},
    [LINKER_GET_PTX] = {"nvJitLinkGetLinkedPtx", NULL},
    [ASSEMBLER_CREATE] = {"nvPTXCompilerCreate", create_assembler},
    [ASSEMBLER_DESTROY] = {"nvPTXCompilerDestroy", destroy_assembler},
    [ASSEMBLER_COMPILE] = {"nvPTXCompilerCompile", assemble},
    [ASSEMBLER_GET_CUBIN_SIZE] = {"nvPTXCompilerGetCompiledProgramSize", get_assembled_size},
    [ASSEMBLER_GET_CUBIN] = {"nvPTXCompilerGetCompiledProgram", get_assembled},
};
