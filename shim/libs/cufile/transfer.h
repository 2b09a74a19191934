/* Moves bytes between a file and memory of any kind. */
#pragma once

#include "shim/libs/cufile/entry.h"

struct transfer {
    CUfileOpcode_t direction;
    CUfileHandle_t file;
    const void *base;
    size_t size;
    off_t file_offset, buffer_offset;
};

/* Does the transfer at once, in no order with the work in any stream. Returns the bytes moved, or
 * -1 with errno set, or one of cuFile's codes negated. `name` is for messages. */
ssize_t transfer_now(const char *name, const struct transfer *transfer);
