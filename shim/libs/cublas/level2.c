/* BLAS level 2 on banded, symmetric, triangular and packed matrices, and the conversions between
 * full and packed triangles. All go straight to OpenBLAS. gemv is in gemm.c. */
#include "shim/libs/cublas/fortran_call.h"

static cublasStatus_t finish_product(struct fortran_call *fortran, const void *x, int64_t x_length,
                                     int64_t incx, const void *beta, void *y, int64_t y_length,
                                     int64_t incy)
{
    pass_vector(fortran, x, x_length, incx, ACCESS_READ);
    pass_beta(fortran, fortran->type, beta);
    pass_vector(fortran, y, y_length, incy, ACCESS_UPDATE);
    return fortran_submit(fortran);
}

cublasStatus_t blas_gbmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasOperation_t trans, int64_t m, int64_t n, int64_t kl, int64_t ku,
                         const void *alpha, const void *a, int64_t lda, const void *x, int64_t incx,
                         const void *beta, void *y, int64_t incy)
{
    struct fortran_call fortran = fortran_begin(overload, handle, "gbmv");
    pass_letter(&fortran, operation_letter(trans));
    pass_dimension(&fortran, m);
    pass_dimension(&fortran, n);
    pass_count(&fortran, kl);
    pass_count(&fortran, ku);
    pass_alpha(&fortran, overload->type, alpha);
    pass_matrix(&fortran, a, kl + ku + 1, n, lda, ACCESS_READ);
    bool plain = trans == CUBLAS_OP_N;
    return finish_product(&fortran, x, plain ? n : m, incx, beta, y, plain ? m : n, incy);
}

static struct fortran_call begin_symmetric(const struct blas_overload *overload,
                                           cublasHandle_t handle, const char *routine,
                                           cublasFillMode_t uplo, int64_t n)
{
    struct fortran_call fortran = fortran_begin(overload, handle, routine);
    pass_letter(&fortran, fill_letter(uplo));
    pass_dimension(&fortran, n);
    return fortran;
}

cublasStatus_t blas_symv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, const void *alpha, const void *a,
                         int64_t lda, const void *x, int64_t incx, const void *beta, void *y,
                         int64_t incy)
{
    struct fortran_call fortran =
        begin_symmetric(overload, handle, overload->hermitian ? "hemv" : "symv", uplo, n);
    pass_alpha(&fortran, overload->type, alpha);
    pass_matrix(&fortran, a, n, n, lda, ACCESS_READ);
    return finish_product(&fortran, x, n, incx, beta, y, n, incy);
}

cublasStatus_t blas_sbmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, int64_t k, const void *alpha,
                         const void *a, int64_t lda, const void *x, int64_t incx, const void *beta,
                         void *y, int64_t incy)
{
    struct fortran_call fortran = begin_symmetric(overload, handle, "sbmv/hbmv", uplo, n);
    pass_count(&fortran, k);
    pass_alpha(&fortran, overload->type, alpha);
    pass_matrix(&fortran, a, k + 1, n, lda, ACCESS_READ);
    return finish_product(&fortran, x, n, incx, beta, y, n, incy);
}

cublasStatus_t blas_spmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, const void *alpha, const void *a,
                         const void *x, int64_t incx, const void *beta, void *y, int64_t incy)
{
    struct fortran_call fortran = begin_symmetric(overload, handle, "spmv/hpmv", uplo, n);
    pass_alpha(&fortran, overload->type, alpha);
    pass_packed(&fortran, a, n, ACCESS_READ);
    return finish_product(&fortran, x, n, incx, beta, y, n, incy);
}

static struct fortran_call begin_triangular(const struct blas_overload *overload,
                                            cublasHandle_t handle, const char *routine,
                                            cublasFillMode_t uplo, cublasOperation_t trans,
                                            cublasDiagType_t diag, int64_t n)
{
    struct fortran_call fortran = fortran_begin(overload, handle, routine);
    pass_letter(&fortran, fill_letter(uplo));
    pass_letter(&fortran, operation_letter(trans));
    pass_letter(&fortran, diagonal_letter(diag));
    pass_dimension(&fortran, n);
    return fortran;
}

cublasStatus_t blas_trmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag,
                         int64_t n, const void *a, int64_t lda, void *x, int64_t incx)
{
    struct fortran_call fortran = begin_triangular(
        overload, handle, overload->solves ? "trsv" : "trmv", uplo, trans, diag, n);
    pass_matrix(&fortran, a, n, n, lda, ACCESS_READ);
    pass_vector(&fortran, x, n, incx, ACCESS_UPDATE);
    return fortran_submit(&fortran);
}

cublasStatus_t blas_tbmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag,
                         int64_t n, int64_t k, const void *a, int64_t lda, void *x, int64_t incx)
{
    struct fortran_call fortran = begin_triangular(
        overload, handle, overload->solves ? "tbsv" : "tbmv", uplo, trans, diag, n);
    pass_count(&fortran, k);
    pass_matrix(&fortran, a, k + 1, n, lda, ACCESS_READ);
    pass_vector(&fortran, x, n, incx, ACCESS_UPDATE);
    return fortran_submit(&fortran);
}

cublasStatus_t blas_tpmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag,
                         int64_t n, const void *a, void *x, int64_t incx)
{
    struct fortran_call fortran = begin_triangular(
        overload, handle, overload->solves ? "tpsv" : "tpmv", uplo, trans, diag, n);
    pass_packed(&fortran, a, n, ACCESS_READ);
    pass_vector(&fortran, x, n, incx, ACCESS_UPDATE);
    return fortran_submit(&fortran);
}

cublasStatus_t blas_ger(const struct blas_overload *overload, cublasHandle_t handle, int64_t m,
                        int64_t n, const void *alpha, const void *x, int64_t incx, const void *y,
                        int64_t incy, void *a, int64_t lda)
{
    struct fortran_call fortran =
        fortran_begin(overload, handle, overload->conjugates ? "gerc" : "ger/geru");
    pass_dimension(&fortran, m);
    pass_dimension(&fortran, n);
    pass_alpha(&fortran, overload->type, alpha);
    pass_vector(&fortran, x, m, incx, ACCESS_READ);
    pass_vector(&fortran, y, n, incy, ACCESS_READ);
    pass_matrix(&fortran, a, m, n, lda, ACCESS_UPDATE);
    return fortran_submit(&fortran);
}

cublasStatus_t blas_syr(const struct blas_overload *overload, cublasHandle_t handle,
                        cublasFillMode_t uplo, int64_t n, const void *alpha, const void *x,
                        int64_t incx, void *a, int64_t lda)
{
    struct fortran_call fortran =
        begin_symmetric(overload, handle, overload->hermitian ? "her" : "syr", uplo, n);
    pass_alpha(&fortran, factor_type(overload->type, overload->hermitian), alpha);
    pass_vector(&fortran, x, n, incx, ACCESS_READ);
    pass_matrix(&fortran, a, n, n, lda, ACCESS_UPDATE);
    return fortran_submit(&fortran);
}

cublasStatus_t blas_spr(const struct blas_overload *overload, cublasHandle_t handle,
                        cublasFillMode_t uplo, int64_t n, const void *alpha, const void *x,
                        int64_t incx, void *a)
{
    struct fortran_call fortran = begin_symmetric(overload, handle, "spr/hpr", uplo, n);
    pass_alpha(&fortran, element_real_type(overload->type), alpha);
    pass_vector(&fortran, x, n, incx, ACCESS_READ);
    pass_packed(&fortran, a, n, ACCESS_UPDATE);
    return fortran_submit(&fortran);
}

cublasStatus_t blas_syr2(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, const void *alpha, const void *x,
                         int64_t incx, const void *y, int64_t incy, void *a, int64_t lda)
{
    struct fortran_call fortran =
        begin_symmetric(overload, handle, overload->hermitian ? "her2" : "syr2", uplo, n);
    pass_alpha(&fortran, overload->type, alpha);
    pass_vector(&fortran, x, n, incx, ACCESS_READ);
    pass_vector(&fortran, y, n, incy, ACCESS_READ);
    pass_matrix(&fortran, a, n, n, lda, ACCESS_UPDATE);
    return fortran_submit(&fortran);
}

cublasStatus_t blas_spr2(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, const void *alpha, const void *x,
                         int64_t incx, const void *y, int64_t incy, void *a)
{
    struct fortran_call fortran = begin_symmetric(overload, handle, "spr2/hpr2", uplo, n);
    pass_alpha(&fortran, overload->type, alpha);
    pass_vector(&fortran, x, n, incx, ACCESS_READ);
    pass_vector(&fortran, y, n, incy, ACCESS_READ);
    pass_packed(&fortran, a, n, ACCESS_UPDATE);
    return fortran_submit(&fortran);
}

cublasStatus_t blas_tpttr(const struct blas_overload *overload, cublasHandle_t handle,
                          cublasFillMode_t uplo, int n, const void *packed, void *a, int lda)
{
    struct fortran_call fortran = begin_symmetric(overload, handle, "tpttr", uplo, n);
    pass_packed(&fortran, packed, n, ACCESS_READ);
    pass_matrix(&fortran, a, n, n, lda, ACCESS_WRITE);
    pass_count(&fortran, 0); /* the place for LAPACK's `info` */
    return fortran_submit(&fortran);
}

cublasStatus_t blas_trttp(const struct blas_overload *overload, cublasHandle_t handle,
                          cublasFillMode_t uplo, int n, const void *a, int lda, void *packed)
{
    struct fortran_call fortran = begin_symmetric(overload, handle, "trttp", uplo, n);
    pass_matrix(&fortran, a, n, n, lda, ACCESS_READ);
    pass_packed(&fortran, packed, n, ACCESS_WRITE);
    pass_count(&fortran, 0);
    return fortran_submit(&fortran);
}
