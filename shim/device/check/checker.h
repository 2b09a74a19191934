/* The entry points of --check in the device. The checker learns of everything else through the
 * observers that memory/, stream/ and launch/ declare. */
#pragma once

#include "shim/device/checks.h"
#include "shim/device/device.h"

/* Reads the options and, if any check is on, subscribes to the lower layers. */
void checker_attach(void);

/* Reports what the program still holds on a device, or on any device for NULL. */
void check_leaks(const struct device *device);

/* Reports leaks and sums up the findings, as the process ends. */
void check_finish(void);
