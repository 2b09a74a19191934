/* The verdict: whether CUDA work was left undone, or --check found a bug. If so, an exit status of
 * 0 becomes EXIT_NOT_GREEN (99), both in this process and in the one that accel-run started. Except
 * for work_not_done(), these functions print nothing: the caller tells the user why. */
#pragma once

#include "base/macros.h"

enum { EXIT_NOT_GREEN = 99 };

enum verdict {
    VERDICT_WORK_NOT_DONE = 1,
    VERDICT_BUG_FOUND = 2,
    /* These two apply only to a whole run, not to one process. */
    VERDICT_NO_KERNELS = 4,
    VERDICT_RECORD_LOST = 8,
};

/* Every place that leaves work undone must call this. It prints the message unless it has been
 * printed before, fails the run, and returns `code`, which is the error for the program. */
int work_not_done(int code, const char *format, ...) PRINTF_LIKE(2);

/* Marks a not-supported code that loses no work, and so does not fail the run: NVIDIA's library
 * gives the same answer, or the call only asks a question. scripts/lint rejects a bare one. */
#define NVIDIA_REFUSES_TOO(code) (code)
#define ONLY_A_QUERY(code) (code)

void verdict_bug_found(void);

/* A device fault or a rejected launch counts as undone work until the program has been given its
 * error. Both calls may be repeated, and verdict_fault_read() is cheap when there is nothing to
 * read. */
void verdict_fault_raised(void);
void verdict_fault_read(void);

/* Records that the process is ending with work still queued, which counts as undone. Call it with
 * false to take that back when an exec fails. */
void verdict_set_work_dropped(bool dropped);

/* These return a set of `enum verdict`, and are async-signal-safe. */
unsigned verdict_of_process(void);
unsigned verdict_of_run(void);
