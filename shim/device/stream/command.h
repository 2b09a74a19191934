/* The kinds of work that a stream carries. A command borrows what it points at until `submit`
 * returns; a graph or a queue that keeps one takes its own references. */
#pragma once

#include "engine/engine.h"
#include "shim/device/device.h"
#include "shim/device/stream/routine.h"

/* Bytes in a row, rows in a slice, and slices. */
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

/* From the first byte of a box that is not empty to just after its last. */
static inline size_t box_span(struct pitched at, struct box box)
{
    return (box.depth - 1) * at.slice_pitch + (box.height - 1) * at.row_pitch + box.width;
}

/* The rows from one slice to the next. */
static inline size_t slice_height(struct pitched at, struct box box)
{
    return box.depth > 1 && at.row_pitch ? at.slice_pitch / at.row_pitch : box.height;
}

struct copy_command {
    struct pitched to, from;
    struct box box;
    struct staging *staging; /* if `from` is in a copy of the program's memory */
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

/* The program's function, in one of its two shapes. */
struct host_command {
    void (*function)(void *data);
    stream_callback callback; /* called even after a fault, when other work is dropped */
    void *stream, *data;
};

struct event_command {
    const void *handle; /* since a graph may outlive the event */
    bool external;
};

struct operations_command {
    const struct operation *items;
    size_t count;
};

struct free_command {
    void *start;
    uint64_t departure; /* its number among the frees that have yet to run */
};

struct command {
    enum {
        COMMAND_COPY,
        COMMAND_FILL,
        COMMAND_OPERATIONS,
        COMMAND_LAUNCH,
        COMMAND_ROUTINE,
        COMMAND_HOST_FUNCTION,
        COMMAND_RECORD_EVENT,
        COMMAND_WAIT_EVENT,
        COMMAND_FREE,
    } kind;
    union {
        struct copy_command copy;
        struct fill_command fill;
        struct operations_command operations;
        struct launch_command launch;
        struct routine routine;
        struct host_command host;
        struct event_command event;
        struct free_command free;
    };
    struct backtrace *origin;  /* under --check, where it was submitted */
    struct activity *activity; /* under --check=stream, its place in the order of work */
};

/* Does the work, on the calling thread. */
void command_run(struct device *device, const struct command *command);
/* The same for a copy, whose memory may have been freed since it was checked. */
void command_run_kept(struct device *device, const struct command *command);

/* Makes a copy of a command own what the original borrows, and ends that. */
void command_keep(struct command *command);
void command_release(const struct command *command);

static inline struct mark *command_line(const struct command *command)
{
    return command->kind == COMMAND_ROUTINE ? command->routine.line : NULL;
}
