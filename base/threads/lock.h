/* The product's mutexes and read-write locks. Each is given its rank in lock_order.h when it is
 * initialised. Unless the build defines LOCK_CHECKS, the rank is dropped, and a lock has the size
 * and the cost of the pthread lock that it wraps. */
#pragma once

#include <pthread.h>

#include "base/clock.h"
#include "base/threads/lock_order.h"

#ifdef LOCK_CHECKS
#define IF_LOCK_CHECKS(...) __VA_ARGS__
#else
#define IF_LOCK_CHECKS(...)
#endif

#define LOCK_FUNCTION static inline __attribute__((always_inline))

struct mutex {
    pthread_mutex_t native;
    IF_LOCK_CHECKS(struct lock_identity identity;)
};

struct rwlock {
    pthread_rwlock_t native;
    IF_LOCK_CHECKS(struct lock_identity identity;)
};

/* Initialisers. A lock needs no destruction. */
/* clang-format off */
#define RANKED_LOCK(native, rank) {native, IF_LOCK_CHECKS({rank, __FILE__, __LINE__})}
/* clang-format on */
#define MUTEX(rank) RANKED_LOCK(PTHREAD_MUTEX_INITIALIZER, rank)
#define RECURSIVE_MUTEX(rank) RANKED_LOCK(PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, rank)
#define RWLOCK_READERS_FIRST(rank) RANKED_LOCK(PTHREAD_RWLOCK_INITIALIZER, rank)
#define RWLOCK_WRITERS_FIRST(rank) \
    RANKED_LOCK(PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP, rank)

/* Checks a wait for other threads as if it took a lock of this rank. */
#define CHECK_MAY_WAIT(rank) \
    IF_LOCK_CHECKS(lock_order_check(&(struct lock_identity){rank, __FILE__, __LINE__}))

#define NOTE_TAKING(lock) \
    IF_LOCK_CHECKS(lock_order_check(&(lock)->identity), lock_order_note_taken(&(lock)->identity))
#define NOTE_RELEASING(lock) IF_LOCK_CHECKS(lock_order_note_released(&(lock)->identity))

LOCK_FUNCTION void mutex_lock(struct mutex *mutex)
{
    NOTE_TAKING(mutex);
    pthread_mutex_lock(&mutex->native);
}

LOCK_FUNCTION void mutex_unlock(struct mutex *mutex)
{
    NOTE_RELEASING(mutex);
    pthread_mutex_unlock(&mutex->native);
}

/* Returns false if the mutex is still taken after `seconds`. Such a wait cannot deadlock, so it may
 * be out of order. */
LOCK_FUNCTION bool mutex_lock_within(struct mutex *mutex, unsigned seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    if (pthread_mutex_timedlock(&mutex->native, &deadline) != 0)
        return false;
    IF_LOCK_CHECKS(lock_order_note_taken(&mutex->identity));
    return true;
}

/* Frees a mutex in a forked child, whichever thread of the parent held it. */
LOCK_FUNCTION void mutex_reset_after_fork(struct mutex *mutex)
{
    NOTE_RELEASING(mutex);
    mutex->native = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

LOCK_FUNCTION void unlock_at_scope_end(struct mutex *const *mutex)
{
    mutex_unlock(*mutex);
}

/* Holds a mutex until the enclosing block is left, by any means but longjmp(). */
#define HOLD(lock)                                                                    \
    struct mutex *const held_ __attribute__((cleanup(unlock_at_scope_end))) = (lock); \
    mutex_lock(held_)

/* A wait for a condition variable takes the mutex again, so the thread must hold no later lock. */
LOCK_FUNCTION void condition_wait(pthread_cond_t *condition, struct mutex *mutex)
{
    NOTE_RELEASING(mutex);
    NOTE_TAKING(mutex);
    pthread_cond_wait(condition, &mutex->native);
}

/* Returns false if clock_nanoseconds() reached the deadline first. */
LOCK_FUNCTION bool condition_wait_until(pthread_cond_t *condition, struct mutex *mutex,
                                        uint64_t deadline)
{
    NOTE_RELEASING(mutex);
    NOTE_TAKING(mutex);
    struct timespec time = {(time_t)(deadline / SECOND), (long)(deadline % SECOND)};
    return pthread_cond_clockwait(condition, &mutex->native, CLOCK_MONOTONIC, &time) == 0;
}

/* Returns false, without the lock, if the C library refuses it. */
LOCK_FUNCTION bool rwlock_read(struct rwlock *lock)
{
    NOTE_TAKING(lock);
    if (pthread_rwlock_rdlock(&lock->native) == 0)
        return true;
    NOTE_RELEASING(lock);
    return false;
}

LOCK_FUNCTION void rwlock_write(struct rwlock *lock)
{
    NOTE_TAKING(lock);
    pthread_rwlock_wrlock(&lock->native);
}

LOCK_FUNCTION void rwlock_unlock(struct rwlock *lock)
{
    NOTE_RELEASING(lock);
    pthread_rwlock_unlock(&lock->native);
}
