#pragma once

#include <pthread.h>

static inline void unlock_at_scope_end(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds a mutex until the enclosing block is left, however it is left. */
#define HOLD(mutex)                                                                       \
    pthread_mutex_t *const held_ __attribute__((cleanup(unlock_at_scope_end))) = (mutex); \
    pthread_mutex_lock(held_)
