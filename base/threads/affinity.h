/* The CPUs on which the process was started. A program that later pins its threads, as GROMACS and
 * OpenMP do, does not pin its GPU. So accel-run's threads use these, whichever thread starts them.
 */
#pragma once

#include <sched.h>

struct affinity {
    cpu_set_t masks[8]; /* each holds 1,024 CPUs */
};

/* Reads the calling thread's CPUs. There are none if the system does not say. */
struct affinity affinity_of_thread(void);

unsigned affinity_count(const struct affinity *affinity);

/* libaccel and the core each have a copy, which must be set before they have threads. */
extern struct affinity starting_affinity;

/* Between these two, the threads that the caller starts get the starting affinity. */
struct affinity affinity_unpin(void);
void affinity_restore(const struct affinity *former);
