/* Fails every call with the library's own code for "there is no driver", given as ABSENT. */
#include "base/macros.h"
#include "interpose/stand_in/fallback.h"

static int fail(void)
{
    return ABSENT;
}

/* From this a runtime concludes that there is no driver. */
static int have_no_version(int *version)
{
    *version = 0;
    return 0;
}

static const char *describe_error(void)
{
    return "accel-run is unpatched, and " SONAME " is not installed";
}

void *answer_for_absence(const char *name)
{
    /* The driver's functions of such names give a code, as all of its others do. */
    bool gives_text = strstr(name, "ErrorString") || strstr(name, "ErrorName") ||
                      strstr(name, "StatusString") || strstr(name, "StatusName") ||
                      strcmp(name, "ncclGetLastError") == 0;
    if (gives_text && !starts_with(name, "cuGet") && !starts_with(name, "cupti"))
        return describe_error;
    return strcmp(name, "cuDriverGetVersion") == 0 ? (void *)have_no_version : (void *)fail;
}
