/* Remembers for each thread where its running command was submitted. */
#include "shim/device/check/origin.h"

static _Thread_local struct backtrace *running_origin;

void origin_set(struct backtrace *origin)
{
    running_origin = origin;
}

struct backtrace *command_backtrace(void)
{
    return running_origin ?: backtrace_capture();
}
