/* cuSPARSE's handle and its settings, the calls that report versions and name statuses, and the
 * objects that hold no matrix: matrix descriptions, `info` objects and the state of multi-phase
 * routines. */
#include <stdlib.h>

#include "base/alloc.h"
#include "shim/device/enter.h"
#include "shim/libs/cusparse/objects.h"

static void release_phases(void *phases)
{
    info_release(((struct sparse_phases *)phases)->updates);
    free(phases);
}

const struct handle_type context_type = {"cusparseHandle_t", sizeof(struct sparse_context), free};
const struct handle_type mat_descr_type = {"cusparseMatDescr_t", sizeof(struct sparse_mat_descr),
                                           free};
const struct handle_type phases_type = {"cusparseSpGEMMDescr_t", sizeof(struct sparse_phases),
                                        release_phases};
const struct handle_type info_type = {"csrilu02Info_t", sizeof(struct sparse_info), info_release};

cusparseStatus_t destroy_object(const struct handle_type *type, const void *handle)
{
    REQUIRE(!handle || typed_handle_destroy(type, handle));
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseCreate(cusparseHandle_t *handle)
{
    if (device_enter(&(struct device *){0}))
        return CUSPARSE_STATUS_NOT_INITIALIZED;
    return typed_handle_create(&face_codes, &context_type, NULL, handle);
}

cusparseStatus_t sparse_cusparseDestroy(cusparseHandle_t handle)
{
    return typed_handle_destroy(&context_type, handle) ? CUSPARSE_STATUS_SUCCESS
                                                       : CUSPARSE_STATUS_NOT_INITIALIZED;
}

static cusparseStatus_t find_context(cusparseHandle_t handle, struct sparse_context **context)
{
    *context = typed_handle_find(&context_type, handle);
    return *context ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_NOT_INITIALIZED;
}

cusparseStatus_t sparse_cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream)
{
    struct sparse_context *context;
    TRY(find_context(handle, &context));
    context->stream = stream;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseGetStream(cusparseHandle_t handle, cudaStream_t *stream)
{
    struct sparse_context *context;
    TRY(find_context(handle, &context));
    REQUIRE(stream);
    *stream = context->stream;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSetPointerMode(cusparseHandle_t handle,
                                               cusparsePointerMode_t pointer_mode)
{
    struct sparse_context *context;
    TRY(find_context(handle, &context));
    REQUIRE(pointer_mode <= CUSPARSE_POINTER_MODE_DEVICE);
    context->pointer_mode = pointer_mode;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseGetPointerMode(cusparseHandle_t handle,
                                               cusparsePointerMode_t *pointer_mode)
{
    struct sparse_context *context;
    TRY(find_context(handle, &context));
    REQUIRE(pointer_mode);
    *pointer_mode = context->pointer_mode;
    return CUSPARSE_STATUS_SUCCESS;
}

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
    return typed_handle_create(&face_codes, &mat_descr_type, NULL, handle);
}

cusparseStatus_t sparse_cusparseDestroyMatDescr(cusparseMatDescr_t handle)
{
    return destroy_object(&mat_descr_type, handle);
}

/* Defines the setter and the getter of a member of a cusparseMatDescr_t, whose values go from 0 to
 * `last`. */
#define MAT_DESCR_MEMBER(Name, type, member, last)                                         \
    cusparseStatus_t sparse_cusparseSetMat##Name(cusparseMatDescr_t handle, type value)    \
    {                                                                                      \
        struct sparse_mat_descr *descr = typed_handle_find(&mat_descr_type, handle);       \
        if (!descr)                                                                        \
            return CUSPARSE_STATUS_NOT_INITIALIZED;                                        \
        REQUIRE(value <= last);                                                            \
        descr->member = value;                                                             \
        return CUSPARSE_STATUS_SUCCESS;                                                    \
    }                                                                                      \
    type sparse_cusparseGetMat##Name(cusparseMatDescr_t handle)                            \
    {                                                                                      \
        const struct sparse_mat_descr *descr = typed_handle_find(&mat_descr_type, handle); \
        return descr ? descr->member : 0;                                                  \
    }

MAT_DESCR_MEMBER(Type, cusparseMatrixType_t, kind, CUSPARSE_MATRIX_TYPE_TRIANGULAR)
MAT_DESCR_MEMBER(IndexBase, cusparseIndexBase_t, base, CUSPARSE_INDEX_BASE_ONE)
MAT_DESCR_MEMBER(FillMode, cusparseFillMode_t, fill, CUSPARSE_FILL_MODE_UPPER)
MAT_DESCR_MEMBER(DiagType, cusparseDiagType_t, diagonal, CUSPARSE_DIAG_TYPE_UNIT)

cusparseStatus_t sparse_create_phases(void *handle)
{
    return typed_handle_create(&face_codes, &phases_type, NULL, handle);
}

cusparseStatus_t sparse_destroy_phases(void *handle)
{
    return destroy_object(&phases_type, handle);
}

cusparseStatus_t sparse_create_info(void *handle)
{
    const struct sparse_info info = {.references = 1, .zero_pivot = -1, .boost_below = NO_BOOST};
    return typed_handle_create(&face_codes, &info_type, &info, handle);
}

struct sparse_info *info_create(void)
{
    struct sparse_info *info = xcalloc(1, sizeof *info);
    info->references = 1;
    return info;
}

void info_release(void *object)
{
    struct sparse_info *info = object;
    if (!info || --info->references)
        return;
    free(info->values);
    free(info->diagonal);
    free(info->order);
    free(info);
}

cusparseStatus_t sparse_destroy_info(void *handle)
{
    return destroy_object(&info_type, handle);
}
