/* A watchdog thread for work that may never end. It tells a kernel when its time limit has passed,
 * and ends the process if the work still goes on well after a SIGINT: a handler such as Python's
 * only sets a flag, which a thread that is inside our code never looks at. The thread exists only
 * while there is a time limit or a handler for SIGINT. */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"

struct watch {
    /* What a thread of the program is doing, as in "running a kernel". NULL on our own threads. */
    const char *activity;
    uint64_t limit; /* in nanoseconds; 0 for none */
    atomic_uint expired;

    uint64_t start; /* 0 if the work needs no watching */
    struct watch *next;
};

void watch_begin(struct watch *watch);
void watch_end(struct watch *watch);

/* Declares a watch that lasts to the end of the scope. */
#define WATCH(name, ...)                                                               \
    __attribute__((cleanup(watch_end))) struct watch name = {.activity = __VA_ARGS__}; \
    watch_begin(&name)
