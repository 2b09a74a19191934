/* Lets a program carry on under --check after its host code has touched device memory. A mirror,
 * which is a copy of the page, is mapped at the address that the host used, until the device next
 * does anything. */
#pragma once

#include "base/macros.h"

/* Mirrors the page of an address in an allocation of device memory. Returns false if that fails. */
bool host_mirror_add(uintptr_t address, bool is_writable);

/* Unmaps all the mirrors, and copies what the host has written to the device. */
void host_mirrors_end(void);
