/* The commands of accel-run that run no program. Each gives its exit status. */
#pragma once

enum { TOOL_YES = 0, TOOL_NO = 1, TOOL_FAILED = 125 };

int tool_inspect(const char *file);

/* Must be running under accel-run. */
int tool_doctor(void);
