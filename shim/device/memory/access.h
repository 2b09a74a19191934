/* Which memory the kernels and library routines of a device may use. */
#pragma once

#include "shim/device/memory/memory.h"

/* What the device may do with some bytes of an allocation. */
enum protection access_of_device(const struct device *device, const struct allocation *allocation,
                                 uintptr_t address);

/* False if every device may use all of the storage, and either all or none of the host's own
 * memory. A grid then need not ask. */
bool access_is_selective(void);

/* All the addresses below our address space, or all those above it: whichever has this one. */
struct interval access_host_interval(uintptr_t address);

/* An access_predicate for the engine. It lets through what is near an allocation, as a GPU does. */
bool access_is_allowed(const struct device *device, uintptr_t address, bool writes,
                       struct interval *allowed);

/* Tells the user which mistake it is to use an address, if it is one of those that have a cure. */
void access_explain_denial(const struct device *device, uintptr_t address);
