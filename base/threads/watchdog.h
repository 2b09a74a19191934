/* Looks after work that may never end: it tells a kernel when its time is up, and keeps Ctrl-C
 * working. A handler such as Python's only sets a flag, which a thread that is in our hands will
 * never look at. So if the work is still going on well after a SIGINT, the process is ended.
 *
 * There is a thread for this only while there is a time limit, or a handler for SIGINT. */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"

struct watch {
    const char *activity; /* of a host's thread, as in "running a kernel"; NULL for one of ours */
    uint64_t limit;       /* in nanoseconds; 0 for none */
    atomic_uint expired;

    uint64_t start; /* 0 if it needs no watching */
    struct watch *next;
};

void watch_begin(struct watch *watch);
void watch_end(struct watch *watch);

/* Declares a watch that lasts to the end of the scope. */
#define WATCH(name, ...)                                                               \
    __attribute__((cleanup(watch_end))) struct watch name = {.activity = __VA_ARGS__}; \
    watch_begin(&name)
