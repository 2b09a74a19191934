/* Declares the runtime's types and calls from releases after CUDA 13.0, for builds with an older
 * toolkit. */
#pragma once

#include <cuda_runtime.h>

#if CUDART_VERSION < 13020
extern "C" {
cudaError_t cudaFuncGetParamCount(const void *, size_t *);
cudaError_t cudaLaunchHostFunc_v2(cudaStream_t, cudaHostFn_t, void *, unsigned);
cudaError_t cudaMemcpyWithAttributesAsync(void *, const void *, size_t, cudaMemcpyAttributes *,
                                          cudaStream_t);
cudaError_t cudaMemcpy3DWithAttributesAsync(cudaMemcpy3DBatchOp *, unsigned long long,
                                            cudaStream_t);
cudaError_t cudaGraphNodeGetParams(cudaGraphNode_t, cudaGraphNodeParams *);
}
#endif

#if CUDART_VERSION < 13010
typedef struct Context *cudaExecutionContext_t;
typedef struct Description *cudaDevResourceDesc_t;
constexpr int cudaDevResourceTypeSm = 1;
constexpr auto cudaErrorStreamDetached = (cudaError_t)917;

struct cudaDevResource {
    int type;
    char hidden[92];
    struct {
        unsigned smCount, rest[11];
    } sm;
};

struct cudaDevSmResourceGroupParams {
    unsigned smCount, rest[15];
};

extern "C" {
cudaError_t cudaGraphConditionalHandleCreate_v2(cudaGraphConditionalHandle *, cudaGraph_t,
                                                cudaExecutionContext_t, unsigned, unsigned);
cudaError_t cudaGraphNodeGetContainingGraph(cudaGraphNode_t, cudaGraph_t *);
cudaError_t cudaGraphNodeGetLocalId(cudaGraphNode_t, unsigned *);
cudaError_t cudaGraphNodeGetToolsId(cudaGraphNode_t, unsigned long long *);
cudaError_t cudaGraphGetId(cudaGraph_t, unsigned *);
cudaError_t cudaGraphExecGetId(cudaGraphExec_t, unsigned *);
cudaError_t cudaDeviceGetDevResource(int, cudaDevResource *, int);
cudaError_t cudaStreamGetDevResource(cudaStream_t, cudaDevResource *, int);
cudaError_t cudaDevSmResourceSplitByCount(cudaDevResource *, unsigned *, const cudaDevResource *,
                                          cudaDevResource *, unsigned, unsigned);
cudaError_t cudaDevSmResourceSplit(cudaDevResource *, unsigned, const cudaDevResource *,
                                   cudaDevResource *, unsigned, cudaDevSmResourceGroupParams *);
cudaError_t cudaDevResourceGenerateDesc(cudaDevResourceDesc_t *, cudaDevResource *, unsigned);
cudaError_t cudaGreenCtxCreate(cudaExecutionContext_t *, cudaDevResourceDesc_t, int, unsigned);
cudaError_t cudaDeviceGetExecutionCtx(cudaExecutionContext_t *, int);
cudaError_t cudaExecutionCtxDestroy(cudaExecutionContext_t);
cudaError_t cudaExecutionCtxGetDevice(int *, cudaExecutionContext_t);
cudaError_t cudaExecutionCtxGetId(cudaExecutionContext_t, unsigned long long *);
cudaError_t cudaExecutionCtxGetDevResource(cudaExecutionContext_t, cudaDevResource *, int);
cudaError_t cudaExecutionCtxStreamCreate(cudaStream_t *, cudaExecutionContext_t, unsigned, int);
cudaError_t cudaExecutionCtxRecordEvent(cudaExecutionContext_t, cudaEvent_t);
cudaError_t cudaExecutionCtxWaitEvent(cudaExecutionContext_t, cudaEvent_t);
cudaError_t cudaExecutionCtxSynchronize(cudaExecutionContext_t);
}
#endif
