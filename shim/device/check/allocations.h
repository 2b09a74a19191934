/* The checks on allocating and freeing, and on the host's own use of device memory. */
#pragma once

#include "shim/device/memory/observer.h"

extern const struct memory_observer allocation_checks;
