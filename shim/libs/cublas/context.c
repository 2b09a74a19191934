/* cuBLAS's handles and their settings, and the calls that report versions and name statuses. */
#include <cuda_runtime_api.h>
#include <stdlib.h>

#include "shim/libs/backend/openblas.h"
#include "shim/libs/cublas/arguments.h"

enum { WORKSPACE_ALIGNMENT = 256 };

struct blas_context {
    cudaStream_t stream;
    void *workspace; /* from cublasSetWorkspace */
    size_t workspace_size;

    /* Only the pointer mode has any effect. The others trade precision for a GPU's speed, and are
     * kept for the program to read back. */
    unsigned settings[SETTING_COUNT];
};

static const struct handle_type context_type = {BLAS_HANDLE_TYPE_NAME, sizeof(struct blas_context),
                                                free};

void take_handle(struct libcall *call, cublasHandle_t handle)
{
    const struct blas_context *context = libcall_find(call, &context_type, handle);
    if (!context)
        return;
    call->stream = context->stream;
    call->scalars_on_device = context->settings[SETTING_POINTER_MODE] == CUBLAS_POINTER_MODE_DEVICE;
    call->load_backend = openblas_load;
}

void take_workspace(struct libcall *call, cublasHandle_t handle, double elements)
{
    const struct blas_context *context = libcall_find(call, &context_type, handle);
    if (context)
        call->workspace = (struct workspace){
            .start = context->workspace,
            .needed = MIN(workspace_size_for(elements), context->workspace_size),
            .stated = context->workspace_size,
        };
}

static cublasStatus_t find_context(cublasHandle_t handle, struct blas_context **context)
{
    *context = typed_handle_find(&context_type, handle);
    return *context ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t blas_cublasCreate_v2(cublasHandle_t *handle)
{
    return create_handle(&context_type, handle);
}

cublasStatus_t blas_cublasDestroy_v2(cublasHandle_t handle)
{
    return destroy_handle(&context_type, handle);
}

static bool is_valid_setting(enum blas_setting setting, unsigned value)
{
    const unsigned math_flags =
        CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION | CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH;
    switch (setting) {
    case SETTING_POINTER_MODE: return value <= CUBLAS_POINTER_MODE_DEVICE;
    case SETTING_ATOMICS_MODE: return value <= CUBLAS_ATOMICS_ALLOWED;
    case SETTING_MATH_MODE: return (value & ~math_flags) <= CUBLAS_FP32_EMULATED_BF16X9_MATH;
    case SETTING_SM_COUNT: return (int)value >= 0;
    default: return value <= CUBLAS_EMULATION_STRATEGY_EAGER;
    }
}

cublasStatus_t blas_set_setting(const struct blas_overload *overload, cublasHandle_t handle,
                                unsigned value)
{
    struct blas_context *context;
    TRY(find_context(handle, &context));
    REQUIRE(is_valid_setting(overload->setting, value));
    context->settings[overload->setting] = value;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t blas_get_setting(const struct blas_overload *overload, cublasHandle_t handle,
                                void *value)
{
    struct blas_context *context;
    TRY(find_context(handle, &context));
    REQUIRE(value);
    *(unsigned *)value = context->settings[overload->setting];
    return CUBLAS_STATUS_SUCCESS;
}

/* As in NVIDIA's library, setting the stream also drops the program's workspace. */
cublasStatus_t blas_cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream)
{
    struct blas_context *context;
    TRY(find_context(handle, &context));
    context->stream = stream;
    return blas_cublasSetWorkspace_v2(handle, NULL, 0);
}

cublasStatus_t blas_cublasGetStream_v2(cublasHandle_t handle, cudaStream_t *stream)
{
    struct blas_context *context;
    TRY(find_context(handle, &context));
    REQUIRE(stream);
    *stream = context->stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t blas_cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t size)
{
    struct blas_context *context;
    TRY(find_context(handle, &context));
    REQUIRE((uintptr_t)workspace % WORKSPACE_ALIGNMENT == 0);
    context->workspace = workspace;
    context->workspace_size = workspace ? size : 0;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t blas_cublasGetVersion_v2(unsigned own_version, UNUSED cublasHandle_t handle,
                                        int *version)
{
    REQUIRE(version);
    *version = version_of_library(own_version);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t blas_cublasGetProperty(unsigned own_version, libraryPropertyType type, int *value)
{
    return version_property(own_version, type, value);
}

size_t blas_cublasGetCudartVersion(unsigned own_version)
{
    return version_of_runtime(own_version);
}

const char *blas_cublasGetStatusName(cublasStatus_t status)
{
    return status_name(status);
}

const char *blas_cublasGetStatusString(cublasStatus_t status)
{
    return status_description(status);
}
