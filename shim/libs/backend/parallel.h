/* Spreads a library routine's work over the thread pool. */
#pragma once

#include "base/macros.h"

/* How many threads are worth waking for work that would take one thread about this long. Inside
 * parallel_for it is 1. */
unsigned parallel_width(double nanoseconds);

/* Calls `run` for each index below `count`; one call takes about `nanoseconds`. `run` runs in the
 * standard floating-point mode on any thread, and so must not call routine_reads() and the like. */
void parallel_for(size_t count, double nanoseconds, void (*run)(const void *context, size_t index),
                  const void *context);

/* The same for calls that wait for each other, so each gets a thread of its own. If that many
 * threads cannot be had, it makes none of the calls and returns false. */
bool parallel_team(size_t count, void (*run)(const void *context, size_t index),
                   const void *context);
