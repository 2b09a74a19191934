#include "shim/device/launch/launch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/demangle.h"
#include "base/log.h"
#include "base/run/options.h"
#include "base/run/verdict.h"
#include "base/text.h"
#include "base/threads/backtrace.h"
#include "base/threads/watchdog.h"
#include "engine/extent.h"
#include "shim/device/check/checker.h"
#include "shim/device/code/module.h"
#include "shim/device/code/registers.h"
#include "shim/device/launch/child_grid.h"
#include "shim/device/launch/cluster.h"
#include "shim/device/launch/deadlock.h"
#include "shim/device/launch/occupancy.h"
#include "shim/device/memory/access.h"
#include "shim/device/memory/memfd.h"
#include "shim/device/properties.h"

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
        /* Programs pass a structure, whose size includes its padding, or leave that out. */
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

enum status launch_describe(const struct device *device, const struct loaded_kernel *kernel,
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
    if (threads <= info->max_threads && threads > occupancy_warps(registers) * WARP_SIZE)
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
    /* The engine finishes a cluster before it starts another on the same thread. */
    if (request->cooperative && extent_volume(cluster) > 1 &&
        extent_volume(cluster) < extent_volume(request->grid))
        return work_not_done(STATUS_NOT_SUPPORTED,
                             "a cooperative launch of several clusters is not supported");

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

/* Libraries compile a kernel to nothing for the GPUs that they would never give it to. If this GPU
 * would have run other code than that PTX, the work is lost. */
static void check_if_empty(struct loaded_kernel *kernel)
{
    const struct kernel_info *info = kernel->info;
    if (!info->empty || kernel->found_empty || atomic_exchange(&kernel->found_empty, true))
        return;
    SCOPED_TEXT name = demangle(info->name);
    unsigned capability = compute_capability(),
             built_for = image_register_counts(kernel->image)->arch;
    if (info->target > capability || (built_for && built_for != info->target))
        work_not_done(
            0,
            "kernel %s is empty in its PTX, which is for compute_%u and not for this sm_%u device; "
            "use --arch sm_%u, or add -gencode arch=compute_%u,code=compute_%u to its build",
            name, info->target, capability, info->target, capability, capability);
    else if (info->param_count) /* one with none is plainly empty on purpose */
        log_message(
            "warning: kernel %s is empty in its PTX for compute_%u, so launching it on this "
            "sm_%u device does nothing, as on a GPU",
            name, info->target, capability);
}

static enum status submit_kernel(struct stream *stream, struct loaded_kernel *kernel,
                                 const struct launch_request *request)
{
    struct launch launch;
    struct launch_request confined = *request;
    confined.multiprocessors = stream_context(stream)->partition.multiprocessors;
    TRY(launch_describe(stream->device, kernel, &confined, &launch));
    _Alignas(64) char params[kernel->info->param_bytes + 1]; /* an array cannot be empty */
    TRY(pack_arguments(kernel->info, request, params));
    launch.params = params;
    check_if_empty(kernel);
    return submit(stream, &(struct command){
                              .kind = COMMAND_LAUNCH,
                              .launch = {kernel, launch, request->cooperative, request->function}});
}

enum status launch_submit(struct stream *stream, const struct launch_request *request)
{
    struct loaded_kernel *kernel;
    TRY(function_acquire(request->function, stream->device, &kernel));
    enum status status = submit_kernel(stream, kernel, request);
    function_release(kernel);
    return status;
}

static enum status status_of_fault(enum fault_kind kind)
{
    switch (kind) {
    case FAULT_INVALID_TEXTURE:
    case FAULT_OUTSIDE_SURFACE:
    case FAULT_ILLEGAL_ADDRESS: return STATUS_ILLEGAL_ADDRESS;
    case FAULT_MISALIGNED_ADDRESS: return STATUS_MISALIGNED_ADDRESS;
    case FAULT_WRONG_SPACE: return STATUS_INVALID_ADDRESS_SPACE;
    case FAULT_ASSERT: return STATUS_ASSERT;
    case FAULT_STACK_OVERFLOW: return STATUS_STACK_ERROR;
    case FAULT_INVALID_CALL: return STATUS_INVALID_PC;
    case FAULT_ILLEGAL_INSTRUCTION: return STATUS_ILLEGAL_INSTRUCTION;
    case FAULT_TIMEOUT:
    case FAULT_ENDLESS_WAIT:
    case FAULT_DEADLOCK: return STATUS_LAUNCH_TIMEOUT;
    case FAULT_NO_MEMORY: return STATUS_LAUNCH_OUT_OF_RESOURCES;
    default: return STATUS_LAUNCH_FAILED;
    }
}

static const char *const ADVICE =
    "if it waits for what the program does after launching it, it needs --streams async";

static void report_fault(struct device *device, const struct kernel_info *info,
                         const struct fault *fault)
{
    device_raise_fault(device, status_of_fault(fault->kind));
    char *name = demangle(info->name);
    if (fault->kind == FAULT_NO_MEMORY) /* our failure, not the program's */
        work_not_done(0, "kernel %s: %s", name, fault->description);
    else
        log_message("kernel %s: %s", name, fault->description);
    if (fault->explanation[0])
        log_message("%s", fault->explanation);
    else if (fault->kind == FAULT_ILLEGAL_ADDRESS)
        reach_explain(device, fault->address);
    if (fault->kind == FAULT_ENDLESS_WAIT && !queue_runs_on_this_thread())
        log_message("%s", ADVICE);
    if (!queue_runs_on_this_thread())
        backtrace_log();
    free(name);
}

/* What the engine's callbacks know a grid by. */
struct running_grid {
    struct offspring offspring;
    const struct kernel_info *info;
    bool is_queued, advised;
};

static bool has_no_outside_writer(void *context, uint64_t nanoseconds)
{
    struct running_grid *grid = CONTAINER_OF(context, struct running_grid, offspring);
    if (!grid->is_queued && !grid->advised && nanoseconds >= 3 * SECOND) {
        SCOPED_TEXT name = demangle(grid->info->name);
        log_message("kernel %s is only waiting for memory to change; %s", name, ADVICE);
        grid->advised = true;
    }
    return (grid->is_queued ? queues_are_awaited_and_blocked() : queues_are_empty()) &&
           host_is_alone();
}

static bool may_access(void *context, uint64_t address, bool writes, struct interval *allowed)
{
    return reach_allows(((const struct offspring *)context)->device, address, writes, allowed);
}

/* cooperative_groups keeps the grid's barrier here, and finds it by %envreg1 and %envreg2. */
struct grid_workspace {
    uint32_t size, barrier;
};

/* If there is no room, a kernel that needs it faults. */
static struct grid_workspace *add_workspace(struct launch *launch)
{
    uint64_t address = slot_take(ZONE_PARAMS);
    struct grid_workspace *workspace = (struct grid_workspace *)address;
    if (workspace)
        *workspace = (struct grid_workspace){.size = sizeof *workspace};
    launch->environment[1] = (uint32_t)(address >> 32);
    launch->environment[2] = (uint32_t)address;
    return workspace;
}

/* Gives the work that the grid has started, followed by `rest`. */
static struct child *run_grid(struct device *device, const struct launch_command *command,
                              const struct watch *watch, struct child *rest)
{
    PIN_PAGES;
    struct loaded_kernel *kernel = command->kernel;
    struct launch launch = command->launch;
    struct running_grid grid = {
        .offspring = {device, .lock = PTHREAD_MUTEX_INITIALIZER},
        .info = kernel->info,
        .is_queued = queue_runs_on_this_thread(),
    };
    launch.context = &grid.offspring;
    launch.expired = watch->limit ? &watch->expired : NULL;
    launch.has_no_outside_writer = has_no_outside_writer;
    launch.reaches_host = options()->pageable_access;
    launch.may_access = reach_is_selective() ? may_access : NULL;
    struct grid_workspace *workspace = command->cooperative ? add_workspace(&launch) : NULL;

    struct fault fault;
    statistics_work_begins();
    bool is_reported = options()->stats || options()->report || options()->junit;
    if (is_reported)
        kernel->statistics->running++;
    uint64_t start = clock_nanoseconds();
    bool completed = UNLIKELY(checks_on) ? check_launch(kernel->code, launch, workspace,
                                                        workspace ? sizeof *workspace : 0, &fault)
                                         : kernel_launch(kernel->code, &launch, &fault);
    uint64_t nanoseconds = clock_nanoseconds() - start;
    if (is_reported)
        kernel->statistics->running--;
    device->busy_nanoseconds += nanoseconds;
    kernel->statistics->nanoseconds += nanoseconds;
    kernel->statistics->launches++;
    if (options()->stats || options()->report)
        statistics_count_usage(kernel->statistics, kernel->code, &kernel->counted);
    slot_give(ZONE_PARAMS, (uintptr_t)workspace);
    if (!completed)
        report_fault(device, kernel->info, &fault);
    return offspring_finish(&grid.offspring, rest);
}

/* Not by recursion, since a chain of tail launches can be of any length. */
void launch_run(struct device *device, const struct launch_command *command)
{
    WATCH(watch, queue_runs_on_this_thread() ? NULL : "running a kernel",
          .limit = options()->kernel_timeout);
    for (struct child *child = run_grid(device, command, &watch, NULL), *rest; child;
         child = rest) {
        rest = child->next;
        if (child->command.kind != COMMAND_LAUNCH)
            command_run(device, &child->command);
        else if (!device->fault)
            rest = run_grid(device, &child->command.launch, &watch, rest);
        free(child);
    }
}
