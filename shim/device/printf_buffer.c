#include "shim/device/printf_buffer.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "shim/device/device.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *buffer;
static size_t buffer_size;
static _Atomic size_t pending;

static void write_pending(void)
{
    if (!pending)
        return;
    fwrite(buffer, 1, pending, stdout);
    fflush(stdout);
    pending = 0;
}

void printf_buffer_append(const char *text, size_t length, size_t capacity)
{
    if (!length)
        return;
    HOLD(&lock);
    if (pending + length > capacity)
        write_pending();
    if (pending + length > buffer_size) {
        buffer_size = 2 * (pending + length);
        buffer = xreallocarray(buffer, buffer_size, 1);
    }
    memcpy(buffer + pending, text, length);
    pending += length;
}

__attribute__((destructor)) void printf_buffer_flush(void)
{
    if (!pending || devices_lost_in_fork()) /* then the text is the parent's to print */
        return;
    HOLD(&lock);
    write_pending();
}
