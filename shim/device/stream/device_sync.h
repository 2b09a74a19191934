/* Waits for all the work of a device, and ends each synchronising call. */
#pragma once

#include "shim/device/device.h"

/* Waits for all the work that has been submitted to the device, but reports no fault. */
void device_wait(const struct device *device);

/* Does what every synchronising call ends with: prints what kernels have printed, trims the pools
 * that are over their thresholds, and gives the device's fault, which is sticky from then on. */
enum status device_report(struct device *device);

/* device_wait(), and then device_report(). */
enum status device_synchronize(struct device *device);
