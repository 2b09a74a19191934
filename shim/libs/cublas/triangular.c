/* BLAS level 3 on triangular matrices: trmm, trsm and the batched trsm. */
#include "shim/libs/backend/openblas.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/cublas/arguments.h"

/* C = alpha * op(A) * B, or with A on the right. If `solves` is set, A is inverted. C may be B. */
struct triangular {
    bool solves;
    char side, uplo, trans, diag;
    int64_t m, n, batch;
    struct matrix a, b, c;
    struct scalar alpha;
    number alpha_value; /* the value of `alpha`, which the routine reads */
};

static int64_t order_of(const struct triangular *job)
{
    return job->side == 'L' ? job->m : job->n;
}

static double operations(const struct triangular *job)
{
    return (element_is_complex(job->a.type) ? 4. : 1.) * job->m * job->n * order_of(job);
}

static void run_member(const void *context, size_t index)
{
    const struct triangular *job = context;
    struct matrix c = matrix_member(job->c, index);
    if (job->alpha_value == 0) {
        matrix_add(c, 0, c, 0, job->m, job->n);
        return;
    }
    struct matrix a = matrix_member(job->a, index), b = matrix_member(job->b, index);
    if (b.start != c.start)
        matrix_copy(c, b, job->m, job->n);
    struct any_element alpha = element_of(a.type, job->alpha_value);
    const void *arguments[] = {&job->side,     &job->uplo,  &job->trans,   &job->diag,
                               INT(job->m),    INT(job->n), &alpha,        a.start,
                               INT(a.leading), c.start,     INT(c.leading)};
    openblas_call(job->solves ? openblas_find(a.type, "trsm") : openblas_find(a.type, "trmm"),
                  operations(job), arguments, COUNT_OF(arguments));
}

static void run_triangular(const void *arguments)
{
    struct triangular job = *(const struct triangular *)arguments;
    job.alpha_value = scalar_value(&job.alpha);
    if (job.alpha_value != 0) {
        job.a = matrix_access(job.a, order_of(&job), order_of(&job), job.batch, ACCESS_READ);
        job.b = matrix_access(job.b, job.m, job.n, job.batch, ACCESS_READ);
    }
    job.c = matrix_access(job.c, job.m, job.n, job.batch, ACCESS_WRITE);
    parallel_for(job.batch, 4 * openblas_nanoseconds(operations(&job)), run_member, &job);
}

static cublasStatus_t apply(const struct blas_overload *overload, bool solves,
                            cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                            cublasOperation_t trans, cublasDiagType_t diag, int64_t m, int64_t n,
                            const void *alpha, struct matrix a, struct matrix b, struct matrix c,
                            int64_t batch)
{
    struct libcall call = begin_call(overload, handle);
    struct triangular job = {solves,
                             side_letter(side),
                             fill_letter(uplo),
                             operation_letter(trans),
                             diagonal_letter(diag),
                             m,
                             n,
                             batch,
                             .a = a,
                             .b = b,
                             .c = c};
    libcall_require(&call, job.side && job.uplo && job.trans && job.diag && batch >= 0);
    check_matrix(&call, a, order_of(&job), order_of(&job));
    check_matrix(&call, b, m, n);
    check_matrix(&call, c, m, n);
    if (!m || !n || !batch)
        return call.status;
    job.alpha = libcall_scalar(&call, a.type, alpha);
    return libcall_submit(&call, run_triangular, &job, sizeof job);
}

cublasStatus_t blas_trmm(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans,
                         cublasDiagType_t diag, int64_t m, int64_t n, const void *alpha,
                         const void *a, int64_t lda, const void *b, int64_t ldb, void *c,
                         int64_t ldc)
{
    return apply(overload, false, handle, side, uplo, trans, diag, m, n, alpha,
                 single_matrix(a, overload->type, lda), single_matrix(b, overload->type, ldb),
                 single_matrix(c, overload->type, ldc), 1);
}

cublasStatus_t blas_trsm(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans,
                         cublasDiagType_t diag, int64_t m, int64_t n, const void *alpha,
                         const void *a, int64_t lda, void *b, int64_t ldb)
{
    return apply(overload, true, handle, side, uplo, trans, diag, m, n, alpha,
                 single_matrix(a, overload->type, lda), single_matrix(b, overload->type, ldb),
                 single_matrix(b, overload->type, ldb), 1);
}

cublasStatus_t blas_trsm_batched(const struct blas_overload *overload, cublasHandle_t handle,
                                 cublasSideMode_t side, cublasFillMode_t uplo,
                                 cublasOperation_t trans, cublasDiagType_t diag, int64_t m,
                                 int64_t n, const void *alpha, const void *a, int64_t lda,
                                 const void *b, int64_t ldb, int64_t batch)
{
    return apply(overload, true, handle, side, uplo, trans, diag, m, n, alpha,
                 pointer_batch(a, overload->type, lda), pointer_batch(b, overload->type, ldb),
                 pointer_batch(b, overload->type, ldb), batch);
}
