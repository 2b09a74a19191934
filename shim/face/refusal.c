/* Implements refuse_work(), which reports a feature that a face does not support. */
#include "shim/face/refusal.h"

#include <stdarg.h>
#include <stdio.h>

#include "shim/face/call.h"

int refuse_work(int code, const char *what_format, ...)
{
    char what[256];
    va_list args;
    va_start(args, what_format);
    vsnprintf(what, sizeof what, what_format, args);
    va_end(args);
    call_refuse(what, REFUSED_WORK);
    return code;
}
