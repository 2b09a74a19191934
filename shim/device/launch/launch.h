/* Checks and submits kernel launches. A launch goes from a face to launch_submit(), then as a
 * command through stream_submit() and command_run() to grid.c, which calls the engine. After a
 * kernel's first launch, a launch that is not queued allocates nothing. */
#pragma once

#include "shim/device/launch/request.h"
#include "shim/device/stream/stream.h"

enum status launch_submit(struct stream *stream, const struct launch_request *request);

/* Checks a request against the limits of the device and of the kernel. Fills in all of `launch`
 * except the kernel's parameters. */
enum status launch_check_and_build(struct device *device, const struct loaded_kernel *kernel,
                                   const struct launch_request *request, struct launch *launch);
