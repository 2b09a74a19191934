/* What a process that has used CUDA tells of itself, for --stats, --report and --junit. */
#pragma once

#include "base/macros.h"
#include "shim/report/termination.h"

/* Prints and records it. A signal handler may call this, and says so. */
void summary_publish(enum ending ending, bool is_interrupted);

/* The process goes on after all. */
void summary_reopen(void);

/* Records the figures so far, to stand in the report if the process never publishes its own. For
 * one thread at a time. */
void summary_record_progress(void);
