/* The events of commands, and of the order among streams, that --check subscribes to. */
#pragma once

#include "engine/check/footprint.h"
#include "shim/device/checks.h"
#include "shim/device/stream/vector_clock.h"

struct command;
struct device;
struct stream;

struct command_observer {
    /* Gives the backtrace to keep in a command that the calling thread is submitting. */
    struct backtrace *(*origin)(void);

    /* These bracket a command's run. A command `is_dropped` if its device has faulted. */
    void (*begins)(const struct command *command, bool is_dropped);
    void (*ends)(const struct command *command, bool is_dropped);

    /* The running routine or memory operation uses these bytes. */
    void (*reads)(const char *name, const void *start, size_t size);
    void (*writes)(void *start, size_t size);
};

/* A `branch` is the vector clock of a graph's node, or NULL for the stream's own work. */
struct order_observer {
    /* Gives a command its place in the order. The stream is locked, and the command is sure to
     * reach command_run(). */
    void (*place_command)(struct stream *stream, struct vector_clock *branch,
                          struct command *command);
    /* The same for an allocation or a free that takes effect at once. */
    void (*place_memory)(struct stream *stream, struct vector_clock *branch, enum access_use use,
                         const void *start, size_t size);
    /* These bracket the placing of a graph's nodes. The first adds to `start` what all the nodes
     * come after. */
    void (*graph_begins)(struct stream *stream, struct vector_clock *start);
    void (*graph_ends)(struct stream *stream, const struct vector_clock *end);
    /* The stream's later work comes after all that has been submitted to the device. */
    void (*stream_follows_device)(struct stream *stream, const struct device *device);

    /* The host waits, in a way that the program is entitled to rely on. Each may be called just
     * before the wait. */
    void (*host_follows)(const struct vector_clock *clock);
    void (*host_follows_stream)(const struct stream *stream);
    void (*host_follows_device)(const struct device *device);

    /* Whether submitted work should finish before the host goes on, so that its accesses are known
     * by the time that the host makes its own. */
    bool (*watches_host)(void);
};

extern const struct command_observer *command_observer; /* NULL unless some check is on */
extern const struct order_observer *order_observer;     /* NULL unless --check=stream is on */
