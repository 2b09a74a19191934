/* cuBLAS's batched LU and QR factorisations of small matrices, and the solvers and inversions that
 * use them. Each member of a batch goes to LAPACK on one of the pool's threads. */
#include <stdlib.h>

#include "base/alloc.h"
#include "shim/libs/backend/openblas.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/cublas/arguments.h"

enum {
    MAX_INVERTED_ORDER = 32, /* cuBLAS's limit for matinvBatched */
    LAPACK_BLOCK = 32,
};

struct solver_batch {
    void (*run_member)(const struct solver_batch *batch, size_t index, struct matrix a,
                       struct matrix b);
    int count;
    char trans;
    int m, n;              /* the dimensions of A */
    int b_rows, b_columns; /* of the second matrix, if there is one */
    struct matrix a, b;
    enum access a_access, b_access;
    int *pivots; /* read if A is only read, and otherwise written; NULL means no pivoting */
    int *infos;
};

static double operations(const struct solver_batch *batch)
{
    return (double)batch->m * batch->n * (batch->n + 2. * batch->b_columns);
}

static int *pivots_of(const struct solver_batch *batch, size_t index)
{
    return batch->pivots ? batch->pivots + index * batch->n : NULL;
}

static void run_member(const void *context, size_t index)
{
    const struct solver_batch *batch = context;
    if (batch->infos)
        batch->infos[index] = 0;
    if (batch->m && batch->n)
        batch->run_member(batch, index, matrix_member(batch->a, index),
                          matrix_member(batch->b, index));
}

static void run_batch(const void *arguments)
{
    struct solver_batch batch = *(const struct solver_batch *)arguments;
    batch.a = matrix_access(batch.a, batch.m, batch.n, batch.count, batch.a_access);
    batch.b = matrix_access(batch.b, batch.b_rows, batch.b_columns, batch.count, batch.b_access);
    size_t pivot_count = batch.pivots ? (size_t)batch.count * batch.n : 0;
    bool reads_pivots = batch.a_access == ACCESS_READ;
    batch.pivots = bytes_access(batch.pivots, pivot_count * sizeof(int),
                                reads_pivots ? ACCESS_READ : ACCESS_WRITE);
    for (size_t i = 0; reads_pivots && i < pivot_count; i++)
        if (batch.pivots[i] < 1 || batch.pivots[i] > batch.n)
            routine_fault(STATUS_ILLEGAL_ADDRESS, "pivot %zu is %d, in a matrix of %d rows", i,
                          batch.pivots[i], batch.n);
    if (batch.infos)
        batch.infos = routine_writes(batch.infos, batch.count * sizeof(int));
    parallel_for(batch.count, 8 * openblas_nanoseconds(operations(&batch)), run_member, &batch);
}

/* Takes an `info` in host memory, through which the call reports which argument is bad. */
static void take_host_info(struct libcall *call, int *info)
{
    libcall_require(call, info);
    if (!call->status)
        *info = 0;
}

/* `position` counts from 1 after the handle. The first bad argument's goes to `info`, negated. */
static void require_argument(struct libcall *call, int *info, int position, bool is_valid)
{
    if (!call->status && !is_valid)
        *info = -position;
    libcall_require(call, is_valid);
}

static cublasStatus_t submit_batch(struct libcall *call, struct solver_batch batch)
{
    return batch.count ? libcall_submit(call, run_batch, &batch, sizeof batch) : call->status;
}

/* The position, counting from 1, of the first zero on the diagonal; 0 if there is none. */
static int first_zero(struct matrix a, int n)
{
    for (int i = 0; i < n; i++)
        if (element_get(a.type, submatrix(a, i, i).start) == 0)
            return i + 1;
    return 0;
}

static void factor_without_pivots(struct matrix a, int n)
{
    struct any_element minus_one = element_of(a.type, -1);
    for (int j = 0; j + 1 < n; j++) {
        number pivot = element_get(a.type, submatrix(a, j, j).start);
        struct matrix below = submatrix(a, j + 1, j);
        int rest = n - j - 1;
        if (pivot != 0)
            matrix_add(below, 1 / pivot, below, 0, rest, 1);
        BLAS(a.type, "ger/geru", &rest, &rest, &minus_one, below.start, INT(1),
             submatrix(a, j, j + 1).start, INT(a.leading), submatrix(a, j + 1, j + 1).start,
             INT(a.leading));
    }
}

static int factor(const struct solver_batch *batch, struct matrix a, int *pivots)
{
    if (pivots)
        BLAS_THREADED(operations(batch), a.type, "getrf", &batch->n, &batch->n, a.start,
                      INT(a.leading), pivots, &(int){0});
    else
        factor_without_pivots(a, batch->n);
    return first_zero(a, batch->n);
}

static void solve(const struct solver_batch *batch, struct matrix a, const int *pivots,
                  struct matrix b)
{
    if (pivots) {
        BLAS_THREADED(operations(batch), a.type, "getrs", &batch->trans, &batch->n,
                      &batch->b_columns, a.start, INT(a.leading), pivots, b.start, INT(b.leading),
                      &(int){0});
        return;
    }
    struct any_element one = element_of(a.type, 1);
    for (int step = 0; step < 2; step++) {
        bool lower = (step == 0) == (batch->trans == 'N');
        BLAS_THREADED(operations(batch), a.type, "trsm", "L", lower ? "L" : "U", &batch->trans,
                      lower ? "U" : "N", &batch->n, &batch->b_columns, &one, a.start,
                      INT(a.leading), b.start, INT(b.leading));
    }
}

static int invert(const struct solver_batch *batch, struct matrix a, const int *pivots,
                  struct matrix inverse)
{
    matrix_add(inverse, 0, inverse, 0, batch->n, batch->n);
    for (int i = 0; i < batch->n; i++)
        element_put(a.type, submatrix(inverse, i, i).start, 1);
    solve(batch, a, pivots, inverse);
    return first_zero(a, batch->n);
}

static void getrf_member(const struct solver_batch *batch, size_t index, struct matrix a,
                         UNUSED struct matrix b)
{
    int info = factor(batch, a, pivots_of(batch, index));
    if (batch->infos)
        batch->infos[index] = info;
}

cublasStatus_t blas_getrf(const struct blas_overload *overload, cublasHandle_t handle, int n,
                          const void *a, int lda, int *pivots, int *infos, int count)
{
    struct libcall call = begin_call(overload, handle);
    libcall_require(&call, n >= 0 && lda >= n && count >= 0);
    return submit_batch(&call, (struct solver_batch){getrf_member, count, .m = n, .n = n,
                                                     .a = pointer_batch(a, overload->type, lda),
                                                     .a_access = ACCESS_UPDATE, .pivots = pivots,
                                                     .infos = infos});
}

static void getrs_member(const struct solver_batch *batch, size_t index, struct matrix a,
                         struct matrix b)
{
    solve(batch, a, pivots_of(batch, index), b);
}

cublasStatus_t blas_getrs(const struct blas_overload *overload, cublasHandle_t handle,
                          cublasOperation_t trans, int n, int nrhs, const void *a, int lda,
                          const int *pivots, const void *b, int ldb, int *info, int count)
{
    struct libcall call = begin_call(overload, handle);
    take_host_info(&call, info);
    require_argument(&call, info, 1, is_operation(trans));
    require_argument(&call, info, 2, n >= 0);
    require_argument(&call, info, 3, nrhs >= 0);
    require_argument(&call, info, 5, lda >= MAX(n, 1));
    require_argument(&call, info, 8, ldb >= MAX(n, 1));
    require_argument(&call, info, 10, count >= 0);
    return submit_batch(
        &call, (struct solver_batch){getrs_member, nrhs ? count : 0, operation_letter(trans), n, n,
                                     n, nrhs, pointer_batch(a, overload->type, lda),
                                     pointer_batch(b, overload->type, ldb), ACCESS_READ,
                                     ACCESS_UPDATE, .pivots = (int *)pivots});
}

static cublasStatus_t submit_inversion(struct libcall *call, __typeof__(getrs_member) *run, int n,
                                       struct matrix a, const int *pivots, struct matrix c,
                                       int *infos, int count)
{
    libcall_require(call, n >= 0 && a.leading >= n && c.leading >= n && count >= 0 &&
                              (infos || !count || !n));
    return submit_batch(call, (struct solver_batch){run, count, 'N', n, n, n, n, a, c, ACCESS_READ,
                                                    ACCESS_WRITE, (int *)pivots, infos});
}

static void getri_member(const struct solver_batch *batch, size_t index, struct matrix a,
                         struct matrix c)
{
    batch->infos[index] = invert(batch, a, pivots_of(batch, index), c);
}

cublasStatus_t blas_getri(const struct blas_overload *overload, cublasHandle_t handle, int n,
                          const void *a, int lda, const int *pivots, const void *c, int ldc,
                          int *infos, int count)
{
    struct libcall call = begin_call(overload, handle);
    return submit_inversion(&call, getri_member, n, pointer_batch(a, overload->type, lda), pivots,
                            pointer_batch(c, overload->type, ldc), infos, count);
}

static void matinv_member(const struct solver_batch *batch, size_t index, struct matrix a,
                          struct matrix c)
{
    struct any_element elements[MAX_INVERTED_ORDER * MAX_INVERTED_ORDER];
    int pivots[MAX_INVERTED_ORDER];
    struct matrix factors = single_matrix(elements, a.type, batch->n);
    matrix_copy(factors, a, batch->n, batch->n);
    factor(batch, factors, pivots);
    batch->infos[index] = invert(batch, factors, pivots, c);
}

cublasStatus_t blas_matinv(const struct blas_overload *overload, cublasHandle_t handle, int n,
                           const void *a, int lda, const void *c, int ldc, int *infos, int count)
{
    struct libcall call = libcall_begin(&face_codes, overload->name);
    libcall_require(&call, n <= MAX_INVERTED_ORDER);
    take_handle(&call, handle);
    return submit_inversion(&call, matinv_member, n, pointer_batch(a, overload->type, lda), NULL,
                            pointer_batch(c, overload->type, ldc), infos, count);
}

/* The size of a workspace that lets LAPACK use its blocked algorithm. */
static int work_elements(const struct solver_batch *batch)
{
    return (int)MIN((LAPACK_BLOCK + 1L) * (batch->n + batch->b_columns), INT32_MAX);
}

static void geqrf_member(const struct solver_batch *batch, UNUSED size_t index, struct matrix a,
                         struct matrix tau)
{
    void *work = xalloc_aligned(work_elements(batch) * element_size(a.type));
    BLAS_THREADED(operations(batch), a.type, "geqrf", &batch->m, &batch->n, a.start, INT(a.leading),
                  tau.start, work, INT(work_elements(batch)), &(int){0});
    free(work);
}

cublasStatus_t blas_geqrf(const struct blas_overload *overload, cublasHandle_t handle, int m, int n,
                          const void *a, int lda, const void *tau, int *info, int count)
{
    struct libcall call = begin_call(overload, handle);
    take_host_info(&call, info);
    require_argument(&call, info, 1, m >= 0);
    require_argument(&call, info, 2, n >= 0);
    require_argument(&call, info, 4, lda >= MAX(m, 1));
    require_argument(&call, info, 7, count >= 0);
    return submit_batch(&call, (struct solver_batch){geqrf_member, count, 'N', m, n, MIN(m, n), 1,
                                                     pointer_batch(a, overload->type, lda),
                                                     pointer_batch(tau, overload->type, m),
                                                     ACCESS_UPDATE, .b_access = ACCESS_WRITE});
}

static void gels_member(const struct solver_batch *batch, size_t index, struct matrix a,
                        struct matrix c)
{
    void *work = xalloc_aligned(work_elements(batch) * element_size(a.type));
    BLAS_THREADED(operations(batch), a.type, "gels", "N", &batch->m, &batch->n, &batch->b_columns,
                  a.start, INT(a.leading), c.start, INT(c.leading), work, INT(work_elements(batch)),
                  &(int){0});
    free(work);
    if (batch->infos)
        batch->infos[index] = first_zero(a, batch->n);
}

cublasStatus_t blas_gels(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasOperation_t trans, int m, int n, int nrhs, const void *a, int lda,
                         const void *c, int ldc, int *info, int *infos, int count)
{
    struct libcall call = begin_call(overload, handle);
    take_host_info(&call, info);
    require_argument(&call, info, 1, is_operation(trans));
    require_argument(&call, info, 2, m >= 0);
    require_argument(&call, info, 3, n >= 0);
    require_argument(&call, info, 4, nrhs >= 0);
    require_argument(&call, info, 6, lda >= MAX(m, 1));
    require_argument(&call, info, 8, ldc >= MAX(m, 1));
    require_argument(&call, info, 11, count >= 0);
    libcall_require_supported(&call, trans == CUBLAS_OP_N && m >= n);
    return submit_batch(&call, (struct solver_batch){gels_member, count, 'N', m, n, m, nrhs,
                                                     pointer_batch(a, overload->type, lda),
                                                     pointer_batch(c, overload->type, ldc),
                                                     ACCESS_UPDATE, ACCESS_UPDATE, .infos = infos});
}
