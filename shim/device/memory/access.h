/* Decides which memory the kernels and library routines of a device may read or write. */
#pragma once

#include "shim/device/memory/memory.h"

/* The access that the device has to the byte at `address` in an allocation. */
enum protection access_of_device(const struct device *device, const struct allocation *allocation,
                                 uintptr_t address);

/* False if every device may use all of the storage, and either all or none of the host's own
 * memory. A grid then need not check its accesses with access_is_allowed(). */
bool access_is_selective(void);

/* Gives all the addresses below our address space, or all those above it, whichever contains
 * `address`. */
struct interval access_host_interval(uintptr_t address);

/* An access_predicate for the engine. Like a GPU, it allows an access that is just outside an
 * allocation. */
bool access_is_allowed(const struct device *device, uintptr_t address, bool writes,
                       struct interval *allowed);

/* If the device may not use the address for a reason that the user can mend, logs the reason and
 * the remedy. */
void access_explain_denial(const struct device *device, uintptr_t address);
