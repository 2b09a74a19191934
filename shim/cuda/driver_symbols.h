/* cuGetProcAddress, which the runtime offers too, with the same flags and outcomes. */
#pragma once

#include "base/macros.h"
#include "shim/device/status.h"

/* Stores the newest form of a function that the CUDA release `version` had. If there is none, it
 * stores NULL and succeeds. `outcome`, which may be NULL, says which. */
enum status driver_symbol_find(const char *name, void **function, unsigned version, uint64_t flags,
                               unsigned *outcome);
