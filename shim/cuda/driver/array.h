/* What the files on arrays and textures share. */
#pragma once

#include "shim/cuda/driver/entry.h"
#include "shim/device/memory/array.h"

CUresult format_from_driver(CUarray_format type, unsigned channels, struct texel_format *format);
CUarray_format driver_type_of(struct texel_format format);
