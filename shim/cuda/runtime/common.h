/* What the files of this face share. */
#pragma once

#include "shim/cuda/runtime/entry.h"
#include "shim/device/code/module.h"

/* The device's statuses have the runtime's values. */
static inline cudaError_t error_of(enum status status)
{
    return (cudaError_t)status;
}

/* Rejects a bad argument. */
#define REQUIRE(condition)                \
    do {                                  \
        if (UNLIKELY(!(condition)))       \
            return cudaErrorInvalidValue; \
    } while (0)

/* The device's handle for a kernel, which the program names by its host stub or by that handle,
 * which is what a cudaKernel_t or a cudaFunction_t is. */
cudaError_t registry_function(const void *stub, const void **handle);

/* A variable on the current device, which the program names by its shadow on the host. */
cudaError_t registry_variable(const void *shadow, struct variable *variable);

/* All of a request but its function and arguments. */
struct launch_request;
cudaError_t read_launch_config(const cudaLaunchConfig_t *config, struct launch_request *request);

/* The context that the program names, or for NULL the one in use on the current device. */
struct context;
cudaError_t runtime_context(const void *handle, const struct context **context);
