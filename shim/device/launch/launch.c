/* Turns a request into a launch command: loads the kernel, checks the shape against the limits, and
 * packs the arguments. */
#include "shim/device/launch/launch.h"

#include <stdatomic.h>
#include <string.h>

#include "base/demangle.h"
#include "base/run/verdict.h"
#include "base/text.h"
#include "engine/extent.h"
#include "shim/device/code/loaded_module.h"
#include "shim/device/code/module.h"
#include "shim/device/code/registers.h"
#include "shim/device/launch/cluster.h"
#include "shim/device/launch/grid.h"
#include "shim/device/launch/occupancy.h"
#include "shim/device/memory_api/limits.h"
#include "shim/device/properties.h"
#include "shim/device/stream/submit.h"

static bool fits(struct extent extent, struct extent limit)
{
    return extent.x && extent.y && extent.z && extent.x <= limit.x && extent.y <= limit.y &&
           extent.z <= limit.z;
}

static bool device_allows(const struct launch_request *request)
{
    static const struct extent max_grid = {MAX_GRID_WIDTH, MAX_GRID_HEIGHT, MAX_GRID_HEIGHT};
    static const struct extent max_block = {MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, MAX_BLOCK_DEPTH};
    return fits(request->grid, max_grid) && fits(request->block, max_block) &&
           extent_volume(request->block) <= MAX_BLOCK_THREADS;
}

static bool has_required_shape(const struct kernel_info *info, struct extent block)
{
    return !info->required_block.x || memcmp(&info->required_block, &block, sizeof block) == 0;
}

static enum status pack_arguments(const struct kernel_info *info,
                                  const struct launch_request *request, char *params)
{
    if (request->packed) {
        /* The size that a program gives may or may not include the padding after the last
         * parameter. */
        const struct kernel_param *last =
            info->param_count ? &info->params[info->param_count - 1] : NULL;
        if (last && request->packed_bytes < last->offset + last->size)
            return STATUS_LAUNCH_OUT_OF_RESOURCES;
        memcpy(params, request->packed, MIN(request->packed_bytes, info->param_bytes));
        return STATUS_OK;
    }
    void *const *arguments = request->arguments;
    for (uint32_t i = 0; i < info->param_count; i++) {
        if (!arguments || !arguments[i])
            return STATUS_INVALID_VALUE;
        memcpy(params + info->params[i].offset, arguments[i], info->params[i].size);
    }
    return STATUS_OK;
}

enum status launch_check_and_build(struct device *device, const struct loaded_kernel *kernel,
                                   const struct launch_request *request, struct launch *launch)
{
    const struct kernel_info *info = kernel->info;
    if (!device_allows(request))
        return STATUS_INVALID_CONFIGURATION;
    if (info->param_bytes > MAX_PARAM_BYTES)
        return STATUS_LAUNCH_OUT_OF_RESOURCES;
    uint32_t multiprocessors = request->multiprocessors ?: MULTIPROCESSORS;
    uint32_t threads = (uint32_t)extent_volume(request->block);
    bool registers_matter = threads > THREADS_THAT_ALWAYS_FIT || request->cooperative;
    uint32_t registers = registers_matter ? kernel_registers(kernel) : registers_estimate(info);
    if (threads <= info->max_threads && threads > registers_max_warps(registers) * WARP_SIZE)
        return STATUS_LAUNCH_OUT_OF_RESOURCES;
    uint32_t resident_blocks =
        multiprocessors *
        occupancy_blocks_with(kernel, registers, threads, request->dynamic_shared_bytes);
    if (!resident_blocks || !has_required_shape(info, request->block))
        return STATUS_INVALID_VALUE;
    TRY(device_check_stack(device, info->local_bytes));
    if (request->cooperative && extent_volume(request->grid) > resident_blocks)
        return STATUS_COOPERATIVE_LAUNCH_TOO_LARGE;
    struct extent cluster;
    TRY(cluster_choose(kernel, request, &cluster));

    static _Atomic uint64_t last_grid_id;
    *launch = (struct launch){
        .grid = request->grid,
        .block = request->block,
        .cluster = cluster,
        .dynamic_shared_bytes = (uint32_t)request->dynamic_shared_bytes,
        .stack_bytes = (uint32_t)device->limits[LIMIT_STACK_BYTES],
        .multiprocessors = multiprocessors,
        .resident_blocks = resident_blocks,
        .grid_id = ++last_grid_id,
    };
    return STATUS_OK;
}

/* Libraries compile a kernel to an empty body for the GPUs that they would never give it to. If a
 * real GPU of this capability would have run other code than that PTX, the work is lost.
 * Otherwise the kernel is empty on a GPU too, as Thrust's are for trivial constructors. */
static void check_if_empty(struct loaded_kernel *kernel)
{
    const struct kernel_info *info = kernel->info;
    if (!info->empty || kernel->found_empty || atomic_exchange(&kernel->found_empty, true))
        return;
    const struct register_counts *counts = loaded_module_register_counts(kernel->module);
    unsigned capability = compute_capability();
    if ((info->target <= capability && (!counts->arch || counts->arch == info->target)) ||
        is_recorded_as_empty(counts, info->name))
        return;
    SCOPED_TEXT name = demangle_briefly(info->name);
    work_not_done(
        0,
        "kernel %s is empty in its PTX, which is for compute_%u and not for this sm_%u device; "
        "use --arch sm_%u, or add -gencode arch=compute_%u,code=compute_%u to its build",
        name, info->target, capability, info->target, capability, capability);
}

static enum status submit_kernel(struct stream *stream, struct loaded_kernel *kernel,
                                 const struct launch_request *request)
{
    struct launch launch;
    struct launch_request confined = *request;
    confined.multiprocessors = stream_context(stream)->partition.multiprocessors;
    TRY(launch_check_and_build(stream->device, kernel, &confined, &launch));
    _Alignas(64) char params[kernel->info->param_bytes + 1]; /* an array cannot be empty */
    TRY(pack_arguments(kernel->info, request, params));
    launch.params = params;
    check_if_empty(kernel);
    return stream_submit(stream, &(struct command){.ops = &launch_ops,
                                                   .launch = {kernel, launch, request->cooperative,
                                                              request->function}});
}

enum status launch_submit(struct stream *stream, const struct launch_request *request)
{
    struct loaded_kernel *kernel;
    TRY(function_acquire(request->function, stream->device, &kernel));
    enum status status = submit_kernel(stream, kernel, request);
    function_release(kernel);
    return status;
}
