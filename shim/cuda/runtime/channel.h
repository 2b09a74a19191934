/* Conversions between the runtime's channel descriptors (cudaChannelFormatDesc) and the device's
 * texel formats. */
#pragma once

#include "engine/texture.h"
#include "shim/cuda/runtime/entry.h"

cudaError_t format_from_channels(const struct cudaChannelFormatDesc *channels,
                                 struct texel_format *format);
struct cudaChannelFormatDesc channels_from_format(struct texel_format format);
