/* The calls that the runtime and the driver spell almost alike are written once, in this folder,
 * and compiled into both faces. ENTRY(GraphCreate) is rt_cudaGraphCreate or drv_cuGraphCreate. */
#pragma once

#ifdef FOR_DRIVER

#include "shim/cuda/driver/common.h"

#define EITHER(runtime, driver) driver
#define ENTRY(name) drv_cu##name
#define IS_CUDA_13 1

#else

#include "shim/cuda/runtime/common.h"

#define EITHER(runtime, driver) runtime
#define ENTRY(name) rt_cuda##name
#define IS_CUDA_13 (CUDART_VERSION >= 13000)

static inline cudaError_t result_of(enum status status)
{
    return error_of(status);
}

#endif

/* The runtime of CUDA 13 gave the plain names to the forms that take edge data or a location. */
#if defined FOR_DRIVER || !IS_CUDA_13
#define HAS_OLDER_FORMS
#define ENTRY_V2(name) ENTRY(name##_v2)
#define ENTRY_V3(name) ENTRY(name##_v3)
#else
#define ENTRY_V2(name) ENTRY(name)
#define ENTRY_V3(name) ENTRY(name)
#endif

#define find_device EITHER(device_enter, driver_device)
#define find_stream EITHER(stream_enter, driver_stream)

typedef EITHER(cudaError_t, CUresult) api_result;
typedef EITHER(void *, CUdeviceptr) api_address;
typedef EITHER(unsigned long long, cuuint64_t) api_uint64;
typedef EITHER(cudaStream_t, CUstream) api_stream;
typedef EITHER(cudaEvent_t, CUevent) api_event;
typedef EITHER(cudaGraphEdgeData, CUgraphEdgeData) api_edge_data;
typedef EITHER(struct cudaGraphNodeParams, CUgraphNodeParams) api_node_parameters;
