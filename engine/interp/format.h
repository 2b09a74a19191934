/* The text of a device's printf. */
#pragma once

#include "engine/interp/handlers.h"

/* It borrows its buffer, so that nothing is lost if a wild pointer ends the formatting. */
struct printout {
    struct buffer *buffer;
    size_t length;
};

void printout_append(struct printout *out, const char *format, ...) PRINTF_LIKE(2);

/* `arguments` lie one after another, each aligned to its size. Gives how many were used. */
int format_device_printf(struct printout *out, const struct follower *follower,
                         uint64_t format_address, uint64_t arguments);
