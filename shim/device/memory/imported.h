/* Makes a mapping of memory from elsewhere, such as another process's pool, into an allocation that
 * the program frees like any other. */
#pragma once

#include "shim/device/memory/memory.h"

/* Adds the mapping to the allocation table, and takes over its storage addresses, from the start of
 * its first granule to its end. Returns the address to give the program. */
void *imported_mapping_adopt(const struct allocation *mapping);
