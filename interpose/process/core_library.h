/* libaccel's access to the core library (see shim/core.h), which is loaded on demand. */
#pragma once

#include "shim/core.h"

/* Loads the core on first use. Returns NULL, with a message, if it cannot be loaded. The caller
 * holds the dynamic loader's lock. */
const struct core *core_library_load(void);

/* Returns NULL if nothing has needed the core yet. Takes no lock. */
const struct core *core_library_if_loaded(void);
