/* The plain C interface between accel-run's core and the PyTorch bridge. The bridge is compiled on
 * the user's machine against the installed PyTorch, and knows nothing else of accel-run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The core's record of an operator: its name, and how often it has run. */
struct torch_operator;

/* Device memory that an operator reads, or writes. */
struct torch_range {
    const void *start;
    size_t size;
    bool is_written;
};

/* One call of an operator. `stream` is a cudaStream_t of the current device. */
struct torch_work {
    struct torch_operator *op;
    void *stream;
    const struct torch_range *ranges;
    size_t range_count;
};

/* A call that a stream's queue or a graph keeps, to run later and perhaps many times. */
struct torch_task {
    struct torch_work work;
    /* Gives NULL, or a description of the failure that lasts until this thread's next task. */
    const char *(*run)(struct torch_task *task);
    void (*retain)(struct torch_task *task);
    void (*release)(struct torch_task *task);
};

/* What a stream does with the work that it is given. */
enum torch_stream_state { TORCH_STREAM_RUNS, TORCH_STREAM_QUEUES, TORCH_STREAM_CAPTURES };

/* What the core does for the bridge. No function here throws or makes a non-local jump. */
struct torch_core {
    /* Copies the name. The record is never freed. */
    struct torch_operator *(*add_operator)(const char *name);
    /* Names work that the bridge cannot do on stderr, and fails the run. */
    void (*refuse)(const char *what);
    /* 80 for sm_80. */
    unsigned (*compute_capability)(void);

    /* The host cannot follow a device pointer, so these translate between the two addresses of the
     * same bytes. device_address() gives NULL for ordinary host memory. */
    void *(*host_address)(const void *device_address);
    void *(*device_address)(const void *host_address);

    enum torch_stream_state (*stream_state)(void *stream);

    /* For a call that runs on the calling thread. begin() waits for the stream's earlier work and
     * declares the arguments; it is false if the device has failed. end() declares the results,
     * and is needed only if `is_checking`. */
    bool (*begin)(const struct torch_work *work);
    void (*end)(const struct torch_work *work);
    /* These bracket the use of host addresses by such a call. No CUDA call may come between. */
    void (*open_memory)(void);
    void (*close_memory)(void);

    /* Gives a task to its stream. False if the stream has refused it. */
    bool (*submit)(struct torch_task *task);

    /* Whether the quirk torch-backward-thread is on. */
    bool backward_on_calling_thread;

    /* Whether --check is on. The functions below tell it what PyTorch's caching allocator does with
     * a segment, which is one allocation from cudaMalloc. */
    bool is_checking;
    void (*segment_allocated)(const void *start);
    void (*block_allocated)(const void *start, size_t size);
    void (*block_freed)(const void *start);
};

/* Where the bridge finds its tables. */
struct torch_folders {
    const char *package; /* PyTorch's, which holds lib/ and include/ */
    const char *sources; /* the bridge's own */
};

/* What the bridge's library exports, under the name TORCH_BRIDGE_SYMBOL. */
struct torch_bridge {
    /* Replaces PyTorch's CUDA kernels. Gives NULL, or why it could not. */
    const char *(*install)(const struct torch_core *core, struct torch_folders folders);
    /* Gives PyTorch its own kernels back. */
    void (*uninstall)(void);
};

#define TORCH_BRIDGE_SYMBOL "accel_torch_bridge"
