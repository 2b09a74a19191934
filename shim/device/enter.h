/* The first step of a call of the runtime API, or of a library, that needs a context. */
#pragma once

#include "shim/device/device.h"

/* Gives the calling thread's device, and activates its primary context unless another context is
 * current. Fails with the device's sticky error. */
enum status device_enter(struct device **device);
