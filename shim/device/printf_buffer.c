/* Collects what kernels print in one growing buffer, and writes it through stdio. */
#include "shim/device/printf_buffer.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "shim/device/device.h"

/* Per process, like stdout, so the devices' text keeps its order. */
static struct printf_buffer {
    struct mutex lock;
    char *buffer;
    size_t buffer_size;
    _Atomic size_t pending;
} output = {.lock = MUTEX(LOCK_LEAF)};

static void write_pending(void)
{
    if (!output.pending)
        return;
    fwrite(output.buffer, 1, output.pending, stdout);
    fflush(stdout);
    output.pending = 0;
}

void printf_buffer_append(const char *text, size_t length, size_t capacity)
{
    if (!length)
        return;
    HOLD(&output.lock);
    if (output.pending + length > capacity)
        write_pending();
    if (output.pending + length > output.buffer_size) {
        output.buffer_size = 2 * (output.pending + length);
        output.buffer = xreallocarray(output.buffer, output.buffer_size, 1);
    }
    memcpy(output.buffer + output.pending, text, length);
    output.pending += length;
}

__attribute__((destructor)) void printf_buffer_flush(void)
{
    /* After a fork, the text is the parent's to print. */
    if (!output.pending || devices_lost_in_fork())
        return;
    HOLD(&output.lock);
    write_pending();
}
