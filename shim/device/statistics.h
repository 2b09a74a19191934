/* Counts each kernel's launches and time, for --stats and --report. The figures outlive modules,
 * which are unloaded before the process reports. memory_usage() has the figures for memory. */
#pragma once

#include "engine/engine.h"

struct kernel_statistics {
    const char *name; /* mangled; kernels of one name share their figures */
    _Atomic uint64_t launches, nanoseconds;
    _Atomic unsigned running; /* grids in progress; kept only for a summary on SIGTERM */
    /* Kept only for --stats and --report. */
    _Atomic uint64_t interpreted_blocks, compiled_blocks;
    const char *_Atomic declined; /* why the JIT would not compile it, or NULL */
    const struct kernel_statistics *next;
};

/* Gives the figures for a kernel's name, which are created on first use and never freed. */
struct kernel_statistics *statistics_of_kernel(const char *name);

/* Adds the engine's counts for `code` since the snapshot `counted`, and updates the snapshot. */
void statistics_count_usage(struct kernel_statistics *statistics, const struct kernel *code,
                            struct kernel_usage *counted);

/* Called as each grid and each library routine starts. */
void statistics_work_begins(void);

/* Has `observer` called once, when the next grid or library routine starts. */
void statistics_on_next_work(void (*observer)(void));

/* The list of every kernel that was loaded, newest first. It can be walked at any time. */
const struct kernel_statistics *statistics_of_all_kernels(void);
