/* Creates and destroys cuBLASLt's descriptors, and gets and sets their attributes through a table
 * of offsets for each kind of descriptor. */
#include "shim/libs/cublaslt/descriptors.h"

#include <stdlib.h>

#include "base/alloc.h"

enum { DEFAULT_ALIGNMENT = 256 }; /* that a preference assumes of each matrix */

/* Only the limit on the workspace affects our single algorithm. The other members are kept to be
 * read back. */
struct preference {
    enum descriptor_magic magic;
    uint32_t search_mode, reduction_schemes, alignments[4];
    float waves;
    uint64_t workspace_bytes, implementations;
};

static const struct lt_attribute lt_layout_attributes[] = {
    [CUBLASLT_MATRIX_LAYOUT_TYPE] = ATTRIBUTE(lt_layout, type),
    [CUBLASLT_MATRIX_LAYOUT_ORDER] = ATTRIBUTE(lt_layout, order),
    [CUBLASLT_MATRIX_LAYOUT_ROWS] = ATTRIBUTE(lt_layout, rows),
    [CUBLASLT_MATRIX_LAYOUT_COLS] = ATTRIBUTE(lt_layout, columns),
    [CUBLASLT_MATRIX_LAYOUT_LD] = ATTRIBUTE(lt_layout, leading),
    [CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT] = ATTRIBUTE(lt_layout, batch),
    [CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET] = ATTRIBUTE(lt_layout, stride),
    [CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET] = ATTRIBUTE(lt_layout, plane_offset),
    [CUBLASLT_MATRIX_LAYOUT_BATCH_MODE] = ATTRIBUTE(lt_layout, batch_mode),
};

#define MATMUL(name, member) [CUBLASLT_MATMUL_DESC_##name] = ATTRIBUTE(lt_matmul, member)
#define SCALE(name, which) \
    MATMUL(name##_SCALE_POINTER, scales[which]), MATMUL(name##_SCALE_MODE, scale_modes[which])

static const struct lt_attribute lt_matmul_attributes[] = {
    MATMUL(COMPUTE_TYPE, compute),
    MATMUL(SCALE_TYPE, scale_type),
    MATMUL(POINTER_MODE, pointer_mode),
    MATMUL(TRANSA, transa),
    MATMUL(TRANSB, transb),
    MATMUL(TRANSC, transc),
    MATMUL(FILL_MODE, fill),
    MATMUL(ALPHA_VECTOR_BATCH_STRIDE, alpha_stride),
    MATMUL(EPILOGUE, epilogue),
    MATMUL(BIAS_POINTER, bias),
    MATMUL(BIAS_DATA_TYPE, bias_type),
    MATMUL(BIAS_BATCH_STRIDE, bias_stride),
    MATMUL(EPILOGUE_AUX_POINTER, aux),
    MATMUL(EPILOGUE_AUX_DATA_TYPE, aux_type),
    MATMUL(EPILOGUE_AUX_LD, aux_leading),
    MATMUL(EPILOGUE_AUX_BATCH_STRIDE, aux_stride),
    MATMUL(EPILOGUE_AUX_AMAX_POINTER, aux_maximum),
    MATMUL(AMAX_D_POINTER, d_maximum),
    SCALE(A, SCALE_A),
    SCALE(B, SCALE_B),
    SCALE(C, SCALE_C),
    SCALE(D, SCALE_D),
    SCALE(EPILOGUE_AUX, SCALE_AUX),
    SCALE(D_OUT, SCALE_D_OUT),
    MATMUL(SM_COUNT_TARGET, multiprocessors),
    MATMUL(FAST_ACCUM, fast_accumulation),
    MATMUL(EMULATION_DESCRIPTOR, emulation),
};

static const struct lt_attribute lt_transform_attributes[] = {
    [CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE] = ATTRIBUTE(lt_transform, scale_type),
    [CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE] = ATTRIBUTE(lt_transform, pointer_mode),
    [CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA] = ATTRIBUTE(lt_transform, transa),
    [CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB] = ATTRIBUTE(lt_transform, transb),
};

static const struct lt_attribute preference_attributes[] = {
    [CUBLASLT_MATMUL_PREF_SEARCH_MODE] = ATTRIBUTE(preference, search_mode),
    [CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES] = ATTRIBUTE(preference, workspace_bytes),
    [CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK] = ATTRIBUTE(preference, reduction_schemes),
    [CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES] = ATTRIBUTE(preference, alignments[0]),
    [CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES] = ATTRIBUTE(preference, alignments[1]),
    [CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES] = ATTRIBUTE(preference, alignments[2]),
    [CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES] = ATTRIBUTE(preference, alignments[3]),
    [CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT] = ATTRIBUTE(preference, waves),
    [CUBLASLT_MATMUL_PREF_IMPL_MASK] = ATTRIBUTE(preference, implementations),
};

cublasStatus_t check_magic(const void *descriptor, enum descriptor_magic magic)
{
    REQUIRE(descriptor && memcmp(descriptor, &magic, sizeof magic) == 0);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t find_attribute(const struct lt_attributes *attributes, const void *descriptor,
                                     unsigned which, struct lt_attribute *attribute)
{
    TRY(check_magic(descriptor, attributes->magic));
    REQUIRE(which < attributes->count && attributes->each[which].size);
    *attribute = attributes->each[which];
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_attribute(const struct lt_attributes *attributes, void *descriptor,
                             unsigned which, const void *value, size_t size)
{
    struct lt_attribute attribute;
    TRY(find_attribute(attributes, descriptor, which, &attribute));
    REQUIRE(value && size == attribute.size);
    memcpy((char *)descriptor + attribute.offset, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t give_attribute(const void *from, size_t size, void *to, size_t room, size_t *written)
{
    REQUIRE(room ? to && room >= size : written != NULL);
    if (room)
        memcpy(to, from, size);
    if (written)
        *written = size;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t get_attribute(const struct lt_attributes *attributes, const void *descriptor,
                             unsigned which, void *value, size_t size, size_t *written)
{
    struct lt_attribute attribute;
    TRY(find_attribute(attributes, descriptor, which, &attribute));
    REQUIRE(!size || size == attribute.size);
    return give_attribute((const char *)descriptor + attribute.offset, attribute.size, value, size,
                          written);
}

static cublasStatus_t initialise(void *descriptor, size_t room, const void *value, size_t size)
{
    REQUIRE(descriptor);
    if (room < size)
        return CUBLAS_STATUS_ALLOC_FAILED;
    memcpy(descriptor, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t destroy(void *descriptor, enum descriptor_magic magic)
{
    if (descriptor) {
        TRY(check_magic(descriptor, magic));
        explicit_bzero(descriptor, sizeof magic);
        free(descriptor);
    }
    return CUBLAS_STATUS_SUCCESS;
}

/* Defines the three entry points that are alike for every kind of descriptor. */
#define DESCRIPTOR(Name, Attribute, kind, magic)                                                   \
    _Static_assert(sizeof(struct kind) <= sizeof(cublasLt##Name##Opaque_t), "it must fit");        \
    static const struct lt_attributes of_##kind = {magic, kind##_attributes,                       \
                                                   COUNT_OF(kind##_attributes)};                   \
    cublasStatus_t lt_cublasLt##Name##SetAttribute(cublasLt##Name##_t descriptor, Attribute which, \
                                                   const void *value, size_t size)                 \
    {                                                                                              \
        return set_attribute(&of_##kind, descriptor, which, value, size);                          \
    }                                                                                              \
    cublasStatus_t lt_cublasLt##Name##GetAttribute(cublasLt##Name##_t descriptor, Attribute which, \
                                                   void *value, size_t size, size_t *written)      \
    {                                                                                              \
        return get_attribute(&of_##kind, descriptor, which, value, size, written);                 \
    }                                                                                              \
    cublasStatus_t lt_cublasLt##Name##Destroy(cublasLt##Name##_t descriptor)                       \
    {                                                                                              \
        return destroy(descriptor, magic);                                                         \
    }

DESCRIPTOR(MatrixLayout, cublasLtMatrixLayoutAttribute_t, lt_layout, MAGIC_LAYOUT)
DESCRIPTOR(MatmulDesc, cublasLtMatmulDescAttributes_t, lt_matmul, MAGIC_MATMUL)
DESCRIPTOR(MatrixTransformDesc, cublasLtMatrixTransformDescAttributes_t, lt_transform,
           MAGIC_TRANSFORM)
DESCRIPTOR(MatmulPreference, cublasLtMatmulPreferenceAttributes_t, preference, MAGIC_PREFERENCE)

cublasStatus_t lt_cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t descriptor, size_t room,
                                                    cudaDataType type, uint64_t rows,
                                                    uint64_t columns, int64_t leading)
{
    struct lt_layout layout = {MAGIC_LAYOUT, (enum element)type, .batch = 1,
                               .rows = rows, .columns = columns, .leading = leading};
    return initialise(descriptor, room, &layout, sizeof layout);
}

cublasStatus_t lt_cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t descriptor, size_t room,
                                                  cublasComputeType_t compute,
                                                  cudaDataType_t scale_type)
{
    struct lt_matmul matmul = {MAGIC_MATMUL,
                               compute,
                               (enum element)scale_type,
                               .fill = CUBLAS_FILL_MODE_FULL,
                               .epilogue = CUBLASLT_EPILOGUE_DEFAULT,
                               .bias_type = -1,
                               .aux_type = -1};
    return initialise(descriptor, room, &matmul, sizeof matmul);
}

cublasStatus_t lt_cublasLtMatrixTransformDescInit_internal(cublasLtMatrixTransformDesc_t descriptor,
                                                           size_t room, cudaDataType scale_type)
{
    struct lt_transform transform = {MAGIC_TRANSFORM, .scale_type = (enum element)scale_type};
    return initialise(descriptor, room, &transform, sizeof transform);
}

cublasStatus_t lt_cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t descriptor,
                                                        size_t room)
{
    struct preference preference = {
        MAGIC_PREFERENCE, .reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK,
        .alignments = {DEFAULT_ALIGNMENT, DEFAULT_ALIGNMENT, DEFAULT_ALIGNMENT, DEFAULT_ALIGNMENT},
        .implementations = UINT64_MAX};
    return initialise(descriptor, room, &preference, sizeof preference);
}

/* Allocates a descriptor at `*created`, and initialises it with the remaining arguments. */
#define CREATE(Name, created, ...)                                                             \
    ((created) ? lt_cublasLt##Name##Init_internal(*(created) = xcalloc(1, sizeof **(created)), \
                                                  sizeof **(created), ##__VA_ARGS__)           \
               : CUBLAS_STATUS_INVALID_VALUE)

cublasStatus_t lt_cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *created, cudaDataType type,
                                             uint64_t rows, uint64_t columns, int64_t leading)
{
    return CREATE(MatrixLayout, created, type, rows, columns, leading);
}

cublasStatus_t lt_cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *created,
                                           cublasComputeType_t compute, cudaDataType_t scale_type)
{
    return CREATE(MatmulDesc, created, compute, scale_type);
}

cublasStatus_t lt_cublasLtMatrixTransformDescCreate(cublasLtMatrixTransformDesc_t *created,
                                                    cudaDataType scale_type)
{
    return CREATE(MatrixTransformDesc, created, scale_type);
}

cublasStatus_t lt_cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *created)
{
    return CREATE(MatmulPreference, created);
}

cublasStatus_t read_layout(cublasLtMatrixLayout_t descriptor, struct lt_layout *layout)
{
    TRY(check_magic(descriptor, MAGIC_LAYOUT));
    memcpy(layout, descriptor, sizeof *layout);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t read_matmul(cublasLtMatmulDesc_t descriptor, struct lt_matmul *matmul)
{
    TRY(check_magic(descriptor, MAGIC_MATMUL));
    memcpy(matmul, descriptor, sizeof *matmul);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t read_transform(cublasLtMatrixTransformDesc_t descriptor,
                              struct lt_transform *transform)
{
    TRY(check_magic(descriptor, MAGIC_TRANSFORM));
    memcpy(transform, descriptor, sizeof *transform);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t read_workspace_limit(cublasLtMatmulPreference_t descriptor, size_t *limit)
{
    return get_attribute(&of_preference, descriptor, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                         limit, sizeof *limit, NULL);
}
