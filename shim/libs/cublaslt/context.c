/* cuBLASLt's handles, the size of its heuristics cache, and the calls that report versions and name
 * statuses. */
#include <cuda_runtime_api.h>
#include <stdlib.h>

#include "shim/libs/backend/openblas.h"
#include "shim/libs/cublaslt/descriptors.h"

enum { DEFAULT_CACHE_CAPACITY = 8192, CACHE_CAPACITY_STEP = 32 };

/* There are no heuristics to cache, so the capacity is kept only to be read back. */
static _Atomic size_t cache_capacity = DEFAULT_CACHE_CAPACITY;

/* A handle has no state. */
static const struct handle_type context_type = {"cublasLtHandle_t", 0, free};

struct libcall begin_call(const char *name, cublasLtHandle_t handle)
{
    struct libcall call = libcall_begin(&face_codes, name);
    if (!typed_handle_has_type_named(BLAS_HANDLE_TYPE_NAME, handle))
        libcall_find(&call, &context_type, handle);
    call.load_backend = openblas_load;
    return call;
}

cublasStatus_t lt_cublasLtCreate(cublasLtHandle_t *handle)
{
    return create_handle(&context_type, handle);
}

cublasStatus_t lt_cublasLtDestroy(cublasLtHandle_t handle)
{
    return destroy_handle(&context_type, handle);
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
    cache_capacity = align_up(capacity, CACHE_CAPACITY_STEP); /* as cuBLASLt rounds it */
    return CUBLAS_STATUS_SUCCESS;
}
