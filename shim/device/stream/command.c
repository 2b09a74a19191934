/* Runs, retains and releases a command through its `command_ops`, and tells --check as it runs.
 * After a device's fault, commands are dropped. */
#include "shim/device/stream/command.h"

#include "base/alloc.h"
#include "shim/device/checks.h"
#include "shim/device/stream/observer.h"

const struct command_observer *command_observer;
const struct order_observer *order_observer;

/* Each kind of command brings its own operations. A launch's are `launch_ops` in launch/grid.c. */
void command_run(struct device *device, const struct command *command)
{
    bool is_dropped = device->fault && !command->runs_after_fault;
    NOTIFY(command_observer, begins, command, is_dropped);
    if (!is_dropped && command->ops->run)
        command->ops->run(device, command);
    NOTIFY(command_observer, ends, command, is_dropped);
}

void command_run_retained(struct device *device, const struct command *command)
{
    if (!device->fault && command->ops->revalidate)
        command->ops->revalidate(device, command);
    command_run(device, command);
}

void command_retain(struct command *command)
{
    if (command->ops->retain)
        command->ops->retain(command);
}

void command_release(const struct command *command)
{
    if (command->ops->release)
        command->ops->release(command);
}

void *command_copy_bytes(const void *bytes, size_t size)
{
    return memcpy(xalloc_aligned(size + 1), bytes, size);
}
