/* The linker. Its "cubin" has no machine code, only the PTX of every input. */
#include "shim/cuda/driver/common.h"
#include "shim/cuda/jit_options.h"
#include "shim/device/code/library.h"
#include "shim/device/handle.h"

struct link {
    /* The program need keep only its values, and those only if they ask for logs. */
    struct jit_options options;
    void **given_values;
    ptx_list units;
    struct slice cubin;
};

static void *copy_of(const void *items, size_t count, size_t size)
{
    return count ? memcpy(xcalloc(count, size), items, count * size) : NULL;
}

CUresult drv_cuLinkCreate_v2(unsigned count, CUjit_option *options, void **values,
                             CUlinkState *state)
{
    struct device *device;
    TRY(driver_device(&device));
    REQUIRE(state);
    TRY(jit_options_check((struct jit_options){count, options, values}));
    struct link *link = xcalloc(1, sizeof *link);
    link->options = (struct jit_options){count, copy_of(options, count, sizeof *options), values};
    link->given_values = copy_of(values, count, sizeof *values);
    *state = handle_create(HANDLE_LINK, link);
    return *state ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult drv_cuLinkDestroy(CUlinkState state)
{
    struct link *link = handle_revoke(HANDLE_LINK, state);
    if (!link)
        return CUDA_ERROR_INVALID_HANDLE;
    free((void *)link->options.names);
    free(link->given_values);
    free((void *)link->cubin.start);
    ptx_list_free(&link->units);
    free(link);
    return CUDA_SUCCESS;
}

/* Each answer overwrites the sizes of the buffers, so the given ones are put back first. */
static CUresult answer(const struct link *link, enum status status, const struct diag *diag)
{
    for (unsigned i = 0; i < link->options.count; i++)
        if (link->options.names[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES ||
            link->options.names[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            link->options.values[i] = link->given_values[i];
    return result_of(jit_options_answer(link->options, status, diag));
}

static CUresult begin_adding(CUlinkState state, CUjitInputType type, struct jit_options options,
                             struct link **link)
{
    *link = handle_lookup(HANDLE_LINK, state);
    if (!*link)
        return CUDA_ERROR_INVALID_HANDLE;
    REQUIRE(type < CU_JIT_INPUT_NVVM); /* which CUDA 12 left to nvJitLink */
    return result_of(jit_options_check(options));
}

CUresult drv_cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void *data, size_t size,
                              const char *name UNUSED, unsigned count, CUjit_option *options,
                              void **values)
{
    struct link *link;
    struct diag diag;
    TRY(begin_adding(state, type, (struct jit_options){count, options, values}, &link));
    REQUIRE(data && size);
    enum status status = code_read((struct slice){data, size}, &link->units, &diag);
    return status ? answer(link, status, &diag) : CUDA_SUCCESS;
}

CUresult drv_cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char *path,
                              unsigned count, CUjit_option *options, void **values)
{
    struct link *link;
    struct diag diag;
    TRY(begin_adding(state, type, (struct jit_options){count, options, values}, &link));
    REQUIRE(path);
    enum status status = code_read_file(path, &link->units, &diag);
    return status ? answer(link, status, &diag) : CUDA_SUCCESS;
}

CUresult drv_cuLinkComplete(CUlinkState state, void **cubin, size_t *size)
{
    struct link *link = handle_lookup(HANDLE_LINK, state);
    struct diag diag;
    if (!link)
        return CUDA_ERROR_INVALID_HANDLE;
    REQUIRE(cubin && link->units.count);
    free((void *)link->cubin.start);
    TRY(answer(link, code_link(&link->units, &link->cubin, &diag), &diag));
    *cubin = (void *)link->cubin.start;
    if (size)
        *size = link->cubin.length;
    return CUDA_SUCCESS;
}
