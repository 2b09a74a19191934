/* Finds out how many CPUs this process may use, and which SIMD instructions they have. */
#pragma once

#include "base/run/options.h"

/* The widest SIMD instruction set that the host has and ACCEL_SIMD allows. */
enum simd usable_simd(void);

/* How many threads can really run at once: the starting affinity, cut to the cgroups' quota. */
unsigned usable_cpus(void);

/* The tightest quota of the cgroups in `membership`, a file like /proc/self/cgroup, and their
 * ancestors under `mount`, in whole CPUs rounded up. 0 if there is none. */
unsigned cgroup_cpu_quota(const char *membership, const char *mount);
