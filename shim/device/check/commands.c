/* Follows which bytes have been written through copies, fills and routines, for --check=init, and
 * passes each command on to --check=stream. */
#include "shim/device/check/commands.h"

#include "base/text.h"
#include "shim/device/check/findings.h"
#include "shim/device/check/host_mirror.h"
#include "shim/device/check/origin.h"
#include "shim/device/check/stream_races.h"
#include "shim/device/check/tracked_allocations.h"
#include "shim/device/stream/command.h"

/* How many commands this thread is inside: a kernel's copies and fills run within its launch. */
static _Thread_local unsigned depth;

static void report_unwritten(const char *action, const struct region *region, uintptr_t start,
                             size_t size)
{
    if (region_any_written(region, start - region->start, size))
        return;
    struct allocation_info allocation = tracked_nearest(start);
    SCOPED_TEXT location = allocation_locate(&allocation, start);
    findings_add((struct finding){
        FINDING_NEVER_WRITTEN,
        text_format("%s %zu bytes, starting %s, where nothing has been written", action, size,
                    location),
        .allocation = allocation,
        .backtrace = command_backtrace(),
    });
}

/* The region that holds the bytes, or NULL unless --check=init tracks which of them are written. */
static struct region *marked_region(const void *start, size_t size)
{
    struct region *region = checks_on & CHECK_INIT ? tracked_find((uintptr_t)start, NULL) : NULL;
    return region && region->init_shadow &&
                   range_fits((uintptr_t)start - region->start, size, region->size)
               ? region
               : NULL;
}

/* Carries the record of written bytes through a copy, or through a fill, for which `from.start` is
 * NULL. A copy to the host often takes some unused bytes along, so only a copy of nothing but
 * unwritten bytes is a finding. */
static void follow_transfer(struct pitched to, struct pitched from, struct box box)
{
    struct region *target = marked_region(to.start, box_span(to, box));
    struct region *source = marked_region(from.start, box_span(from, box));
    if (source)
        report_unwritten("copy from", source, (uintptr_t)from.start, box_span(from, box));
    for (size_t row = 0; target && row < box.height * box.depth; row++) {
        size_t y = row % box.height, z = row / box.height;
        size_t offset = (uintptr_t)row_start(to, y, z) - target->start;
        if (source)
            region_copy_marks(target, offset, source,
                              (uintptr_t)row_start(from, y, z) - source->start, box.width);
        else
            region_mark_written(target, offset, box.width);
    }
}

static bool touches_memory(const struct command *command)
{
    return command->ops->kind != COMMAND_HOST_FUNCTION &&
           command->ops->kind != COMMAND_RECORD_EVENT && command->ops->kind != COMMAND_WAIT_EVENT;
}

static void begin_work(const struct command *command)
{
    if (!touches_memory(command))
        return;
    if (!depth++) {
        origin_set(command->origin);
        host_mirrors_end();
        tracked_hold();
    }
    check_activity_runs(command);
    if (command->ops->kind == COMMAND_COPY)
        follow_transfer(command->copy.to, command->copy.from, command->copy.box);
    else if (command->ops->kind == COMMAND_FILL)
        follow_transfer(command->fill.to, (struct pitched){0}, command->fill.box);
}

static void end_work(const struct command *command)
{
    if (!touches_memory(command) || --depth)
        return;
    origin_set(NULL);
    tracked_release();
    findings_publish();
}

static void on_command_begins(const struct command *command, bool is_dropped)
{
    if (command->activity)
        check_activity_begins(command);
    if (!is_dropped)
        begin_work(command);
}

static void on_command_ends(const struct command *command, bool is_dropped)
{
    if (!is_dropped)
        end_work(command);
    if (command->activity)
        check_activity_ends(command);
}

static void on_reads(const char *name, const void *start, size_t size)
{
    check_activity_spans(start, size, USE_READ);
    struct region *region = size ? marked_region(start, size) : NULL;
    if (!region)
        return;
    SCOPED_TEXT action = text_format("%s reads", name);
    report_unwritten(action, region, (uintptr_t)start, size);
}

static void on_writes(void *start, size_t size)
{
    check_activity_spans(start, size, USE_WRITE);
    struct region *region = marked_region(start, size);
    if (region)
        region_mark_written(region, (uintptr_t)start - region->start, size);
}

const struct command_observer command_checks = {
    .origin = command_backtrace,
    .begins = on_command_begins,
    .ends = on_command_ends,
    .reads = on_reads,
    .writes = on_writes,
};
