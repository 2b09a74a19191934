/* The attributes of launches and streams, which the runtime and the driver number and lay out
 * alike. */
#pragma once

#include "shim/device/launch/launch.h"

/* Whether a value is in range for an attribute of a launch, a stream or a kernel node. */
enum status attribute_check_value(int attribute, const void *given);

/* These take an array of cudaLaunchAttribute or of CUlaunchAttribute. */
enum status launch_read_attributes(struct launch_request *request, const void *attributes,
                                   unsigned count);
enum status launch_with_attributes(struct stream *stream, struct launch_request request,
                                   const void *attributes, unsigned count);

/* Notes the packed arguments that the `extra` of a launch gives, if it is not NULL. */
enum status launch_read_extra(struct launch_request *request, void **extra);

/* These take a cudaStreamAttrValue or a CUstreamAttrValue. */
enum status stream_attribute(const struct stream *stream, int attribute, void *result);
enum status stream_set_attribute(struct stream *stream, int attribute, const void *given);
