/* The stream-ordered allocator: cudaMallocAsync and cudaFreeAsync. An allocation takes effect at
 * once, and a free is a command in the stream. memory/pool.h has the pools themselves. */
#pragma once

#include "shim/device/memory/pool.h"
#include "shim/device/stream/stream.h"

/* pool_allocate() uses the current pool of the stream's device. A size of 0 gives NULL. */
enum status pool_allocate(void **start, size_t size, struct stream *stream);
enum status pool_allocate_from(void **start, size_t size, pool_handle handle,
                               struct stream *stream);
enum status pool_free(void *start, struct stream *stream);

/* Whether a free of the allocation has been submitted and has yet to run. */
bool pool_is_freeing(const void *start);
/* Waits for the device's work if any free has yet to run. For when memory has run out. */
void pools_wait_for_frees(const struct device *device);
