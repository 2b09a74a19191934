#pragma once

#include <sys/types.h>

/* Makes the record for a run with this first process, and gives the value of ACCEL_RUN for the
 * caller to free. */
char *new_run(pid_t first_process);
