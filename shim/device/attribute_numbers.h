/* The numbers of the device attributes that properties.c gives a value. The runtime API and the
 * driver API number them alike. Each is named as in the driver API, less the prefix CU_. */
#pragma once

enum device_attribute {
#define ATTRIBUTE(name, number) DEVICE_ATTRIBUTE_##name = (number),
#include "shim/device/attribute_numbers.def"
#undef ATTRIBUTE
    /* These came after CUDA 13.0, whose headers may be the ones at hand. */
    DEVICE_ATTRIBUTE_LOCALITY_DOMAIN_COUNT = 149,
    DEVICE_ATTRIBUTE_LOCALITY_DOMAIN_MULTIPROCESSOR_COUNT = 157,
    DEVICE_ATTRIBUTE_TENSOR_MAP_LARGE_TENSOR_MIN_SIZE = 160,
    DEVICE_ATTRIBUTE_LAST = 161, /* the highest number that is valid in CUDA 13.5 */
};
