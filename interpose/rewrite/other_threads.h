/* The process's other threads, watched without disturbing them. */
#pragma once

#include "base/macros.h"

/* False only if there has never been another. */
bool threads_exist(void);

/* Returns when each has run many instructions or has been seen waiting in a system call, so none
 * is still where it was among a function's first few. Gives up after about five seconds. */
void threads_wait_for_progress(void);
