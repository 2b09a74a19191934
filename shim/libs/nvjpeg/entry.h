/* Declares the C functions that serve nvJPEG's entry points. nvjpegFoo is served by
 * jpg_nvjpegFoo. */
#pragma once

#include "shim/libs/nvjpeg/toolkit.h"

#include "shim/nvjpeg_13_prototypes.h"
