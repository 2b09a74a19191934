/* How a face refuses a feature that NVIDIA's library supports and accel-run does not. */
#pragma once

#include "base/run/verdict.h"

/* Calls work_not_done() with the message "WHAT is not supported yet", and returns `code`. The
 * refusal also gets a backtrace, and is listed in the run's report. */
int refuse_work(int code, const char *what_format, ...) PRINTF_LIKE(2);
