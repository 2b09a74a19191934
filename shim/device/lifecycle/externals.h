/* The functions that kernels declare .extern and that a GPU's driver supplies. They come from
 * several parts of the device. */
#pragma once

#include "engine/engine.h"

/* Finds such a function by name, or returns NULL. It serves as a program_callbacks's
 * `find_function`. */
const struct external_function *externals_find(void *context, const char *name);
