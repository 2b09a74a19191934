/* Driver calls that launch kernels, and the occupancy queries that take a launch's configuration.
 * Every launch leads to drv_cuLaunchKernelEx. */
#include "base/run/verdict.h"
#include "shim/cuda/attributes.h"
#include "shim/cuda/driver/common.h"
#include "shim/device/code/library.h"
#include "shim/device/launch/cluster.h"
#include "shim/device/launch/kernel_attributes.h"

static struct launch_request request_for(const CUlaunchConfig *config, CUfunction function)
{
    return (struct launch_request){
        .function = function,
        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .dynamic_shared_bytes = config->sharedMemBytes,
    };
}

/* The launch goes on to launch_with_attributes() in shim/cuda/attributes.c, and from there to
 * launch_submit() in shim/device/launch/launch.c. */
CUresult drv_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                              void **extra)
{
    struct stream *stream;
    REQUIRE(config);
    struct launch_request request = request_for(config, function);
    request.arguments = arguments;
    TRY(driver_stream(config->hStream, &stream));
    TRY(launch_read_extra(&request, extra));
    enum status status = launch_with_attributes(stream, request, config->attrs, config->numAttrs);
    /* The program may have ignored a failure to load its code, and so have no valid function. */
    if (status == STATUS_INVALID_HANDLE && code_was_refused())
        work_not_done(status, "a kernel was launched although its code had been refused");
    return result_of(status);
}

CUresult drv_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z,
                            unsigned shared_bytes, CUstream stream, void **arguments, void **extra)
{
    CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x, block_y,
                             block_z, shared_bytes, stream, NULL,    0};
    return drv_cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult drv_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                       unsigned grid_z, unsigned block_x, unsigned block_y,
                                       unsigned block_z, unsigned shared_bytes, CUstream stream,
                                       void **arguments)
{
    CUlaunchAttribute cooperative = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = true};
    CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x,      block_y,
                             block_z, shared_bytes, stream, &cooperative, 1};
    return drv_cuLaunchKernelEx(&config, function, arguments, NULL);
}

static CUresult query_clusters(__typeof__(cluster_largest) *query, int *answer, CUfunction function,
                               const CUlaunchConfig *config)
{
    SCOPED_KERNEL kernel = NULL;
    struct device *device;
    REQUIRE(answer && config);
    struct launch_request request = request_for(config, function);
    TRY(launch_read_attributes(&request, config->attrs, config->numAttrs));
    TRY(driver_device(&device));
    TRY(function_acquire(function, device, &kernel));
    return result_of(query(kernel, &request, answer));
}

CUresult drv_cuOccupancyMaxPotentialClusterSize(int *blocks, CUfunction function,
                                                const CUlaunchConfig *config)
{
    return query_clusters(cluster_largest, blocks, function, config);
}

CUresult drv_cuOccupancyMaxActiveClusters(int *clusters, CUfunction function,
                                          const CUlaunchConfig *config)
{
    return query_clusters(cluster_occupancy, clusters, function, config);
}
