/* A thread that is cancelled inside our code would die holding our locks, or with its frames still
 * on our lists. So a cancellation waits until the thread is back in the program. */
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

/* Until the end of the scope. */
#define POSTPONE_CANCELLATION                                                       \
    UNUSED __attribute__((cleanup(cancellation_restore))) const int cancel_state_ = \
        cancellation_disable()
