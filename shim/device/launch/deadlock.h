/* Helps to decide that a kernel which spins on memory is deadlocked, by ruling out a write from the
 * host. */
#pragma once

#include "base/macros.h"

/* Whether it is certain that the program has one thread, and that no signal handler or other
 * process can write to its memory. If that thread is waiting for a spinning kernel, the wait can
 * never end. */
bool host_is_alone(void);
