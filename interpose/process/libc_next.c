/* Looks up, with dlsym(RTLD_NEXT), the C library functions that libaccel overrides. */
#include "interpose/process/libc_next.h"

#include <dlfcn.h>

struct libc_next libc_next;

/* If libaccel was loaded after the C library, RTLD_NEXT finds nothing, and the default definition
 * is the C library's. */
static void *look_up(const char *name)
{
    return dlsym(RTLD_NEXT, name) ?: dlsym(RTLD_DEFAULT, name);
}

void libc_next_look_up(void)
{
#define LOOK_UP(name) libc_next.name = look_up(#name);
    LIBC_NEXT_FUNCTIONS(LOOK_UP)
}
