/* cuBLAS's geam, which adds two matrices, and dgmm, which multiplies by a diagonal matrix. */
#include <complex.h>
#include <stdlib.h>

#include "shim/libs/backend/parallel.h"
#include "shim/libs/cublas/arguments.h"

enum { STRIP = 32 }; /* columns of a sum that a thread takes at a time */

struct matrix_sum {
    int64_t m, n;
    struct matrix terms[2], c;
    struct scalar scalars[2];
    number factors[2]; /* the values of `scalars`, which the routine reads */
};

static void add_strip(const void *context, size_t index)
{
    const struct matrix_sum *sum = context;
    int64_t first = (int64_t)index * STRIP, columns = MIN(sum->n - first, STRIP);
    struct matrix c = submatrix(sum->c, 0, first);
    matrix_add(c, 0, submatrix(sum->terms[0], 0, first), sum->factors[0], sum->m, columns);
    if (sum->factors[1] != 0)
        matrix_add(c, 1, submatrix(sum->terms[1], 0, first), sum->factors[1], sum->m, columns);
}

static void run_sum(const void *arguments)
{
    struct matrix_sum sum = *(const struct matrix_sum *)arguments;
    for (int i = 0; i < 2; i++)
        sum.factors[i] = scalar_value(&sum.scalars[i]);
    if (sum.terms[1].start == sum.c.start) { /* then the first term is C too */
        sum.factors[0] += sum.factors[1];
        sum.factors[1] = 0;
    }
    for (int i = 0; i < 2; i++)
        if (sum.factors[i] != 0)
            sum.terms[i] = matrix_access(sum.terms[i], sum.m, sum.n, 1, ACCESS_READ);
    sum.c = matrix_access(sum.c, sum.m, sum.n, 1, ACCESS_WRITE);
    parallel_for((sum.n + STRIP - 1) / STRIP, (double)sum.m * STRIP, add_strip, &sum);
}

static void take_term(struct libcall *call, struct matrix_sum *sum, int which, const void *factor,
                      struct matrix term, cublasOperation_t trans)
{
    libcall_require(call, is_operation(trans));
    sum->terms[which] = apply_operation(term, trans);
    check_matrix(call, sum->terms[which], sum->m, sum->n);
    if (!sum->m || !sum->n)
        return;
    libcall_require(call, term.start != sum->c.start ||
                              (trans == CUBLAS_OP_N && term.leading == sum->c.leading));
    sum->scalars[which] = libcall_scalar(call, term.type, factor);
}

cublasStatus_t blas_geam(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasOperation_t transa, cublasOperation_t transb, int64_t m, int64_t n,
                         const void *alpha, const void *a, int64_t lda, const void *beta,
                         const void *b, int64_t ldb, void *c, int64_t ldc)
{
    struct libcall call = begin_call(overload, handle);
    struct matrix_sum sum = {.m = m, .n = n, .c = single_matrix(c, overload->type, ldc)};
    check_matrix(&call, sum.c, m, n);
    bool b_first = b == c; /* a term that is C must be read before C is overwritten */
    take_term(&call, &sum, b_first, alpha, single_matrix(a, overload->type, lda), transa);
    take_term(&call, &sum, !b_first, beta, single_matrix(b, overload->type, ldb), transb);
    return m && n ? libcall_submit(&call, run_sum, &sum, sizeof sum) : call.status;
}

struct scaling {
    bool of_rows;
    int64_t m, n, step;
    struct matrix a, c;
    const void *x;
};

#define SCALER(name, type)                                                   \
    static void name(const void *context, size_t j)                          \
    {                                                                        \
        const struct scaling *job = context;                                 \
        const type *x = job->x, *a = submatrix(job->a, 0, (int64_t)j).start; \
        type *c = submatrix(job->c, 0, (int64_t)j).start;                    \
        for (int64_t i = 0; i < job->m; i++)                                 \
            c[i] = a[i] * x[(job->of_rows ? i : (int64_t)j) * job->step];    \
    }

SCALER(scale_s, float)
SCALER(scale_d, double)
SCALER(scale_c, float complex)
SCALER(scale_z, double complex)

static void run_scaling(const void *arguments)
{
    static void (*const scalers[])(const void *, size_t) = {
        [ELEMENT_S] = scale_s, [ELEMENT_D] = scale_d, [ELEMENT_C] = scale_c, [ELEMENT_Z] = scale_z};
    struct scaling job = *(const struct scaling *)arguments;
    int64_t length = job.of_rows ? job.m : job.n;
    enum element type = job.a.type;
    job.x =
        matrix_access(single_matrix(job.x, type, labs(job.step)), 1, length, 1, ACCESS_READ).start;
    if (job.step < 0)
        job.x = element_at(type, job.x, (1 - length) * job.step);
    job.a = matrix_access(job.a, job.m, job.n, 1, ACCESS_READ);
    job.c = matrix_access(job.c, job.m, job.n, 1, ACCESS_WRITE);
    parallel_for(job.n, (double)job.m, scalers[type], &job);
}

cublasStatus_t blas_dgmm(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasSideMode_t side, int64_t m, int64_t n, const void *a, int64_t lda,
                         const void *x, int64_t incx, void *c, int64_t ldc)
{
    struct libcall call = begin_call(overload, handle);
    struct scaling job = {side == CUBLAS_SIDE_LEFT,
                          m,
                          n,
                          incx,
                          single_matrix(a, overload->type, lda),
                          single_matrix(c, overload->type, ldc),
                          x};
    libcall_require(&call, side_letter(side));
    check_matrix(&call, job.a, m, n);
    check_matrix(&call, job.c, m, n);
    return m && n ? libcall_submit(&call, run_scaling, &job, sizeof job) : call.status;
}
