/* Starts a run (one use of accel-run) by creating the directory that its processes share. */
#pragma once

#include <sys/types.h>

/* Creates the record for a run with this first process. Returns the value for ACCEL_RUN, for the
 * caller to free. */
char *new_run(pid_t first_process);
