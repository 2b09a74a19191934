/* The descriptors of cuSPARSE's generic API: sparse and dense vectors and matrices. A function
 * without a cuSPARSE name serves both the plain and the `Const` form of a call, for each kind of
 * descriptor that has it. */
#include <stdlib.h>

#include "shim/libs/cusparse/objects.h"

/* Stores a value that the program asked for, and is false if the pointer is NULL: cuSPARSE lets a
 * program leave out none of the values that a call returns. */
#define STORE(pointer, value) ((pointer) && (*(pointer) = (value), true))

static const struct handle_type descriptor_types[] = {
    [DESCRIPTOR_SPMAT] = {"cusparseSpMatDescr_t", sizeof(struct sparse_matrix), free},
    [DESCRIPTOR_SPVEC] = {"cusparseSpVecDescr_t", sizeof(struct sparse_matrix), free},
    [DESCRIPTOR_DNMAT] = {"cusparseDnMatDescr_t", sizeof(struct dense_matrix), free},
    [DESCRIPTOR_DNVEC] = {"cusparseDnVecDescr_t", sizeof(struct dense_matrix), free},
};

void *find_descriptor(enum sparse_descriptor kind, const void *handle)
{
    return typed_handle_find(&descriptor_types[kind], handle);
}

cusparseStatus_t sparse_destroy(const struct sparse_overload *overload, const void *handle)
{
    return destroy_object(&descriptor_types[overload->descriptor], handle);
}

static bool is_value_type(cudaDataType type)
{
    return (unsigned)type <= CUDA_C_16F || type == CUDA_R_32I || type == CUDA_R_16BF ||
           type == CUDA_C_16BF;
}

static bool is_index_type(cusparseIndexType_t type)
{
    return type >= CUSPARSE_INDEX_16U && type <= CUSPARSE_INDEX_64I;
}

static bool is_order(cusparseOrder_t order)
{
    return order == CUSPARSE_ORDER_COL || order == CUSPARSE_ORDER_ROW;
}

static bool holds_values(const void *address, enum element type)
{
    return (uintptr_t)address % element_size(type) == 0;
}

static bool holds_indices(const void *address, cusparseIndexType_t type)
{
    return (uintptr_t)address % ((size_t)1 << type) ==
           0; /* cuSPARSE numbers the types by the logarithm of their size */
}

static cusparseStatus_t check_alignment(const struct sparse_matrix *matrix)
{
    REQUIRE(holds_indices(matrix->major.start, matrix->major.type));
    REQUIRE(!matrix->count || (holds_indices(matrix->minor.start, matrix->minor.type) &&
                               holds_values(matrix->values.start, matrix->values.type)));
    return CUSPARSE_STATUS_SUCCESS;
}

/* The `format` of a sparse vector. cuSPARSE numbers its formats from 1. */
#define VECTOR_FORMAT ((cusparseFormat_t)0)

static enum sparse_descriptor kind_of_sparse(cusparseFormat_t format)
{
    return format == VECTOR_FORMAT ? DESCRIPTOR_SPVEC : DESCRIPTOR_SPMAT;
}

static cusparseStatus_t create_sparse(cusparseFormat_t format, void *handle, int64_t rows,
                                      int64_t columns, int64_t count, const void *major,
                                      const void *minor, const void *values,
                                      cusparseIndexType_t major_type,
                                      cusparseIndexType_t minor_type, cusparseIndexBase_t base,
                                      cudaDataType type)
{
    REQUIRE(rows >= 0 && columns >= 0 && count >= 0 && base <= CUSPARSE_INDEX_BASE_ONE);
    REQUIRE(is_index_type(major_type) && is_index_type(minor_type));
    REQUIRE(is_value_type(type));
    struct sparse_matrix matrix =
        sparse_csr(rows, columns, count, base, major, minor, values, (int)type);
    matrix.format = format;
    matrix.major.type = major_type;
    matrix.minor.type = minor_type;
    REQUIRE(is_ell(&matrix) || count <= (__int128)rows * columns);
    REQUIRE(major_type != CUSPARSE_INDEX_32I || MAX(rows, columns) <= INT32_MAX - (int64_t)base);
    TRY(check_alignment(&matrix));
    if (major_type != minor_type)
        return NVIDIA_REFUSES_TOO(CUSPARSE_STATUS_NOT_SUPPORTED);
    return typed_handle_create(&face_codes, &descriptor_types[kind_of_sparse(format)], &matrix,
                               handle);
}

cusparseStatus_t sparse_create(const struct sparse_overload *overload, void *handle, int64_t rows,
                               int64_t columns, int64_t count, const void *major, const void *minor,
                               const void *values, cusparseIndexType_t major_type,
                               cusparseIndexType_t minor_type, cusparseIndexBase_t base,
                               cudaDataType type)
{
    return create_sparse(overload->format, handle, rows, columns, count, major, minor, values,
                         major_type, minor_type, base, type);
}

cusparseStatus_t sparse_create_coo(void *handle, int64_t rows, int64_t columns, int64_t count,
                                   const void *major, const void *minor, const void *values,
                                   cusparseIndexType_t index_type, cusparseIndexBase_t base,
                                   cudaDataType type)
{
    return create_sparse(CUSPARSE_FORMAT_COO, handle, rows, columns, count, major, minor, values,
                         index_type, index_type, base, type);
}

cusparseStatus_t sparse_create_bsr(void *handle, int64_t rows, int64_t columns, int64_t count,
                                   int64_t block_rows, int64_t block_columns, const void *major,
                                   const void *minor, const void *values,
                                   cusparseIndexType_t major_type, cusparseIndexType_t minor_type,
                                   cusparseIndexBase_t base, cudaDataType type,
                                   cusparseOrder_t order)
{
    REQUIRE(block_rows >= 1 && block_columns == block_rows && is_order(order));
    TRY(create_sparse(CUSPARSE_FORMAT_BSR, handle, rows, columns, count, major, minor, values,
                      major_type, minor_type, base, type));
    struct sparse_matrix *matrix = find_descriptor(DESCRIPTOR_SPMAT, *(void **)handle);
    matrix->block_rows = block_rows;
    matrix->block_columns = block_columns;
    matrix->blocks_by_column = order == CUSPARSE_ORDER_COL;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_create_blocked_ell(void *handle, int64_t rows, int64_t columns,
                                           int64_t block, int64_t width, const void *indices,
                                           const void *values, cusparseIndexType_t index_type,
                                           cusparseIndexBase_t base, cudaDataType type)
{
    int64_t stored;
    REQUIRE(rows > 0 && block >= 1 && width >= 0 && width <= columns);
    REQUIRE(rows % block == 0 && columns % block == 0 && width % block == 0);
    REQUIRE(!__builtin_mul_overflow(rows, width, &stored));
    TRY(create_sparse(CUSPARSE_FORMAT_BLOCKED_ELL, handle, rows, columns, stored, NULL, indices,
                      values, index_type, index_type, base, type));
    struct sparse_matrix *matrix = find_descriptor(DESCRIPTOR_SPMAT, *(void **)handle);
    matrix->ell_size = block;
    matrix->ell_values = stored;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_create_sliced_ell(void *handle, int64_t rows, int64_t columns,
                                          int64_t count, int64_t stored, int64_t slice,
                                          const void *offsets, const void *indices,
                                          const void *values, cusparseIndexType_t offset_type,
                                          cusparseIndexType_t index_type, cusparseIndexBase_t base,
                                          cudaDataType type)
{
    REQUIRE(stored >= count && slice >= 1);
    TRY(create_sparse(CUSPARSE_FORMAT_SLICED_ELLPACK, handle, rows, columns, count, offsets,
                      indices, values, offset_type, index_type, base, type));
    struct sparse_matrix *matrix = find_descriptor(DESCRIPTOR_SPMAT, *(void **)handle);
    matrix->ell_size = slice;
    matrix->ell_values = stored;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_create_vector(void *handle, int64_t size, int64_t count,
                                      const void *indices, const void *values,
                                      cusparseIndexType_t index_type, cusparseIndexBase_t base,
                                      cudaDataType type)
{
    return create_sparse(VECTOR_FORMAT, handle, 1, size, count, NULL, indices, values, index_type,
                         index_type, base, type);
}

/* The sparse matrix or vector behind a handle, or NULL unless it has that format. */
static struct sparse_matrix *find_as(cusparseFormat_t format, const void *handle)
{
    struct sparse_matrix *matrix = find_descriptor(kind_of_sparse(format), handle);
    return matrix && matrix->format == format ? matrix : NULL;
}

static cusparseStatus_t get_sparse(cusparseFormat_t format, const void *handle, int64_t *rows,
                                   int64_t *columns, int64_t *count, void *major, void *minor,
                                   void *values, cusparseIndexType_t *major_type,
                                   cusparseIndexType_t *minor_type, cusparseIndexBase_t *base,
                                   cudaDataType *type)
{
    const struct sparse_matrix *matrix = find_as(format, handle);
    REQUIRE(matrix);
    REQUIRE(STORE(rows, matrix->rows));
    REQUIRE(STORE(columns, matrix->columns));
    REQUIRE(STORE(count, matrix->count));
    REQUIRE(STORE((void **)major, matrix->major.start));
    REQUIRE(STORE((void **)minor, matrix->minor.start));
    REQUIRE(STORE((void **)values, matrix->values.start));
    REQUIRE(STORE(major_type, matrix->major.type));
    REQUIRE(STORE(minor_type, matrix->minor.type));
    REQUIRE(STORE(base, matrix->descr.base));
    REQUIRE(STORE(type, (int)matrix->values.type));
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_get(const struct sparse_overload *overload, const void *handle,
                            int64_t *rows, int64_t *columns, int64_t *count, void *major,
                            void *minor, void *values, cusparseIndexType_t *major_type,
                            cusparseIndexType_t *minor_type, cusparseIndexBase_t *base,
                            cudaDataType *type)
{
    return get_sparse(overload->format, handle, rows, columns, count, major, minor, values,
                      major_type, minor_type, base, type);
}

cusparseStatus_t sparse_get_coo(const void *handle, int64_t *rows, int64_t *columns, int64_t *count,
                                void *major, void *minor, void *values,
                                cusparseIndexType_t *index_type, cusparseIndexBase_t *base,
                                cudaDataType *type)
{
    return get_sparse(CUSPARSE_FORMAT_COO, handle, rows, columns, count, major, minor, values,
                      index_type, index_type, base, type);
}

cusparseStatus_t sparse_get_blocked_ell(const void *handle, int64_t *rows, int64_t *columns,
                                        int64_t *block, int64_t *width, void *indices, void *values,
                                        cusparseIndexType_t *index_type, cusparseIndexBase_t *base,
                                        cudaDataType *type)
{
    TRY(get_sparse(CUSPARSE_FORMAT_BLOCKED_ELL, handle, rows, columns, &(int64_t){0}, &(void *){0},
                   indices, values, index_type, index_type, base, type));
    const struct sparse_matrix *matrix = find_descriptor(DESCRIPTOR_SPMAT, handle);
    REQUIRE(STORE(block, matrix->ell_size));
    REQUIRE(STORE(width, matrix->ell_values / matrix->rows));
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_get_vector(const void *handle, int64_t *size, int64_t *count, void *indices,
                                   void *values, cusparseIndexType_t *index_type,
                                   cusparseIndexBase_t *base, cudaDataType *type)
{
    return get_sparse(VECTOR_FORMAT, handle, &(int64_t){0}, size, count, &(void *){0}, indices,
                      values, index_type, index_type, base, type);
}

cusparseStatus_t sparse_set_pointers(const struct sparse_overload *overload, void *handle,
                                     void *major, void *minor, void *values)
{
    struct sparse_matrix *matrix = find_as(overload->format, handle);
    REQUIRE(matrix);
    struct sparse_matrix moved = *matrix;
    moved.major.start = major;
    moved.minor.start = minor;
    moved.values.start = values;
    TRY(check_alignment(&moved));
    *matrix = moved;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_get_base(const struct sparse_overload *overload, const void *handle,
                                 cusparseIndexBase_t *base)
{
    const struct sparse_matrix *matrix = find_descriptor(overload->descriptor, handle);
    REQUIRE(matrix && base);
    *base = matrix->descr.base;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpMatGetFormat(cusparseConstSpMatDescr_t handle,
                                               cusparseFormat_t *format)
{
    const struct sparse_matrix *matrix = find_descriptor(DESCRIPTOR_SPMAT, handle);
    REQUIRE(matrix && format);
    *format = matrix->format;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpMatGetSize(cusparseConstSpMatDescr_t handle, int64_t *rows,
                                             int64_t *columns, int64_t *count)
{
    const struct sparse_matrix *matrix = find_descriptor(DESCRIPTOR_SPMAT, handle);
    REQUIRE(matrix);
    REQUIRE(STORE(rows, matrix->rows * matrix->block_rows));
    REQUIRE(STORE(columns, matrix->columns * matrix->block_columns));
    REQUIRE(STORE(count, matrix->count * matrix->block_rows * matrix->block_columns));
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpMatGetStridedBatch(cusparseConstSpMatDescr_t handle, int *batch)
{
    const struct sparse_matrix *matrix = find_descriptor(DESCRIPTOR_SPMAT, handle);
    REQUIRE(matrix && batch);
    *batch = matrix->batch;
    return CUSPARSE_STATUS_SUCCESS;
}

/* Members of a batch share an array, or do not overlap in it. */
static bool is_batch_stride(int64_t stride, __int128 length)
{
    return stride == 0 || (stride > 0 && stride >= length);
}

static cusparseStatus_t set_batch(struct sparse_matrix *matrix, int batch, int64_t major_stride,
                                  int64_t minor_stride, int64_t value_stride)
{
    REQUIRE(matrix && batch >= 1);
    const __int128 lines = matrix->rows; /* cuSPARSE counts the rows even for CSC */
    const __int128 block = (__int128)matrix->block_rows * matrix->block_columns;
    REQUIRE(matrix->format == CUSPARSE_FORMAT_COO || is_batch_stride(major_stride, lines + 1));
    REQUIRE(is_batch_stride(minor_stride, matrix->count) &&
            is_batch_stride(value_stride, matrix->count * block));
    matrix->batch = batch;
    matrix->major.stride = major_stride;
    matrix->minor.stride = minor_stride;
    matrix->values.stride = value_stride;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseCooSetStridedBatch(cusparseSpMatDescr_t handle, int batch,
                                                   int64_t stride)
{
    return set_batch(find_as(CUSPARSE_FORMAT_COO, handle), batch, stride, stride, stride);
}

cusparseStatus_t sparse_cusparseCsrSetStridedBatch(cusparseSpMatDescr_t handle, int batch,
                                                   int64_t offset_stride, int64_t stride)
{
    struct sparse_matrix *matrix =
        find_as(CUSPARSE_FORMAT_CSR, handle) ?: find_as(CUSPARSE_FORMAT_CSC, handle);
    return set_batch(matrix, batch, offset_stride, stride, stride);
}

cusparseStatus_t sparse_cusparseBsrSetStridedBatch(cusparseSpMatDescr_t handle, int batch,
                                                   int64_t offset_stride, int64_t column_stride,
                                                   int64_t value_stride)
{
    return set_batch(find_as(CUSPARSE_FORMAT_BSR, handle), batch, offset_stride, column_stride,
                     value_stride);
}

/* Where an attribute is kept, or NULL if any argument is bad. Both attributes are enumerations. */
static void *find_attribute(const void *handle, cusparseSpMatAttribute_t attribute,
                            const void *data, size_t size)
{
    struct sparse_matrix *matrix = find_descriptor(DESCRIPTOR_SPMAT, handle);
    if (!matrix || !data || size != sizeof(unsigned) || attribute > CUSPARSE_SPMAT_DIAG_TYPE)
        return NULL;
    return attribute == CUSPARSE_SPMAT_FILL_MODE ? (void *)&matrix->descr.fill
                                                 : &matrix->descr.diagonal;
}

cusparseStatus_t sparse_cusparseSpMatGetAttribute(cusparseConstSpMatDescr_t handle,
                                                  cusparseSpMatAttribute_t attribute, void *data,
                                                  size_t size)
{
    const void *kept = find_attribute(handle, attribute, data, size);
    REQUIRE(kept);
    memcpy(data, kept, size);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpMatSetAttribute(cusparseSpMatDescr_t handle,
                                                  cusparseSpMatAttribute_t attribute, void *data,
                                                  size_t size)
{
    void *kept = find_attribute(handle, attribute, data, size);
    REQUIRE(kept);
    memcpy(kept, data, size);
    return CUSPARSE_STATUS_SUCCESS;
}

static cusparseStatus_t create_dense(enum sparse_descriptor kind, void *handle, int64_t rows,
                                     int64_t columns, int64_t leading, const void *values,
                                     cudaDataType type, cusparseOrder_t order)
{
    const bool by_rows = order == CUSPARSE_ORDER_ROW;
    REQUIRE(rows >= 0 && columns >= 0 && is_order(order) && leading >= (by_rows ? columns : rows));
    REQUIRE(is_value_type(type) && holds_values(values, (int)type));
    const struct dense_matrix dense = {
        .matrix = {.start = (void *)values,
                   .type = (int)type,
                   .leading = leading,
                   .transposed = by_rows},
        .rows = rows,
        .columns = columns,
        .batch = 1,
    };
    return typed_handle_create(&face_codes, &descriptor_types[kind], &dense, handle);
}

cusparseStatus_t sparse_create_dense(void *handle, int64_t rows, int64_t columns, int64_t leading,
                                     const void *values, cudaDataType type, cusparseOrder_t order)
{
    return create_dense(DESCRIPTOR_DNMAT, handle, rows, columns, leading, values, type, order);
}

cusparseStatus_t sparse_create_dense_vector(void *handle, int64_t size, const void *values,
                                            cudaDataType type)
{
    return create_dense(DESCRIPTOR_DNVEC, handle, size, 1, size, values, type, CUSPARSE_ORDER_COL);
}

cusparseStatus_t sparse_get_dense(const void *handle, int64_t *rows, int64_t *columns,
                                  int64_t *leading, void *values, cudaDataType *type,
                                  cusparseOrder_t *order)
{
    const struct dense_matrix *dense = find_descriptor(DESCRIPTOR_DNMAT, handle);
    REQUIRE(dense);
    REQUIRE(STORE(rows, dense->rows));
    REQUIRE(STORE(columns, dense->columns));
    REQUIRE(STORE(leading, dense->matrix.leading));
    REQUIRE(STORE((void **)values, dense->matrix.start));
    REQUIRE(STORE(type, (int)dense->matrix.type));
    REQUIRE(STORE(order, dense->matrix.transposed ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_get_dense_vector(const void *handle, int64_t *size, void *values,
                                         cudaDataType *type)
{
    const struct dense_matrix *dense = find_descriptor(DESCRIPTOR_DNVEC, handle);
    REQUIRE(dense);
    REQUIRE(STORE(size, dense->rows));
    REQUIRE(STORE((void **)values, dense->matrix.start));
    REQUIRE(STORE(type, (int)dense->matrix.type));
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseDnMatSetStridedBatch(cusparseDnMatDescr_t handle, int batch,
                                                     int64_t stride)
{
    struct dense_matrix *dense = find_descriptor(DESCRIPTOR_DNMAT, handle);
    REQUIRE(dense && batch >= 1);
    const __int128 lines = dense->matrix.transposed ? dense->rows : dense->columns;
    REQUIRE(batch == 1 || is_batch_stride(stride, lines * dense->matrix.leading));
    dense->batch = batch;
    dense->matrix.stride = stride;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseDnMatGetStridedBatch(cusparseConstDnMatDescr_t handle, int *batch,
                                                     int64_t *stride)
{
    const struct dense_matrix *dense = find_descriptor(DESCRIPTOR_DNMAT, handle);
    REQUIRE(dense && batch && stride);
    *batch = dense->batch;
    *stride = dense->matrix.stride;
    return CUSPARSE_STATUS_SUCCESS;
}

/* Where a descriptor of any kind keeps the address of its values, and their type. */
static void **find_values(enum sparse_descriptor kind, const void *handle, enum element *type)
{
    void *object = find_descriptor(kind, handle);
    if (!object)
        return NULL;
    struct dense_matrix *dense = object;
    struct sparse_matrix *sparse = object;
    bool is_dense = kind == DESCRIPTOR_DNMAT || kind == DESCRIPTOR_DNVEC;
    *type = is_dense ? dense->matrix.type : sparse->values.type;
    return is_dense ? &dense->matrix.start : &sparse->values.start;
}

cusparseStatus_t sparse_get_values(const struct sparse_overload *overload, const void *handle,
                                   void *values)
{
    void **kept = find_values(overload->descriptor, handle, &(enum element){0});
    REQUIRE(kept);
    REQUIRE(STORE((void **)values, *kept));
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_set_values(const struct sparse_overload *overload, void *handle,
                                   void *values)
{
    enum element type;
    void **kept = find_values(overload->descriptor, handle, &type);
    REQUIRE(kept && holds_values(values, type));
    *kept = values;
    return CUSPARSE_STATUS_SUCCESS;
}
