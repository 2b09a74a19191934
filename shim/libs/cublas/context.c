/* Handles and their settings, and what the library says about itself. */
#include <cuda_runtime_api.h>

#include "shim/libs/cublas/arguments.h"

struct context {
    cudaStream_t stream;
    cublasPointerMode_t pointer_mode;
    void *workspace;
    size_t workspace_size;

    /* Choices of speed over precision, which change nothing here. */
    cublasAtomicsMode_t atomics;
    cublasMath_t math;
    cublasEmulationStrategy_t emulation;
    int multiprocessors;
};

static cublasStatus_t find_context(cublasHandle_t handle, struct context **context)
{
    *context = handle_lookup(HANDLE_BLAS, handle);
    return *context ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t caller_of(cublasHandle_t handle, struct caller *caller)
{
    struct context *context;
    TRY(find_context(handle, &context));
    *caller = (struct caller){context->stream, context->pointer_mode == CUBLAS_POINTER_MODE_DEVICE,
                              context->workspace, context->workspace_size};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t blas_cublasCreate_v2(cublasHandle_t *handle)
{
    return create_handle(HANDLE_BLAS, sizeof(struct context), (void **)handle);
}

cublasStatus_t blas_cublasDestroy_v2(cublasHandle_t handle)
{
    return destroy_handle(HANDLE_BLAS, handle);
}

#define SETTING(name, type, member, is_valid)                               \
    cublasStatus_t blas_cublasSet##name(cublasHandle_t handle, type value)  \
    {                                                                       \
        struct context *context;                                            \
        TRY(find_context(handle, &context));                                \
        REQUIRE(is_valid);                                                  \
        context->member = value;                                            \
        return CUBLAS_STATUS_SUCCESS;                                       \
    }                                                                       \
    cublasStatus_t blas_cublasGet##name(cublasHandle_t handle, type *value) \
    {                                                                       \
        struct context *context;                                            \
        TRY(find_context(handle, &context));                                \
        REQUIRE(value);                                                     \
        *value = context->member;                                           \
        return CUBLAS_STATUS_SUCCESS;                                       \
    }

static bool is_math_mode(unsigned mode)
{
    unsigned flags =
        CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION | CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH;
    return (mode & ~flags) <= CUBLAS_FP32_EMULATED_BF16X9_MATH;
}

SETTING(PointerMode_v2, cublasPointerMode_t, pointer_mode, value <= CUBLAS_POINTER_MODE_DEVICE)
SETTING(AtomicsMode, cublasAtomicsMode_t, atomics, value <= CUBLAS_ATOMICS_ALLOWED)
SETTING(MathMode, cublasMath_t, math, is_math_mode(value))
SETTING(SmCountTarget, int, multiprocessors, value >= 0)
SETTING(EmulationStrategy, cublasEmulationStrategy_t, emulation,
        value <= CUBLAS_EMULATION_STRATEGY_EAGER)

/* As in cuBLAS, this goes back to the library's own workspace. */
cublasStatus_t blas_cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream)
{
    struct context *context;
    TRY(find_context(handle, &context));
    context->stream = stream;
    return blas_cublasSetWorkspace_v2(handle, NULL, 0);
}

cublasStatus_t blas_cublasGetStream_v2(cublasHandle_t handle, cudaStream_t *stream)
{
    struct context *context;
    TRY(find_context(handle, &context));
    REQUIRE(stream);
    *stream = context->stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t blas_cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t size)
{
    struct context *context;
    TRY(find_context(handle, &context));
    REQUIRE((uintptr_t)workspace % 256 == 0);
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
