/* The generic API's vectors and matrices. A function with no cuSPARSE name serves the plain and
 * the `Const` form of a call, for each kind of descriptor that has it. */
#include "base/run/verdict.h"
#include "shim/libs/cusparse/objects.h"

/* cuSPARSE lets a program leave out no answer. */
#define GIVE(pointer, value)  \
    do {                      \
        REQUIRE(pointer);     \
        *(pointer) = (value); \
    } while (0)
#define GIVE_ADDRESS(pointer, address) GIVE((void **)(pointer), address)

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
    return (uintptr_t)address % ((size_t)1 << type) == 0; /* the types are numbered by size */
}

static cusparseStatus_t check_alignment(const struct sparse *matrix)
{
    REQUIRE(holds_indices(matrix->major.start, matrix->major.type));
    REQUIRE(!matrix->count || (holds_indices(matrix->minor.start, matrix->minor.type) &&
                               holds_values(matrix->values.start, matrix->values.type)));
    return CUSPARSE_STATUS_SUCCESS;
}

static enum handle_kind kind_of_sparse(cusparseFormat_t format)
{
    return format ? HANDLE_SPMAT : HANDLE_SPVEC;
}

cusparseStatus_t sparse_create(cusparseFormat_t format, void *handle, int64_t rows, int64_t columns,
                               int64_t count, const void *major, const void *minor,
                               const void *values, cusparseIndexType_t major_type,
                               cusparseIndexType_t minor_type, cusparseIndexBase_t base,
                               cudaDataType type)
{
    REQUIRE(rows >= 0 && columns >= 0 && count >= 0 && base <= CUSPARSE_INDEX_BASE_ONE);
    REQUIRE(is_index_type(major_type) && is_index_type(minor_type));
    REQUIRE(is_value_type(type));
    struct sparse matrix = sparse_csr(rows, columns, count, base, major, minor, values, (int)type);
    matrix.format = format;
    matrix.major.type = major_type;
    matrix.minor.type = minor_type;
    REQUIRE(count <= (__int128)rows * columns);
    REQUIRE(major_type != CUSPARSE_INDEX_32I || MAX(rows, columns) <= INT32_MAX - (int64_t)base);
    TRY(check_alignment(&matrix));
    if (major_type != minor_type)
        return NVIDIA_REFUSES_TOO(CUSPARSE_STATUS_NOT_SUPPORTED);
    return descriptor_create(kind_of_sparse(format), &matrix, sizeof matrix, handle);
}

cusparseStatus_t sparse_create_coo(void *handle, int64_t rows, int64_t columns, int64_t count,
                                   const void *major, const void *minor, const void *values,
                                   cusparseIndexType_t index_type, cusparseIndexBase_t base,
                                   cudaDataType type)
{
    return sparse_create(CUSPARSE_FORMAT_COO, handle, rows, columns, count, major, minor, values,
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
    TRY(sparse_create(CUSPARSE_FORMAT_BSR, handle, rows, columns, count, major, minor, values,
                      major_type, minor_type, base, type));
    struct sparse *matrix = handle_lookup(HANDLE_SPMAT, *(void **)handle);
    matrix->block_rows = block_rows;
    matrix->block_columns = block_columns;
    matrix->blocks_by_column = order == CUSPARSE_ORDER_COL;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_create_vector(void *handle, int64_t size, int64_t count,
                                      const void *indices, const void *values,
                                      cusparseIndexType_t index_type, cusparseIndexBase_t base,
                                      cudaDataType type)
{
    return sparse_create(0, handle, 1, size, count, NULL, indices, values, index_type, index_type,
                         base, type);
}

/* NULL unless it has that format. */
static struct sparse *find_as(cusparseFormat_t format, const void *handle)
{
    struct sparse *matrix = handle_lookup(kind_of_sparse(format), handle);
    return matrix && matrix->format == format ? matrix : NULL;
}

cusparseStatus_t sparse_get(cusparseFormat_t format, const void *handle, int64_t *rows,
                            int64_t *columns, int64_t *count, void *major, void *minor,
                            void *values, cusparseIndexType_t *major_type,
                            cusparseIndexType_t *minor_type, cusparseIndexBase_t *base,
                            cudaDataType *type)
{
    const struct sparse *matrix = find_as(format, handle);
    REQUIRE(matrix);
    GIVE(rows, matrix->rows);
    GIVE(columns, matrix->columns);
    GIVE(count, matrix->count);
    GIVE_ADDRESS(major, matrix->major.start);
    GIVE_ADDRESS(minor, matrix->minor.start);
    GIVE_ADDRESS(values, matrix->values.start);
    GIVE(major_type, matrix->major.type);
    GIVE(minor_type, matrix->minor.type);
    GIVE(base, matrix->traits.base);
    GIVE(type, (int)matrix->values.type);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_get_coo(const void *handle, int64_t *rows, int64_t *columns, int64_t *count,
                                void *major, void *minor, void *values,
                                cusparseIndexType_t *index_type, cusparseIndexBase_t *base,
                                cudaDataType *type)
{
    return sparse_get(CUSPARSE_FORMAT_COO, handle, rows, columns, count, major, minor, values,
                      index_type, index_type, base, type);
}

cusparseStatus_t sparse_get_vector(const void *handle, int64_t *size, int64_t *count, void *indices,
                                   void *values, cusparseIndexType_t *index_type,
                                   cusparseIndexBase_t *base, cudaDataType *type)
{
    return sparse_get(0, handle, &(int64_t){0}, size, count, &(void *){0}, indices, values,
                      index_type, index_type, base, type);
}

cusparseStatus_t sparse_set_pointers(cusparseFormat_t format, void *handle, void *major,
                                     void *minor, void *values)
{
    struct sparse *matrix = find_as(format, handle);
    REQUIRE(matrix);
    struct sparse moved = *matrix;
    moved.major.start = major;
    moved.minor.start = minor;
    moved.values.start = values;
    TRY(check_alignment(&moved));
    *matrix = moved;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_get_base(enum handle_kind kind, const void *handle,
                                 cusparseIndexBase_t *base)
{
    const struct sparse *matrix = handle_lookup(kind, handle);
    REQUIRE(matrix && base);
    *base = matrix->traits.base;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpMatGetFormat(cusparseConstSpMatDescr_t handle,
                                               cusparseFormat_t *format)
{
    const struct sparse *matrix = handle_lookup(HANDLE_SPMAT, handle);
    REQUIRE(matrix && format);
    *format = matrix->format;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpMatGetSize(cusparseConstSpMatDescr_t handle, int64_t *rows,
                                             int64_t *columns, int64_t *count)
{
    const struct sparse *matrix = handle_lookup(HANDLE_SPMAT, handle);
    REQUIRE(matrix);
    GIVE(rows, matrix->rows * matrix->block_rows);
    GIVE(columns, matrix->columns * matrix->block_columns);
    GIVE(count, matrix->count * matrix->block_rows * matrix->block_columns);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpMatGetStridedBatch(cusparseConstSpMatDescr_t handle, int *batch)
{
    const struct sparse *matrix = handle_lookup(HANDLE_SPMAT, handle);
    REQUIRE(matrix && batch);
    *batch = matrix->batch;
    return CUSPARSE_STATUS_SUCCESS;
}

/* Members of a batch share an array, or do not overlap in it. */
static bool is_batch_stride(int64_t stride, __int128 length)
{
    return stride == 0 || (stride > 0 && stride >= length);
}

static cusparseStatus_t set_batch(struct sparse *matrix, int batch, int64_t major_stride,
                                  int64_t minor_stride, int64_t value_stride)
{
    REQUIRE(matrix && batch >= 1);
    const __int128 lines = matrix->rows; /* cuSPARSE counts them even for CSC */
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
    struct sparse *matrix =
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

/* Both attributes are enumerations of two values. NULL if anything is wrong. */
static void *find_attribute(const void *handle, cusparseSpMatAttribute_t attribute,
                            const void *data, size_t size)
{
    struct sparse *matrix = handle_lookup(HANDLE_SPMAT, handle);
    if (!matrix || !data || size != sizeof(unsigned) || attribute > CUSPARSE_SPMAT_DIAG_TYPE)
        return NULL;
    return attribute == CUSPARSE_SPMAT_FILL_MODE ? (void *)&matrix->traits.fill
                                                 : &matrix->traits.diagonal;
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

static cusparseStatus_t create_dense(enum handle_kind kind, void *handle, int64_t rows,
                                     int64_t columns, int64_t leading, const void *values,
                                     cudaDataType type, cusparseOrder_t order)
{
    const bool by_rows = order == CUSPARSE_ORDER_ROW;
    REQUIRE(rows >= 0 && columns >= 0 && is_order(order) && leading >= (by_rows ? columns : rows));
    REQUIRE(is_value_type(type) && holds_values(values, (int)type));
    const struct dense dense = {
        .matrix = {.start = (void *)values,
                   .type = (int)type,
                   .leading = leading,
                   .transposed = by_rows},
        .rows = rows,
        .columns = columns,
        .batch = 1,
    };
    return descriptor_create(kind, &dense, sizeof dense, handle);
}

cusparseStatus_t sparse_create_dense(void *handle, int64_t rows, int64_t columns, int64_t leading,
                                     const void *values, cudaDataType type, cusparseOrder_t order)
{
    return create_dense(HANDLE_DNMAT, handle, rows, columns, leading, values, type, order);
}

cusparseStatus_t sparse_create_dense_vector(void *handle, int64_t size, const void *values,
                                            cudaDataType type)
{
    return create_dense(HANDLE_DNVEC, handle, size, 1, size, values, type, CUSPARSE_ORDER_COL);
}

cusparseStatus_t sparse_get_dense(const void *handle, int64_t *rows, int64_t *columns,
                                  int64_t *leading, void *values, cudaDataType *type,
                                  cusparseOrder_t *order)
{
    const struct dense *dense = handle_lookup(HANDLE_DNMAT, handle);
    REQUIRE(dense);
    GIVE(rows, dense->rows);
    GIVE(columns, dense->columns);
    GIVE(leading, dense->matrix.leading);
    GIVE_ADDRESS(values, dense->matrix.start);
    GIVE(type, (int)dense->matrix.type);
    GIVE(order, dense->matrix.transposed ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_get_dense_vector(const void *handle, int64_t *size, void *values,
                                         cudaDataType *type)
{
    const struct dense *dense = handle_lookup(HANDLE_DNVEC, handle);
    REQUIRE(dense);
    GIVE(size, dense->rows);
    GIVE_ADDRESS(values, dense->matrix.start);
    GIVE(type, (int)dense->matrix.type);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseDnMatSetStridedBatch(cusparseDnMatDescr_t handle, int batch,
                                                     int64_t stride)
{
    struct dense *dense = handle_lookup(HANDLE_DNMAT, handle);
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
    const struct dense *dense = handle_lookup(HANDLE_DNMAT, handle);
    REQUIRE(dense && batch && stride);
    *batch = dense->batch;
    *stride = dense->matrix.stride;
    return CUSPARSE_STATUS_SUCCESS;
}

/* Where a descriptor of any kind keeps the address of its values, and their type. */
static void **find_values(enum handle_kind kind, const void *handle, enum element *type)
{
    void *object = handle_lookup(kind, handle);
    if (!object)
        return NULL;
    struct dense *dense = object;
    struct sparse *sparse = object;
    bool is_dense = kind == HANDLE_DNMAT || kind == HANDLE_DNVEC;
    *type = is_dense ? dense->matrix.type : sparse->values.type;
    return is_dense ? &dense->matrix.start : &sparse->values.start;
}

cusparseStatus_t sparse_get_values(enum handle_kind kind, const void *handle, void *values)
{
    void **kept = find_values(kind, handle, &(enum element){0});
    REQUIRE(kept);
    GIVE_ADDRESS(values, *kept);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_set_values(enum handle_kind kind, void *handle, void *values)
{
    enum element type;
    void **kept = find_values(kind, handle, &type);
    REQUIRE(kept && holds_values(values, type));
    *kept = values;
    return CUSPARSE_STATUS_SUCCESS;
}
