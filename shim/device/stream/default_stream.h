/* Says which stream a null handle means. In a program that is built for per-thread default streams,
 * that is the calling thread's own stream, and so it is for the calls that take no stream, such as
 * cudaMemcpy. */
#pragma once

#include "base/macros.h"

extern _Thread_local bool default_stream_is_per_thread;

static inline void default_stream_restore(const bool *was_per_thread)
{
    default_stream_is_per_thread = *was_per_thread;
}

/* Makes a null handle mean the per-thread stream for the rest of the block. */
#define USE_PER_THREAD_STREAM                                                    \
    __attribute__((cleanup(default_stream_restore))) const bool was_per_thread = \
        default_stream_is_per_thread;                                            \
    default_stream_is_per_thread = true
