/* Runtime calls that launch kernels. nvcc turns kernel<<<...>>>(...) into a call of
 * __cudaPushCallConfiguration and a call of the kernel's host stub. The stub calls
 * __cudaPopCallConfiguration and then cudaLaunchKernel (__cudaLaunchKernel since CUDA 13). Each
 * call arrives through its generated wrapper (see entry.h), and all launches lead to
 * rt_cudaLaunchKernelExC. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/demangle.h"
#include "base/text.h"
#include "shim/cuda/attributes.h"
#include "shim/cuda/runtime/common.h"
#include "shim/device/code/module.h"
#include "shim/device/pending_errors.h"

/* The values between <<< and >>>. They are pushed before the kernel's arguments are evaluated, and
 * evaluating those may launch other kernels. Only then are the outer configurations kept on the
 * heap. */
struct call_configuration {
    bool pushed;
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    struct call_configuration *outer;
};

static _Thread_local struct call_configuration innermost;

/* Set by a pop, since the launch that follows one comes from a host stub, which discards its
 * result. */
static _Thread_local bool stub_is_launching;

unsigned rt___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                        cudaStream_t stream)
{
    struct call_configuration *outer = NULL;
    if (UNLIKELY(innermost.pushed)) {
        outer = xcalloc(1, sizeof *outer);
        *outer = innermost;
    }
    innermost = (struct call_configuration){true, grid, block, shared_bytes, stream, outer};
    return 0;
}

cudaError_t rt___cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                          void *stream)
{
    if (!innermost.pushed)
        return cudaErrorMissingConfiguration;
    *grid = innermost.grid;
    *block = innermost.block;
    *shared_bytes = innermost.shared_bytes;
    *(cudaStream_t *)stream = innermost.stream;

    struct call_configuration *outer = innermost.outer;
    innermost.pushed = false;
    stub_is_launching = true;
    if (UNLIKELY(outer)) {
        innermost = *outer;
        free(outer);
    }
    return cudaSuccess;
}

static struct launch_request request_for(const cudaLaunchConfig_t *config, void **arguments)
{
    return (struct launch_request){
        .grid = {config->gridDim.x, config->gridDim.y, config->gridDim.z},
        .block = {config->blockDim.x, config->blockDim.y, config->blockDim.z},
        .arguments = arguments,
        .dynamic_shared_bytes = config->dynamicSmemBytes,
    };
}

cudaError_t read_launch_config(const cudaLaunchConfig_t *config, struct launch_request *request)
{
    REQUIRE(config);
    *request = request_for(config, NULL);
    return result_of(launch_read_attributes(request, config->attrs, config->numAttrs));
}

/* Finds the stream, and the kernel that was registered for the host stub (registration.c). The
 * launch goes on to launch_with_attributes() in shim/cuda/attributes.c, and from there to
 * launch_submit() in shim/device/launch/launch.c. */
cudaError_t rt_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub,
                                   void **arguments)
{
    struct stream *stream;
    REQUIRE(config);
    struct launch_request request = request_for(config, arguments);
    TRY(stream_enter(config->stream, &stream));
    TRY(registry_function(stub, &request.function));
    return result_of(launch_with_attributes(stream, request, config->attrs, config->numAttrs));
}

/* Whether the program learns of this error in another way. A device fault is tracked separately,
 * and an error during stream capture is returned again when the capture ends. */
static bool is_reported_elsewhere(cudaError_t error)
{
    return error == result_of(device_current_sticky_error()) ||
           (error >= cudaErrorStreamCaptureUnsupported &&
            error <= cudaErrorStreamCaptureWrongThread);
}

static void record_rejected_launch(const cudaLaunchConfig_t *config, const void *stub,
                                   cudaError_t error)
{
    const void *function;
    const char *symbol =
        !devices_lost_in_fork() && registry_function(stub, &function) == cudaSuccess
            ? function_name(function)
            : NULL;
    SCOPED_TEXT name = demangle_briefly(symbol ?: "a kernel");
    dim3 grid = config->gridDim, block = config->blockDim;
    SCOPED_TEXT description =
        text_format("the launch <<<(%u,%u,%u), (%u,%u,%u), %zu>>> of %s was rejected with %s",
                    grid.x, grid.y, grid.z, block.x, block.y, block.z, config->dynamicSmemBytes,
                    name, rt_cudaGetErrorName(error));
    runtime_record_rejected_launch(error, description);
}

/* Launches for a <<<>>> expression. That has no result, so a rejected launch is recorded, and fails
 * the run unless the program reads its last error. */
static cudaError_t launch_for_stub(const cudaLaunchConfig_t *config, const void *stub,
                                   void **arguments)
{
    PROGRAM_IGNORES_RESULT;
    cudaError_t error = rt_cudaLaunchKernelExC(config, stub, arguments);
    if (UNLIKELY(error != cudaSuccess) && !is_reported_elsewhere(error))
        record_rejected_launch(config, stub, error);
    return error;
}

cudaError_t rt_cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments,
                                size_t shared_bytes, cudaStream_t stream)
{
    cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, NULL, 0};
    bool is_for_stub = stub_is_launching;
    stub_is_launching = false;
    return (is_for_stub ? launch_for_stub : rt_cudaLaunchKernelExC)(&config, stub, arguments);
}

cudaError_t rt_cudaLaunchCooperativeKernel(const void *stub, dim3 grid, dim3 block,
                                           void **arguments, size_t shared_bytes,
                                           cudaStream_t stream)
{
    cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative, .val.cooperative = true};
    cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, &cooperative, 1};
    return rt_cudaLaunchKernelExC(&config, stub, arguments);
}

/* A host stub calls this once and keeps the answer even after a failure. So the stub's own address
 * serves as the kernel's handle, and the launch checks it. */
cudaError_t rt___cudaGetKernel(cudaKernel_t *kernel, const void *host_function)
{
    REQUIRE(kernel);
    *kernel = (cudaKernel_t)host_function;
    return cudaSuccess;
}

cudaError_t rt___cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **args,
                                  size_t shared_bytes, cudaStream_t stream)
{
    return rt_cudaLaunchKernel(kernel, grid, block, args, shared_bytes, stream);
}
