/* The commands that copy and fill, row by row, and CUDA's rules about which of them make the host
 * wait. A queued copy from pageable memory goes through a staging buffer. */
#include "shim/device/transfer/copy_fill.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "shim/device/checks.h"
#include "shim/device/memory/graph_memory.h"
#include "shim/device/memory/memfd.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/observer.h"
#include "shim/device/properties.h"
#include "shim/device/stream/observer.h"
#include "shim/device/stream/queue.h"
#include "shim/device/stream/submit.h"

enum { MAX_STAGED_BYTES = 256 << 20 };

struct staging {
    _Atomic unsigned references;
    char bytes[];
};

/* Per process, since staging buffers are the host's memory. */
static _Atomic size_t staged_bytes;

static bool is_empty(struct box box)
{
    return !box.width || !box.height || !box.depth;
}

/* Extends a span to `count` copies of itself, `pitch` apart. False if they overlap or overflow. */
static bool repeat_span(size_t *span, size_t count, size_t pitch)
{
    size_t last;
    return count == 1 || (pitch >= *span && !__builtin_mul_overflow(count - 1, pitch, &last) &&
                          !__builtin_add_overflow(last, *span, span));
}

enum use { READING, WRITING };

static enum status locate(struct pitched at, struct box box, enum use use, bool on_device,
                          enum place *place)
{
    if (box.height > 1 && (at.row_pitch < box.width || at.row_pitch > MAX_PITCH))
        return STATUS_INVALID_PITCH;
    size_t span = box.width;
    if (!repeat_span(&span, box.height, at.row_pitch) ||
        !repeat_span(&span, box.depth, at.slice_pitch))
        return STATUS_INVALID_VALUE;
    struct allocation allocation;
    *place = memory_locate(at.start, span, &allocation);
    if (*place == PLACE_INVALID && graph_memory_covers(at.start, span)) {
        *place = PLACE_ALLOCATED; /* it will be allocated by the time that a graph runs the copy */
        return STATUS_OK;
    }
    bool valid = *place == PLACE_ALLOCATED ? use == READING || !allocation.read_only
                                           : *place == PLACE_PAGEABLE && !on_device;
    return valid ? STATUS_OK : STATUS_INVALID_VALUE;
}

/* locate() for one end of the program's own copy or fill, where a failure is a finding for
 * --check. */
static enum status locate_end(struct pitched at, struct box box, enum use use, bool on_device,
                              enum place *place)
{
    enum status status = locate(at, box, use, on_device, place);
    if (status != STATUS_OK)
        memory_report_bad_range(FINDING_BAD_COPY, use == WRITING ? "copy or fill of" : "copy from",
                                at.start, box_span(at, box));
    return status;
}

enum status transfer_check(struct pitched at, struct box box)
{
    return locate(at, box, READING, true, &(enum place){0});
}

static size_t bytes_in(struct box box)
{
    return box.width * box.height * box.depth;
}

/* The commands. */

static bool is_gone(struct pitched at, struct box box, enum use use)
{
    return locate_end(at, box, use, false, &(enum place){0}) != STATUS_OK;
}

/* Rows with no gap between them are moved as one. */
static struct box join_rows(struct box box, size_t pitch, size_t other_pitch)
{
    bool dense = pitch == box.width && other_pitch == box.width;
    return dense ? (struct box){box.width * box.height, 1, box.depth} : box;
}

static struct pitched bytes_of(struct pitched at)
{
    at.start = backing_of((uintptr_t)at.start);
    return at;
}

static void copy_run(const struct copy_command *copy)
{
    PREVENT_PAGE_MOVES;
    struct box box = join_rows(copy->box, copy->to.row_pitch, copy->from.row_pitch);
    struct pitched to = bytes_of(copy->to), from = bytes_of(copy->from);
    for (size_t z = 0; z < box.depth; z++)
        for (size_t y = 0; y < box.height; y++)
            memmove(row_start(to, y, z), row_start(from, y, z), box.width);
}

static void fill_row(void *row, size_t bytes, const struct fill_command *fill)
{
    uint32_t value = fill->value;
    if (fill->element_bytes == sizeof(uint32_t))
        for (size_t i = 0; i < bytes / sizeof(uint32_t); i++)
            ((uint32_t *)row)[i] = value;
    else if (fill->element_bytes == sizeof(uint16_t))
        for (size_t i = 0; i < bytes / sizeof(uint16_t); i++)
            ((uint16_t *)row)[i] = (uint16_t)value;
    else
        memset(row, (uint8_t)value, bytes);
}

static void run_fill(UNUSED struct device *device, const struct command *command)
{
    const struct fill_command *fill = &command->fill;
    PREVENT_PAGE_MOVES;
    struct box box = join_rows(fill->box, fill->to.row_pitch, fill->to.row_pitch);
    for (size_t z = 0; z < box.depth; z++)
        for (size_t y = 0; y < box.height; y++)
            fill_row(row_start(bytes_of(fill->to), y, z), box.width, fill);
}

static void run_copy(UNUSED struct device *device, const struct command *command)
{
    copy_run(&command->copy);
}

static void retain_copy(struct command *command)
{
    if (command->copy.staging)
        command->copy.staging->references++;
}

static void release_copy(const struct command *command)
{
    const struct copy_command *copy = &command->copy;
    if (!copy->staging || --copy->staging->references)
        return;
    staged_bytes -= bytes_in(copy->box);
    free(copy->staging);
}

static const char *name_of(const struct command *command)
{
    return command->ops->kind == COMMAND_COPY ? "memcpy" : "memset";
}

static bool uses_freed_memory(const struct command *command)
{
    const struct copy_command *copy = &command->copy;
    if (command->ops->kind == COMMAND_COPY)
        return is_gone(copy->to, copy->box, WRITING) || is_gone(copy->from, copy->box, READING);
    return is_gone(command->fill.to, command->fill.box, WRITING);
}

static void revalidate(struct device *device, const struct command *command)
{
    if (!uses_freed_memory(command))
        return;
    log_message("by the time that its turn came, a %s used memory that has been freed",
                name_of(command));
    device_raise_fault(device, STATUS_ILLEGAL_ADDRESS);
}

static void log_dropped(const struct command *command)
{
    log_message("  a %s", name_of(command));
}

const struct command_ops copy_ops = {
    .kind = COMMAND_COPY,
    .run = run_copy,
    .retain = retain_copy,
    .release = release_copy,
    .revalidate = revalidate,
    .log_dropped = log_dropped,
};

const struct command_ops fill_ops = {
    .kind = COMMAND_FILL,
    .run = run_fill,
    .revalidate = revalidate,
    .log_dropped = log_dropped,
};

/* Submitting. */

/* Copies the source into a staging buffer, so that the program may change it. Returns false if that
 * takes too much memory. */
static bool stage(struct copy_command *copy)
{
    size_t size = bytes_in(copy->box);
    struct staging *staging =
        staged_bytes + size <= MAX_STAGED_BYTES ? malloc(sizeof *staging + size) : NULL;
    if (!staging)
        return false;
    staged_bytes += size;
    staging->references = 1;
    struct pitched aside = {staging->bytes, copy->box.width, copy->box.width * copy->box.height};
    copy_run(&(struct copy_command){.to = aside, .from = copy->from, .box = copy->box});
    copy->from = aside;
    copy->staging = staging;
    return true;
}

/* The device that holds these bytes, or NULL unless they are device memory. */
static struct device *device_holding(struct pitched at)
{
    struct allocation allocation;
    bool known = memory_locate(at.start, 1, &allocation) == PLACE_ALLOCATED;
    return known && allocation.kind == MEMORY_DEVICE ? allocation.device : NULL;
}

static bool is_for_graph(const struct stream *stream)
{
    return stream->capture_member || stream->sink;
}

/* A blocking copy that uses another device's memory comes after all the work of the devices
 * concerned. Returns true if this is such a copy, which must then finish before its call
 * returns. */
static bool wait_for_peers(const struct stream *stream, const struct copy_command *copy)
{
    if (devices_count() == 1)
        return false;
    const struct device *to = device_holding(copy->to) ?: stream->device;
    const struct device *from = device_holding(copy->from) ?: stream->device;
    if (to == stream->device && from == stream->device)
        return false;
    NOTIFY(order_observer, host_follows_device, to);
    NOTIFY(order_observer, host_follows_device, from);
    NOTIFY(order_observer, host_follows_device, stream->device);
    fence_wait(fence_of_device(to));
    fence_wait(fence_of_device(from));
    fence_wait(fence_of_device(stream->device));
    return true;
}

/* For every form of copy, CUDA is done with pageable memory when the call returns, and a copy from
 * host to host is complete. No form makes the host wait for a copy that stays in device memory. */
enum status copy_submit(struct stream *stream, const struct copy_command *copy, unsigned flags)
{
    if (is_empty(copy->box))
        return STATUS_OK;
    enum place to, from;
    TRY(locate_end(copy->to, copy->box, WRITING, flags & COPY_TO_DEVICE, &to));
    TRY(locate_end(copy->from, copy->box, READING, flags & COPY_FROM_DEVICE, &from));
    struct command command = {&copy_ops, .copy = *copy};
    if (is_for_graph(stream)) {
        TRY(stream_submit(stream, &command));
        return flags & COPY_AND_WAIT ? stream_synchronize(stream) : STATUS_OK;
    }

    bool waits = to == PLACE_PAGEABLE || flags & COPY_AND_WAIT;
    bool borrows = from == PLACE_PAGEABLE || flags & COPY_SOURCE_NOW;
    bool must_finish = flags & COPY_AND_WAIT && wait_for_peers(stream, copy);
    if (stream_would_queue(stream) && !must_finish) {
        bool from_device = device_holding(copy->from);
        waits &= !from_device || !device_holding(copy->to);
        must_finish = memory_is_on_host(copy->to.start) && memory_is_on_host(copy->from.start);
        if (borrows && !waits && !must_finish && !from_device)
            borrows = !stage(&command.copy);
    }
    enum status status = stream_submit(stream, &command);
    release_copy(&command);
    TRY(status);
    if (borrows || must_finish)
        stream_wait(stream);
    return waits ? stream_synchronize(stream) : STATUS_OK;
}

enum status fill_submit(struct stream *stream, const struct fill_command *fill, bool is_blocking)
{
    if (is_empty(fill->box))
        return STATUS_OK;
    size_t row_pitch = fill->box.height > 1 ? fill->to.row_pitch : 0;
    if (((uintptr_t)fill->to.start | row_pitch) % fill->element_bytes)
        return STATUS_INVALID_VALUE;
    enum place to;
    if (locate_end(fill->to, fill->box, WRITING, true, &to) != STATUS_OK)
        return STATUS_INVALID_VALUE;
    TRY(stream_submit(stream, &(struct command){&fill_ops, .fill = *fill}));
    /* Even a blocking fill waits only if the host can see the memory. */
    if (is_blocking && stream_would_queue(stream) && !device_holding(fill->to))
        stream_wait(stream);
    return STATUS_OK;
}
