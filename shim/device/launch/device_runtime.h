/* The runtime API that device code calls, for dynamic parallelism. It stands in for NVIDIA's
 * libcudadevrt. */
#pragma once

#include "engine/engine.h"

/* Finds a function by name, or returns NULL. In a call of it, `context` is a `struct loaded_module`
 * and `launch` is a `struct parent_grid`. */
const struct external_function *device_runtime_function(void *context, const char *name);
