/* How much each kernel has run. The figures outlive modules, which are gone before the process
 * can report. For memory see `memory_usage`. */
#pragma once

#include "engine/engine.h"

struct kernel_statistics {
    const char *name; /* mangled; kernels of one name share their figures */
    _Atomic uint64_t launches, nanoseconds;
    _Atomic unsigned running; /* grids, just now; kept only for a summary on SIGTERM */
    /* Kept only for --stats and --report. */
    _Atomic uint64_t interpreted_blocks, compiled_blocks;
    const char *_Atomic declined; /* why the compiler would not take it, or NULL */
    const struct kernel_statistics *next;
};

/* Created on first use, and never freed. */
struct kernel_statistics *statistics_of_kernel(const char *name);

/* Adds what has happened to `code` since `counted`, and brings that up to date. */
void statistics_count_usage(struct kernel_statistics *statistics, const struct kernel *code,
                            struct kernel_usage *counted);

/* Is told as each grid and each library routine starts. */
void statistics_work_begins(void);

/* Has `observer` called once, as the next of them starts. */
void statistics_on_next_work(void (*observer)(void));

/* The list of every kernel that was loaded, newest first. It can be walked at any time. */
const struct kernel_statistics *statistics_of_all_kernels(void);
