/* Connects the layers of the device when the library is loaded, and creates the devices. */
#pragma once

#include "shim/device/device.h"

/* Gives the lower layers the few functions that they need from higher ones. It is a constructor,
 * and has a public name only so that meson.build can make the linker keep it. */
void device_connect_layers(void);

/* Creates the state of every part of a zeroed device. */
void device_init(struct device *device, int ordinal, int gpu);
