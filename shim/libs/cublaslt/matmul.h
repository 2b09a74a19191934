/* The checked description of a cublasLtMatmul, which the matmul and the heuristics share. */
#pragma once

#include "shim/libs/cublaslt/descriptors.h"
#include "shim/libs/framework/workspace.h"

/* Copies of a matmul's descriptors, without the addresses of its data. */
struct lt_problem {
    struct lt_matmul matmul;
    struct lt_layout a, b, c, d;
};

bool matmul_has_types(cublasComputeType_t compute, enum element scale, enum element a,
                      enum element b, enum element c, enum element d);

/* Reads the descriptors into `problem`, and checks them as the matmul itself does. */
void matmul_describe(struct libcall *call, cublasLtMatmulDesc_t descriptor,
                     cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                     cublasLtMatrixLayout_t d, struct lt_problem *problem);

/* What the matmul would use of a workspace that is large enough. */
static inline size_t matmul_workspace_size(const struct lt_problem *problem)
{
    return workspace_size_for((double)problem->d.rows * problem->d.columns);
}

/* Gives the size of the workspace that the heuristic promised this algorithm. The matmul fails with
 * less. */
cublasStatus_t algorithm_workspace_size(const cublasLtMatmulAlgo_t *algorithm, size_t *size);
