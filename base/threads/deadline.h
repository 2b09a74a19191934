/* Runs a function with a time limit. This is for work at process exit, which a signal may bring
 * about while this very thread holds a lock that the work needs. */
#pragma once

#include "base/macros.h"

/* Runs `work`, and jumps out of it and returns false if it takes too long. Any lock that `work`
 * held then stays held. A real-time signal is borrowed meanwhile, so only one thread may call this
 * at a time. */
bool run_with_deadline(void (*work)(void *context), void *context, uint64_t nanoseconds);
