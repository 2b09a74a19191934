/* Handles, and what the library says about itself. */
#include <cuda_runtime_api.h>

#include "shim/libs/cublaslt/descriptors.h"

/* There is nothing to cache, so this is kept only to be read back. */
static _Atomic size_t cache_capacity = 8192;

cublasStatus_t check_handle(cublasLtHandle_t handle)
{
    bool known = handle_lookup(HANDLE_BLAS_LT, handle) || handle_lookup(HANDLE_BLAS, handle);
    return known ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t lt_cublasLtCreate(cublasLtHandle_t *handle)
{
    return create_handle(HANDLE_BLAS_LT, 1, (void **)handle);
}

cublasStatus_t lt_cublasLtDestroy(cublasLtHandle_t handle)
{
    return destroy_handle(HANDLE_BLAS_LT, handle);
}

size_t lt_cublasLtGetVersion(unsigned own_version)
{
    return (size_t)version_of_library(own_version);
}

size_t lt_cublasLtGetCudartVersion(unsigned own_version)
{
    return version_of_runtime(own_version);
}

cublasStatus_t lt_cublasLtGetProperty(unsigned own_version, libraryPropertyType type, int *value)
{
    return version_property(own_version, type, value);
}

const char *lt_cublasLtGetStatusName(cublasStatus_t status)
{
    return status_name(status);
}

const char *lt_cublasLtGetStatusString(cublasStatus_t status)
{
    return status_description(status);
}

cublasStatus_t lt_cublasLtHeuristicsCacheGetCapacity(size_t *capacity)
{
    REQUIRE(capacity);
    *capacity = cache_capacity;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t lt_cublasLtHeuristicsCacheSetCapacity(size_t capacity)
{
    cache_capacity = align_up(capacity, 32); /* as cuBLASLt rounds it */
    return CUBLAS_STATUS_SUCCESS;
}
