/* The functions that each serve several entry points, as implemented.list says. */
#pragma once

#include "shim/device/handle.h"
#include "shim/libs/backend/elements.h"
#include "shim/libs/cusparse/toolkit.h"

enum incomplete_phase { PHASE_ANALYSIS, PHASE_ILU, PHASE_IC };
/* The last parameter is a buffer for the one, and the place for its size for the other. */
enum banded_call { BANDED_SOLVE, BANDED_SIZE };

/* banded.c */
cusparseStatus_t sparse_gtsv(enum banded_call call, enum element type, cusparseHandle_t handle,
                             int m, int n, const void *below, const void *middle, const void *above,
                             const void *b, int ldb, void *last);
cusparseStatus_t sparse_gtsv_strided(enum banded_call call, enum element type,
                                     cusparseHandle_t handle, int m, const void *below,
                                     const void *middle, const void *above, const void *x,
                                     int batch, int stride, void *last);
cusparseStatus_t sparse_gtsv_interleaved(enum banded_call call, enum element type,
                                         cusparseHandle_t handle, int algorithm, int m,
                                         const void *below, const void *middle, const void *above,
                                         const void *x, int batch, void *last);
cusparseStatus_t sparse_gpsv_interleaved(enum banded_call call, enum element type,
                                         cusparseHandle_t handle, int algorithm, int m,
                                         const void *far_below, const void *below,
                                         const void *middle, const void *above,
                                         const void *far_above, const void *x, int batch,
                                         void *last);

/* context.c */
cusparseStatus_t sparse_destroy(enum handle_kind kind, const void *handle);
cusparseStatus_t sparse_create_phases(void *handle);
cusparseStatus_t sparse_destroy_phases(void *handle);
cusparseStatus_t sparse_create_report(void *handle);
cusparseStatus_t sparse_destroy_report(void *handle);

/* convert.c */
cusparseStatus_t sparse_nnz(enum element type, cusparseHandle_t handle,
                            cusparseDirection_t direction, int m, int n, cusparseMatDescr_t traits,
                            const void *a, int lda, int *lengths, int *total);

/* descriptors.c */
cusparseStatus_t sparse_create(cusparseFormat_t format, void *handle, int64_t rows, int64_t columns,
                               int64_t count, const void *major, const void *minor,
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
cusparseStatus_t sparse_get(cusparseFormat_t format, const void *handle, int64_t *rows,
                            int64_t *columns, int64_t *count, void *major, void *minor,
                            void *values, cusparseIndexType_t *major_type,
                            cusparseIndexType_t *minor_type, cusparseIndexBase_t *base,
                            cudaDataType *type);
cusparseStatus_t sparse_get_coo(const void *handle, int64_t *rows, int64_t *columns, int64_t *count,
                                void *major, void *minor, void *values,
                                cusparseIndexType_t *index_type, cusparseIndexBase_t *base,
                                cudaDataType *type);
cusparseStatus_t sparse_get_vector(const void *handle, int64_t *size, int64_t *count, void *indices,
                                   void *values, cusparseIndexType_t *index_type,
                                   cusparseIndexBase_t *base, cudaDataType *type);
cusparseStatus_t sparse_set_pointers(cusparseFormat_t format, void *handle, void *major,
                                     void *minor, void *values);
cusparseStatus_t sparse_get_base(enum handle_kind kind, const void *handle,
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
cusparseStatus_t sparse_get_values(enum handle_kind kind, const void *handle, void *values);
cusparseStatus_t sparse_set_values(enum handle_kind kind, void *handle, void *values);

/* incomplete.c */
cusparseStatus_t sparse_incomplete_size(enum element type, cusparseHandle_t handle, int order,
                                        int count, cusparseMatDescr_t traits, const void *values,
                                        const int *offsets, const int *indices, void *info,
                                        int *bytes);
cusparseStatus_t sparse_incomplete_blocks_size(enum element type, cusparseHandle_t handle,
                                               cusparseDirection_t direction, int order, int count,
                                               cusparseMatDescr_t traits, const void *values,
                                               const int *offsets, const int *indices, int block,
                                               void *info, int *bytes);
cusparseStatus_t sparse_incomplete(enum incomplete_phase phase, enum element type,
                                   cusparseHandle_t handle, int order, int count,
                                   cusparseMatDescr_t traits, const void *values,
                                   const int *offsets, const int *indices, void *info,
                                   cusparseSolvePolicy_t policy, void *buffer);
cusparseStatus_t sparse_incomplete_blocks(enum incomplete_phase phase, enum element type,
                                          cusparseHandle_t handle, cusparseDirection_t direction,
                                          int order, int count, cusparseMatDescr_t traits,
                                          const void *values, const int *offsets,
                                          const int *indices, int block, void *info,
                                          cusparseSolvePolicy_t policy, void *buffer);
cusparseStatus_t sparse_numeric_boost(enum element type, cusparseHandle_t handle, void *info,
                                      int enabled, const double *tolerance, const void *value);

/* spgemm.c */
cusparseStatus_t sparse_csrgeam_size(enum element type, cusparseHandle_t handle, int m, int n,
                                     const void *alpha, cusparseMatDescr_t a, int a_count,
                                     const void *a_values, const int *a_offsets,
                                     const int *a_indices, const void *beta, cusparseMatDescr_t b,
                                     int b_count, const void *b_values, const int *b_offsets,
                                     const int *b_indices, cusparseMatDescr_t c,
                                     const void *c_values, const int *c_offsets,
                                     const int *c_indices, size_t *bytes);
cusparseStatus_t sparse_csrgeam(enum element type, cusparseHandle_t handle, int m, int n,
                                const void *alpha, cusparseMatDescr_t a, int a_count,
                                const void *a_values, const int *a_offsets, const int *a_indices,
                                const void *beta, cusparseMatDescr_t b, int b_count,
                                const void *b_values, const int *b_offsets, const int *b_indices,
                                cusparseMatDescr_t c, const void *c_values, const int *c_offsets,
                                const int *c_indices, void *buffer);

/* zero_pivot.c */
cusparseStatus_t sparse_zero_pivot(cusparseHandle_t handle, void *info, int *position);

/* product.c */
cusparseStatus_t sparse_bsrmm(enum element type, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a,
                              cusparseOperation_t op_b, int rows, int n, int columns, int count,
                              const void *alpha, cusparseMatDescr_t traits, const void *values,
                              const int *offsets, const int *indices, int block, const void *b,
                              int ldb, const void *beta, void *c, int ldc);
cusparseStatus_t sparse_bsrmv(enum element type, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a, int rows,
                              int columns, int count, const void *alpha, cusparseMatDescr_t traits,
                              const void *values, const int *offsets, const int *indices, int block,
                              const void *x, const void *beta, void *y);

/* sort.c */
cusparseStatus_t sparse_sort_size(cusparseHandle_t handle, int m, int n, int count,
                                  const int *major, const int *minor, size_t *bytes);

/* triangular.c */
cusparseStatus_t sparse_bsrsv_size(enum element type, cusparseHandle_t handle,
                                   cusparseDirection_t direction, cusparseOperation_t op_a,
                                   int order, int count, cusparseMatDescr_t traits,
                                   const void *values, const int *offsets, const int *indices,
                                   int block, void *info, int *bytes);
cusparseStatus_t sparse_bsrsv_analysis(enum element type, cusparseHandle_t handle,
                                       cusparseDirection_t direction, cusparseOperation_t op_a,
                                       int order, int count, cusparseMatDescr_t traits,
                                       const void *values, const int *offsets, const int *indices,
                                       int block, void *info, cusparseSolvePolicy_t policy,
                                       void *buffer);
cusparseStatus_t sparse_bsrsv(enum element type, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a, int order,
                              int count, const void *alpha, cusparseMatDescr_t traits,
                              const void *values, const int *offsets, const int *indices, int block,
                              void *info, const void *b, void *x, cusparseSolvePolicy_t policy,
                              void *buffer);
cusparseStatus_t sparse_bsrsm_size(enum element type, cusparseHandle_t handle,
                                   cusparseDirection_t direction, cusparseOperation_t op_a,
                                   cusparseOperation_t op_x, int order, int n, int count,
                                   cusparseMatDescr_t traits, const void *values,
                                   const int *offsets, const int *indices, int block, void *info,
                                   int *bytes);
cusparseStatus_t sparse_bsrsm_analysis(enum element type, cusparseHandle_t handle,
                                       cusparseDirection_t direction, cusparseOperation_t op_a,
                                       cusparseOperation_t op_x, int order, int n, int count,
                                       cusparseMatDescr_t traits, const void *values,
                                       const int *offsets, const int *indices, int block,
                                       void *info, cusparseSolvePolicy_t policy, void *buffer);
cusparseStatus_t sparse_bsrsm(enum element type, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a,
                              cusparseOperation_t op_x, int order, int n, int count,
                              const void *alpha, cusparseMatDescr_t traits, const void *values,
                              const int *offsets, const int *indices, int block, void *info,
                              const void *b, int ldb, void *x, int ldx,
                              cusparseSolvePolicy_t policy, void *buffer);
