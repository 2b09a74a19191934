/* Postpones pthread cancellation until a thread is back in the program. A thread that was cancelled
 * inside our code would die holding our locks, or with its stack frames still on our lists. */
#pragma once

#include <pthread.h>

#include "base/macros.h"

static inline int cancellation_disable(void)
{
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

static inline void cancellation_restore(const int *before)
{
    pthread_setcancelstate(*before, NULL);
}

/* Disables cancellation until the end of the scope. */
#define POSTPONE_CANCELLATION                                                       \
    UNUSED __attribute__((cleanup(cancellation_restore))) const int cancel_state_ = \
        cancellation_disable()
