/* Which stream a null handle means. In a program that is built for per-thread default streams,
 * the calls that take no stream, such as cudaMemcpy, use the calling thread's own. */
#pragma once

#include "base/macros.h"

extern _Thread_local bool default_stream_is_per_thread;

static inline void default_stream_restore(const bool *was_per_thread)
{
    default_stream_is_per_thread = *was_per_thread;
}

/* For the rest of the block. */
#define USE_PER_THREAD_STREAM                                                    \
    __attribute__((cleanup(default_stream_restore))) const bool was_per_thread = \
        default_stream_is_per_thread;                                            \
    default_stream_is_per_thread = true
