/* Tracks the errors that mean lost work and that the program has not read yet: a device's fault,
 * and a rejected <<<>>> launch, which has no result to look at. While any is pending, the run
 * fails. */
#pragma once

#include "base/macros.h"

void pending_fault_raised(int ordinal);
/* A call is about to return the device's fault to the program. */
void pending_fault_returned(int ordinal);
/* The device is being reset, so a fault that is still pending can never be read. */
void pending_fault_discarded(int ordinal);

/* Not 0 inside a call whose result programs seldom look at, such as a free or a destructor, or
 * cannot look at, such as a <<<>>> launch. A fault that such a call returns stays pending. */
extern _Thread_local unsigned results_are_ignored;

static inline void end_ignoring_results(UNUSED const unsigned *depth)
{
    results_are_ignored--;
}

#define PROGRAM_IGNORES_RESULT                                                      \
    UNUSED __attribute__((cleanup(end_ignoring_results))) const unsigned ignored_ = \
        ++results_are_ignored

/* These three concern the calling thread, whose last error is the only way for the program to learn
 * of a rejected launch. */
void pending_launch_rejected(const char *description);
void pending_last_error_read(void);
void pending_last_error_replaced(void);

/* Logs the errors that are still pending, and from then on each rejection as it happens.
 * Async-signal-safe. */
void pending_errors_report(void);
/* Undoes the second part of that, for a process that goes on after all, as after a failed exec. */
void pending_errors_reopen(void);
