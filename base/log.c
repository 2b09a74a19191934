/* Formats a message on the stack and sends it to standard error with write(), bypassing stdio. */
#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"

void log_message(const char *format, ...)
{
    KEEP_ERRNO;
    char line[4096] = "accel-run: ";
    size_t length = strlen(line);

    va_list args;
    va_start(args, format);
    vsnprintf(line + length, sizeof line - length, format, args);
    va_end(args);
    length = strlen(line);
    line[length++] = '\n';

    write_all(STDERR_FILENO, line, length);
}
