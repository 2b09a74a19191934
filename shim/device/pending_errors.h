/* Errors that stand for lost work, and that the program has not been given yet: a device's fault,
 * and the refusal of a <<<>>> launch, which has no result to look at. While there is one, the run
 * is not green. */
#pragma once

#include "base/macros.h"

void pending_fault_raised(int ordinal);
/* A call is about to return the fault. */
void pending_fault_returned(int ordinal);
/* The device is being reset. */
void pending_fault_discarded(int ordinal);

/* Programs seldom look at what a free or a destructor returns, and cannot look at what a <<<>>>
 * launch does. A fault that such a call returns stays unread. */
extern _Thread_local unsigned results_are_ignored;

static inline void end_ignoring_results(UNUSED const unsigned *depth)
{
    results_are_ignored--;
}

#define RESULT_IS_IGNORED                                                           \
    UNUSED __attribute__((cleanup(end_ignoring_results))) const unsigned ignored_ = \
        ++results_are_ignored

/* These are about the calling thread, whose last error is the only way to learn of a refusal. */
void pending_launch_refused(const char *description);
void pending_last_error_read(void);
void pending_last_error_replaced(void);

/* Names what is still unread. It is async-signal-safe. */
void pending_errors_report(void);
