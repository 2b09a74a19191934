/* Copies and fills (memcpy and memset) of up to three dimensions. */
#pragma once

#include "shim/device/stream/stream.h"

enum copy_flags {
    /* The caller says that this end of the copy is on the device, so pageable memory there is a
     * mistake. */
    COPY_TO_DEVICE = 1,
    COPY_FROM_DEVICE = 2,
    COPY_AND_WAIT = 4,   /* for the calls that take no stream */
    COPY_SOURCE_NOW = 8, /* the source may change as soon as the call returns */
};

/* Both check the pitches and the bounds. An empty box is no work and no error. */
enum status copy_submit(struct stream *stream, const struct copy_command *copy, unsigned flags);
/* `is_blocking` is for the calls that take no stream. */
enum status fill_submit(struct stream *stream, const struct fill_command *fill, bool is_blocking);

/* Checks the pitches and bounds of a box that is not empty, and must be in allocated memory. */
enum status transfer_check(struct pitched at, struct box box);

extern const struct command_ops copy_ops, fill_ops;
