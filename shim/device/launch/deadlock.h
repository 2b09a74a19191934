#pragma once

#include "base/macros.h"

/* Whether it is certain that the program has one thread, and that no signal handler or other
 * process can write to its memory. If that thread is waiting for a kernel, nothing will help it. */
bool host_is_alone(void);
