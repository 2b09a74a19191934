/* The device heap, for malloc and free inside kernels. The first malloc sets LIMIT_HEAP_BYTES of
 * device memory aside. */
#pragma once

#include "shim/device/device.h"

void heap_init_device(struct device *device);

/* Returns NULL when the heap is full. */
void *heap_allocate(struct device *device, size_t size);
/* Returns NULL also if `alignment` is not a power of two. */
void *heap_allocate_aligned(struct device *device, size_t size, size_t alignment);
/* Returns false if the pointer is neither NULL nor the start of a live allocation of the heap. */
bool heap_free(struct device *device, void *allocation);

bool heap_in_use(const struct device *device);
void heap_reset(const struct device *device);
