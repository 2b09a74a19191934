#pragma once

#include "base/run/options.h"

/* The best that the host has, or that ACCEL_SIMD allows. */
enum simd usable_simd(void);

/* How many threads can really run at once: the affinity mask, cut to the cgroups' quota. */
unsigned usable_cpus(void);

/* The tightest quota of the cgroups in `membership`, a file like /proc/self/cgroup, and their
 * ancestors under `mount`, in whole CPUs rounded up. 0 if there is none. */
unsigned cgroup_cpu_quota(const char *membership, const char *mount);
