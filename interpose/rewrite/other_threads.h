/* Waits until the process's other threads have moved on, without signalling or stopping them, so
 * that code can be patched safely. */
#pragma once

#include "base/macros.h"

/* False only if the process has never had a second thread. */
bool threads_exist(void);

/* Returns when each other thread has run many instructions or has been seen waiting in a system
 * call, so that none can still be in the first bytes of a function. Gives up after about five
 * seconds. */
void threads_wait_for_progress(void);
