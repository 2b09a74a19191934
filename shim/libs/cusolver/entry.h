/* Declares the C functions that serve cuSOLVER's entry points, as implemented.list assigns them.
 * Most serve a routine for every element type. A name that ends in _size answers a _bufferSize
 * query. */
#pragma once

#include "shim/libs/backend/elements.h"
#include "shim/libs/cusolver/toolkit.h"

#include "shim/cusolver_13_prototypes.h"

/* The options of a handle that are plain integers. */
enum solver_setting { SETTING_DETERMINISM, SETTING_MATH_MODE, SETTING_EMULATION, SETTING_COUNT };

/* Which entry point a shared function is serving. implemented.list sets the fields. */
struct solver_overload {
    const char *name;
    enum element type;  /* of the matrices */
    bool uses_cholesky; /* csrlsvchol, not csrlsvqr */
    bool on_host;       /* the operands are in host memory */
    enum solver_setting setting;
};

/* cholesky.c */
cusolverStatus_t solver_potrf_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, void *a,
                                   int lda, int *lwork);
cusolverStatus_t solver_potrf(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *work, int lwork,
                              int *info);
cusolverStatus_t solver_potrf_batched(const struct solver_overload *overload,
                                      cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                      void *a, int lda, int *info, int batch);
cusolverStatus_t solver_potrs(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, int nrhs, const void *a, int lda,
                              void *b, int ldb, int *info);
cusolverStatus_t solver_potrs_batched(const struct solver_overload *overload,
                                      cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                      int nrhs, void *a, int lda, void *b, int ldb, int *info,
                                      int batch);
cusolverStatus_t solver_potri(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *work, int lwork,
                              int *info);
cusolverStatus_t solver_lauum(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *work, int lwork,
                              int *info);

/* context.c */
cusolverStatus_t solver_set_setting(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, unsigned value);
cusolverStatus_t solver_get_setting(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, void *value);
cusolverStatus_t solver_create_jacobi(void *handle);
cusolverStatus_t solver_destroy_jacobi(void *handle);
cusolverStatus_t solver_tune_jacobi(void *handle, double value);
cusolverStatus_t solver_jacobi_residual(cusolverDnHandle_t handle, void *info, double *residual);
cusolverStatus_t solver_jacobi_sweeps(cusolverDnHandle_t handle, void *info, int *sweeps);

/* eigen.c */
cusolverStatus_t solver_syevd_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                   cublasFillMode_t uplo, int n, const void *a, int lda,
                                   const void *w, int *lwork, ...);
cusolverStatus_t solver_syevd(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, void *a,
                              int lda, void *w, void *work, int lwork, int *info);
cusolverStatus_t solver_syevj(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, void *a,
                              int lda, void *w, void *work, int lwork, int *info,
                              syevjInfo_t params);
cusolverStatus_t solver_syevj_batched(const struct solver_overload *overload,
                                      cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                      cublasFillMode_t uplo, int n, void *a, int lda, void *w,
                                      void *work, int lwork, int *info, syevjInfo_t params,
                                      int batch);
cusolverStatus_t solver_sygvd_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cusolverEigType_t problem,
                                   cusolverEigMode_t jobz, cublasFillMode_t uplo, int n,
                                   const void *a, int lda, const void *b, int ldb, const void *w,
                                   int *lwork, ...);
cusolverStatus_t solver_sygvd(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cusolverEigType_t problem, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *b, int ldb,
                              void *w, void *work, int lwork, int *info);
cusolverStatus_t solver_sygvj(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cusolverEigType_t problem, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *b, int ldb,
                              void *w, void *work, int lwork, int *info, syevjInfo_t params);
cusolverStatus_t solver_syevdx_size(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                    cusolverEigRange_t range, cublasFillMode_t uplo, int n,
                                    const void *a, int lda, double low, double high, int first,
                                    int last, int *found, const void *w, int *lwork);
cusolverStatus_t solver_syevdx(const struct solver_overload *overload, cusolverDnHandle_t handle,
                               cusolverEigMode_t jobz, cusolverEigRange_t range,
                               cublasFillMode_t uplo, int n, void *a, int lda, double low,
                               double high, int first, int last, int *found, void *w, void *work,
                               int lwork, int *info);
cusolverStatus_t solver_sygvdx_size(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, cusolverEigType_t problem,
                                    cusolverEigMode_t jobz, cusolverEigRange_t range,
                                    cublasFillMode_t uplo, int n, const void *a, int lda,
                                    const void *b, int ldb, double low, double high, int first,
                                    int last, int *found, const void *w, int *lwork);
cusolverStatus_t solver_sygvdx(const struct solver_overload *overload, cusolverDnHandle_t handle,
                               cusolverEigType_t problem, cusolverEigMode_t jobz,
                               cusolverEigRange_t range, cublasFillMode_t uplo, int n, void *a,
                               int lda, void *b, int ldb, double low, double high, int first,
                               int last, int *found, void *w, void *work, int lwork, int *info);

/* householder.c */
cusolverStatus_t solver_geqrf_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int m, int n, void *a, int lda,
                                   int *lwork);
cusolverStatus_t solver_geqrf(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              int m, int n, void *a, int lda, void *tau, void *work, int lwork,
                              int *info);
cusolverStatus_t solver_orgqr_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int m, int n, int k, const void *a,
                                   int lda, const void *tau, int *lwork);
cusolverStatus_t solver_orgqr(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              int m, int n, int k, void *a, int lda, const void *tau, void *work,
                              int lwork, int *info);
cusolverStatus_t solver_ormqr_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasSideMode_t side,
                                   cublasOperation_t trans, int m, int n, int k, const void *a,
                                   int lda, const void *tau, const void *c, int ldc, int *lwork);
cusolverStatus_t solver_ormqr(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasSideMode_t side, cublasOperation_t trans, int m, int n, int k,
                              const void *a, int lda, const void *tau, void *c, int ldc, void *work,
                              int lwork, int *info);
cusolverStatus_t solver_sytrd_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                   const void *a, int lda, const void *d, const void *e,
                                   const void *tau, int *lwork);
cusolverStatus_t solver_sytrd(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *d, void *e,
                              void *tau, void *work, int lwork, int *info);
cusolverStatus_t solver_orgtr_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                   const void *a, int lda, const void *tau, int *lwork);
cusolverStatus_t solver_orgtr(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, const void *tau,
                              void *work, int lwork, int *info);
cusolverStatus_t solver_ormtr_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasSideMode_t side,
                                   cublasFillMode_t uplo, cublasOperation_t trans, int m, int n,
                                   const void *a, int lda, const void *tau, const void *c, int ldc,
                                   int *lwork);
cusolverStatus_t solver_ormtr(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans,
                              int m, int n, void *a, int lda, void *tau, void *c, int ldc,
                              void *work, int lwork, int *info);
cusolverStatus_t solver_gebrd_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int m, int n, int *lwork);
cusolverStatus_t solver_gebrd(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              int m, int n, void *a, int lda, void *d, void *e, void *tauq,
                              void *taup, void *work, int lwork, int *info);
cusolverStatus_t solver_orgbr_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasSideMode_t side, int m, int n,
                                   int k, const void *a, int lda, const void *tau, int *lwork);
cusolverStatus_t solver_orgbr(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasSideMode_t side, int m, int n, int k, void *a, int lda,
                              const void *tau, void *work, int lwork, int *info);

/* lu.c */
cusolverStatus_t solver_getrf_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int m, int n, void *a, int lda,
                                   int *lwork);
cusolverStatus_t solver_getrf(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              int m, int n, void *a, int lda, void *work, int *pivots, int *info);
cusolverStatus_t solver_getrs(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasOperation_t trans, int n, int nrhs, const void *a, int lda,
                              const int *pivots, void *b, int ldb, int *info);
cusolverStatus_t solver_laswp(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              int n, void *a, int lda, int first, int last, const int *pivots,
                              int step);
cusolverStatus_t solver_sytrf_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int n, void *a, int lda, int *lwork);
cusolverStatus_t solver_sytrf(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, int *pivots,
                              void *work, int lwork, int *info);
cusolverStatus_t solver_sytri_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, void *a,
                                   int lda, const int *pivots, int *lwork);
cusolverStatus_t solver_sytri(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, const int *pivots,
                              void *work, int lwork, int *info);

/* refinement.c */
cusolverStatus_t solver_tune_refinement(cusolverDnIRSParams_t params, double value);
cusolverStatus_t solver_refinement_fallback(cusolverDnIRSParams_t params);
cusolverStatus_t solver_refinement_iterations(cusolverDnIRSInfos_t infos, int *iterations);
cusolverStatus_t solver_gesv_size(const struct solver_overload *overload, cusolverDnHandle_t handle,
                                  int n, int nrhs, void *a, int lda, int *pivots, void *b, int ldb,
                                  void *x, int ldx, void *work, size_t *bytes);
cusolverStatus_t solver_gesv(const struct solver_overload *overload, cusolverDnHandle_t handle,
                             int n, int nrhs, void *a, int lda, int *pivots, void *b, int ldb,
                             void *x, int ldx, void *work, size_t bytes, int *iterations,
                             int *info);
cusolverStatus_t solver_gels_size(const struct solver_overload *overload, cusolverDnHandle_t handle,
                                  int m, int n, int nrhs, void *a, int lda, void *b, int ldb,
                                  void *x, int ldx, void *work, size_t *bytes);
cusolverStatus_t solver_gels(const struct solver_overload *overload, cusolverDnHandle_t handle,
                             int m, int n, int nrhs, void *a, int lda, void *b, int ldb, void *x,
                             int ldx, void *work, size_t bytes, int *iterations, int *info);

/* sparse.c */
cusolverStatus_t solver_sparse_system(const struct solver_overload *overload,
                                      cusolverSpHandle_t handle, int n, int count,
                                      cusparseMatDescr_t traits, const void *values,
                                      const int *offsets, const int *indices, const void *b,
                                      double tolerance, int reorder, void *x, int *singularity);
cusolverStatus_t solver_sparse_batch_size(const struct solver_overload *overload,
                                          cusolverSpHandle_t handle, int m, int n, int count,
                                          cusparseMatDescr_t traits, const void *values,
                                          const int *offsets, const int *indices, int batch,
                                          csrqrInfo_t info, size_t *internal_bytes, size_t *bytes);
cusolverStatus_t solver_sparse_batch(const struct solver_overload *overload,
                                     cusolverSpHandle_t handle, int m, int n, int count,
                                     cusparseMatDescr_t traits, const void *values,
                                     const int *offsets, const int *indices, const void *b, void *x,
                                     int batch, csrqrInfo_t info, void *work);

/* ordering.c */
cusolverStatus_t solver_ordering(cusolverSpHandle_t handle, int n, int count,
                                 cusparseMatDescr_t traits, const int *offsets, const int *indices,
                                 int *permutation);

/* svd.c */
cusolverStatus_t solver_gesvd_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int m, int n, int *lwork);
cusolverStatus_t solver_gesvd(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              signed char jobu, signed char jobvt, int m, int n, void *a, int lda,
                              void *s, void *u, int ldu, void *vt, int ldvt, void *work, int lwork,
                              void *rwork, int *info);
cusolverStatus_t solver_gesvdj_size(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, cusolverEigMode_t jobz, int economy,
                                    int m, int n, const void *a, int lda, const void *s,
                                    const void *u, int ldu, const void *v, int ldv, int *lwork,
                                    gesvdjInfo_t params);
cusolverStatus_t solver_gesvdj(const struct solver_overload *overload, cusolverDnHandle_t handle,
                               cusolverEigMode_t jobz, int economy, int m, int n, void *a, int lda,
                               void *s, void *u, int ldu, void *v, int ldv, void *work, int lwork,
                               int *info, gesvdjInfo_t params);
cusolverStatus_t solver_gesvdj_batched_size(const struct solver_overload *overload,
                                            cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                            int m, int n, const void *a, int lda, const void *s,
                                            const void *u, int ldu, const void *v, int ldv,
                                            int *lwork, gesvdjInfo_t params, int batch);
cusolverStatus_t solver_gesvdj_batched(const struct solver_overload *overload,
                                       cusolverDnHandle_t handle, cusolverEigMode_t jobz, int m,
                                       int n, void *a, int lda, void *s, void *u, int ldu, void *v,
                                       int ldv, void *work, int lwork, int *info,
                                       gesvdjInfo_t params, int batch);
cusolverStatus_t solver_gesvda_size(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, cusolverEigMode_t jobz, int rank,
                                    int m, int n, const void *a, int lda, long long a_stride,
                                    const void *s, long long s_stride, const void *u, int ldu,
                                    long long u_stride, const void *v, int ldv, long long v_stride,
                                    int *lwork, int batch);
cusolverStatus_t solver_gesvda(const struct solver_overload *overload, cusolverDnHandle_t handle,
                               cusolverEigMode_t jobz, int rank, int m, int n, const void *a,
                               int lda, long long a_stride, void *s, long long s_stride, void *u,
                               int ldu, long long u_stride, void *v, int ldv, long long v_stride,
                               void *work, int lwork, int *info, double *residuals, int batch);
