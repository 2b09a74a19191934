/* The pool of worker threads. A worker spins briefly between jobs, then sleeps, and ends after a
 * second without work. */
#include "base/threads/thread_pool.h"

#include <sched.h>
#include <signal.h>

#include "base/clock.h"
#include "base/run/options.h"
#include "base/threads/affinity.h"
#include "base/threads/cpus.h"
#include "base/threads/lock.h"

/* Waking a thread takes about this long, so it is worth waiting as long for the next launch. */
enum { SPIN_NANOSECONDS = 60000, STACK_BYTES = 8 << 20 };

static struct mutex lock = MUTEX(LOCK_LEAF);
static pthread_cond_t offered = PTHREAD_COND_INITIALIZER, left = PTHREAD_COND_INITIALIZER;
static struct thread_pool_job *jobs;
static atomic_uint open_places; /* the sum of the jobs' `wanted` */
static unsigned worker_count;

unsigned thread_pool_size(void)
{
    static atomic_uint count;
    if (!count)
        count = options()->threads ? options()->threads : usable_cpus();
    return count;
}

/* Spins for a short while, until `counter` is zero or, if `zero` is false, until it is not. */
static void spin_until(const atomic_uint *counter, bool zero)
{
    for (uint64_t start = clock_nanoseconds();
         (*counter == 0) != zero && clock_nanoseconds() - start < SPIN_NANOSECONDS;)
        sched_yield();
}

static void close_job(struct thread_pool_job *job)
{
    open_places -= job->wanted;
    job->wanted = 0;
}

bool wait_for_work(pthread_cond_t *condition, struct mutex *mutex)
{
    return condition_wait_until(condition, mutex, clock_nanoseconds() + SECOND);
}

/* Waits for a job that wants a worker. Returns NULL if the thread is to end. */
static struct thread_pool_job *join_job(void)
{
    spin_until(&open_places, false);
    mutex_lock(&lock);
    while (!open_places && wait_for_work(&offered, &lock)) {
        if (!open_places) { /* the job is full, but another may follow closely */
            mutex_unlock(&lock);
            spin_until(&open_places, false);
            mutex_lock(&lock);
        }
    }
    struct thread_pool_job *job = jobs;
    while (job && !job->wanted)
        job = job->next;
    if (job) {
        job->wanted--;
        open_places--;
        job->active_workers++;
    } else {
        worker_count--;
    }
    mutex_unlock(&lock);
    return job;
}

static void *help_while_needed(UNUSED void *argument)
{
    for (struct thread_pool_job *job; (job = join_job());) {
        job->help(job);
        mutex_lock(&lock);
        close_job(job);
        if (--job->active_workers == 0)
            pthread_cond_broadcast(&left);
        mutex_unlock(&lock);
    }
    return NULL;
}

bool start_quiet_thread(void *(*run)(void *), void *argument, const char *name)
{
    sigset_t all, callers;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    struct affinity pinned = affinity_unpin();
    bool started = pthread_create(&thread, &attributes, run, argument) == 0;
    affinity_restore(&pinned);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    pthread_attr_destroy(&attributes);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}

void thread_pool_offer(struct thread_pool_job *job)
{
    mutex_lock(&lock);
    /* If a thread cannot be started, the others do its share. */
    while (worker_count < MIN(open_places + job->wanted, thread_pool_size() - 1) &&
           start_quiet_thread(help_while_needed, NULL, "accel-worker"))
        worker_count++;
    job->next = jobs;
    jobs = job;
    open_places += job->wanted;
    mutex_unlock(&lock);
    pthread_cond_broadcast(&offered);
}

void thread_pool_withdraw(struct thread_pool_job *job)
{
    mutex_lock(&lock);
    close_job(job);
    struct thread_pool_job **link = &jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    mutex_unlock(&lock);

    spin_until(&job->active_workers, true);
    mutex_lock(&lock);
    while (job->active_workers)
        condition_wait(&left, &lock);
    mutex_unlock(&lock);
}
