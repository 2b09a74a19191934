/* Resets a device, as cudaDeviceReset does. */
#pragma once

#include "shim/device/device.h"

/* Waits for the device's work. Then destroys its memory, streams, events and loaded code, restores
 * its settings and forgets its fault. */
void device_reset(struct device *device);
