/* The final files of --report and --junit, which the run's first process writes as it exits. */
#pragma once

#include "base/macros.h"

/* Writes both files, by merging the parts that each process has left in the run's record. */
void report_files_write(int exit_status, unsigned verdict);
