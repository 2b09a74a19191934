/* The one way to put work in a stream, and the ways to wait for a stream. */
#pragma once

#include "shim/device/stream/stream.h"

/* All stream work comes through here, with its arguments already checked. Unless a graph takes the
 * command, it runs at once or is queued, as --streams says. A fault does not show in the result: as
 * on a GPU, the next synchronising call reports it. */
enum status stream_submit(struct stream *stream, const struct command *command);

/* Submits the retained command of a graph's node, which may be for another device than the
 * stream's. Under --check=stream, `branch` holds what the node comes after, and is advanced past
 * the node. */
void stream_submit_retained(struct stream *stream, struct device *device,
                            const struct command *command, struct vector_clock *branch);

/* Whether a command would be queued now, which another thread can change. Under --check=stream the
 * answer is always yes, so that a call waits only where CUDA promises that it does. */
bool stream_would_queue(const struct stream *stream);

/* Keeps the stream's later work from starting before the fence is reached. */
void stream_hold_until(struct stream *stream, struct fence fence);

/* Under --streams sync, a call waits even for work that it had to queue, but only for this many
 * nanoseconds, since the work may need the caller to go on. In the other modes it is 0. Whoever
 * waits that long in vain halves it. */
uint64_t streams_wait_limit(void);
void streams_halve_wait_limit(void);

/* Waits for the stream's work, but reports no fault. */
void stream_wait(const struct stream *stream);
enum status stream_synchronize(struct stream *stream);
enum status stream_query(struct stream *stream);

/* Fails inside a host function, which may neither give the device work nor wait for it. */
enum status forbid_in_host_function(void);
