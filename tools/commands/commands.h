/* The commands of accel-run that run no program: --inspect, --learn and --doctor. Each function
 * returns the exit status. */
#pragma once

enum { TOOL_YES = 0, TOOL_NO = 1, TOOL_FAILED = 125 };

int tool_inspect(const char *file);
int tool_learn(const char *archive);

/* The process must be running under accel-run. */
int tool_doctor(void);
