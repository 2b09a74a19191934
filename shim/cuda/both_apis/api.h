/* The calls that the runtime and the driver define almost alike are written once, in this folder,
 * and compiled into both faces (into the driver's with FOR_DRIVER defined). This header supplies
 * the names and types of the API that is being compiled. */
#pragma once

/* ENTRY(cudaGraphCreate, cuGraphCreate) is the function that implements the call in this face:
 * rt_cudaGraphCreate or drv_cuGraphCreate. RUNTIME_OR_DRIVER chooses a type or any other name. */
#ifdef FOR_DRIVER

#include "shim/cuda/driver/common.h"

#define RUNTIME_OR_DRIVER(runtime, driver) driver
#define ENTRY(runtime, driver) drv_##driver
#define IS_CUDA_13 1

#else

#include "shim/cuda/runtime/common.h"
#include "shim/device/enter.h"

#define RUNTIME_OR_DRIVER(runtime, driver) runtime
#define ENTRY(runtime, driver) rt_##runtime
#define IS_CUDA_13 (CUDART_VERSION >= 13000)

#endif

/* CUDA 12 added _v2 and _v3 versions of some calls, which take edge data or a location. The runtime
 * of CUDA 13 gave those versions the plain names, and dropped the older signatures. The driver kept
 * all of them. ENTRY_BY_RELEASE is ENTRY for the newest version of such a call. */
#if defined FOR_DRIVER
#define HAS_CUDA_12_SIGNATURES
#define ENTRY_BY_RELEASE(runtime_12, runtime_13, driver) drv_##driver
#elif IS_CUDA_13
#define ENTRY_BY_RELEASE(runtime_12, runtime_13, driver) rt_##runtime_13
#else
#define HAS_CUDA_12_SIGNATURES
#define ENTRY_BY_RELEASE(runtime_12, runtime_13, driver) rt_##runtime_12
#endif

/* Find the calling thread's device, or the stream behind a handle, by the rules of this API. */
#define find_device RUNTIME_OR_DRIVER(device_enter, driver_device)
#define find_stream RUNTIME_OR_DRIVER(stream_enter, driver_stream)

typedef RUNTIME_OR_DRIVER(cudaError_t, CUresult) api_result;
typedef RUNTIME_OR_DRIVER(void *, CUdeviceptr) api_address;
typedef RUNTIME_OR_DRIVER(unsigned long long, cuuint64_t) api_uint64;
typedef RUNTIME_OR_DRIVER(cudaStream_t, CUstream) api_stream;
typedef RUNTIME_OR_DRIVER(cudaEvent_t, CUevent) api_event;
typedef RUNTIME_OR_DRIVER(cudaGraphEdgeData, CUgraphEdgeData) api_edge_data;
typedef RUNTIME_OR_DRIVER(struct cudaGraphNodeParams, CUgraphNodeParams) api_node_parameters;
