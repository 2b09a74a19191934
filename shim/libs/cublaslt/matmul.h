#pragma once

#include "shim/libs/cublaslt/descriptors.h"
#include "shim/libs/framework/workspace.h"

/* A matmul apart from its data. */
struct problem {
    struct matmul matmul;
    struct layout a, b, c, d;
};

bool matmul_has_types(cublasComputeType_t compute, enum element scale, enum element a,
                      enum element b, enum element c, enum element d);

/* Fails as the matmul itself would. */
cublasStatus_t matmul_describe(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor,
                               cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                               cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                               struct problem *problem);

/* What the matmul would use of a workspace that is large enough. */
static inline size_t matmul_workspace_size(const struct problem *problem)
{
    return workspace_size_for((double)problem->d.rows * problem->d.columns);
}

/* The workspace that the heuristic gave this algorithm, without which it does not run. */
cublasStatus_t algorithm_workspace_size(const cublasLtMatmulAlgo_t *algorithm, size_t *size);
