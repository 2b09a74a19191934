/* The library's handle, and the objects that describe no data. */
#include <stdlib.h>

#include "shim/device/device.h"
#include "shim/device/enter.h"
#include "shim/libs/backend/object.h"
#include "shim/libs/cusparse/objects.h"

#define REQUIRE_LIVE(context) TRY((context) ? 0 : CUSPARSE_STATUS_NOT_INITIALIZED)

cusparseStatus_t descriptor_create(enum handle_kind kind, const void *initial, size_t size,
                                   void *handle)
{
    REQUIRE(handle);
    return object_create(kind, initial, size, handle) ? CUSPARSE_STATUS_SUCCESS
                                                      : CUSPARSE_STATUS_ALLOC_FAILED;
}

cusparseStatus_t sparse_destroy(enum handle_kind kind, const void *handle)
{
    REQUIRE(!handle || object_destroy(kind, handle, free));
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseCreate(cusparseHandle_t *handle)
{
    struct device *device;
    REQUIRE_LIVE(device_enter(&device) == STATUS_OK);
    return descriptor_create(HANDLE_SPARSE, NULL, sizeof(struct context), handle);
}

cusparseStatus_t sparse_cusparseDestroy(cusparseHandle_t handle)
{
    REQUIRE_LIVE(object_destroy(HANDLE_SPARSE, handle, free));
    return CUSPARSE_STATUS_SUCCESS;
}

#define SETTING(Name, type, member, valid)                                          \
    cusparseStatus_t sparse_cusparseSet##Name(cusparseHandle_t handle, type value)  \
    {                                                                               \
        struct context *context = handle_lookup(HANDLE_SPARSE, handle);             \
        REQUIRE_LIVE(context);                                                      \
        REQUIRE(valid);                                                             \
        context->member = value;                                                    \
        return CUSPARSE_STATUS_SUCCESS;                                             \
    }                                                                               \
    cusparseStatus_t sparse_cusparseGet##Name(cusparseHandle_t handle, type *value) \
    {                                                                               \
        const struct context *context = handle_lookup(HANDLE_SPARSE, handle);       \
        REQUIRE_LIVE(context);                                                      \
        REQUIRE(value);                                                             \
        *value = context->member;                                                   \
        return CUSPARSE_STATUS_SUCCESS;                                             \
    }

SETTING(Stream, cudaStream_t, stream, true)
SETTING(PointerMode, cusparsePointerMode_t, pointer_mode, value <= CUSPARSE_POINTER_MODE_DEVICE)

cusparseStatus_t sparse_cusparseGetVersion(cusparseHandle_t handle, int *version)
{
    REQUIRE(version);
    *version = CUSPARSE_VERSION;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseGetProperty(libraryPropertyType type, int *value)
{
    static const int parts[] = {CUSPARSE_VER_MAJOR, CUSPARSE_VER_MINOR, CUSPARSE_VER_PATCH};
    REQUIRE(value && type < COUNT_OF(parts));
    *value = parts[type];
    return CUSPARSE_STATUS_SUCCESS;
}

#define STATUS(name, meaning) [CUSPARSE_STATUS_##name] = {"CUSPARSE_STATUS_" #name, meaning}
static const struct {
    const char *name, *meaning;
} statuses[] = {
    STATUS(SUCCESS, "success"),
    STATUS(NOT_INITIALIZED, "initialization error"),
    STATUS(ALLOC_FAILED, "out of memory"),
    STATUS(INVALID_VALUE, "invalid value"),
    STATUS(ARCH_MISMATCH, "architecture mismatch"),
    STATUS(MAPPING_ERROR, "texture memory mapping error"),
    STATUS(EXECUTION_FAILED, "kernel launch failure"),
    STATUS(INTERNAL_ERROR, "internal error"),
    STATUS(MATRIX_TYPE_NOT_SUPPORTED, "matrix type not supported"),
    STATUS(ZERO_PIVOT, "zero pivot"),
    STATUS(NOT_SUPPORTED, "operation not supported"),
    STATUS(INSUFFICIENT_RESOURCES, "insufficient resources"),
};

const char *sparse_cusparseGetErrorName(cusparseStatus_t status)
{
    return status < COUNT_OF(statuses) ? statuses[status].name : "unrecognized error code";
}

const char *sparse_cusparseGetErrorString(cusparseStatus_t status)
{
    return status < COUNT_OF(statuses) ? statuses[status].meaning : "unrecognized error code";
}

cusparseStatus_t sparse_cusparseCreateMatDescr(cusparseMatDescr_t *handle)
{
    return descriptor_create(HANDLE_SPARSE_TRAITS, NULL, sizeof(struct traits), handle);
}

cusparseStatus_t sparse_cusparseDestroyMatDescr(cusparseMatDescr_t handle)
{
    return sparse_destroy(HANDLE_SPARSE_TRAITS, handle);
}

#define TRAIT(Name, type, member, last)                                                 \
    cusparseStatus_t sparse_cusparseSetMat##Name(cusparseMatDescr_t handle, type value) \
    {                                                                                   \
        struct traits *traits = handle_lookup(HANDLE_SPARSE_TRAITS, handle);            \
        REQUIRE_LIVE(traits);                                                           \
        REQUIRE(value <= last);                                                         \
        traits->member = value;                                                         \
        return CUSPARSE_STATUS_SUCCESS;                                                 \
    }                                                                                   \
    type sparse_cusparseGetMat##Name(cusparseMatDescr_t handle)                         \
    {                                                                                   \
        const struct traits *traits = handle_lookup(HANDLE_SPARSE_TRAITS, handle);      \
        return traits ? traits->member : 0;                                             \
    }

TRAIT(Type, cusparseMatrixType_t, kind, CUSPARSE_MATRIX_TYPE_TRIANGULAR)
TRAIT(IndexBase, cusparseIndexBase_t, base, CUSPARSE_INDEX_BASE_ONE)
TRAIT(FillMode, cusparseFillMode_t, fill, CUSPARSE_FILL_MODE_UPPER)
TRAIT(DiagType, cusparseDiagType_t, diagonal, CUSPARSE_DIAG_TYPE_UNIT)

cusparseStatus_t sparse_create_phases(void *handle)
{
    return descriptor_create(HANDLE_SPARSE_PHASES, NULL, sizeof(struct phases), handle);
}

cusparseStatus_t sparse_destroy_phases(void *handle)
{
    return sparse_destroy(HANDLE_SPARSE_PHASES, handle);
}

cusparseStatus_t sparse_create_report(void *handle)
{
    const struct report report = {.references = 1, .zero_pivot = -1, .boost_below = NO_BOOST};
    return descriptor_create(HANDLE_SPARSE_REPORT, &report, sizeof report, handle);
}

void report_release(void *object)
{
    struct report *report = object;
    if (report && --report->references == 0)
        free(report);
}

cusparseStatus_t sparse_destroy_report(void *handle)
{
    REQUIRE(!handle || object_destroy(HANDLE_SPARSE_REPORT, handle, report_release));
    return CUSPARSE_STATUS_SUCCESS;
}
