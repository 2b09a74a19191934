/* Finalizes a process as it ends: prints its statistics, writes the run's reports, and turns a
 * status of 0 into 99 if the verdict requires. Nothing here needs the loader's lock, and all but
 * exit_install_handlers() may be called from a signal handler. */
#pragma once

#include "base/macros.h"

/* Must be called before the program can register an exit handler, so that ours runs last. */
void exit_install_handlers(void);

/* Finalizes the process and ends it without running exit handlers. This is our _exit(). */
_Noreturn void exit_at_once(int status);

/* Writes the statistics and the reports of a process that SIGTERM is about to end. */
void exit_by_sigterm(void);

/* Whether the process has statistics or a verdict to deliver, its own or the run's. */
bool exit_needs_finalizing(void);

/* Finalizes the present program before an exec, and returns the verdict for the next program to
 * inherit. If the exec fails, exit_by_exec_failed() undoes that. */
unsigned exit_by_exec(void);
void exit_by_exec_failed(void);
