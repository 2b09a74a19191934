/* Formats the text of a diagnostic. */
#include "base/diag.h"

#include <stdarg.h>
#include <stdio.h>

bool diag_fail(struct diag *diag, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(diag->text, sizeof diag->text, format, args);
    va_end(args);
    diag->invalid = false;
    return false;
}
