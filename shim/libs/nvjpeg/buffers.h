/* The buffers that a program lends to nvJPEG's decoders. */
#pragma once

#include "shim/libs/nvjpeg/library.h"

extern const struct handle_type device_buffer_type, pinned_buffer_type;
