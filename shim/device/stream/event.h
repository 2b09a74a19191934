/* CUDA events, which mark a point in a stream for the host or another stream to wait for, or to
 * time. */
#pragma once

#include "shim/device/stream/stream.h"

struct event;

enum status event_create(struct device *device, bool timed, void **handle);
enum status event_destroy(const void *handle);
/* An event can be exported to other processes only if it was created for that. */
void event_make_exportable(const void *handle);
enum status event_check_exportable(const void *handle);
void events_reset(const struct device *device);
void events_end_with(const void *context);

/* During a capture, an `external` record or wait becomes a node of the graph, and any other becomes
 * edges. Outside a capture, `external` is an error. */
enum status event_record(const void *handle, struct stream *stream, bool external);
/* Holds the stream's later work until what the event last recorded is done. */
enum status event_wait(const void *handle, struct stream *stream, bool external);
enum status event_synchronize(const void *handle);
enum status event_query(const void *handle);
enum status event_elapsed(const void *start, const void *end, float *milliseconds);

/* Fails unless a launch attribute may record this event. */
enum status event_check_for_launch(const void *handle);

/* Notes that a capture has recorded the event. Until its next real record, the host can neither
 * wait for it nor time it. */
void event_note_captured(const void *handle);
bool event_was_recorded(const void *handle);

/* For --check=stream: these store the vector clock of an event's record, and add it to another. */
void event_set_clock(const void *handle, const struct vector_clock *clock);
void event_join_clock(const void *handle, struct vector_clock *clock);

/* Waits for the work that the event last recorded, but reports no fault. */
void event_await(const void *handle);

extern const struct command_ops event_record_ops, event_wait_ops;
