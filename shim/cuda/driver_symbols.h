/* The lookup behind cuGetProcAddress and cudaGetDriverEntryPoint, which have the same flags and
 * outcomes. */
#pragma once

#include "base/macros.h"
#include "shim/device/status.h"
#include "shim/face/face.h"

#define DRIVER_SONAME "libcuda.so.1"

/* The core library calls this as it loads, with the driver's face, or NULL if that was not built.
 */
void driver_symbols_init(const struct face *face);

/* Stores the newest version of the driver function `name` that the CUDA release `version` had. If
 * there is none, stores NULL and still succeeds. `outcome`, which may be NULL, is set to a
 * CUdriverProcAddressQueryResult. */
enum status driver_symbol_find(const char *name, void **function, unsigned version, uint64_t flags,
                               unsigned *outcome);
