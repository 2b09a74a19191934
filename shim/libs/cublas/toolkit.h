/* NVIDIA's declarations of cuBLAS's entry points, from which the wrappers are generated. */
#pragma once

#ifndef CUBLASAPI
#define CUBLASAPI
#endif
#include <cublas_api.h>

/* NVIDIA's header declares the functions on 16-bit floats only to C++, so C needs these. */
#define DECLARE_GEMV(types, suffix, size)                                                        \
    cublasStatus_t cublas##types##gemvBatched##suffix(                                           \
        cublasHandle_t handle, cublasOperation_t trans, size m, size n, const float *alpha,      \
        const void *Aarray, size lda, const void *xarray, size incx, const float *beta,          \
        const void *yarray, size incy, size batchCount);                                         \
    cublasStatus_t cublas##types##gemvStridedBatched##suffix(                                    \
        cublasHandle_t handle, cublasOperation_t trans, size m, size n, const float *alpha,      \
        const void *A, size lda, long long strideA, const void *x, size incx, long long stridex, \
        const float *beta, void *y, size incy, long long stridey, size batchCount);

#define DECLARE_GEMM(suffix, size)                                                                 \
    cublasStatus_t cublasHgemm##suffix(cublasHandle_t handle, cublasOperation_t transa,            \
                                       cublasOperation_t transb, size m, size n, size k,           \
                                       const void *alpha, const void *A, size lda, const void *B,  \
                                       size ldb, const void *beta, void *C, size ldc);             \
    cublasStatus_t cublasHgemmBatched##suffix(                                                     \
        cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, size m, size n, \
        size k, const void *alpha, const void *Aarray, size lda, const void *Barray, size ldb,     \
        const void *beta, const void *Carray, size ldc, size batchCount);                          \
    cublasStatus_t cublasHgemmStridedBatched##suffix(                                              \
        cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, size m, size n, \
        size k, const void *alpha, const void *A, size lda, long long strideA, const void *B,      \
        size ldb, long long strideB, const void *beta, void *C, size ldc, long long strideC,       \
        size batchCount);

DECLARE_GEMV(HSH, , int)
DECLARE_GEMV(HSS, , int)
DECLARE_GEMV(TST, , int)
DECLARE_GEMV(TSS, , int)
DECLARE_GEMM(, int)
DECLARE_GEMV(HSH, _64, int64_t)
DECLARE_GEMV(HSS, _64, int64_t)
DECLARE_GEMV(TST, _64, int64_t)
DECLARE_GEMV(TSS, _64, int64_t)
DECLARE_GEMM(_64, int64_t)
