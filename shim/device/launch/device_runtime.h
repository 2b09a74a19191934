/* The runtime that device code calls. It stands in for NVIDIA's libcudadevrt. */
#pragma once

#include "engine/engine.h"

/* NULL if there is none of that name. A call's context is an image, and its launch an offspring. */
const struct external_function *device_runtime_function(void *context, const char *name);
