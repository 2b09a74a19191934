/* The objects that cuSPARSE's handles and descriptors stand for. */
#pragma once

#include "shim/face/require.h"
#include "shim/libs/backend/matrix.h"
#include "shim/libs/cusparse/entry.h"
#include "shim/libs/framework/libcall.h"

struct sparse_context {
    cudaStream_t stream;
    cusparsePointerMode_t pointer_mode;
};

/* A cusparseMatDescr_t. */
struct sparse_mat_descr {
    cusparseMatrixType_t kind;
    cusparseIndexBase_t base;
    cusparseFillMode_t fill;
    cusparseDiagType_t diagonal;
};

/* Arrays in the program's memory. `stride` is the distance from one member of a batch to the next.
 */
struct sparse_values {
    void *start;
    enum element type;
    int64_t stride;
    const void *copy; /* in host memory; if set, it is read in place of the array */
};

struct sparse_indices {
    void *start;
    cusparseIndexType_t type;
    int64_t stride;
};

/* A sparse matrix. A sparse vector is one row, with no `major`. */
struct sparse_matrix {
    cusparseFormat_t format;
    int64_t rows, columns, count; /* of blocks, which are single entries in all formats but BSR */
    int64_t block_rows, block_columns;
    bool blocks_by_column;
    struct sparse_mat_descr descr;

    /* In the ELL formats: the side of a block or the height of a slice, and the number of values,
     * padding included. */
    int64_t ell_size, ell_values;

    struct sparse_indices major; /* the offsets, or in COO each entry's row */
    struct sparse_indices minor;
    struct sparse_values values;
    int batch;

    bool transposed, conjugated; /* set only in a call's own copy */
};

static inline bool is_ell(const struct sparse_matrix *matrix)
{
    return matrix->format == CUSPARSE_FORMAT_BLOCKED_ELL ||
           matrix->format == CUSPARSE_FORMAT_SLICED_ELLPACK;
}

/* A CSR matrix with 32-bit indices. Matrices of the other formats start from this one. */
static inline struct sparse_matrix sparse_csr(int64_t rows, int64_t columns, int64_t count,
                                              cusparseIndexBase_t base, const void *offsets,
                                              const void *indices, const void *values,
                                              enum element type)
{
    return (struct sparse_matrix){
        .format = CUSPARSE_FORMAT_CSR,
        .rows = rows,
        .columns = columns,
        .count = count,
        .block_rows = 1,
        .block_columns = 1,
        .descr.base = base,
        .major = {.start = (void *)offsets, .type = CUSPARSE_INDEX_32I},
        .minor = {.start = (void *)indices, .type = CUSPARSE_INDEX_32I},
        .values = {.start = (void *)values, .type = type},
        .batch = 1,
    };
}

/* A dense matrix. A dense vector is one column. */
struct dense_matrix {
    struct matrix matrix;
    int64_t rows, columns;
    int batch;
};

static inline struct dense_matrix dense_transposed(struct dense_matrix dense)
{
    return (struct dense_matrix){matrix_transposed(dense.matrix), dense.columns, dense.rows,
                                 dense.batch};
}

/* Any of the classic routines' `info` objects. Work that is queued or in a graph holds a reference
 * to it. */
struct sparse_info {
    _Atomic int references;
    _Atomic int zero_pivot;           /* as the program is told it: -1 if there is none */
    struct scalar boost, boost_below; /* `boost` replaces a pivot no larger than `boost_below` */

    /* What routines keep for later ones, from malloc(): the values and the diagonal that
     * updateMatrix was given, and the order of the entries before csru2csr. */
    void *values, *diagonal;
    int *order, order_count;
};

/* The `boost_below` that turns boosting off, since no magnitude is negative. */
#define NO_BOOST scalar_of(ELEMENT_D, -1)

/* What one phase of SpGEMM, SpSV or SpSM leaves for the next. */
struct sparse_phases {
    bool analysed;
    int64_t products;
    struct workspace buffer; /* the program's, which must last until the final phase */

    /* Of a triangular solve: the matrix that was analysed, and where its updates are kept. */
    struct sparse_matrix matrix;
    struct sparse_info *updates;
};

/* The types of the handles of `struct sparse_context`, `sparse_mat_descr`, `sparse_phases` and
 * `sparse_info`. */
extern const struct handle_type context_type, mat_descr_type, phases_type, info_type;

/* The `struct sparse_matrix` or `struct dense_matrix` behind a descriptor, or NULL. */
void *find_descriptor(enum sparse_descriptor kind, const void *handle);

/* Destroys anything but the library's own handle. NULL is accepted. */
cusparseStatus_t destroy_object(const struct handle_type *type, const void *handle);

/* Returns an object with one reference. */
struct sparse_info *info_create(void);

/* Drops a reference to a `struct sparse_info`, which may be NULL. */
void info_release(void *object);
