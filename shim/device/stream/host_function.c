/* The command that calls the program's function, on one of the threads that run queued work. */
#include "shim/device/stream/host_function.h"

#include "base/log.h"
#include "shim/device/printf_buffer.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/submit.h"

static void call_host(struct device *device, const struct command *command)
{
    const struct host_command *host = &command->host;
    printf_buffer_flush();
    if (host->callback) /* it is given the device's fault, which then counts as read */
        host->callback(host->stream, device_report(device), host->data);
    else
        host->function(host->data);
}

static void log_dropped(UNUSED const struct command *command)
{
    log_message("  a host function");
}

static const struct command_ops host_function_ops = {
    .kind = COMMAND_HOST_FUNCTION,
    .run = call_host,
    .log_dropped = log_dropped,
};

struct command host_function_command(struct host_command host)
{
    return (struct command){&host_function_ops, .host = host, .may_wait_for_host = true,
                            .runs_after_fault = host.callback != NULL};
}

enum status host_function_submit(struct stream *stream, struct host_command host)
{
    struct command command = host_function_command(host);
    return stream_submit(stream, &command);
}
