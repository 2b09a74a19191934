/* The fallback of every stand-in but the runtime's, used while unpatched if the real library is not
 * installed. Each call fails with the library's code for "no driver", which is the macro ABSENT. */
#include "base/macros.h"
#include "interpose/stand_in/fallback.h"

static int fail(void)
{
    return ABSENT;
}

/* A driver version of 0 tells a runtime that there is no driver. */
static int have_no_version(int *version)
{
    *version = 0;
    return 0;
}

static const char *describe_error(void)
{
    return "accel-run is unpatched, and " SONAME " is not installed";
}

void *fallback_for_missing_library(const char *name)
{
    /* The driver's and CUPTI's functions with such names return a code, not a string. */
    bool gives_text = strstr(name, "ErrorString") || strstr(name, "ErrorName") ||
                      strstr(name, "StatusString") || strstr(name, "StatusName") ||
                      strcmp(name, "ncclGetLastError") == 0;
    if (gives_text && !starts_with(name, "cuGet") && !starts_with(name, "cupti"))
        return describe_error;
    return strcmp(name, "cuDriverGetVersion") == 0 ? (void *)have_no_version : (void *)fail;
}
