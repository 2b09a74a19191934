/* The limits of cudaDeviceSetLimit, most of which are sizes of memory that a device sets aside for
 * its kernels. */
#pragma once

#include "shim/device/device.h"

enum status device_limit(const struct device *device, enum limit limit, size_t *value);
enum status device_set_limit(struct device *device, enum limit limit, size_t value);
void device_restore_limits(struct device *device);

/* Checks that every thread could have `bytes` of local memory. A GPU sets that aside for as many
 * threads as it can run at once, and keeps it, so only growth can fail. Unlike a GPU, we do not
 * take it from what the program can allocate. */
enum status device_check_stack(struct device *device, size_t bytes);
