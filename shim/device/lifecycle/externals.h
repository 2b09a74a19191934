/* The functions that kernels declare .extern and a GPU's driver supplies. */
#pragma once

#include "engine/engine.h"

/* A program_host's `find_function`. */
const struct external_function *externals_find(void *context, const char *name);
