/* Synchronises with all the work of a context, from the host or through an event. Each call
 * invalidates the captures in the context's streams. */
#pragma once

#include "shim/device/context.h"

enum status context_synchronize(const struct context *context);
enum status context_record_event(const struct context *context, const void *event);
enum status context_wait_event(const struct context *context, const void *event);
