/* The attributes of launches and streams, whose numbers and layouts are the same in the runtime and
 * the driver. */
#pragma once

#include "shim/device/launch/launch.h"

/* Whether a value is in range for an attribute of a launch, a stream or a kernel node. */
enum status attribute_check_value(int attribute, const void *given);

/* `attributes` is an array of cudaLaunchAttribute or of CUlaunchAttribute. The first function only
 * adds the attributes to the request. The second also submits the launch to the stream. */
enum status launch_read_attributes(struct launch_request *request, const void *attributes,
                                   unsigned count);
enum status launch_with_attributes(struct stream *stream, struct launch_request request,
                                   const void *attributes, unsigned count);

/* Adds to the request the buffer of packed arguments that a launch's `extra` names. `extra` may be
 * NULL. */
enum status launch_read_extra(struct launch_request *request, void **extra);

/* Get and set an attribute of a stream. The value is a cudaStreamAttrValue or a
 * CUstreamAttrValue. */
enum status stream_attribute(const struct stream *stream, int attribute, void *result);
enum status stream_set_attribute(struct stream *stream, int attribute, const void *given);
