/* The commands of accel-run that run no program: --inspect, --learn and --doctor. Each function
 * returns the exit status. */
#pragma once

#include <stdbool.h>

enum { TOOL_YES = 0, TOOL_NO = 1, TOOL_FAILED = 125 };

/* Unless `is_full`, it loads only a sample of the kernels if there are very many. */
int tool_inspect(const char *name, bool is_full);
int tool_learn(const char *archive);

/* The process must be running under accel-run. */
int tool_doctor(void);
