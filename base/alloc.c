/* Wrappers of the C library's allocators that abort with a message when memory runs out. */
#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"

enum { CACHE_LINE = 64 };

void *or_abort(void *memory)
{
    if (!memory) {
        log_message("the host is out of memory");
        abort();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return or_abort(calloc(MAX(count, 1), size));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
    return or_abort(reallocarray(memory, MAX(count, 1), size));
}

char *xstrdup(const char *text)
{
    return or_abort(strdup(text));
}

void *xalloc_aligned(size_t size)
{
    return or_abort(aligned_alloc(CACHE_LINE, align_up(MAX(size, 1), CACHE_LINE)));
}
