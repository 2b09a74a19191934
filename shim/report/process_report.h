/* One process's kernel and memory statistics and --check findings, as printed by --stats and as
 * contributed to the files of --report and --junit. */
#pragma once

#include "base/macros.h"
#include "shim/report/termination.h"

/* Prints the final report and writes it to the run's record. A signal handler may call this, with
 * `is_interrupted` set. */
void process_report_publish(enum termination termination, bool is_interrupted);

/* Allows interim reports again, after an exec that failed. */
void process_report_reopen(void);

/* Writes an interim report to the run's record, which is used if the process never publishes a
 * final one. Only one thread may call this at a time. */
void process_report_save_progress(void);
