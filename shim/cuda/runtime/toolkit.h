/* The prototypes from which the runtime's wrappers are generated: those of the toolkit's headers,
 * and those that the headers leave out. */
#pragma once

#include <cuda_runtime_api.h>

/* Compilers call these from the code that they generate. */

void **rt___cudaRegisterFatBinary(void *wrapper);
void rt___cudaRegisterFatBinaryEnd(void **handle);
void rt___cudaUnregisterFatBinary(void **handle);
char rt___cudaInitModule(void **handle);
void rt___cudaRegisterFunction(void **handle, const char *host_function, char *device_function,
                               const char *name, int thread_limit, uint3 *thread, uint3 *block,
                               dim3 *block_size, dim3 *grid_size, int *warp_size);
void rt___cudaRegisterVar(void **handle, char *host_variable, char *device_address,
                          const char *name, int external, size_t size, int constant, int global);
void rt___cudaRegisterManagedVar(void **handle, void **host_pointer, char *device_address,
                                 const char *name, int external, size_t size, int constant,
                                 int global);
void rt___cudaRegisterHostVar(void **handle, const char *name, char *host_variable, size_t size);

unsigned rt___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                        cudaStream_t stream);
cudaError_t rt___cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                          void *stream);
cudaError_t rt___cudaGetKernel(cudaKernel_t *kernel, const void *host_function);
cudaError_t rt___cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **args,
                                  size_t shared_bytes, cudaStream_t stream);

/* The toolkit declares these in a header that comes in a separate package. */

cudaError_t rt_cudaProfilerStart(void);
cudaError_t rt_cudaProfilerStop(void);

#if CUDART_VERSION >= 13000
/* These calls came after CUDA 13.0, whose headers lack their types. */
cudaError_t rt_cudaDeviceGetDevResource(int ordinal, void *share, int type);
cudaError_t rt_cudaExecutionCtxGetDevResource(void *handle, void *share, int type);
cudaError_t rt_cudaStreamGetDevResource(cudaStream_t handle, void *share, int type);
cudaError_t rt_cudaDevSmResourceSplitByCount(void *parts, unsigned *count, const void *whole,
                                             void *rest, unsigned flags, unsigned least);
cudaError_t rt_cudaDevSmResourceSplit(void *parts, unsigned count, const void *whole, void *rest,
                                      unsigned flags, void *requests);
cudaError_t rt_cudaDevResourceGenerateDesc(void **description, void *shares, unsigned count);
cudaError_t rt_cudaGreenCtxCreate(void **handle, void *description, int ordinal, unsigned flags);
cudaError_t rt_cudaExecutionCtxDestroy(void *handle);
cudaError_t rt_cudaDeviceGetExecutionCtx(void **handle, int ordinal);
cudaError_t rt_cudaExecutionCtxGetDevice(int *ordinal, void *handle);
cudaError_t rt_cudaExecutionCtxGetId(void *handle, unsigned long long *id);
cudaError_t rt_cudaExecutionCtxStreamCreate(cudaStream_t *stream, void *handle, unsigned flags,
                                            int priority);
cudaError_t rt_cudaExecutionCtxSynchronize(void *handle);
cudaError_t rt_cudaExecutionCtxRecordEvent(void *handle, cudaEvent_t event);
cudaError_t rt_cudaExecutionCtxWaitEvent(void *handle, cudaEvent_t event);
cudaError_t rt_cudaGraphConditionalHandleCreate_v2(cudaGraphConditionalHandle *handle,
                                                   cudaGraph_t graph, void *context,
                                                   unsigned initial, unsigned flags);
cudaError_t rt_cudaGraphNodeGetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *any);
cudaError_t rt_cudaGraphNodeGetContainingGraph(cudaGraphNode_t node, cudaGraph_t *graph);
cudaError_t rt_cudaGraphGetId(cudaGraph_t graph, unsigned *id);
cudaError_t rt_cudaGraphExecGetId(cudaGraphExec_t exec, unsigned *id);
cudaError_t rt_cudaGraphNodeGetLocalId(cudaGraphNode_t node, unsigned *id);
cudaError_t rt_cudaGraphNodeGetToolsId(cudaGraphNode_t node, unsigned long long *id);
cudaError_t rt_cudaLaunchHostFunc_v2(cudaStream_t stream, cudaHostFn_t function, void *data,
                                     unsigned mode);
cudaError_t rt_cudaFuncGetParamCount(const void *stub, size_t *count);
cudaError_t rt_cudaMemcpyWithAttributesAsync(void *to, const void *from, size_t size,
                                             struct cudaMemcpyAttributes *attributes,
                                             cudaStream_t handle);
cudaError_t rt_cudaMemcpy3DWithAttributesAsync(struct cudaMemcpy3DBatchOp *box,
                                               unsigned long long flags, cudaStream_t handle);
#else
/* CUDA 12's headers define these names as macros for the _v2 versions. */
cudaError_t rt_cudaGetDeviceProperties(struct cudaDeviceProp *properties, int ordinal);
cudaError_t rt_cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                        unsigned long long *id);

/* CUDA 11's versions, in cuda11.c. CUDA 12's headers lack their structures. */
cudaError_t rt_cudaFuncGetAttributes_cuda11(void *attributes, const void *stub);
cudaError_t rt_cudaCreateTextureObject_cuda11(cudaTextureObject_t *texture,
                                              const struct cudaResourceDesc *resource,
                                              const void *sampling,
                                              const struct cudaResourceViewDesc *view);
cudaError_t rt_cudaGetTextureObjectTextureDesc_cuda11(void *sampling, cudaTextureObject_t texture);
cudaError_t rt_cudaGraphInstantiate_cuda11(cudaGraphExec_t *exec, cudaGraph_t graph,
                                           cudaGraphNode_t *error_node, char *log, size_t capacity);
cudaError_t rt_cudaGraphExecUpdate_cuda11(cudaGraphExec_t exec, cudaGraph_t graph,
                                          cudaGraphNode_t *error_node,
                                          enum cudaGraphExecUpdateResult *outcome);
cudaError_t rt_cudaGetDriverEntryPoint_cuda11(unsigned own_version, const char *name,
                                              void **function, unsigned long long flags);
#endif
