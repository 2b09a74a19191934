/* For the end of a process, which a signal may bring about while this very thread holds a lock. */
#pragma once

#include "base/macros.h"

/* Runs `work`, and jumps out of it if it takes too long. Whatever it held then stays held, and the
 * result is false. It borrows a signal meanwhile, and is for one thread at a time. */
bool run_with_deadline(void (*work)(void *context), void *context, uint64_t nanoseconds);
