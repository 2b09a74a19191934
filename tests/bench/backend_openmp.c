/* The benchmark's OpenMP backend, which runs the plain C versions of the kernels in kernels.c. */
#include "bench.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

static const struct workload *loaded;
static void *buffers[MAX_BUFFERS];

void backend_load(const struct workload *workload)
{
    loaded = workload;
    for (int i = 0; workload->buffers[i].words; i++) {
        free(buffers[i]);
        if (posix_memalign(&buffers[i], CACHE_LINE, workload->buffers[i].words * 4) != 0)
            errx(EXIT_FAILURE, "out of memory");
    }
}

void backend_write(int buffer, const void *data, size_t bytes)
{
    memcpy(buffers[buffer], data, bytes);
}

void backend_read(int buffer, void *data, size_t bytes)
{
    memcpy(data, buffers[buffer], bytes);
}

void backend_run(void)
{
    loaded->plain(buffers, loaded->sizes);
}
