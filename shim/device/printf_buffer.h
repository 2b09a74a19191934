/* What kernels print. A GPU holds it back until the host synchronises, so text that the host
 * prints straight after a launch comes first. We keep that order. */
#pragma once

#include <stddef.h>

/* Where a GPU would overwrite the oldest text, beyond `capacity` bytes, this flushes it. */
void printf_buffer_append(const char *text, size_t length, size_t capacity);

/* Writes through the host's stdout. Also runs at exit. Cheap when there is nothing to write. */
void printf_buffer_flush(void);
