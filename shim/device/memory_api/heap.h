/* malloc and free inside kernels. The first malloc sets LIMIT_HEAP_BYTES of device memory aside. */
#pragma once

#include "shim/device/device.h"

void heap_init_device(struct device *device);

/* NULL when the heap is full. */
void *heap_allocate(struct device *device, size_t size);
/* Also if `alignment` is no power of two. */
void *heap_allocate_aligned(struct device *device, size_t size, size_t alignment);
/* False if `allocation` is neither NULL nor a live block. */
bool heap_free(struct device *device, void *allocation);

bool heap_in_use(const struct device *device);
void heap_reset(const struct device *device);
