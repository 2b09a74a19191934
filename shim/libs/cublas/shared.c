/* Implements the parts that cuBLAS and cuBLASLt have in common, with the tables of status names and
 * of the types that a product may have. */
#include "shim/libs/cublas/shared.h"

#include <limits.h>

#include "shim/device/enter.h"
#include "shim/libs/framework/versions.h"

/* What libcublas.so.12 reports: the version that came with CUDA 12.9. */
enum { CUDA_12_CUBLAS_SONAME = 12, CUDA_12_CUBLAS_VERSION = 120902, MAJOR_VERSION_UNIT = 10000 };

void check_fits_int(struct libcall *call, int64_t size)
{
    if (size > INT_MAX || size < -INT_MAX)
        libcall_refuse(call, "cuBLAS on a matrix with a side or a stride of 2^31 or more");
}

cublasStatus_t create_handle(const struct handle_type *type, void *handle_out)
{
    REQUIRE(handle_out);
    if (device_enter(&(struct device *){0}))
        return CUBLAS_STATUS_NOT_INITIALIZED;
    return typed_handle_create(&face_codes, type, NULL, handle_out);
}

cublasStatus_t destroy_handle(const struct handle_type *type, const void *handle)
{
    if (!typed_handle_destroy(type, handle))
        return CUBLAS_STATUS_NOT_INITIALIZED;
    await_current_device();
    return CUBLAS_STATUS_SUCCESS;
}

#define STATUS(name, description) [CUBLAS_STATUS_##name] = {"CUBLAS_STATUS_" #name, description}

static const struct status_text {
    const char *name, *description;
} statuses[] = {
    STATUS(SUCCESS, "success"),
    STATUS(NOT_INITIALIZED, "the handle is not valid, or the device could not be started"),
    STATUS(ALLOC_FAILED, "out of memory"),
    STATUS(INVALID_VALUE, "an argument is not valid"),
    STATUS(ARCH_MISMATCH, "the device lacks a feature that the call needs"),
    STATUS(MAPPING_ERROR, "the device's memory could not be reached"),
    STATUS(EXECUTION_FAILED, "the work could not be run on the device"),
    STATUS(INTERNAL_ERROR, "the library failed"),
    STATUS(NOT_SUPPORTED, "the operation is not supported"),
    STATUS(LICENSE_ERROR, "a licence is needed"),
};

static struct status_text text_of(cublasStatus_t status)
{
    bool known = (unsigned)status < COUNT_OF(statuses) && statuses[status].name;
    return known ? statuses[status] : (struct status_text){"<unknown>", "<unknown>"};
}

const char *status_name(cublasStatus_t status)
{
    return text_of(status).name;
}

const char *status_description(cublasStatus_t status)
{
    return text_of(status).description;
}

int version_of_library(unsigned own_version)
{
    return own_version == CUDA_12_CUBLAS_SONAME ? CUDA_12_CUBLAS_VERSION : CUBLAS_VERSION;
}

size_t version_of_runtime(unsigned own_version)
{
    return own_version == CUDA_12_CUBLAS_SONAME ? CUDA_12_CUDART_VERSION : CUDART_VERSION;
}

cublasStatus_t version_property(unsigned own_version, libraryPropertyType type, int *value)
{
    REQUIRE((unsigned)type <= PATCH_LEVEL && value);
    *value = version_part(version_of_library(own_version), MAJOR_VERSION_UNIT, type);
    return CUBLAS_STATUS_SUCCESS;
}

/* The real type that a compute type works in, or -1. The pedantic, fast and emulated compute types
 * only allow or forbid short cuts, and we take none. Programs written before CUDA 11 pass a
 * cudaDataType in place of a compute type. */
static int plain_compute_type(cublasComputeType_t compute)
{
    switch ((int)compute) {
    case CUDA_R_16F:
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: return ELEMENT_F16;
    case CUDA_R_32F:
    case CUDA_C_32F:
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
    case CUBLAS_COMPUTE_32F_EMULATED_16BFX9: return ELEMENT_F32;
    case CUDA_R_64F:
    case CUDA_C_64F:
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT: return ELEMENT_F64;
    case CUDA_R_32I:
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC: return ELEMENT_I32;
    default: return -1;
    }
}

bool find_scale_type(cublasComputeType_t compute, enum element inputs, enum element output,
                     enum element *scale)
{
    static const struct {
        enum element scale, inputs, output;
    } products[] = {
        {ELEMENT_S, ELEMENT_S, ELEMENT_S},       {ELEMENT_S, ELEMENT_F16, ELEMENT_F16},
        {ELEMENT_S, ELEMENT_F16, ELEMENT_S},     {ELEMENT_S, ELEMENT_BF16, ELEMENT_BF16},
        {ELEMENT_S, ELEMENT_BF16, ELEMENT_S},    {ELEMENT_S, ELEMENT_I8, ELEMENT_S},
        {ELEMENT_C, ELEMENT_C, ELEMENT_C},       {ELEMENT_C, ELEMENT_COMPLEX_I8, ELEMENT_C},
        {ELEMENT_D, ELEMENT_D, ELEMENT_D},       {ELEMENT_Z, ELEMENT_Z, ELEMENT_Z},
        {ELEMENT_F16, ELEMENT_F16, ELEMENT_F16}, {ELEMENT_I32, ELEMENT_I8, ELEMENT_I32},
    };
    for (size_t i = 0; i < COUNT_OF(products); i++)
        if (products[i].inputs == inputs && products[i].output == output &&
            (int)element_real_type(products[i].scale) == plain_compute_type(compute)) {
            *scale = products[i].scale;
            return true;
        }
    return false;
}
