#include "shim/device/stream/command.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "shim/device/check/stream_races.h"
#include "shim/device/code/loaded_module.h"
#include "shim/device/launch/launch.h"
#include "shim/device/memory/pool.h"
#include "shim/device/printf_buffer.h"
#include "shim/device/stream/event.h"
#include "shim/device/transfer/copy_fill.h"
#include "shim/device/transfer/mem_ops.h"

static void call_host(struct device *device, const struct host_command *host)
{
    output_flush();
    if (host->callback) /* which is told of a fault, and so has read it */
        host->callback(host->stream, device_report(device), host->data);
    else
        host->function(host->data);
}

/* A pool outlives the reset that ends a fault, so it must get its memory back. */
static bool runs_after_fault(const struct command *command)
{
    return command->kind == COMMAND_FREE ||
           (command->kind == COMMAND_HOST_FUNCTION && command->host.callback);
}

static void perform(struct device *device, const struct command *command)
{
    if (device->fault && !runs_after_fault(command))
        return;
    if (UNLIKELY(checks_on))
        check_command_begins(command);
    switch (command->kind) {
    case COMMAND_COPY: copy_run(&command->copy); break;
    case COMMAND_FILL: fill_run(&command->fill); break;
    case COMMAND_OPERATIONS: operations_run(device, command->operations); break;
    case COMMAND_LAUNCH: launch_run(device, &command->launch); break;
    case COMMAND_ROUTINE: routine_run(device, &command->routine); break;
    case COMMAND_HOST_FUNCTION: call_host(device, &command->host); break;
    case COMMAND_RECORD_EVENT: event_stamp(command->event.handle); break;
    case COMMAND_WAIT_EVENT: break; /* whatever the event stands for has run already */
    case COMMAND_FREE: pool_run_free(command->free); break;
    }
    if (UNLIKELY(checks_on))
        check_command_ends(command);
}

void command_run(struct device *device, const struct command *command)
{
    if (UNLIKELY(command->activity))
        check_activity_begins(command);
    perform(device, command);
    if (UNLIKELY(command->activity))
        check_activity_ends(command);
}

void command_run_kept(struct device *device, const struct command *command)
{
    if (!device->fault && transfer_is_stale(command)) {
        log_message("by the time that its turn came, a %s used memory that has been freed",
                    command->kind == COMMAND_COPY ? "memcpy" : "memset");
        device_raise_fault(device, STATUS_ILLEGAL_ADDRESS);
    }
    command_run(device, command);
}

static const void *duplicate(const void *bytes, size_t size)
{
    return memcpy(xalloc_aligned(size + 1), bytes, size);
}

void command_keep(struct command *command)
{
    if (command->kind == COMMAND_LAUNCH) {
        struct launch_command *launch = &command->launch;
        image_retain(launch->kernel->image);
        launch->launch.params = duplicate(launch->launch.params, launch->kernel->info->param_bytes);
    } else if (command->kind == COMMAND_ROUTINE) {
        struct routine *routine = &command->routine;
        routine->arguments = duplicate(routine->arguments, routine->size);
        if (routine->retain)
            routine->retain(routine->arguments);
    } else if (command->kind == COMMAND_COPY) {
        copy_retain(&command->copy);
    } else if (command->kind == COMMAND_OPERATIONS) {
        struct operations_command *batch = &command->operations;
        batch->items = duplicate(batch->items, batch->count * sizeof *batch->items);
    }
}

void command_release(const struct command *command)
{
    if (command->kind == COMMAND_LAUNCH) {
        free((void *)command->launch.launch.params);
        image_release(command->launch.kernel->image);
    } else if (command->kind == COMMAND_ROUTINE) {
        if (command->routine.release)
            command->routine.release(command->routine.arguments);
        free((void *)command->routine.arguments);
    } else if (command->kind == COMMAND_COPY) {
        copy_release(&command->copy);
    } else if (command->kind == COMMAND_OPERATIONS) {
        free((void *)command->operations.items);
    }
}
