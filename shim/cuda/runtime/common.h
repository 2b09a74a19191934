/* Helpers that the files of the runtime's face share: converting statuses, checking arguments, and
 * finding kernels, variables and contexts. */
#pragma once

#include "shim/cuda/runtime/entry.h"
#include "shim/device/code/module.h"
#include "shim/face/require.h"

/* The device's statuses have the runtime's values. */
static inline cudaError_t result_of(enum status status)
{
    return (cudaError_t)status;
}

/* Finds the device's handle for a kernel. The program names a kernel by the address of its host
 * stub, as <<<>>> does, or by the handle itself, which cudaGetKernel and its like give out. */
cudaError_t registry_function(const void *stub, const void **handle);

/* Finds a __device__ or __constant__ variable on the current device. The program names the variable
 * by the address of its shadow, a placeholder that the compiler puts in host memory. */
cudaError_t registry_variable(const void *shadow, struct variable *variable);

/* Fills in a launch request from a configuration, except for its function and arguments. */
struct launch_request;
cudaError_t read_launch_config(const cudaLaunchConfig_t *config, struct launch_request *request);

/* Finds the context behind a handle. NULL means the context in use on the current device. */
struct context;
cudaError_t runtime_context(const void *handle, const struct context **context);
