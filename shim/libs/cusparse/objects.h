/* What the program's handles and descriptors stand for. */
#pragma once

#include "shim/device/handle.h"
#include "shim/device/status.h"
#include "shim/libs/backend/matrix.h"
#include "shim/libs/cusparse/entry.h"
#include "shim/libs/framework/scalar.h"
#include "shim/libs/framework/workspace.h"

#define REQUIRE(condition) TRY((condition) ? 0 : CUSPARSE_STATUS_INVALID_VALUE)

struct context {
    cudaStream_t stream;
    cusparsePointerMode_t pointer_mode;
};

/* A cusparseMatDescr_t. */
struct traits {
    cusparseMatrixType_t kind;
    cusparseIndexBase_t base;
    cusparseFillMode_t fill;
    cusparseDiagType_t diagonal;
};

/* In the program's memory. The stride is from one member of a batch to the next. */
struct array {
    void *start;
    enum element type;
    int64_t stride;
};

struct indices {
    void *start;
    cusparseIndexType_t type;
    int64_t stride;
};

/* A sparse matrix. A sparse vector is one row, with no `major`. */
struct sparse {
    cusparseFormat_t format;
    int64_t rows, columns, count; /* of blocks, which are single entries in all formats but BSR */
    int64_t block_rows, block_columns;
    bool blocks_by_column;
    struct traits traits;

    struct indices major; /* the offsets, or in COO each entry's row */
    struct indices minor;
    struct array values;
    int batch;

    bool transposed, conjugated; /* as one call sees it */
};

/* With 32-bit indices. The other formats start from this. */
static inline struct sparse sparse_csr(int64_t rows, int64_t columns, int64_t count,
                                       cusparseIndexBase_t base, const void *offsets,
                                       const void *indices, const void *values, enum element type)
{
    return (struct sparse){
        .format = CUSPARSE_FORMAT_CSR,
        .rows = rows,
        .columns = columns,
        .count = count,
        .block_rows = 1,
        .block_columns = 1,
        .traits.base = base,
        .major = {.start = (void *)offsets, .type = CUSPARSE_INDEX_32I},
        .minor = {.start = (void *)indices, .type = CUSPARSE_INDEX_32I},
        .values = {.start = (void *)values, .type = type},
        .batch = 1,
    };
}

/* A dense matrix. A dense vector is one column. */
struct dense {
    struct matrix matrix;
    int64_t rows, columns;
    int batch;
};

static inline struct dense dense_transposed(struct dense dense)
{
    return (struct dense){matrix_transposed(dense.matrix), dense.columns, dense.rows, dense.batch};
}

/* Any of the classic routines' `info` objects. Work that is yet to run keeps it alive. */
struct report {
    _Atomic int references;
    _Atomic int zero_pivot; /* as the program is told it: -1 if there is none */
    struct scalar boost, boost_below;
};

/* No pivot is that small. */
#define NO_BOOST scalar_of(ELEMENT_D, -1)

/* What one phase of SpGEMM, SpSV or SpSM leaves for the next. */
struct phases {
    bool analysed;
    int64_t products;
    struct workspace buffer; /* which must last until the final phase */
};

/* object_create(), with cuSPARSE's statuses. */
cusparseStatus_t descriptor_create(enum handle_kind kind, const void *initial, size_t size,
                                   void *handle);
void report_release(void *report);
