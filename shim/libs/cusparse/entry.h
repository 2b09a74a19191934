/* Declares the C functions that serve cuSPARSE's entry points, as implemented.list assigns them.
 * Most serve a routine for every element type, or a call for every kind of descriptor. */
#pragma once

#include "shim/libs/backend/elements.h"
#include "shim/libs/cusparse/toolkit.h"

#include "shim/cusparse_13_prototypes.h"

/* The generic API's descriptors: sparse and dense matrices and vectors. */
enum sparse_descriptor { DESCRIPTOR_SPMAT, DESCRIPTOR_SPVEC, DESCRIPTOR_DNMAT, DESCRIPTOR_DNVEC };

/* The calls that make up a routine. Where one function serves several of them, its last parameter
 * is the place for the buffer's size in STEP_SIZE, and the buffer itself in the others. */
enum sparse_step {
    STEP_RUN,
    STEP_SIZE,     /* _bufferSize */
    STEP_ANALYSIS, /* _analysis or _preprocess */
};

/* Which entry point a shared function is serving. implemented.list sets the fields. */
struct sparse_overload {
    const char *name;
    enum element type; /* of the values, in a classic routine */
    enum sparse_step step;
    enum sparse_descriptor descriptor;
    cusparseFormat_t format;
    bool cholesky; /* an incomplete Cholesky factorisation, not an incomplete LU */
};

/* banded.c */
cusparseStatus_t sparse_gtsv(const struct sparse_overload *overload, cusparseHandle_t handle, int m,
                             int n, const void *below, const void *middle, const void *above,
                             const void *b, int ldb, void *buffer_or_size);
cusparseStatus_t sparse_gtsv_strided(const struct sparse_overload *overload,
                                     cusparseHandle_t handle, int m, const void *below,
                                     const void *middle, const void *above, const void *x,
                                     int batch, int stride, void *buffer_or_size);
cusparseStatus_t sparse_gtsv_interleaved(const struct sparse_overload *overload,
                                         cusparseHandle_t handle, int algorithm, int m,
                                         const void *below, const void *middle, const void *above,
                                         const void *x, int batch, void *buffer_or_size);
cusparseStatus_t sparse_gpsv_interleaved(const struct sparse_overload *overload,
                                         cusparseHandle_t handle, int algorithm, int m,
                                         const void *far_below, const void *below,
                                         const void *middle, const void *above,
                                         const void *far_above, const void *x, int batch,
                                         void *buffer_or_size);

/* blocks.c */
cusparseStatus_t sparse_csr2bsr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                cusparseDirection_t direction, int m, int n, cusparseMatDescr_t a,
                                const void *values, const int *offsets, const int *indices,
                                int block, cusparseMatDescr_t c, void *c_values, int *c_offsets,
                                int *c_indices);
cusparseStatus_t sparse_bsr2csr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                cusparseDirection_t direction, int m, int n, cusparseMatDescr_t a,
                                const void *values, const int *offsets, const int *indices,
                                int block, cusparseMatDescr_t c, void *c_values, int *c_offsets,
                                int *c_indices);
cusparseStatus_t sparse_gebsr2csr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                  cusparseDirection_t direction, int m, int n, cusparseMatDescr_t a,
                                  const void *values, const int *offsets, const int *indices,
                                  int high, int wide, cusparseMatDescr_t c, void *c_values,
                                  int *c_offsets, int *c_indices);
cusparseStatus_t sparse_csr2gebsr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                  cusparseDirection_t direction, int m, int n, cusparseMatDescr_t a,
                                  const void *values, const int *offsets, const int *indices,
                                  cusparseMatDescr_t c, void *c_values, int *c_offsets,
                                  int *c_indices, int high, int wide, void *buffer);
cusparseStatus_t sparse_gebsr2gebsr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                    cusparseDirection_t direction, int m, int n, int count,
                                    cusparseMatDescr_t a, const void *values, const int *offsets,
                                    const int *indices, int high, int wide, cusparseMatDescr_t c,
                                    void *c_values, int *c_offsets, int *c_indices, int c_high,
                                    int c_wide, void *buffer);
cusparseStatus_t sparse_gebsr2gebsc(const struct sparse_overload *overload, cusparseHandle_t handle,
                                    int m, int n, int count, const void *values, const int *offsets,
                                    const int *indices, int high, int wide, void *c_values,
                                    int *c_indices, int *c_offsets, cusparseAction_t action,
                                    cusparseIndexBase_t base, void *buffer);
cusparseStatus_t sparse_csr2gebsr_size(cusparseHandle_t handle, cusparseDirection_t direction,
                                       int m, int n, cusparseMatDescr_t a, const void *values,
                                       const int *offsets, const int *indices, int high, int wide,
                                       int *bytes);
cusparseStatus_t sparse_gebsr2gebsr_size(cusparseHandle_t handle, cusparseDirection_t direction,
                                         int m, int n, int count, cusparseMatDescr_t a,
                                         const void *values, const int *offsets, const int *indices,
                                         int high, int wide, int c_high, int c_wide, int *bytes);
cusparseStatus_t sparse_gebsr2gebsc_size(cusparseHandle_t handle, int m, int n, int count,
                                         const void *values, const int *offsets, const int *indices,
                                         int high, int wide, int *bytes);

/* context.c */
cusparseStatus_t sparse_destroy(const struct sparse_overload *overload, const void *handle);
cusparseStatus_t sparse_create_phases(void *handle);
cusparseStatus_t sparse_destroy_phases(void *handle);
cusparseStatus_t sparse_create_info(void *handle);
cusparseStatus_t sparse_destroy_info(void *handle);

/* convert.c */
cusparseStatus_t sparse_csr2csc(const struct sparse_overload *overload, cusparseHandle_t handle,
                                int m, int n, int count, const void *values, const int *offsets,
                                const int *indices, void *c_values, int *c_offsets, int *c_indices,
                                cudaDataType type, cusparseAction_t action,
                                cusparseIndexBase_t base, cusparseCsr2CscAlg_t algorithm,
                                void *buffer_or_size);
cusparseStatus_t sparse_nnz(const struct sparse_overload *overload, cusparseHandle_t handle,
                            cusparseDirection_t direction, int m, int n, cusparseMatDescr_t descr,
                            const void *a, int lda, int *lengths, int *total);

/* descriptors.c */
cusparseStatus_t sparse_create_blocked_ell(void *handle, int64_t rows, int64_t columns,
                                           int64_t block, int64_t width, const void *indices,
                                           const void *values, cusparseIndexType_t index_type,
                                           cusparseIndexBase_t base, cudaDataType type);
cusparseStatus_t sparse_create_sliced_ell(void *handle, int64_t rows, int64_t columns,
                                          int64_t count, int64_t stored, int64_t slice,
                                          const void *offsets, const void *indices,
                                          const void *values, cusparseIndexType_t offset_type,
                                          cusparseIndexType_t index_type, cusparseIndexBase_t base,
                                          cudaDataType type);
cusparseStatus_t sparse_get_blocked_ell(const void *handle, int64_t *rows, int64_t *columns,
                                        int64_t *block, int64_t *width, void *indices, void *values,
                                        cusparseIndexType_t *index_type, cusparseIndexBase_t *base,
                                        cudaDataType *type);
cusparseStatus_t sparse_create(const struct sparse_overload *overload, void *handle, int64_t rows,
                               int64_t columns, int64_t count, const void *major, const void *minor,
                               const void *values, cusparseIndexType_t major_type,
                               cusparseIndexType_t minor_type, cusparseIndexBase_t base,
                               cudaDataType type);
cusparseStatus_t sparse_create_coo(void *handle, int64_t rows, int64_t columns, int64_t count,
                                   const void *major, const void *minor, const void *values,
                                   cusparseIndexType_t index_type, cusparseIndexBase_t base,
                                   cudaDataType type);
cusparseStatus_t sparse_create_bsr(void *handle, int64_t rows, int64_t columns, int64_t count,
                                   int64_t block_rows, int64_t block_columns, const void *major,
                                   const void *minor, const void *values,
                                   cusparseIndexType_t major_type, cusparseIndexType_t minor_type,
                                   cusparseIndexBase_t base, cudaDataType type,
                                   cusparseOrder_t order);
cusparseStatus_t sparse_create_vector(void *handle, int64_t size, int64_t count,
                                      const void *indices, const void *values,
                                      cusparseIndexType_t index_type, cusparseIndexBase_t base,
                                      cudaDataType type);
cusparseStatus_t sparse_get(const struct sparse_overload *overload, const void *handle,
                            int64_t *rows, int64_t *columns, int64_t *count, void *major,
                            void *minor, void *values, cusparseIndexType_t *major_type,
                            cusparseIndexType_t *minor_type, cusparseIndexBase_t *base,
                            cudaDataType *type);
cusparseStatus_t sparse_get_coo(const void *handle, int64_t *rows, int64_t *columns, int64_t *count,
                                void *major, void *minor, void *values,
                                cusparseIndexType_t *index_type, cusparseIndexBase_t *base,
                                cudaDataType *type);
cusparseStatus_t sparse_get_vector(const void *handle, int64_t *size, int64_t *count, void *indices,
                                   void *values, cusparseIndexType_t *index_type,
                                   cusparseIndexBase_t *base, cudaDataType *type);
cusparseStatus_t sparse_set_pointers(const struct sparse_overload *overload, void *handle,
                                     void *major, void *minor, void *values);
cusparseStatus_t sparse_get_base(const struct sparse_overload *overload, const void *handle,
                                 cusparseIndexBase_t *base);
cusparseStatus_t sparse_create_dense(void *handle, int64_t rows, int64_t columns, int64_t leading,
                                     const void *values, cudaDataType type, cusparseOrder_t order);
cusparseStatus_t sparse_create_dense_vector(void *handle, int64_t size, const void *values,
                                            cudaDataType type);
cusparseStatus_t sparse_get_dense(const void *handle, int64_t *rows, int64_t *columns,
                                  int64_t *leading, void *values, cudaDataType *type,
                                  cusparseOrder_t *order);
cusparseStatus_t sparse_get_dense_vector(const void *handle, int64_t *size, void *values,
                                         cudaDataType *type);
cusparseStatus_t sparse_get_values(const struct sparse_overload *overload, const void *handle,
                                   void *values);
cusparseStatus_t sparse_set_values(const struct sparse_overload *overload, void *handle,
                                   void *values);

/* incomplete.c */
cusparseStatus_t sparse_incomplete_size(const struct sparse_overload *overload,
                                        cusparseHandle_t handle, int order, int count,
                                        cusparseMatDescr_t descr, const void *values,
                                        const int *offsets, const int *indices, void *info,
                                        int *bytes);
cusparseStatus_t sparse_incomplete_blocks_size(const struct sparse_overload *overload,
                                               cusparseHandle_t handle,
                                               cusparseDirection_t direction, int order, int count,
                                               cusparseMatDescr_t descr, const void *values,
                                               const int *offsets, const int *indices, int block,
                                               void *info, int *bytes);
cusparseStatus_t sparse_incomplete(const struct sparse_overload *overload, cusparseHandle_t handle,
                                   int order, int count, cusparseMatDescr_t descr,
                                   const void *values, const int *offsets, const int *indices,
                                   void *info, cusparseSolvePolicy_t policy, void *buffer);
cusparseStatus_t sparse_incomplete_blocks(const struct sparse_overload *overload,
                                          cusparseHandle_t handle, cusparseDirection_t direction,
                                          int order, int count, cusparseMatDescr_t descr,
                                          const void *values, const int *offsets,
                                          const int *indices, int block, void *info,
                                          cusparseSolvePolicy_t policy, void *buffer);
cusparseStatus_t sparse_numeric_boost(const struct sparse_overload *overload,
                                      cusparseHandle_t handle, void *info, int enabled,
                                      const double *tolerance, const void *value);

/* spgemm.c */
cusparseStatus_t sparse_csrgeam(const struct sparse_overload *overload, cusparseHandle_t handle,
                                int m, int n, const void *alpha, cusparseMatDescr_t a, int a_count,
                                const void *a_values, const int *a_offsets, const int *a_indices,
                                const void *beta, cusparseMatDescr_t b, int b_count,
                                const void *b_values, const int *b_offsets, const int *b_indices,
                                cusparseMatDescr_t c, const void *c_values, const int *c_offsets,
                                const int *c_indices, void *buffer_or_size);

/* zero_pivot.c */
cusparseStatus_t sparse_zero_pivot(cusparseHandle_t handle, void *info, int *position);

/* product.c */
cusparseStatus_t sparse_gemvi_size(cusparseHandle_t handle, cusparseOperation_t operation, int m,
                                   int n, int count, int *bytes);
cusparseStatus_t sparse_gemvi(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseOperation_t operation, int m, int n, const void *alpha,
                              const void *a, int lda, int count, const void *values,
                              const int *indices, const void *beta, void *y,
                              cusparseIndexBase_t base, void *buffer);
cusparseStatus_t sparse_spmv(const struct sparse_overload *overload, cusparseHandle_t handle,
                             cusparseOperation_t op_a, const void *alpha,
                             cusparseConstSpMatDescr_t a, cusparseConstDnVecDescr_t x,
                             const void *beta, cusparseDnVecDescr_t y, cudaDataType compute,
                             cusparseSpMVAlg_t algorithm, void *buffer_or_size);
cusparseStatus_t sparse_spmm(const struct sparse_overload *overload, cusparseHandle_t handle,
                             cusparseOperation_t op_a, cusparseOperation_t op_b, const void *alpha,
                             cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t b,
                             const void *beta, cusparseDnMatDescr_t c, cudaDataType compute,
                             cusparseSpMMAlg_t algorithm, void *buffer_or_size);
cusparseStatus_t sparse_sddmm(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseOperation_t op_a, cusparseOperation_t op_b, const void *alpha,
                              cusparseConstDnMatDescr_t a, cusparseConstDnMatDescr_t b,
                              const void *beta, cusparseSpMatDescr_t c, cudaDataType compute,
                              cusparseSDDMMAlg_t algorithm, void *buffer_or_size);
cusparseStatus_t sparse_bsrmm(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a,
                              cusparseOperation_t op_b, int rows, int n, int columns, int count,
                              const void *alpha, cusparseMatDescr_t descr, const void *values,
                              const int *offsets, const int *indices, int block, const void *b,
                              int ldb, const void *beta, void *c, int ldc);
cusparseStatus_t sparse_bsrmv(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a, int rows,
                              int columns, int count, const void *alpha, cusparseMatDescr_t descr,
                              const void *values, const int *offsets, const int *indices, int block,
                              const void *x, const void *beta, void *y);

/* sort.c */
cusparseStatus_t sparse_csru2csr_size(cusparseHandle_t handle, int m, int n, int count,
                                      void *values, const int *offsets, int *indices, void *info,
                                      size_t *bytes);
cusparseStatus_t sparse_csru2csr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                 int m, int n, int count, cusparseMatDescr_t descr, void *values,
                                 const int *offsets, int *indices, void *info, void *buffer);
cusparseStatus_t sparse_csr2csru(const struct sparse_overload *overload, cusparseHandle_t handle,
                                 int m, int n, int count, cusparseMatDescr_t descr, void *values,
                                 const int *offsets, int *indices, void *info, void *buffer);
cusparseStatus_t sparse_sort_size(cusparseHandle_t handle, int m, int n, int count,
                                  const int *major, const int *minor, size_t *bytes);

/* triangular.c */
cusparseStatus_t sparse_update_matrix(cusparseHandle_t handle, void *descriptor, void *values,
                                      unsigned part);
cusparseStatus_t sparse_spsv_prepare(const struct sparse_overload *overload,
                                     cusparseHandle_t handle, cusparseOperation_t op_a,
                                     const void *alpha, cusparseConstSpMatDescr_t a,
                                     cusparseConstDnVecDescr_t x, cusparseDnVecDescr_t y,
                                     cudaDataType compute, cusparseSpSVAlg_t algorithm,
                                     cusparseSpSVDescr_t descriptor, void *buffer_or_size);
cusparseStatus_t sparse_spsm_prepare(const struct sparse_overload *overload,
                                     cusparseHandle_t handle, cusparseOperation_t op_a,
                                     cusparseOperation_t op_b, const void *alpha,
                                     cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t b,
                                     cusparseDnMatDescr_t c, cudaDataType compute,
                                     cusparseSpSMAlg_t algorithm, cusparseSpSMDescr_t descriptor,
                                     void *buffer_or_size);
cusparseStatus_t sparse_bsrsv_size(const struct sparse_overload *overload, cusparseHandle_t handle,
                                   cusparseDirection_t direction, cusparseOperation_t op_a,
                                   int order, int count, cusparseMatDescr_t descr,
                                   const void *values, const int *offsets, const int *indices,
                                   int block, void *info, int *bytes);
cusparseStatus_t sparse_bsrsv_analysis(const struct sparse_overload *overload,
                                       cusparseHandle_t handle, cusparseDirection_t direction,
                                       cusparseOperation_t op_a, int order, int count,
                                       cusparseMatDescr_t descr, const void *values,
                                       const int *offsets, const int *indices, int block,
                                       void *info, cusparseSolvePolicy_t policy, void *buffer);
cusparseStatus_t sparse_bsrsv(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a, int order,
                              int count, const void *alpha, cusparseMatDescr_t descr,
                              const void *values, const int *offsets, const int *indices, int block,
                              void *info, const void *b, void *x, cusparseSolvePolicy_t policy,
                              void *buffer);
cusparseStatus_t sparse_bsrsm_size(const struct sparse_overload *overload, cusparseHandle_t handle,
                                   cusparseDirection_t direction, cusparseOperation_t op_a,
                                   cusparseOperation_t op_x, int order, int n, int count,
                                   cusparseMatDescr_t descr, const void *values, const int *offsets,
                                   const int *indices, int block, void *info, int *bytes);
cusparseStatus_t sparse_bsrsm_analysis(const struct sparse_overload *overload,
                                       cusparseHandle_t handle, cusparseDirection_t direction,
                                       cusparseOperation_t op_a, cusparseOperation_t op_x,
                                       int order, int n, int count, cusparseMatDescr_t descr,
                                       const void *values, const int *offsets, const int *indices,
                                       int block, void *info, cusparseSolvePolicy_t policy,
                                       void *buffer);
cusparseStatus_t sparse_bsrsm(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a,
                              cusparseOperation_t op_x, int order, int n, int count,
                              const void *alpha, cusparseMatDescr_t descr, const void *values,
                              const int *offsets, const int *indices, int block, void *info,
                              const void *b, int ldb, void *x, int ldx,
                              cusparseSolvePolicy_t policy, void *buffer);
