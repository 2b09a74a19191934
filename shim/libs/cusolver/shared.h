/* The functions that each serve several entry points, as implemented.list says. */
#pragma once

#include "shim/libs/backend/elements.h"
#include "shim/libs/cusolver/toolkit.h"

enum sparse_method { SPARSE_QR, SPARSE_CHOL };

/* cholesky.c */
cusolverStatus_t solver_potrf_size(enum element type, cusolverDnHandle_t handle,
                                   cublasFillMode_t uplo, int n, void *a, int lda, int *lwork);
cusolverStatus_t solver_potrf(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, void *work, int lwork, int *info);
cusolverStatus_t solver_potrf_batched(enum element type, cusolverDnHandle_t handle,
                                      cublasFillMode_t uplo, int n, void *a, int lda, int *info,
                                      int batch);
cusolverStatus_t solver_potrs(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, int nrhs, const void *a, int lda, void *b, int ldb, int *info);
cusolverStatus_t solver_potrs_batched(enum element type, cusolverDnHandle_t handle,
                                      cublasFillMode_t uplo, int n, int nrhs, void *a, int lda,
                                      void *b, int ldb, int *info, int batch);
cusolverStatus_t solver_potri(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, void *work, int lwork, int *info);
cusolverStatus_t solver_lauum(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, void *work, int lwork, int *info);

/* context.c */
cusolverStatus_t solver_create_jacobi(void *handle);
cusolverStatus_t solver_destroy_jacobi(void *handle);
cusolverStatus_t solver_tune_jacobi(void *handle, double value);
cusolverStatus_t solver_jacobi_residual(cusolverDnHandle_t handle, void *info, double *residual);
cusolverStatus_t solver_jacobi_sweeps(cusolverDnHandle_t handle, void *info, int *sweeps);

/* eigen.c */
cusolverStatus_t solver_syevd_size(enum element type, cusolverDnHandle_t handle,
                                   cusolverEigMode_t jobz, cublasFillMode_t uplo, int n,
                                   const void *a, int lda, const void *w, int *lwork, ...);
cusolverStatus_t solver_syevd(enum element type, cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *w, void *work,
                              int lwork, int *info);
cusolverStatus_t solver_syevj(enum element type, cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *w, void *work,
                              int lwork, int *info, syevjInfo_t params);
cusolverStatus_t solver_syevj_batched(enum element type, cusolverDnHandle_t handle,
                                      cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, void *a,
                                      int lda, void *w, void *work, int lwork, int *info,
                                      syevjInfo_t params, int batch);
cusolverStatus_t solver_sygvd_size(enum element type, cusolverDnHandle_t handle,
                                   cusolverEigType_t problem, cusolverEigMode_t jobz,
                                   cublasFillMode_t uplo, int n, const void *a, int lda,
                                   const void *b, int ldb, const void *w, int *lwork, ...);
cusolverStatus_t solver_sygvd(enum element type, cusolverDnHandle_t handle,
                              cusolverEigType_t problem, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *b, int ldb,
                              void *w, void *work, int lwork, int *info);
cusolverStatus_t solver_sygvj(enum element type, cusolverDnHandle_t handle,
                              cusolverEigType_t problem, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *b, int ldb,
                              void *w, void *work, int lwork, int *info, syevjInfo_t params);
cusolverStatus_t solver_syevdx_size(enum element type, cusolverDnHandle_t handle,
                                    cusolverEigMode_t jobz, cusolverEigRange_t range,
                                    cublasFillMode_t uplo, int n, const void *a, int lda,
                                    double low, double high, int first, int last, int *found,
                                    const void *w, int *lwork);
cusolverStatus_t solver_syevdx(enum element type, cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                               cusolverEigRange_t range, cublasFillMode_t uplo, int n, void *a,
                               int lda, double low, double high, int first, int last, int *found,
                               void *w, void *work, int lwork, int *info);
cusolverStatus_t solver_sygvdx_size(enum element type, cusolverDnHandle_t handle,
                                    cusolverEigType_t problem, cusolverEigMode_t jobz,
                                    cusolverEigRange_t range, cublasFillMode_t uplo, int n,
                                    const void *a, int lda, const void *b, int ldb, double low,
                                    double high, int first, int last, int *found, const void *w,
                                    int *lwork);
cusolverStatus_t solver_sygvdx(enum element type, cusolverDnHandle_t handle,
                               cusolverEigType_t problem, cusolverEigMode_t jobz,
                               cusolverEigRange_t range, cublasFillMode_t uplo, int n, void *a,
                               int lda, void *b, int ldb, double low, double high, int first,
                               int last, int *found, void *w, void *work, int lwork, int *info);

/* householder.c */
cusolverStatus_t solver_geqrf_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                   void *a, int lda, int *lwork);
cusolverStatus_t solver_geqrf(enum element type, cusolverDnHandle_t handle, int m, int n, void *a,
                              int lda, void *tau, void *work, int lwork, int *info);
cusolverStatus_t solver_orgqr_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                   int k, const void *a, int lda, const void *tau, int *lwork);
cusolverStatus_t solver_orgqr(enum element type, cusolverDnHandle_t handle, int m, int n, int k,
                              void *a, int lda, const void *tau, void *work, int lwork, int *info);
cusolverStatus_t solver_ormqr_size(enum element type, cusolverDnHandle_t handle,
                                   cublasSideMode_t side, cublasOperation_t trans, int m, int n,
                                   int k, const void *a, int lda, const void *tau, const void *c,
                                   int ldc, int *lwork);
cusolverStatus_t solver_ormqr(enum element type, cusolverDnHandle_t handle, cublasSideMode_t side,
                              cublasOperation_t trans, int m, int n, int k, const void *a, int lda,
                              const void *tau, void *c, int ldc, void *work, int lwork, int *info);
cusolverStatus_t solver_sytrd_size(enum element type, cusolverDnHandle_t handle,
                                   cublasFillMode_t uplo, int n, const void *a, int lda,
                                   const void *d, const void *e, const void *tau, int *lwork);
cusolverStatus_t solver_sytrd(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, void *d, void *e, void *tau, void *work,
                              int lwork, int *info);
cusolverStatus_t solver_orgtr_size(enum element type, cusolverDnHandle_t handle,
                                   cublasFillMode_t uplo, int n, const void *a, int lda,
                                   const void *tau, int *lwork);
cusolverStatus_t solver_orgtr(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, const void *tau, void *work, int lwork,
                              int *info);
cusolverStatus_t solver_ormtr_size(enum element type, cusolverDnHandle_t handle,
                                   cublasSideMode_t side, cublasFillMode_t uplo,
                                   cublasOperation_t trans, int m, int n, const void *a, int lda,
                                   const void *tau, const void *c, int ldc, int *lwork);
cusolverStatus_t solver_ormtr(enum element type, cusolverDnHandle_t handle, cublasSideMode_t side,
                              cublasFillMode_t uplo, cublasOperation_t trans, int m, int n, void *a,
                              int lda, void *tau, void *c, int ldc, void *work, int lwork,
                              int *info);
cusolverStatus_t solver_gebrd_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                   int *lwork);
cusolverStatus_t solver_gebrd(enum element type, cusolverDnHandle_t handle, int m, int n, void *a,
                              int lda, void *d, void *e, void *tauq, void *taup, void *work,
                              int lwork, int *info);
cusolverStatus_t solver_orgbr_size(enum element type, cusolverDnHandle_t handle,
                                   cublasSideMode_t side, int m, int n, int k, const void *a,
                                   int lda, const void *tau, int *lwork);
cusolverStatus_t solver_orgbr(enum element type, cusolverDnHandle_t handle, cublasSideMode_t side,
                              int m, int n, int k, void *a, int lda, const void *tau, void *work,
                              int lwork, int *info);

/* lu.c */
cusolverStatus_t solver_getrf_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                   void *a, int lda, int *lwork);
cusolverStatus_t solver_getrf(enum element type, cusolverDnHandle_t handle, int m, int n, void *a,
                              int lda, void *work, int *pivots, int *info);
cusolverStatus_t solver_getrs(enum element type, cusolverDnHandle_t handle, cublasOperation_t trans,
                              int n, int nrhs, const void *a, int lda, const int *pivots, void *b,
                              int ldb, int *info);
cusolverStatus_t solver_laswp(enum element type, cusolverDnHandle_t handle, int n, void *a, int lda,
                              int first, int last, const int *pivots, int step);
cusolverStatus_t solver_sytrf_size(enum element type, cusolverDnHandle_t handle, int n, void *a,
                                   int lda, int *lwork);
cusolverStatus_t solver_sytrf(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, int *pivots, void *work, int lwork,
                              int *info);
cusolverStatus_t solver_sytri_size(enum element type, cusolverDnHandle_t handle,
                                   cublasFillMode_t uplo, int n, void *a, int lda,
                                   const int *pivots, int *lwork);
cusolverStatus_t solver_sytri(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, const int *pivots, void *work, int lwork,
                              int *info);

/* refinement.c */
cusolverStatus_t solver_gesv_size(enum element type, cusolverDnHandle_t handle, int n, int nrhs,
                                  void *a, int lda, int *pivots, void *b, int ldb, void *x, int ldx,
                                  void *work, size_t *bytes);
cusolverStatus_t solver_gesv(enum element type, cusolverDnHandle_t handle, int n, int nrhs, void *a,
                             int lda, int *pivots, void *b, int ldb, void *x, int ldx, void *work,
                             size_t bytes, int *iterations, int *info);
cusolverStatus_t solver_gels_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                  int nrhs, void *a, int lda, void *b, int ldb, void *x, int ldx,
                                  void *work, size_t *bytes);
cusolverStatus_t solver_gels(enum element type, cusolverDnHandle_t handle, int m, int n, int nrhs,
                             void *a, int lda, void *b, int ldb, void *x, int ldx, void *work,
                             size_t bytes, int *iterations, int *info);

/* sparse.c */
cusolverStatus_t solver_sparse_system(enum sparse_method method, enum element type,
                                      cusolverSpHandle_t handle, int n, int count,
                                      cusparseMatDescr_t traits, const void *values,
                                      const int *offsets, const int *indices, const void *b,
                                      double tolerance, int reorder, void *x, int *singularity);

/* svd.c */
cusolverStatus_t solver_gesvd_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                   int *lwork);
cusolverStatus_t solver_gesvd(enum element type, cusolverDnHandle_t handle, signed char jobu,
                              signed char jobvt, int m, int n, void *a, int lda, void *s, void *u,
                              int ldu, void *vt, int ldvt, void *work, int lwork, void *rwork,
                              int *info);
cusolverStatus_t solver_gesvdj_size(enum element type, cusolverDnHandle_t handle,
                                    cusolverEigMode_t jobz, int economy, int m, int n,
                                    const void *a, int lda, const void *s, const void *u, int ldu,
                                    const void *v, int ldv, int *lwork, gesvdjInfo_t params);
cusolverStatus_t solver_gesvdj(enum element type, cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                               int economy, int m, int n, void *a, int lda, void *s, void *u,
                               int ldu, void *v, int ldv, void *work, int lwork, int *info,
                               gesvdjInfo_t params);
cusolverStatus_t solver_gesvdj_batched_size(enum element type, cusolverDnHandle_t handle,
                                            cusolverEigMode_t jobz, int m, int n, const void *a,
                                            int lda, const void *s, const void *u, int ldu,
                                            const void *v, int ldv, int *lwork, gesvdjInfo_t params,
                                            int batch);
cusolverStatus_t solver_gesvdj_batched(enum element type, cusolverDnHandle_t handle,
                                       cusolverEigMode_t jobz, int m, int n, void *a, int lda,
                                       void *s, void *u, int ldu, void *v, int ldv, void *work,
                                       int lwork, int *info, gesvdjInfo_t params, int batch);
cusolverStatus_t solver_gesvda_size(enum element type, cusolverDnHandle_t handle,
                                    cusolverEigMode_t jobz, int rank, int m, int n, const void *a,
                                    int lda, long long a_stride, const void *s, long long s_stride,
                                    const void *u, int ldu, long long u_stride, const void *v,
                                    int ldv, long long v_stride, int *lwork, int batch);
cusolverStatus_t solver_gesvda(enum element type, cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                               int rank, int m, int n, const void *a, int lda, long long a_stride,
                               void *s, long long s_stride, void *u, int ldu, long long u_stride,
                               void *v, int ldv, long long v_stride, void *work, int lwork,
                               int *info, double *residuals, int batch);
