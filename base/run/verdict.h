/* Whether work was left undone, or --check has found a bug. If so, an exit status of 0 becomes
 * EXIT_NOT_GREEN, in this process and in the one that accel-run started. The caller has already
 * told the user why. */
#pragma once

#include "base/macros.h"

enum { EXIT_NOT_GREEN = 99 };

enum verdict {
    VERDICT_WORK_NOT_DONE = 1,
    VERDICT_BUG_FOUND = 2,
    /* Only a whole run has these. */
    VERDICT_NO_KERNELS = 4,
    VERDICT_RECORD_LOST = 8,
};

/* The one way to leave work undone. It names the work on stderr, fails the run, and gives back
 * `code`, which is the error for the program. A message is not repeated. */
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

/* Queued work is dropped as the process ends, and so is undone. If an exec fails, it is not dropped
 * after all. */
void verdict_set_work_dropped(bool dropped);

/* These two give a set of verdicts, and are async-signal-safe. */
unsigned verdict_of_process(void);
unsigned verdict_of_run(void);
