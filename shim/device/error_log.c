/* Keeps the newest entries of the error log in a ring, in CUDA's format, and calls the program's
 * callbacks with each. */
#include "shim/device/error_log.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>

#include "base/file.h"
#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/device/device.h"
#include "shim/device/handle.h"

/* CUDA's limits on the log. */
enum { ENTRIES = 100, ENTRY_BYTES = 256 };

static const char truncated[] = "Earlier entries are left out\n";

struct listener {
    void *handle;
    error_log_callback function;
    void *data;
};

/* Per process. The last ENTRIES entries are kept. */
static struct error_log {
    /* Recursive, because a listener may read the log. */
    struct mutex lock;
    char entries[ENTRIES][ENTRY_BYTES];
    uint64_t entry_count;
    VEC(struct listener *) listeners;
    bool telling_listeners;
} ring = {.lock = RECURSIVE_MUTEX(LOCK_ERROR_LOG)};

static void copy_to_log_file(const char *entry)
{
    const char *path = secure_getenv("CUDA_LOG_FILE");
    if (!path)
        return;
    if (strcmp(path, "stdout") == 0 || strcmp(path, "stderr") == 0) {
        write_all(strcmp(path, "stdout") ? STDERR_FILENO : STDOUT_FILENO, entry, strlen(entry));
        return;
    }
    SCOPED_FD fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd >= 0)
        write_all(fd, entry, strlen(entry));
}

static void tell_listeners(char *message)
{
    if (ring.telling_listeners) /* a listener has made a call that failed */
        return;
    ring.telling_listeners = true;
    for (size_t i = ring.listeners.count; i--;) /* a listener may unsubscribe itself */
        if (i < ring.listeners.count)
            ring.listeners.items[i]->function(ring.listeners.items[i]->data, 0, message,
                                              strlen(message));
    ring.telling_listeners = false;
}

void error_log_add(const char *call, int code, const char *code_name)
{
    if (devices_lost_in_fork())
        return;
    char message[ENTRY_BYTES - 64];
    snprintf(message, sizeof message, "Returning %d (%s) from %s", code, code_name, call);
    struct timespec now;
    struct tm clock;
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &clock);

    HOLD(&ring.lock);
    char *entry = ring.entries[ring.entry_count++ % ENTRIES];
    snprintf(entry, ENTRY_BYTES, "[%02hhu:%02hhu:%02hhu.%03hu][%d][CUDA][E] %s\n",
             (uint8_t)clock.tm_hour, (uint8_t)clock.tm_min, (uint8_t)clock.tm_sec,
             (uint16_t)(now.tv_nsec / 1000000), gettid(), message);
    copy_to_log_file(entry);
    tell_listeners(message);
}

static enum status check_not_forked(void)
{
    return devices_lost_in_fork() ? STATUS_NOT_INITIALIZED : STATUS_OK;
}

enum status error_log_subscribe(error_log_callback function, void *data, void **handle)
{
    REQUIRE_VALID(function);
    TRY(check_not_forked());
    struct listener *listener = xcalloc(1, sizeof *listener);
    *listener = (struct listener){handle_create(HANDLE_LISTENER, listener), function, data};
    if (handle)
        *handle = listener->handle;
    HOLD(&ring.lock);
    VEC_PUSH(&ring.listeners, listener);
    return STATUS_OK;
}

enum status error_log_unsubscribe(const void *handle)
{
    TRY(check_not_forked());
    struct listener *listener = handle_revoke(HANDLE_LISTENER, handle);
    REQUIRE_VALID(listener);
    HOLD(&ring.lock);
    VEC_REMOVE(&ring.listeners, listener);
    free(listener);
    return STATUS_OK;
}

enum status error_log_position(unsigned *position)
{
    REQUIRE_VALID(position);
    TRY(check_not_forked());
    HOLD(&ring.lock);
    *position = (unsigned)ring.entry_count;
    return STATUS_OK;
}

/* How many of the newest `wanted` entries are still in the ring and fit in `room` bytes. */
static size_t count_fitting(size_t wanted, size_t room)
{
    size_t count = 0;
    for (; count < MIN(wanted, ENTRIES); count++) {
        size_t length = strlen(ring.entries[(ring.entry_count - 1 - count) % ENTRIES]);
        if (length > room)
            break;
        room -= length;
    }
    return count;
}

enum status error_log_read(unsigned *position, char *text, size_t *size)
{
    REQUIRE_VALID(text && size && *size);
    TRY(check_not_forked());
    size_t room = *size - 1;
    *text = '\0';
    *size = 0;

    HOLD(&ring.lock);
    size_t wanted = position ? (unsigned)ring.entry_count - *position : ring.entry_count;
    REQUIRE_VALID(wanted <= ring.entry_count);
    size_t count = count_fitting(wanted, room);
    char *end = text;
    if (count < wanted) {
        count = count_fitting(wanted, room - MIN(room, strlen(truncated)));
        REQUIRE_VALID(count);
        end = stpcpy(end, truncated);
    }
    for (; count; count--)
        end = stpcpy(end, ring.entries[(ring.entry_count - count) % ENTRIES]);
    *size = (size_t)(end - text);
    if (position)
        *position = (unsigned)ring.entry_count;
    return STATUS_OK;
}

enum status error_log_write_file(unsigned *position, const char *path)
{
    char text[sizeof ring.entries + sizeof truncated];
    size_t size = sizeof text;
    REQUIRE_VALID(path);
    SCOPED_FD fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    REQUIRE_VALID(fd >= 0);
    TRY(error_log_read(position, text, &size));
    return write_all(fd, text, size) ? STATUS_OK : STATUS_OPERATING_SYSTEM;
}
