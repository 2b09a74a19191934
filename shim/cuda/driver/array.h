/* Conversions between the driver's array formats (CUarray_format) and the device's texel
 * formats. */
#pragma once

#include "shim/cuda/driver/entry.h"
#include "shim/device/memory_api/array.h"

CUresult format_from_driver_type(CUarray_format type, unsigned channels,
                                 struct texel_format *format);
CUarray_format driver_type_of(struct texel_format format);
