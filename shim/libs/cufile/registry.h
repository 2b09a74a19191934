/* The files, buffers and streams that a program has registered with cuFile. */
#pragma once

#include "shim/libs/cufile/entry.h"

/* A descriptor of the file that takes any offset, size and address, or -1 if the handle is not
 * registered. */
int registry_descriptor(CUfileHandle_t handle);

/* The registered size of the buffer that begins at `base`, or 0. */
size_t registry_buffer_size(const void *base);

/* The stream's CU_FILE_STREAM_* flags, or 0 if it is not registered. */
unsigned registry_stream_flags(CUstream stream);

void registry_clear(void);
