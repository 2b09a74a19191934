/* Threads that help a caller with work that it is doing itself. They start at the first offer. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/macros.h"

struct pool_job {
    /* Called by each helper that comes. When it returns, no work is left for another. */
    void (*help)(struct pool_job *job);
    unsigned wanted; /* helpers */

    atomic_uint helping;
    struct pool_job *next;
};

/* With the caller. */
unsigned pool_thread_count(void);

void pool_offer(struct pool_job *job);

/* Returns once no helper is in the job, and none will come. */
void pool_withdraw(struct pool_job *job);

/* False if clock_nanoseconds() reached the deadline first. */
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline);

/* Gives up after a second. Our threads then end, or they would keep alive a process whose own have
 * all ended. */
bool wait_for_work(pthread_cond_t *condition, pthread_mutex_t *mutex);

/* Starts a detached thread that takes none of the host's signals. */
bool start_quiet_thread(void *(*run)(void *), void *argument, const char *name);
