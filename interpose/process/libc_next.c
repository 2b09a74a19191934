#include "interpose/process/libc_next.h"

#include <dlfcn.h>

struct next next;

/* If we were loaded after the C library, nothing follows us, and its own are the first. */
static void *look_up(const char *name)
{
    return dlsym(RTLD_NEXT, name) ?: dlsym(RTLD_DEFAULT, name);
}

void next_look_up(void)
{
#define LOOK_UP(name) next.name = look_up(#name);
    NEXT_FUNCTIONS(LOOK_UP)
}
