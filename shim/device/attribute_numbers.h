/* The numbers of the device attributes that properties.c gives a value. The runtime API and the
 * driver API number them alike. Each is named as in the driver API, less the prefix CU_. */
#pragma once

enum device_attribute {
#define ATTRIBUTE(name, number) DEVICE_ATTRIBUTE_##name = (number),
#include "shim/device/attribute_numbers.def"
#undef ATTRIBUTE
    DEVICE_ATTRIBUTE_LAST = 147, /* the highest number that is valid */
};
