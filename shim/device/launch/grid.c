/* Runs a launch: calls the engine's kernel_launch(), counts the time, reports a fault, and then
 * runs the child grids that the kernel has started. */
#include "shim/device/launch/grid.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/demangle.h"
#include "base/log.h"
#include "base/run/verdict.h"
#include "base/text.h"
#include "base/threads/backtrace.h"
#include "base/threads/lock.h"
#include "base/threads/watchdog.h"
#include "shim/device/code/loaded_module.h"
#include "shim/device/launch/child_grid.h"
#include "shim/device/launch/deadlock.h"
#include "shim/device/launch/observer.h"
#include "shim/device/memory/access.h"
#include "shim/device/memory/memfd.h"
#include "shim/device/statistics.h"
#include "shim/device/stream/queue.h"

const struct launch_observer *launch_observer;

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
    case FAULT_TENSOR_MEMORY_LEAK: return STATUS_TENSOR_MEMORY_LEAK;
    case FAULT_ILLEGAL_INSTRUCTION: return STATUS_ILLEGAL_INSTRUCTION;
    case FAULT_TIMEOUT:
    case FAULT_ENDLESS_WAIT:
    case FAULT_DEADLOCK: return STATUS_LAUNCH_TIMEOUT;
    case FAULT_NO_MEMORY: return STATUS_LAUNCH_OUT_OF_RESOURCES;
    default: return STATUS_LAUNCH_FAILED;
    }
}

/* For a kernel that spins on memory, once it has done so for this many nanoseconds. */
static const uint64_t ADVICE_DELAY = 3 * SECOND;
static const char *const ADVICE =
    "if it waits for what the program does after launching it, it needs --streams async";

static void report_fault(struct device *device, const struct kernel_info *info,
                         const struct fault *fault)
{
    device_raise_fault(device, status_of_fault(fault->kind));
    char *name = demangle_briefly(info->name);
    if (fault->kind == FAULT_NO_MEMORY) /* our failure, not the program's */
        work_not_done(0, "kernel %s: %s", name, fault->description);
    else
        log_message("kernel %s: %s", name, fault->description);
    if (fault->explanation[0])
        log_message("%s", fault->explanation);
    else if (fault->kind == FAULT_ILLEGAL_ADDRESS)
        access_explain_denial(device, fault->address);
    if (fault->kind == FAULT_ENDLESS_WAIT && !queue_runs_on_this_thread())
        log_message("%s", ADVICE);
    if (!queue_runs_on_this_thread())
        backtrace_log();
    free(name);
}

/* The state that the engine's callbacks get for a running grid. */
struct running_grid {
    struct parent_grid parent;
    const struct kernel_info *info;
    bool is_queued, advised;
};

static bool has_no_outside_writer(void *context, uint64_t nanoseconds)
{
    struct running_grid *grid = CONTAINER_OF(context, struct running_grid, parent);
    if (!grid->is_queued && !grid->advised && nanoseconds >= ADVICE_DELAY) {
        SCOPED_TEXT name = demangle_briefly(grid->info->name);
        log_message("kernel %s is only waiting for memory to change; %s", name, ADVICE);
        grid->advised = true;
    }
    return (grid->is_queued ? queues_are_awaited_and_blocked() : queues_are_empty()) &&
           host_is_alone();
}

static bool may_access(void *context, uint64_t address, bool writes, struct interval *allowed)
{
    return access_is_allowed(((const struct parent_grid *)context)->device, address, writes,
                             allowed);
}

/* cooperative_groups keeps the grid's barrier here, and finds it by %envreg1 and %envreg2. */
struct grid_workspace {
    uint32_t size, barrier;
};

/* Gives a cooperative launch its workspace. If there is no room, a kernel that needs it faults. */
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

/* Runs one grid. Returns the list of the children that it has started, followed by `rest`. */
static struct child_work *run_grid(struct device *device, const struct launch_command *command,
                                   const struct watch *watch, struct child_work *rest)
{
    PREVENT_PAGE_MOVES;
    struct loaded_kernel *kernel = command->kernel;
    struct launch launch = command->launch;
    struct running_grid grid = {
        .parent = {device, .lock = MUTEX(LOCK_CHILD_GRIDS)},
        .info = kernel->info,
        .is_queued = queue_runs_on_this_thread(),
    };
    launch.context = &grid.parent;
    launch.expired = watch->limit ? &watch->expired : NULL;
    launch.has_no_outside_writer = has_no_outside_writer;
    launch.reaches_host = options()->pageable_access;
    launch.may_access = access_is_selective() ? may_access : NULL;
    struct grid_workspace *workspace = command->cooperative ? add_workspace(&launch) : NULL;

    struct fault fault;
    statistics_work_begins();
    bool is_reported = options()->stats || options()->report || options()->junit;
    if (is_reported)
        kernel->statistics->running++;
    uint64_t start = clock_nanoseconds();
    bool completed = UNLIKELY(launch_observer)
                         ? launch_observer->run_grid(kernel->engine_kernel, launch, workspace,
                                                     workspace ? sizeof *workspace : 0, &fault)
                         : kernel_launch(kernel->engine_kernel, &launch, &fault);
    uint64_t nanoseconds = clock_nanoseconds() - start;
    device->busy_nanoseconds += nanoseconds;
    kernel->statistics->nanoseconds += nanoseconds;
    kernel->statistics->launches++;
    if (is_reported) {
        kernel->statistics->running--;
        statistics_count_usage(kernel->statistics, kernel->engine_kernel, &kernel->counted);
    }
    slot_give(ZONE_PARAMS, (uintptr_t)workspace);
    if (!completed)
        report_fault(device, kernel->info, &fault);
    return parent_finish(&grid.parent, rest);
}

/* Runs the grid and all its descendants. This is a loop and not a recursion, since a chain of tail
 * launches can be of any length. */
static void run_launch(struct device *device, const struct command *command)
{
    WATCH(watch, queue_runs_on_this_thread() ? NULL : "running a kernel",
          .limit = options()->kernel_timeout);
    for (struct child_work *child = run_grid(device, &command->launch, &watch, NULL), *rest; child;
         child = rest) {
        rest = child->next;
        if (child->command.ops->kind != COMMAND_LAUNCH)
            command_run(device, &child->command);
        else if (!device->fault)
            rest = run_grid(device, &child->command.launch, &watch, rest);
        free(child);
    }
}

static void retain_launch(struct command *command)
{
    struct launch_command *launch = &command->launch;
    loaded_module_retain(launch->kernel->module);
    launch->launch.params =
        command_copy_bytes(launch->launch.params, launch->kernel->info->param_bytes);
}

static void release_launch(const struct command *command)
{
    free((void *)command->launch.launch.params);
    loaded_module_release(command->launch.kernel->module);
}

static void log_dropped(const struct command *command)
{
    char name[4096];
    log_message("  kernel %s",
                demangle_briefly_into(name, sizeof name, command->launch.kernel->statistics->name));
}

const struct command_ops launch_ops = {
    .kind = COMMAND_LAUNCH,
    .run = run_launch,
    .retain = retain_launch,
    .release = release_launch,
    .log_dropped = log_dropped,
};
