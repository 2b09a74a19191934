/* The forms that cuSPARSE's routines compute on. Any sparse matrix becomes CSR with checked 32-bit
 * indices from 0, and a dense one becomes a row-major panel. A matrix that already has that form is
 * not copied. These functions are for a running routine, and fault on an index that is out of
 * range. */
#pragma once

#include "shim/libs/cusparse/problem.h"

struct csr_matrix {
    int rows, columns;
    const int *offsets, *indices;
    const int *sources; /* where each entry is among the program's values; NULL if in order */
    void *values;
    enum element type;
};

static inline int entries_of(const struct csr_matrix *csr)
{
    return csr->offsets[csr->rows];
}

/* Whether the matrix is stored by columns, so that making CSR of it takes a sort. */
static inline bool is_stored_by_columns(const struct sparse_matrix *matrix)
{
    return (matrix->format == CUSPARSE_FORMAT_CSC) != matrix->transposed;
}

/* The offsets and indices of a member of the batch, without values. A matrix that is not batched
 * serves as every member. */
struct csr_matrix csr_pattern(const struct sparse_matrix *matrix, int member);

/* The length of the program's array of values. */
size_t csr_stored_values(const struct sparse_matrix *matrix, const struct csr_matrix *csr);

/* The pattern with values of the given type. A routine that changes them must then close the
 * matrix.
 */
struct csr_matrix csr_open(const struct sparse_matrix *matrix, int member, enum element type,
                           enum access access);
void csr_close(const struct sparse_matrix *matrix, int member, const struct csr_matrix *csr);

/* These store a new matrix in the program's CSR or COO arrays, or its transpose in CSC arrays. The
 * first stores only the offsets. The second also stores the indices, and the values if there are
 * any. */
void csr_store_offsets(const struct sparse_matrix *matrix, const struct csr_matrix *csr);
void csr_store(const struct sparse_matrix *matrix, const struct csr_matrix *csr);

/* The first row that has no diagonal entry, or if `by_value` is set, whose diagonal is 0. -1 if
 * there is none. */
int csr_first_zero_pivot(const struct csr_matrix *csr, bool by_value);

/* A dense matrix whose rows are contiguous. A routine that changes it must then close it. */
struct dense_panel {
    void *start;
    int64_t step; /* from row to row */
    int width;
    enum element type;
};

struct dense_panel panel_open(const struct dense_matrix *dense, int member, enum element type,
                              enum access access);
void panel_close(const struct dense_matrix *dense, int member, const struct dense_panel *panel);
