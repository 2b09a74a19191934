/* Declares the C functions that serve cuBLAS's entry points, as implemented.list assigns them. Most
 * serve a routine for every element type and for both 32-bit and 64-bit sizes. */
#pragma once

#include "shim/libs/backend/elements.h"
#include "shim/libs/cublas/toolkit.h"

#include "shim/cublas_13_prototypes.h"

/* cuBLAS's letters for the 16-bit floats. */
#define ELEMENT_H ELEMENT_F16
#define ELEMENT_T ELEMENT_BF16

/* The options of a handle that are plain integers. */
enum blas_setting {
    SETTING_POINTER_MODE,
    SETTING_ATOMICS_MODE,
    SETTING_MATH_MODE,
    SETTING_SM_COUNT,
    SETTING_EMULATION,
    SETTING_COUNT,
};

/* Which entry point a shared function is serving. implemented.list sets the fields. */
struct blas_overload {
    const char *name;
    enum element type; /* of the vectors and matrices; an `Ex` form takes it as an argument */
    enum element
        scalar_type; /* of scal's alpha and rot's sine, which may be real for complex data */
    enum element output_type; /* of y in a batched gemv */
    size_t index_bytes;       /* the size of the integers that the call takes by pointer */
    bool swaps;               /* swap, not copy */
    bool conjugates;          /* dotc and gerc, not dot(u) and ger(u) */
    bool euclidean;           /* nrm2, not asum */
    bool finds_maximum;       /* amax, not amin */
    bool solves;              /* trsv and its like, not trmv */
    bool hermitian;           /* hemv and its like, not symv */
    enum blas_setting setting;
};

/* context.c */
cublasStatus_t blas_set_setting(const struct blas_overload *overload, cublasHandle_t handle,
                                unsigned value);
cublasStatus_t blas_get_setting(const struct blas_overload *overload, cublasHandle_t handle,
                                void *value);

/* copy.c */
cublasStatus_t blas_copy_matrix(int64_t rows, int64_t columns, int64_t size, const void *from,
                                int64_t from_leading, void *to, int64_t to_leading);
cublasStatus_t blas_copy_matrix_async(int64_t rows, int64_t columns, int64_t size, const void *from,
                                      int64_t from_leading, void *to, int64_t to_leading,
                                      cudaStream_t stream);
cublasStatus_t blas_copy_vector(int64_t n, int64_t size, const void *from, int64_t from_step,
                                void *to, int64_t to_step);
cublasStatus_t blas_copy_vector_async(int64_t n, int64_t size, const void *from, int64_t from_step,
                                      void *to, int64_t to_step, cudaStream_t stream);

/* level1.c */
cublasStatus_t blas_copy_or_swap_ex(const struct blas_overload *overload, cublasHandle_t handle,
                                    int64_t n, const void *x, int x_type, int64_t incx, void *y,
                                    int y_type, int64_t incy);
cublasStatus_t blas_copy_or_swap(const struct blas_overload *overload, cublasHandle_t handle,
                                 int64_t n, const void *x, int64_t incx, void *y, int64_t incy);
cublasStatus_t blas_scal_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                            const void *alpha, int alpha_type, void *x, int x_type, int64_t incx,
                            int compute);
cublasStatus_t blas_scal(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                         const void *alpha, void *x, int64_t incx);
cublasStatus_t blas_axpy_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                            const void *alpha, int alpha_type, const void *x, int x_type,
                            int64_t incx, void *y, int y_type, int64_t incy, int compute);
cublasStatus_t blas_axpy(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                         const void *alpha, const void *x, int64_t incx, void *y, int64_t incy);
cublasStatus_t blas_dot_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                           const void *x, int x_type, int64_t incx, const void *y, int y_type,
                           int64_t incy, void *result, int result_type, int compute);
cublasStatus_t blas_dot(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                        const void *x, int64_t incx, const void *y, int64_t incy, void *result);
cublasStatus_t blas_norm_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                            const void *x, int x_type, int64_t incx, void *result, int result_type,
                            int compute);
cublasStatus_t blas_norm(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                         const void *x, int64_t incx, void *result);
cublasStatus_t blas_iamax_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                             const void *x, int x_type, int64_t incx, void *result);
cublasStatus_t blas_iamax(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                          const void *x, int64_t incx, void *result);
cublasStatus_t blas_rot_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                           void *x, int x_type, int64_t incx, void *y, int y_type, int64_t incy,
                           const void *cosine, const void *sine, int sine_type, int compute);
cublasStatus_t blas_rot(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                        void *x, int64_t incx, void *y, int64_t incy, const void *cosine,
                        const void *sine);
cublasStatus_t blas_rotm_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                            void *x, int x_type, int64_t incx, void *y, int y_type, int64_t incy,
                            const void *parameters, int parameter_type, int compute);
cublasStatus_t blas_rotm(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                         void *x, int64_t incx, void *y, int64_t incy, const void *parameters);

/* givens.c */
cublasStatus_t blas_rotg_ex(const struct blas_overload *overload, cublasHandle_t handle, void *a,
                            void *b, int type, void *cosine, void *sine, int sine_type,
                            int compute);
cublasStatus_t blas_rotg(const struct blas_overload *overload, cublasHandle_t handle, void *a,
                         void *b, void *cosine, void *sine);
cublasStatus_t blas_rotmg_ex(const struct blas_overload *overload, cublasHandle_t handle, void *d1,
                             int d1_type, void *d2, int d2_type, void *x1, int x1_type,
                             const void *y1, int y1_type, void *parameters, int parameter_type,
                             int compute);
cublasStatus_t blas_rotmg(const struct blas_overload *overload, cublasHandle_t handle, void *d1,
                          void *d2, void *x1, const void *y1, void *parameters);

/* level2.c */
cublasStatus_t blas_gbmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasOperation_t trans, int64_t m, int64_t n, int64_t kl, int64_t ku,
                         const void *alpha, const void *a, int64_t lda, const void *x, int64_t incx,
                         const void *beta, void *y, int64_t incy);
cublasStatus_t blas_symv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, const void *alpha, const void *a,
                         int64_t lda, const void *x, int64_t incx, const void *beta, void *y,
                         int64_t incy);
cublasStatus_t blas_sbmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, int64_t k, const void *alpha,
                         const void *a, int64_t lda, const void *x, int64_t incx, const void *beta,
                         void *y, int64_t incy);
cublasStatus_t blas_spmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, const void *alpha, const void *a,
                         const void *x, int64_t incx, const void *beta, void *y, int64_t incy);
cublasStatus_t blas_trmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag,
                         int64_t n, const void *a, int64_t lda, void *x, int64_t incx);
cublasStatus_t blas_tbmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag,
                         int64_t n, int64_t k, const void *a, int64_t lda, void *x, int64_t incx);
cublasStatus_t blas_tpmv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag,
                         int64_t n, const void *a, void *x, int64_t incx);
cublasStatus_t blas_ger(const struct blas_overload *overload, cublasHandle_t handle, int64_t m,
                        int64_t n, const void *alpha, const void *x, int64_t incx, const void *y,
                        int64_t incy, void *a, int64_t lda);
cublasStatus_t blas_syr(const struct blas_overload *overload, cublasHandle_t handle,
                        cublasFillMode_t uplo, int64_t n, const void *alpha, const void *x,
                        int64_t incx, void *a, int64_t lda);
cublasStatus_t blas_spr(const struct blas_overload *overload, cublasHandle_t handle,
                        cublasFillMode_t uplo, int64_t n, const void *alpha, const void *x,
                        int64_t incx, void *a);
cublasStatus_t blas_syr2(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, const void *alpha, const void *x,
                         int64_t incx, const void *y, int64_t incy, void *a, int64_t lda);
cublasStatus_t blas_spr2(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, int64_t n, const void *alpha, const void *x,
                         int64_t incx, const void *y, int64_t incy, void *a);
cublasStatus_t blas_tpttr(const struct blas_overload *overload, cublasHandle_t handle,
                          cublasFillMode_t uplo, int n, const void *packed, void *a, int lda);
cublasStatus_t blas_trttp(const struct blas_overload *overload, cublasHandle_t handle,
                          cublasFillMode_t uplo, int n, const void *a, int lda, void *packed);

/* gemm.c */
cublasStatus_t blas_gemm_ex(const struct blas_overload *overload, cublasHandle_t handle,
                            cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                            int64_t n, int64_t k, const void *alpha, const void *a, int a_type,
                            int64_t lda, const void *b, int b_type, int64_t ldb, const void *beta,
                            void *c, int c_type, int64_t ldc, int compute,
                            cublasGemmAlgo_t algorithm);
cublasStatus_t blas_gemm_batched_ex(const struct blas_overload *overload, cublasHandle_t handle,
                                    cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                    int64_t n, int64_t k, const void *alpha, const void *a,
                                    int a_type, int64_t lda, const void *b, int b_type, int64_t ldb,
                                    const void *beta, const void *c, int c_type, int64_t ldc,
                                    int64_t batch, int compute, cublasGemmAlgo_t algorithm);
cublasStatus_t blas_gemm_strided_ex(const struct blas_overload *overload, cublasHandle_t handle,
                                    cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                    int64_t n, int64_t k, const void *alpha, const void *a,
                                    int a_type, int64_t lda, int64_t a_stride, const void *b,
                                    int b_type, int64_t ldb, int64_t b_stride, const void *beta,
                                    void *c, int c_type, int64_t ldc, int64_t c_stride,
                                    int64_t batch, int compute, cublasGemmAlgo_t algorithm);
cublasStatus_t blas_gemm(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasOperation_t transa, cublasOperation_t transb, int64_t m, int64_t n,
                         int64_t k, const void *alpha, const void *a, int64_t lda, const void *b,
                         int64_t ldb, const void *beta, void *c, int64_t ldc);
cublasStatus_t blas_gemm_mixed(const struct blas_overload *overload, cublasHandle_t handle,
                               cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                               int64_t n, int64_t k, const void *alpha, const void *a, int a_type,
                               int64_t lda, const void *b, int b_type, int64_t ldb,
                               const void *beta, void *c, int c_type, int64_t ldc);
cublasStatus_t blas_gemm_batched(const struct blas_overload *overload, cublasHandle_t handle,
                                 cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                 int64_t n, int64_t k, const void *alpha, const void *a,
                                 int64_t lda, const void *b, int64_t ldb, const void *beta,
                                 const void *c, int64_t ldc, int64_t batch);
cublasStatus_t blas_gemm_strided(const struct blas_overload *overload, cublasHandle_t handle,
                                 cublasOperation_t transa, cublasOperation_t transb, int64_t m,
                                 int64_t n, int64_t k, const void *alpha, const void *a,
                                 int64_t lda, int64_t a_stride, const void *b, int64_t ldb,
                                 int64_t b_stride, const void *beta, void *c, int64_t ldc,
                                 int64_t c_stride, int64_t batch);
cublasStatus_t blas_gemm_grouped_ex(const struct blas_overload *overload, cublasHandle_t handle,
                                    const cublasOperation_t *transa,
                                    const cublasOperation_t *transb, const void *m, const void *n,
                                    const void *k, const void *alpha, const void *a, int a_type,
                                    const void *lda, const void *b, int b_type, const void *ldb,
                                    const void *beta, const void *c, int c_type, const void *ldc,
                                    int64_t groups, const void *batch, int compute);
cublasStatus_t blas_gemm_grouped(const struct blas_overload *overload, cublasHandle_t handle,
                                 const cublasOperation_t *transa, const cublasOperation_t *transb,
                                 const void *m, const void *n, const void *k, const void *alpha,
                                 const void *a, const void *lda, const void *b, const void *ldb,
                                 const void *beta, const void *c, const void *ldc, int64_t groups,
                                 const void *batch);
cublasStatus_t blas_gemv(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasOperation_t trans, int64_t m, int64_t n, const void *alpha,
                         const void *a, int64_t lda, const void *x, int64_t incx, const void *beta,
                         void *y, int64_t incy);
cublasStatus_t blas_gemv_batched(const struct blas_overload *overload, cublasHandle_t handle,
                                 cublasOperation_t trans, int64_t m, int64_t n, const void *alpha,
                                 const void *a, int64_t lda, const void *x, int64_t incx,
                                 const void *beta, const void *y, int64_t incy, int64_t batch);
cublasStatus_t blas_gemv_strided(const struct blas_overload *overload, cublasHandle_t handle,
                                 cublasOperation_t trans, int64_t m, int64_t n, const void *alpha,
                                 const void *a, int64_t lda, int64_t a_stride, const void *x,
                                 int64_t incx, int64_t x_stride, const void *beta, void *y,
                                 int64_t incy, int64_t y_stride, int64_t batch);

/* symmetric.c */
cublasStatus_t blas_symm(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasSideMode_t side, cublasFillMode_t uplo, int64_t m, int64_t n,
                         const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                         const void *beta, void *c, int64_t ldc);
cublasStatus_t blas_syrk(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasFillMode_t uplo, cublasOperation_t trans, int64_t n, int64_t k,
                         const void *alpha, const void *a, int64_t lda, const void *beta, void *c,
                         int64_t ldc);
cublasStatus_t blas_syr2k(const struct blas_overload *overload, cublasHandle_t handle,
                          cublasFillMode_t uplo, cublasOperation_t trans, int64_t n, int64_t k,
                          const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                          const void *beta, void *c, int64_t ldc);
cublasStatus_t blas_syrkx(const struct blas_overload *overload, cublasHandle_t handle,
                          cublasFillMode_t uplo, cublasOperation_t trans, int64_t n, int64_t k,
                          const void *alpha, const void *a, int64_t lda, const void *b, int64_t ldb,
                          const void *beta, void *c, int64_t ldc);
cublasStatus_t blas_syrk_ex(const struct blas_overload *overload, cublasHandle_t handle,
                            cublasFillMode_t uplo, cublasOperation_t trans, int64_t n, int64_t k,
                            const void *alpha, const void *a, int a_type, int64_t lda,
                            const void *beta, void *c, int c_type, int64_t ldc);

/* triangular.c */
cublasStatus_t blas_trmm(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans,
                         cublasDiagType_t diag, int64_t m, int64_t n, const void *alpha,
                         const void *a, int64_t lda, const void *b, int64_t ldb, void *c,
                         int64_t ldc);
cublasStatus_t blas_trsm(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans,
                         cublasDiagType_t diag, int64_t m, int64_t n, const void *alpha,
                         const void *a, int64_t lda, void *b, int64_t ldb);
cublasStatus_t blas_trsm_batched(const struct blas_overload *overload, cublasHandle_t handle,
                                 cublasSideMode_t side, cublasFillMode_t uplo,
                                 cublasOperation_t trans, cublasDiagType_t diag, int64_t m,
                                 int64_t n, const void *alpha, const void *a, int64_t lda,
                                 const void *b, int64_t ldb, int64_t batch);

/* elementwise.c */
cublasStatus_t blas_geam(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasOperation_t transa, cublasOperation_t transb, int64_t m, int64_t n,
                         const void *alpha, const void *a, int64_t lda, const void *beta,
                         const void *b, int64_t ldb, void *c, int64_t ldc);
cublasStatus_t blas_dgmm(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasSideMode_t side, int64_t m, int64_t n, const void *a, int64_t lda,
                         const void *x, int64_t incx, void *c, int64_t ldc);

/* batched_solvers.c */
cublasStatus_t blas_getrf(const struct blas_overload *overload, cublasHandle_t handle, int n,
                          const void *a, int lda, int *pivots, int *infos, int count);
cublasStatus_t blas_getrs(const struct blas_overload *overload, cublasHandle_t handle,
                          cublasOperation_t trans, int n, int nrhs, const void *a, int lda,
                          const int *pivots, const void *b, int ldb, int *info, int count);
cublasStatus_t blas_getri(const struct blas_overload *overload, cublasHandle_t handle, int n,
                          const void *a, int lda, const int *pivots, const void *c, int ldc,
                          int *infos, int count);
cublasStatus_t blas_matinv(const struct blas_overload *overload, cublasHandle_t handle, int n,
                           const void *a, int lda, const void *c, int ldc, int *infos, int count);
cublasStatus_t blas_geqrf(const struct blas_overload *overload, cublasHandle_t handle, int m, int n,
                          const void *a, int lda, const void *tau, int *info, int count);
cublasStatus_t blas_gels(const struct blas_overload *overload, cublasHandle_t handle,
                         cublasOperation_t trans, int m, int n, int nrhs, const void *a, int lda,
                         const void *c, int ldc, int *info, int *infos, int count);
