/* How a face declines what NVIDIA's does and we do not. */
#pragma once

#include "base/run/verdict.h"

/* work_not_done() with the usual words, "WHAT is not supported yet". The refusal also gets a
 * backtrace, and a place in the report. */
int refuse_work(int code, const char *what_format, ...) PRINTF_LIKE(2);
