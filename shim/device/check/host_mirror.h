/* Lets a program carry on under --check after its host code has touched device memory. A copy of
 * the page is put at the address that it used, until the device next does anything. */
#pragma once

#include "base/macros.h"

/* The address is in an allocation of device memory. False if the page cannot be had. */
bool host_mirror_add(uintptr_t address, bool is_writable);

/* Takes all the copies away, and gives the device what the host has written. */
void host_mirrors_end(void);
