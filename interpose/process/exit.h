/* The end of a process: its statistics, the run's report, and the exit status. Nothing here needs
 * the loader's lock, and all but exit_watch() may be called from a signal handler. */
#pragma once

#include "base/macros.h"

/* To be called before the program can register an exit handler, so that ours runs last. */
void exit_watch(void);

/* What _exit() does. */
_Noreturn void exit_at_once(int status);

/* Writes the statistics and the reports of a process that SIGTERM is about to end. */
void exit_by_sigterm(void);

/* Whether the process has figures or a verdict to give, its own or the run's. */
bool exit_needs_concluding(void);

/* Concludes the present program, and gives the verdict that the next one is to inherit. */
unsigned exit_by_exec(void);
void exit_by_exec_failed(void);

/* In exit_stubs.S. */
void call_on_new_stack(void (*function)(void *context), void *context);
