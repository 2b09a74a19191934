/* Batches of small LU and QR factorisations, and what is solved with them. */
#include <stdlib.h>

#include "base/alloc.h"
#include "shim/libs/backend/blas.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/cublas/arguments.h"

enum { MAX_INVERTED_ORDER = 32 };

struct batch {
    void (*run_member)(const struct batch *batch, size_t index, struct matrix a, struct matrix b);
    int count;
    char trans;
    int m, n;              /* the sides of A */
    int b_rows, b_columns; /* of the second matrix, if there is one */
    struct matrix a, b;
    enum access a_access, b_access;
    int *pivots; /* read or written as A is; NULL for none */
    int *infos;
};

static double operations(const struct batch *batch)
{
    return (double)batch->m * batch->n * (batch->n + 2. * batch->b_columns);
}

static int *pivots_of(const struct batch *batch, size_t index)
{
    return batch->pivots ? batch->pivots + index * batch->n : NULL;
}

static void run_member(const void *context, size_t index)
{
    const struct batch *batch = context;
    if (batch->infos)
        batch->infos[index] = 0;
    if (batch->m && batch->n)
        batch->run_member(batch, index, matrix_member(batch->a, index),
                          matrix_member(batch->b, index));
}

static void run_batch(const void *arguments)
{
    struct batch batch = *(const struct batch *)arguments;
    batch.a = matrix_reach(batch.a, batch.m, batch.n, batch.count, batch.a_access);
    batch.b = matrix_reach(batch.b, batch.b_rows, batch.b_columns, batch.count, batch.b_access);
    size_t pivot_count = batch.pivots ? (size_t)batch.count * batch.n : 0;
    bool reads_pivots = batch.a_access == ACCESS_READ;
    batch.pivots = bytes_reach(batch.pivots, pivot_count * sizeof(int),
                               reads_pivots ? ACCESS_READ : ACCESS_WRITE);
    for (size_t i = 0; reads_pivots && i < pivot_count; i++)
        if (batch.pivots[i] < 1 || batch.pivots[i] > batch.n)
            routine_fault(STATUS_ILLEGAL_ADDRESS, "pivot %zu is %d, in a matrix of %d rows", i,
                          batch.pivots[i], batch.n);
    if (batch.infos)
        batch.infos = routine_writes(batch.infos, batch.count * sizeof(int));
    parallel_for(batch.count, 8 * blas_nanoseconds(operations(&batch)), run_member, &batch);
}

/* `info` is on the host, and gets minus the place of the first condition that does not hold. */
#define REQUIRE_IN_ORDER(info, ...) \
    TRY(check_in_order(info, (bool[]){__VA_ARGS__}, sizeof((bool[]){__VA_ARGS__})))

static cublasStatus_t check_in_order(int *info, const bool *valid, size_t count)
{
    REQUIRE(info);
    const bool *invalid = memchr(valid, false, count);
    *info = invalid ? (int)(valid - invalid) - 1 : 0;
    return invalid ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t submit_batch(const char *name, const struct caller *caller,
                                   struct batch batch)
{
    return batch.count ? SUBMIT(*caller, name, run_batch, batch) : CUBLAS_STATUS_SUCCESS;
}

/* Counting from 1, the first zero on the diagonal; 0 if there is none. */
static int first_zero(struct matrix a, int n)
{
    for (int i = 0; i < n; i++)
        if (element_get(a.type, matrix_from(a, i, i).start) == 0)
            return i + 1;
    return 0;
}

static void factor_without_pivots(struct matrix a, int n)
{
    struct any_element minus_one = element_of(a.type, -1);
    for (int j = 0; j + 1 < n; j++) {
        number pivot = element_get(a.type, matrix_from(a, j, j).start);
        struct matrix below = matrix_from(a, j + 1, j);
        int rest = n - j - 1;
        if (pivot != 0)
            matrix_add(below, 1 / pivot, below, 0, rest, 1);
        BLAS(a.type, "ger/geru", &rest, &rest, &minus_one, below.start, INT(1),
             matrix_from(a, j, j + 1).start, INT(a.leading), matrix_from(a, j + 1, j + 1).start,
             INT(a.leading));
    }
}

static int factor(const struct batch *batch, struct matrix a, int *pivots)
{
    if (pivots)
        BLAS_SPREAD(operations(batch), a.type, "getrf", &batch->n, &batch->n, a.start,
                    INT(a.leading), pivots, &(int){0});
    else
        factor_without_pivots(a, batch->n);
    return first_zero(a, batch->n);
}

static void solve(const struct batch *batch, struct matrix a, const int *pivots, struct matrix b)
{
    if (pivots) {
        BLAS_SPREAD(operations(batch), a.type, "getrs", &batch->trans, &batch->n, &batch->b_columns,
                    a.start, INT(a.leading), pivots, b.start, INT(b.leading), &(int){0});
        return;
    }
    struct any_element one = element_of(a.type, 1);
    for (int step = 0; step < 2; step++) {
        bool lower = (step == 0) == (batch->trans == 'N');
        BLAS_SPREAD(operations(batch), a.type, "trsm", "L", lower ? "L" : "U", &batch->trans,
                    lower ? "U" : "N", &batch->n, &batch->b_columns, &one, a.start, INT(a.leading),
                    b.start, INT(b.leading));
    }
}

static int invert(const struct batch *batch, struct matrix a, const int *pivots,
                  struct matrix inverse)
{
    matrix_add(inverse, 0, inverse, 0, batch->n, batch->n);
    for (int i = 0; i < batch->n; i++)
        element_put(a.type, matrix_from(inverse, i, i).start, 1);
    solve(batch, a, pivots, inverse);
    return first_zero(a, batch->n);
}

static void getrf_member(const struct batch *batch, size_t index, struct matrix a,
                         UNUSED struct matrix b)
{
    int info = factor(batch, a, pivots_of(batch, index));
    if (batch->infos)
        batch->infos[index] = info;
}

cublasStatus_t blas_getrf(const char *name, enum element type, cublasHandle_t handle, int n,
                          const void *a, int lda, int *pivots, int *infos, int count)
{
    struct caller caller;
    TRY(caller_of(handle, &caller));
    REQUIRE(n >= 0 && lda >= n && count >= 0);
    return submit_batch(name, &caller,
                        (struct batch){getrf_member, count, .m = n, .n = n,
                                       .a = listed(a, type, lda), .a_access = ACCESS_UPDATE,
                                       .pivots = pivots, .infos = infos});
}

static void getrs_member(const struct batch *batch, size_t index, struct matrix a, struct matrix b)
{
    solve(batch, a, pivots_of(batch, index), b);
}

cublasStatus_t blas_getrs(const char *name, enum element type, cublasHandle_t handle,
                          cublasOperation_t trans, int n, int nrhs, const void *a, int lda,
                          const int *pivots, const void *b, int ldb, int *info, int count)
{
    struct caller caller;
    TRY(caller_of(handle, &caller));
    REQUIRE_IN_ORDER(info, is_operation(trans), n >= 0, nrhs >= 0, true, lda >= MAX(n, 1), true,
                     true, ldb >= MAX(n, 1), true, count >= 0);
    return submit_batch(name, &caller,
                        (struct batch){getrs_member, nrhs ? count : 0, operation_letter(trans), n,
                                       n, n, nrhs, listed(a, type, lda), listed(b, type, ldb),
                                       ACCESS_READ, ACCESS_UPDATE, .pivots = (int *)pivots});
}

static cublasStatus_t submit_inversion(const char *name, cublasHandle_t handle,
                                       __typeof__(getrs_member) *run, int n, struct matrix a,
                                       const int *pivots, struct matrix c, int *infos, int count)
{
    struct caller caller;
    TRY(caller_of(handle, &caller));
    REQUIRE(n >= 0 && a.leading >= n && c.leading >= n && count >= 0 && (infos || !count || !n));
    return submit_batch(name, &caller,
                        (struct batch){run, count, 'N', n, n, n, n, a, c, ACCESS_READ, ACCESS_WRITE,
                                       (int *)pivots, infos});
}

static void getri_member(const struct batch *batch, size_t index, struct matrix a, struct matrix c)
{
    batch->infos[index] = invert(batch, a, pivots_of(batch, index), c);
}

cublasStatus_t blas_getri(const char *name, enum element type, cublasHandle_t handle, int n,
                          const void *a, int lda, const int *pivots, const void *c, int ldc,
                          int *infos, int count)
{
    return submit_inversion(name, handle, getri_member, n, listed(a, type, lda), pivots,
                            listed(c, type, ldc), infos, count);
}

static void matinv_member(const struct batch *batch, size_t index, struct matrix a, struct matrix c)
{
    struct any_element elements[MAX_INVERTED_ORDER * MAX_INVERTED_ORDER];
    int pivots[MAX_INVERTED_ORDER];
    struct matrix factors = single(elements, a.type, batch->n);
    matrix_copy(factors, a, batch->n, batch->n);
    factor(batch, factors, pivots);
    batch->infos[index] = invert(batch, factors, pivots, c);
}

cublasStatus_t blas_matinv(const char *name, enum element type, cublasHandle_t handle, int n,
                           const void *a, int lda, const void *c, int ldc, int *infos, int count)
{
    REQUIRE(n <= MAX_INVERTED_ORDER);
    return submit_inversion(name, handle, matinv_member, n, listed(a, type, lda), NULL,
                            listed(c, type, ldc), infos, count);
}

/* Enough for LAPACK to work in blocks. */
static int work_elements(const struct batch *batch)
{
    return (int)MIN(33L * (batch->n + batch->b_columns), INT32_MAX);
}

static void geqrf_member(const struct batch *batch, UNUSED size_t index, struct matrix a,
                         struct matrix tau)
{
    void *work = xalloc_aligned(work_elements(batch) * element_size(a.type));
    BLAS_SPREAD(operations(batch), a.type, "geqrf", &batch->m, &batch->n, a.start, INT(a.leading),
                tau.start, work, INT(work_elements(batch)), &(int){0});
    free(work);
}

cublasStatus_t blas_geqrf(const char *name, enum element type, cublasHandle_t handle, int m, int n,
                          const void *a, int lda, const void *tau, int *info, int count)
{
    struct caller caller;
    TRY(caller_of(handle, &caller));
    REQUIRE_IN_ORDER(info, m >= 0, n >= 0, true, lda >= MAX(m, 1), true, true, count >= 0);
    return submit_batch(name, &caller,
                        (struct batch){geqrf_member, count, 'N', m, n, MIN(m, n), 1,
                                       listed(a, type, lda), listed(tau, type, m), ACCESS_UPDATE,
                                       .b_access = ACCESS_WRITE});
}

static void gels_member(const struct batch *batch, size_t index, struct matrix a, struct matrix c)
{
    void *work = xalloc_aligned(work_elements(batch) * element_size(a.type));
    BLAS_SPREAD(operations(batch), a.type, "gels", "N", &batch->m, &batch->n, &batch->b_columns,
                a.start, INT(a.leading), c.start, INT(c.leading), work, INT(work_elements(batch)),
                &(int){0});
    free(work);
    if (batch->infos)
        batch->infos[index] = first_zero(a, batch->n);
}

cublasStatus_t blas_gels(const char *name, enum element type, cublasHandle_t handle,
                         cublasOperation_t trans, int m, int n, int nrhs, const void *a, int lda,
                         const void *c, int ldc, int *info, int *infos, int count)
{
    struct caller caller;
    TRY(caller_of(handle, &caller));
    REQUIRE_IN_ORDER(info, is_operation(trans), m >= 0, n >= 0, nrhs >= 0, true, lda >= MAX(m, 1),
                     true, ldc >= MAX(m, 1), true, true, count >= 0);
    REQUIRE_SUPPORTED(trans == CUBLAS_OP_N && m >= n);
    return submit_batch(name, &caller,
                        (struct batch){gels_member, count, 'N', m, n, m, nrhs, listed(a, type, lda),
                                       listed(c, type, ldc), ACCESS_UPDATE, ACCESS_UPDATE,
                                       .infos = infos});
}
