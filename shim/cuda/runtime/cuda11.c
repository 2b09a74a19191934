/* CUDA 11's versions of the runtime calls whose parameters or structures changed in CUDA 12 while
 * their names did not. */
#include "shim/cuda/runtime/common.h"
#include "shim/device/graph/graph.h"

#if CUDART_VERSION < 13000

/* Each of CUDA 11's structures is the start of CUDA 12's. */
enum {
    FUNCTION_ATTRIBUTES_SIZE = offsetof(struct cudaFuncAttributes, clusterDimMustBeSet),
    TEXTURE_DESCRIPTION_SIZE = offsetof(struct cudaTextureDesc, seamlessCubemap),
};

cudaError_t rt_cudaFuncGetAttributes_cuda11(void *attributes, const void *stub)
{
    struct cudaFuncAttributes whole;
    REQUIRE(attributes);
    TRY(rt_cudaFuncGetAttributes(&whole, stub));
    memcpy(attributes, &whole, FUNCTION_ATTRIBUTES_SIZE);
    return cudaSuccess;
}

cudaError_t rt_cudaCreateTextureObject_cuda11(cudaTextureObject_t *texture,
                                              const struct cudaResourceDesc *resource,
                                              const void *sampling,
                                              const struct cudaResourceViewDesc *view)
{
    struct cudaTextureDesc whole = {0};
    if (sampling)
        memcpy(&whole, sampling, TEXTURE_DESCRIPTION_SIZE);
    return rt_cudaCreateTextureObject(texture, resource, sampling ? &whole : NULL, view);
}

cudaError_t rt_cudaGetTextureObjectTextureDesc_cuda11(void *sampling, cudaTextureObject_t texture)
{
    struct cudaTextureDesc whole;
    REQUIRE(sampling);
    TRY(rt_cudaGetTextureObjectTextureDesc(&whole, texture));
    memcpy(sampling, &whole, TEXTURE_DESCRIPTION_SIZE);
    return cudaSuccess;
}

cudaError_t rt_cudaGraphInstantiate_cuda11(cudaGraphExec_t *exec, cudaGraph_t graph,
                                           cudaGraphNode_t *error_node, char *log, size_t capacity)
{
    if (error_node)
        *error_node = NULL;
    if (log && capacity)
        *log = '\0';
    return rt_cudaGraphInstantiate(exec, graph, 0);
}

cudaError_t rt_cudaGraphExecUpdate_cuda11(cudaGraphExec_t exec, cudaGraph_t graph,
                                          cudaGraphNode_t *error_node,
                                          enum cudaGraphExecUpdateResult *outcome)
{
    cudaGraphExecUpdateResultInfo report = {.result = cudaGraphExecUpdateError};
    REQUIRE(outcome);
    cudaError_t error = result_of(exec_update(exec, graph, (struct update_report *)&report));
    if (error_node)
        *error_node = report.errorNode;
    *outcome = report.result;
    return error;
}

cudaError_t rt_cudaGetDriverEntryPoint_cuda11(unsigned own_version, const char *name,
                                              void **function, unsigned long long flags)
{
    TRY(rt_cudaGetDriverEntryPoint(own_version, name, function, flags, NULL));
    return *function ? cudaSuccess : cudaErrorSymbolNotFound;
}

#endif
