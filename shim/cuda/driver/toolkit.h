/* The prototypes from which the driver's wrappers are generated. */
#pragma once

/* Declares every version of every function under its own name, where a program sees only one. */
#define __CUDA_API_VERSION_INTERNAL /* NOLINT(bugprone-reserved-identifier) */
#include <cuda.h>
#include <cudaTypedefs.h>

/* The toolkit declares these in a header that comes in a separate package. */

CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

#if CUDA_VERSION >= 13000
/* These calls came after CUDA 13.0, whose headers lack them. */
CUresult drv_cuDevSmResourceSplit(CUdevResource *parts, unsigned count, const CUdevResource *whole,
                                  CUdevResource *rest, unsigned flags, void *requests);
CUresult drv_cuStreamGetDevResource(CUstream handle, CUdevResource *share, CUdevResourceType type);
CUresult drv_cuFuncGetParamCount(CUfunction function, size_t *count);
CUresult drv_cuKernelGetParamCount(CUkernel function, size_t *count);
CUresult drv_cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void *data, unsigned mode);
CUresult drv_cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                                         CUmemcpyAttributes *attributes, CUstream handle);
CUresult drv_cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *box, unsigned long long flags,
                                           CUstream handle);
CUresult drv_cuGraphGetId(CUgraph graph, unsigned *id);
CUresult drv_cuGraphExecGetId(CUgraphExec exec, unsigned *id);
CUresult drv_cuGraphNodeGetContainingGraph(CUgraphNode node, CUgraph *graph);
CUresult drv_cuGraphNodeGetLocalId(CUgraphNode node, unsigned *id);
CUresult drv_cuGraphNodeGetToolsId(CUgraphNode node, unsigned long long *id);
CUresult drv_cuGraphNodeGetParams(CUgraphNode node, CUgraphNodeParams *any);
CUresult cuGraphAddNode_v3(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                           const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *any);
CUresult cuGraphNodeSetParams_v2(CUgraphNode node, CUgraphNodeParams *any);
#endif
