/* The worker threads that kernels and library routines share. A caller offers a job and works on it
 * too; idle workers join in until the caller withdraws the job. Workers start at the first
 * offer. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/macros.h"
#include "base/threads/lock.h"

struct thread_pool_job {
    /* Called by each worker that joins. It must return only when no work is left for another. */
    void (*help)(struct thread_pool_job *job);
    unsigned wanted; /* how many more workers may join */

    atomic_uint active_workers;
    struct thread_pool_job *next;
};

/* The number of threads that can work on a job, counting the caller. */
unsigned thread_pool_size(void);

void thread_pool_offer(struct thread_pool_job *job);

/* Returns once no worker is in the job, and none can join. */
void thread_pool_withdraw(struct thread_pool_job *job);

/* Waits for a condition variable, and returns false after a second. Our idle threads then end,
 * because they would otherwise keep alive a process whose own threads have all ended. */
bool wait_for_work(pthread_cond_t *condition, struct mutex *mutex);

/* Starts a detached thread that takes none of the host's signals. */
bool start_quiet_thread(void *(*run)(void *), void *argument, const char *name);
