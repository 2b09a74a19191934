/* Kernel launches. After a kernel's first, one that is not queued allocates nothing. */
#pragma once

#include "shim/device/stream/stream.h"

struct launch_request {
    const void *function; /* a handle */
    struct extent grid, block;
    struct extent cluster;  /* zeros for none */
    void *const *arguments; /* a pointer to each, unless they come laid out */
    const void *packed;
    size_t packed_bytes;
    size_t dynamic_shared_bytes;
    bool cooperative;
    unsigned multiprocessors; /* that it may use, or 0 for all; `launch_submit` fills it in */
};

enum status launch_submit(struct stream *stream, const struct launch_request *request);

/* Checks a request, and gives the launch but for its parameters. */
enum status launch_describe(const struct device *device, const struct loaded_kernel *kernel,
                            const struct launch_request *request, struct launch *launch);

/* Runs the grid, and all the work that it starts. */
void launch_run(struct device *device, const struct launch_command *command);
