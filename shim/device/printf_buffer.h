/* The buffer for printf in kernels. A GPU holds such text back until the host synchronises, so text
 * that the host prints straight after a launch comes first. We keep that order. */
#pragma once

#include <stddef.h>

/* Beyond `capacity` bytes, where a GPU would overwrite the oldest text, the buffer is flushed. */
void printf_buffer_append(const char *text, size_t length, size_t capacity);

/* Writes the buffer to the host's stdout. Also runs at exit. Cheap when the buffer is empty. */
void printf_buffer_flush(void);
