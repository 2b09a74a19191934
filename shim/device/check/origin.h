/* The backtrace that a finding gives for the host code that is to blame. */
#pragma once

#include "base/threads/backtrace.h"

/* Sets where the command that this thread is running was submitted. NULL when it ends. */
void origin_set(struct backtrace *origin);

/* Where the running command was submitted, or else where this thread is now. */
struct backtrace *command_backtrace(void);
