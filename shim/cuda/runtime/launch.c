/* Every way of launching a kernel. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/demangle.h"
#include "base/text.h"
#include "shim/cuda/attributes.h"
#include "shim/cuda/runtime/common.h"
#include "shim/device/code/module.h"
#include "shim/device/pending_errors.h"

/* What is between <<< and >>>. It is pushed before the arguments are evaluated, and they may
 * launch kernels of their own; only then does the stack spill to the heap. */
struct configuration {
    bool pushed;
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    struct configuration *outer;
};

static _Thread_local struct configuration innermost;

/* The launch that follows a pop is the stub's, which throws its result away. */
static _Thread_local bool stub_is_launching;

unsigned rt___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                        cudaStream_t stream)
{
    struct configuration *outer = NULL;
    if (UNLIKELY(innermost.pushed)) {
        outer = xcalloc(1, sizeof *outer);
        *outer = innermost;
    }
    innermost = (struct configuration){true, grid, block, shared_bytes, stream, outer};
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

    struct configuration *outer = innermost.outer;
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
    return error_of(launch_read_attributes(request, config->attrs, config->numAttrs));
}

cudaError_t rt_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub,
                                   void **arguments)
{
    struct stream *stream;
    REQUIRE(config);
    struct launch_request request = request_for(config, arguments);
    TRY(stream_enter(config->stream, &stream));
    TRY(registry_function(stub, &request.function));
    return error_of(launch_with_attributes(stream, request, config->attrs, config->numAttrs));
}

/* A fault is accounted for by itself, and an error of a capture is returned again when it ends. */
static bool is_told_otherwise(cudaError_t error)
{
    return error == error_of(device_current_sticky_error()) ||
           (error >= cudaErrorStreamCaptureUnsupported &&
            error <= cudaErrorStreamCaptureWrongThread);
}

static void note_refusal(const cudaLaunchConfig_t *config, const void *stub, cudaError_t error)
{
    const void *function;
    const char *symbol =
        !devices_lost_in_fork() && registry_function(stub, &function) == cudaSuccess
            ? function_name(function)
            : NULL;
    SCOPED_TEXT name = demangle(symbol ?: "a kernel");
    dim3 grid = config->gridDim, block = config->blockDim;
    SCOPED_TEXT description =
        text_format("the launch <<<(%u,%u,%u), (%u,%u,%u), %zu>>> of %.700s was rejected with %s",
                    grid.x, grid.y, grid.z, block.x, block.y, block.z, config->dynamicSmemBytes,
                    name, rt_cudaGetErrorName(error));
    runtime_record_refused_launch(error, description);
}

static cudaError_t launch_for_stub(const cudaLaunchConfig_t *config, const void *stub,
                                   void **arguments)
{
    RESULT_IS_IGNORED;
    cudaError_t error = rt_cudaLaunchKernelExC(config, stub, arguments);
    if (UNLIKELY(error != cudaSuccess) && !is_told_otherwise(error))
        note_refusal(config, stub, error);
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

/* A stub asks once and keeps the answer whatever the result, so checking is left to the launch. */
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
