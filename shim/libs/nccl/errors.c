/* Keeps the process's last NCCL error message, under a lock. */
#include "shim/libs/nccl/errors.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/threads/lock.h"

enum { TEXT_BYTES = 512 };

static struct mutex lock = MUTEX(LOCK_LEAF);
static char last[TEXT_BYTES];

static void record(bool show, const char *format, va_list arguments)
{
    HOLD(&lock);
    vsnprintf(last, sizeof last, format, arguments);
    if (show)
        log_message("NCCL: %s", last);
}

ncclResult_t nccl_reject(ncclResult_t code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(getenv("NCCL_DEBUG"), format, arguments);
    va_end(arguments);
    return code;
}

ncclResult_t nccl_report(ncclResult_t code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(true, format, arguments);
    va_end(arguments);
    return code;
}

const char *nccl_last_error(void)
{
    static _Thread_local char copy[TEXT_BYTES];
    HOLD(&lock);
    return memcpy(copy, last, sizeof copy);
}
