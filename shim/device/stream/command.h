/* Commands: the units of work that a stream carries, and the table of operations through which each
 * kind is run. A command borrows what it points at until stream_submit() returns. A graph or a
 * queue that keeps a command retains it. */
#pragma once

#include "engine/engine.h"
#include "shim/device/device.h"
#include "shim/device/stream/fence.h"

/* The size of a copy or a fill: bytes in a row, rows in a slice, and slices. */
struct box {
    size_t width, height, depth;
};

/* Where a box lies in memory. A pitch matters only if there is a second row or slice. */
struct pitched {
    char *start;
    size_t row_pitch, slice_pitch;
};

static inline char *row_start(struct pitched at, size_t y, size_t z)
{
    return at.start + z * at.slice_pitch + y * at.row_pitch;
}

/* The distance from the first byte of a box to just after its last. The box is not empty. */
static inline size_t box_span(struct pitched at, struct box box)
{
    return (box.depth - 1) * at.slice_pitch + (box.height - 1) * at.row_pitch + box.width;
}

/* The number of rows from the start of one slice to the start of the next. */
static inline size_t slice_height(struct pitched at, struct box box)
{
    return box.depth > 1 && at.row_pitch ? at.slice_pitch / at.row_pitch : box.height;
}

struct copy_command {
    struct pitched to, from;
    struct box box;
    struct staging *staging; /* set if `from` points into our copy of the source */
};

struct fill_command {
    struct pitched to;
    struct box box; /* in bytes, whatever the element */
    uint32_t value;
    uint32_t element_bytes; /* 1, 2 or 4 */
};

struct launch_command {
    struct loaded_kernel *kernel;
    struct launch launch;
    bool cooperative;
    const void *function; /* the handle that the program named the kernel by */
};

typedef void (*stream_callback)(void *stream, enum status fault, void *data);

/* A function of the program. Either `function` or `callback` is set. */
struct host_command {
    void (*function)(void *data);
    stream_callback callback; /* called even after a fault, when other work is dropped */
    void *stream, *data;
};

struct event_command {
    const void *handle; /* a handle, since a graph may outlive the event */
    bool external;
};

struct mem_ops_command {
    const struct mem_op *items;
    size_t count;
};

struct free_command {
    void *start;
    uint64_t number; /* identifies it among the frees that have yet to run */
};

/* A host function that stands where a library would launch kernels. See routine.h. */
struct routine {
    const char *name; /* for messages; it is not copied */
    void (*run)(const void *arguments);

    /* A graph copies these bytes and runs them long after the call. So they hold by value all that
     * the call read from host memory or from a descriptor, scalars included. */
    const void *arguments;
    size_t size;

    /* Optional, for arguments that point at a counted object such as a plan. They are called for
     * each copy of the routine that is kept, and not for the original. */
    void (*retain)(const void *arguments);
    void (*release)(const void *arguments);

    /* The routine may block until other routines run, in this process or in another. It is always
     * queued, since those may be waiting for the caller, and never keeps them from starting. */
    bool may_block;
    /* Optional, if it may block: it runs after the previous command of this sequence. */
    struct command_sequence *sequence;

    bool uses_all_devices; /* it stands for work on several devices, so it needs no peer access */
};

/* Says which member of a command's union is in use. */
enum command_kind {
    COMMAND_COPY,
    COMMAND_FILL,
    COMMAND_MEM_OPS,
    COMMAND_LAUNCH,
    COMMAND_ROUTINE,
    COMMAND_HOST_FUNCTION,
    COMMAND_RECORD_EVENT,
    COMMAND_WAIT_EVENT,
    COMMAND_FREE,
};

struct command {
    const struct command_ops *ops;
    union {
        struct copy_command copy;
        struct fill_command fill;
        struct mem_ops_command mem_ops;
        struct launch_command launch;
        struct routine routine;
        struct host_command host;
        struct event_command event;
        struct free_command free;
    };
    bool may_wait_for_host;    /* so it is always queued, and the caller waits only for a while */
    bool runs_after_fault;     /* when the device drops its other work */
    struct backtrace *origin;  /* under --check, where it was submitted */
    struct activity *activity; /* under --check=stream, its place in the order of work */
};

/* All that streams, queues and graphs need in order to carry one kind of command. The module that
 * submits the kind defines its table. Any of the functions may be NULL. */
struct command_ops {
    enum command_kind kind;

    /* Does the work, on the calling thread. */
    void (*run)(struct device *device, const struct command *command);

    /* Makes a copy of a command own what the original only borrows, and releases that again. */
    void (*retain)(struct command *command);
    void (*release)(const struct command *command);
    /* Precedes the run of such a copy. Raises a fault if its memory has been freed meanwhile. */
    void (*revalidate)(struct device *device, const struct command *command);

    /* Gives what the command must wait for, besides the earlier work of its stream. */
    struct fence (*prerequisite)(const struct command *command);
    /* The command has been run or queued, and is done when `done` is reached. */
    void (*dispatched)(const struct command *command, struct fence done);

    /* Names a command that the process is ending without. NULL for the kinds that only keep order
     * or tidy up, since no work is lost with those. */
    void (*log_dropped)(const struct command *command);
};

/* Runs a command on the calling thread, unless the device has faulted. */
void command_run(struct device *device, const struct command *command);
/* The same for a retained copy, whose memory may have been freed since it was submitted. */
void command_run_retained(struct device *device, const struct command *command);

void command_retain(struct command *command);
void command_release(const struct command *command);

/* For `retain`: a copy of the bytes, aligned for any kernel parameter, to be passed to free(). */
void *command_copy_bytes(const void *bytes, size_t size);

static inline bool command_may_block(const struct command *command)
{
    return command->ops->kind == COMMAND_ROUTINE && command->routine.may_block;
}
