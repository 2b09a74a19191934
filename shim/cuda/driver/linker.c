/* The driver's linker (cuLink*). The "cubin" that it produces has no machine code, only the PTX of
 * every input. */
#include "shim/cuda/driver/common.h"
#include "shim/cuda/jit_options.h"
#include "shim/device/code/library.h"
#include "shim/device/handle.h"

struct linker {
    /* The names are a copy. The values are still the program's array, which the program need keep
     * only if it asks for logs. `given_values` is a copy of that array as it was passed in. */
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
    struct linker *link = xcalloc(1, sizeof *link);
    link->options = (struct jit_options){count, copy_of(options, count, sizeof *options), values};
    link->given_values = copy_of(values, count, sizeof *values);
    *state = handle_create(HANDLE_LINK, link);
    return *state ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult drv_cuLinkDestroy(CUlinkState state)
{
    struct linker *link = handle_revoke(HANDLE_LINK, state);
    if (!link)
        return CUDA_ERROR_INVALID_HANDLE;
    free((void *)link->options.names);
    free(link->given_values);
    free((void *)link->cubin.start);
    ptx_list_free(&link->units);
    free(link);
    return CUDA_SUCCESS;
}

/* Writing the logs replaces the buffers' capacities with the logs' lengths, so the capacities are
 * restored first. */
static CUresult write_outputs(const struct linker *link, enum status status,
                              const struct diag *diag)
{
    for (unsigned i = 0; i < link->options.count; i++)
        if (link->options.names[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES ||
            link->options.names[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            link->options.values[i] = link->given_values[i];
    return result_of(jit_options_write_outputs(link->options, status, diag));
}

static CUresult begin_adding(CUlinkState state, CUjitInputType type, struct jit_options options,
                             struct linker **link)
{
    *link = handle_lookup(HANDLE_LINK, state);
    if (!*link)
        return CUDA_ERROR_INVALID_HANDLE;
    REQUIRE(type < CU_JIT_INPUT_NVVM); /* since CUDA 12, only nvJitLink takes NVVM input */
    return result_of(jit_options_check(options));
}

CUresult drv_cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void *data, size_t size,
                              const char *name UNUSED, unsigned count, CUjit_option *options,
                              void **values)
{
    struct linker *link;
    struct diag diag;
    TRY(begin_adding(state, type, (struct jit_options){count, options, values}, &link));
    REQUIRE(data && size);
    enum status status = code_read((struct slice){data, size}, &link->units, &diag);
    return status ? write_outputs(link, status, &diag) : CUDA_SUCCESS;
}

CUresult drv_cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char *path,
                              unsigned count, CUjit_option *options, void **values)
{
    struct linker *link;
    struct diag diag;
    TRY(begin_adding(state, type, (struct jit_options){count, options, values}, &link));
    REQUIRE(path);
    enum status status = code_read_file(path, &link->units, &diag);
    return status ? write_outputs(link, status, &diag) : CUDA_SUCCESS;
}

CUresult drv_cuLinkComplete(CUlinkState state, void **cubin, size_t *size)
{
    struct linker *link = handle_lookup(HANDLE_LINK, state);
    struct diag diag;
    if (!link)
        return CUDA_ERROR_INVALID_HANDLE;
    REQUIRE(cubin && link->units.count);
    free((void *)link->cubin.start);
    TRY(write_outputs(link, code_link(&link->units, &link->cubin, &diag), &diag));
    *cubin = (void *)link->cubin.start;
    if (size)
        *size = link->cubin.length;
    return CUDA_SUCCESS;
}
