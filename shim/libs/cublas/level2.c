/* Level 2 on matrices with structure, and the conversions between full and packed triangles. gemv
 * is in gemm.c. */
#include "shim/libs/cublas/fortran_call.h"

static cublasStatus_t finish_product(struct forward *call, const void *x, int64_t x_length,
                                     int64_t incx, const void *beta, void *y, int64_t y_length,
                                     int64_t incy)
{
    pass_vector(call, x, x_length, incx, ACCESS_READ);
    pass_beta(call, call->type, beta);
    pass_vector(call, y, y_length, incy, ACCESS_UPDATE);
    return forward_submit(call);
}

cublasStatus_t blas_gbmv(const char *name, enum element type, cublasHandle_t handle,
                         cublasOperation_t trans, int64_t m, int64_t n, int64_t kl, int64_t ku,
                         const void *alpha, const void *a, int64_t lda, const void *x, int64_t incx,
                         const void *beta, void *y, int64_t incy)
{
    struct forward call = forward_begin(name, handle, type, "gbmv");
    pass_letter(&call, operation_letter(trans));
    pass_side(&call, m);
    pass_side(&call, n);
    pass_count(&call, kl);
    pass_count(&call, ku);
    pass_alpha(&call, type, alpha);
    pass_matrix(&call, a, kl + ku + 1, n, lda, ACCESS_READ);
    bool plain = trans == CUBLAS_OP_N;
    return finish_product(&call, x, plain ? n : m, incx, beta, y, plain ? m : n, incy);
}

static struct forward begin_symmetric(const char *name, cublasHandle_t handle, enum element type,
                                      const char *routine, cublasFillMode_t uplo, int64_t n)
{
    struct forward call = forward_begin(name, handle, type, routine);
    pass_letter(&call, fill_letter(uplo));
    pass_side(&call, n);
    return call;
}

cublasStatus_t blas_symv(const char *name, enum element type, const char *routine,
                         cublasHandle_t handle, cublasFillMode_t uplo, int64_t n, const void *alpha,
                         const void *a, int64_t lda, const void *x, int64_t incx, const void *beta,
                         void *y, int64_t incy)
{
    struct forward call = begin_symmetric(name, handle, type, routine, uplo, n);
    pass_alpha(&call, type, alpha);
    pass_matrix(&call, a, n, n, lda, ACCESS_READ);
    return finish_product(&call, x, n, incx, beta, y, n, incy);
}

cublasStatus_t blas_sbmv(const char *name, enum element type, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, int64_t k, const void *alpha,
                         const void *a, int64_t lda, const void *x, int64_t incx, const void *beta,
                         void *y, int64_t incy)
{
    struct forward call = begin_symmetric(name, handle, type, "sbmv/hbmv", uplo, n);
    pass_count(&call, k);
    pass_alpha(&call, type, alpha);
    pass_matrix(&call, a, k + 1, n, lda, ACCESS_READ);
    return finish_product(&call, x, n, incx, beta, y, n, incy);
}

cublasStatus_t blas_spmv(const char *name, enum element type, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, const void *alpha, const void *a,
                         const void *x, int64_t incx, const void *beta, void *y, int64_t incy)
{
    struct forward call = begin_symmetric(name, handle, type, "spmv/hpmv", uplo, n);
    pass_alpha(&call, type, alpha);
    pass_packed(&call, a, n, ACCESS_READ);
    return finish_product(&call, x, n, incx, beta, y, n, incy);
}

static struct forward begin_triangular(const char *name, cublasHandle_t handle, enum element type,
                                       const char *routine, cublasFillMode_t uplo,
                                       cublasOperation_t trans, cublasDiagType_t diag, int64_t n)
{
    struct forward call = forward_begin(name, handle, type, routine);
    pass_letter(&call, fill_letter(uplo));
    pass_letter(&call, operation_letter(trans));
    pass_letter(&call, diagonal_letter(diag));
    pass_side(&call, n);
    return call;
}

cublasStatus_t blas_trmv(const char *name, enum element type, const char *routine,
                         cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans,
                         cublasDiagType_t diag, int64_t n, const void *a, int64_t lda, void *x,
                         int64_t incx)
{
    struct forward call = begin_triangular(name, handle, type, routine, uplo, trans, diag, n);
    pass_matrix(&call, a, n, n, lda, ACCESS_READ);
    pass_vector(&call, x, n, incx, ACCESS_UPDATE);
    return forward_submit(&call);
}

cublasStatus_t blas_tbmv(const char *name, enum element type, const char *routine,
                         cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans,
                         cublasDiagType_t diag, int64_t n, int64_t k, const void *a, int64_t lda,
                         void *x, int64_t incx)
{
    struct forward call = begin_triangular(name, handle, type, routine, uplo, trans, diag, n);
    pass_count(&call, k);
    pass_matrix(&call, a, k + 1, n, lda, ACCESS_READ);
    pass_vector(&call, x, n, incx, ACCESS_UPDATE);
    return forward_submit(&call);
}

cublasStatus_t blas_tpmv(const char *name, enum element type, const char *routine,
                         cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans,
                         cublasDiagType_t diag, int64_t n, const void *a, void *x, int64_t incx)
{
    struct forward call = begin_triangular(name, handle, type, routine, uplo, trans, diag, n);
    pass_packed(&call, a, n, ACCESS_READ);
    pass_vector(&call, x, n, incx, ACCESS_UPDATE);
    return forward_submit(&call);
}

cublasStatus_t blas_ger(const char *name, enum element type, const char *routine,
                        cublasHandle_t handle, int64_t m, int64_t n, const void *alpha,
                        const void *x, int64_t incx, const void *y, int64_t incy, void *a,
                        int64_t lda)
{
    struct forward call = forward_begin(name, handle, type, routine);
    pass_side(&call, m);
    pass_side(&call, n);
    pass_alpha(&call, type, alpha);
    pass_vector(&call, x, m, incx, ACCESS_READ);
    pass_vector(&call, y, n, incy, ACCESS_READ);
    pass_matrix(&call, a, m, n, lda, ACCESS_UPDATE);
    return forward_submit(&call);
}

cublasStatus_t blas_syr(const char *name, enum element type, enum symmetry symmetry,
                        cublasHandle_t handle, cublasFillMode_t uplo, int64_t n, const void *alpha,
                        const void *x, int64_t incx, void *a, int64_t lda)
{
    struct forward call =
        begin_symmetric(name, handle, type, symmetry == HERMITIAN ? "her" : "syr", uplo, n);
    pass_alpha(&call, factor_type(type, symmetry), alpha);
    pass_vector(&call, x, n, incx, ACCESS_READ);
    pass_matrix(&call, a, n, n, lda, ACCESS_UPDATE);
    return forward_submit(&call);
}

cublasStatus_t blas_spr(const char *name, enum element type, cublasHandle_t handle,
                        cublasFillMode_t uplo, int64_t n, const void *alpha, const void *x,
                        int64_t incx, void *a)
{
    struct forward call = begin_symmetric(name, handle, type, "spr/hpr", uplo, n);
    pass_alpha(&call, element_part(type), alpha);
    pass_vector(&call, x, n, incx, ACCESS_READ);
    pass_packed(&call, a, n, ACCESS_UPDATE);
    return forward_submit(&call);
}

cublasStatus_t blas_syr2(const char *name, enum element type, const char *routine,
                         cublasHandle_t handle, cublasFillMode_t uplo, int64_t n, const void *alpha,
                         const void *x, int64_t incx, const void *y, int64_t incy, void *a,
                         int64_t lda)
{
    struct forward call = begin_symmetric(name, handle, type, routine, uplo, n);
    pass_alpha(&call, type, alpha);
    pass_vector(&call, x, n, incx, ACCESS_READ);
    pass_vector(&call, y, n, incy, ACCESS_READ);
    pass_matrix(&call, a, n, n, lda, ACCESS_UPDATE);
    return forward_submit(&call);
}

cublasStatus_t blas_spr2(const char *name, enum element type, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, const void *alpha, const void *x,
                         int64_t incx, const void *y, int64_t incy, void *a)
{
    struct forward call = begin_symmetric(name, handle, type, "spr2/hpr2", uplo, n);
    pass_alpha(&call, type, alpha);
    pass_vector(&call, x, n, incx, ACCESS_READ);
    pass_vector(&call, y, n, incy, ACCESS_READ);
    pass_packed(&call, a, n, ACCESS_UPDATE);
    return forward_submit(&call);
}

cublasStatus_t blas_tpttr(const char *name, enum element type, cublasHandle_t handle,
                          cublasFillMode_t uplo, int n, const void *packed, void *a, int lda)
{
    struct forward call = begin_symmetric(name, handle, type, "tpttr", uplo, n);
    pass_packed(&call, packed, n, ACCESS_READ);
    pass_matrix(&call, a, n, n, lda, ACCESS_WRITE);
    pass_count(&call, 0); /* for LAPACK's verdict */
    return forward_submit(&call);
}

cublasStatus_t blas_trttp(const char *name, enum element type, cublasHandle_t handle,
                          cublasFillMode_t uplo, int n, const void *a, int lda, void *packed)
{
    struct forward call = begin_symmetric(name, handle, type, "trttp", uplo, n);
    pass_matrix(&call, a, n, n, lda, ACCESS_READ);
    pass_packed(&call, packed, n, ACCESS_WRITE);
    pass_count(&call, 0);
    return forward_submit(&call);
}
