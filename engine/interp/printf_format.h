/* Formats the output of printf() in device code. */
#pragma once

#include "engine/interp/handlers.h"

/* Text under construction. The buffer is borrowed, so that nothing leaks if a wild pointer ends the
 * formatting with a fault. */
struct printf_output {
    struct byte_buffer *buffer;
    size_t length;
};

void printf_append(struct printf_output *out, const char *format, ...) PRINTF_LIKE(2);

/* The values at `arguments` lie one after another, each aligned to its size. Returns how many were
 * used. */
int format_device_printf(struct printf_output *out, const struct lane_context *lane_context,
                         uint64_t format_address, uint64_t arguments);
