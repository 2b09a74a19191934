/* Prints accel-run's own messages on standard error. */
#pragma once

#include "base/macros.h"

/* Writes "accel-run: MESSAGE\n" to standard error in one piece. Leaves errno and stdio alone. */
void log_message(const char *format, ...) PRINTF_LIKE(1);
