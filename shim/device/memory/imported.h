/* Mappings of another's memory that the program frees as if they were its own allocations. */
#pragma once

#include "shim/device/memory/memory.h"

/* Records one, and takes over its addresses: those of the storage from the granule that it begins
 * in to its end. Gives the address that the program is to have. */
void *imported_mapping_adopt(const struct allocation *mapping);
