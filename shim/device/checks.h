/* Which of the --check options are on, and how the layers below the checker report events to it.
 * Each such layer declares a table of callbacks in its observer.h. check/checker.c fills them in.
 */
#pragma once

#include "base/run/options.h"

/* A copy of options()->checks that costs one load to read. */
extern unsigned checks_on;

static inline bool checks_streams(void)
{
    return UNLIKELY(checks_on & CHECK_STREAM);
}

/* Calls one of an observer's callbacks, unless the observer is NULL. */
#define NOTIFY(observer, callback, ...)        \
    do {                                       \
        if (UNLIKELY(observer))                \
            (observer)->callback(__VA_ARGS__); \
    } while (0)
