/* Allocates, registers and unmaps memory under CUDA's rules about streams: these calls may be
 * forbidden during a stream capture, or have to wait for queued work. */
#pragma once

#include "shim/device/memory/memory.h"
#include "shim/device/memory/virtual.h"

/* Fills in `id` and `start`, which is NULL for a size of 0. Only OWNER_DEVICE memory is cleared. */
enum status memory_allocate(struct allocation *allocation);
/* Registers the program's own bytes at `start` as MEMORY_REGISTERED. */
enum status memory_register(const struct allocation *allocation);

/* Waits for the queued work of the device that owns this memory, if any device does. Call it before
 * memory_free(). */
void memory_wait_for_use(const void *start);

/* Gives back all the memory that a device's pools and graphs hold unused. */
void memory_trim_caches(const struct device *device);

/* Both take any run of whole mappings from virtual_map(). */
enum status virtual_unmap(uintptr_t start, size_t size);
enum status virtual_set_access(uintptr_t start, size_t size, const struct access_grant *grants,
                               size_t count);
