/* The checks on work: copies, fills, library routines and launches. */
#include "base/text.h"
#include "shim/device/check/findings.h"
#include "shim/device/check/host_mirror.h"
#include "shim/device/check/stream_races.h"
#include "shim/device/launch/child_grid.h"
#include "shim/device/memory/access.h"
#include "shim/device/memory/storage.h"

static _Thread_local struct {
    unsigned depth; /* a kernel's commands run inside its own */
    struct backtrace *origin;
} running;

struct backtrace *command_backtrace(void)
{
    return running.origin ?: backtrace_capture();
}

static void report_unwritten(const char *action, const struct region *region, uintptr_t start,
                             size_t size)
{
    if (region_any_written(region, start - region->start, size))
        return;
    struct biography allocation = ledger_nearest(start);
    SCOPED_TEXT location = biography_locate(&allocation, start);
    findings_add((struct finding){
        FINDING_NEVER_WRITTEN,
        text_format("%s %zu bytes, starting %s, where nothing has been written", action, size,
                    location),
        .allocation = allocation,
        .backtrace = command_backtrace(),
    });
}

/* NULL unless the bytes have marks. */
static struct region *marked_region(const void *start, size_t size)
{
    struct region *region = checks_on & CHECK_INIT ? ledger_find((uintptr_t)start, NULL) : NULL;
    return region && region->init_shadow &&
                   range_fits((uintptr_t)start - region->start, size, region->size)
               ? region
               : NULL;
}

/* `from` is at NULL for a fill. A copy to the host often takes some unused bytes along, so only one
 * that has nothing else is a finding. */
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
    return command->kind != COMMAND_HOST_FUNCTION && command->kind != COMMAND_RECORD_EVENT &&
           command->kind != COMMAND_WAIT_EVENT;
}

void check_command_begins(const struct command *command)
{
    if (!touches_memory(command))
        return;
    if (!running.depth++) {
        running.origin = command->origin;
        host_copies_end();
        ledger_enter();
    }
    check_activity_runs(command);
    if (command->kind == COMMAND_COPY)
        follow_transfer(command->copy.to, command->copy.from, command->copy.box);
    else if (command->kind == COMMAND_FILL)
        follow_transfer(command->fill.to, (struct pitched){0}, command->fill.box);
}

void check_command_ends(const struct command *command)
{
    if (!touches_memory(command) || --running.depth)
        return;
    running.origin = NULL;
    ledger_leave();
    findings_publish();
}

void check_work_reads(const char *name, const void *start, size_t size)
{
    check_activity_spans(start, size, USE_READ);
    struct region *region = size ? marked_region(start, size) : NULL;
    if (!region)
        return;
    SCOPED_TEXT action = text_format("%s reads", name);
    report_unwritten(action, region, (uintptr_t)start, size);
}

void check_work_writes(void *start, size_t size)
{
    check_activity_spans(start, size, USE_WRITE);
    struct region *region = marked_region(start, size);
    if (region)
        region_mark_written(region, (uintptr_t)start - region->start, size);
}

/* Launches. */

struct watched_grid {
    struct checked_launch checked;
    struct offspring *offspring;
    const char *symbol;
    struct backtrace *origin;
    pthread_t launcher;
    struct region workspace;
};

static bool is_beyond_reach(const struct device *device, uintptr_t address)
{
    return devices_count() > 1 && !reach_allows(device, address, false, &(struct interval){0});
}

/* Nothing is known of what these hold. */
static struct region unknown_region(struct interval interval)
{
    return (struct region){interval.start, interval.size, .space = REGION_PRIVATE,
                           .written = interval.size};
}

static struct region child_parameters, host_below, host_above;

static void make_unknown_regions(void)
{
    address_space_reserve();
    child_parameters = unknown_region(zone_interval(ZONE_PARAMS));
    host_below = unknown_region(reach_host_side(0));
    host_above = unknown_region(reach_host_side(UINTPTR_MAX));
}

static struct region *find_region(struct checked_launch *checked, uint64_t address,
                                  enum finding_kind *why)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_unknown_regions);
    struct watched_grid *grid = CONTAINER_OF(checked, struct watched_grid, checked);
    struct biography allocation;
    struct region *region = ledger_find(address, &allocation);
    if (region) {
        *why = FINDING_NO_PEER_ACCESS;
        bool is_refused =
            checks_on & CHECK_MEMORY && is_beyond_reach(grid->offspring->device, address);
        return is_refused ? NULL : region;
    }
    if (address - grid->workspace.start < grid->workspace.size)
        return &grid->workspace;
    if (offspring_has_parameters_at(grid->offspring, address))
        return &child_parameters;
    if (options()->pageable_access && !address_space_covers(address) &&
        memory_is_mapped(address, 1))
        return address < host_below.size ? &host_below : &host_above;

    allocation = ledger_nearest(address);
    *why = allocation.is_freed                                              ? FINDING_USE_AFTER_FREE
           : allocation.size                                                ? FINDING_OUT_OF_BOUNDS
           : !address_space_covers(address) && memory_is_mapped(address, 1) ? FINDING_HOST_POINTER
                                                                            : FINDING_WILD_POINTER;
    return NULL;
}

static atomic_uint_fast64_t *report(struct checked_launch *checked,
                                    const struct kernel_finding *found)
{
    struct watched_grid *grid = CONTAINER_OF(checked, struct watched_grid, checked);
    struct biography allocation =
        found->location ? (struct biography){0} : ledger_nearest(found->address);
    SCOPED_TEXT location =
        found->location ? xstrdup(found->location) : biography_locate(&allocation, found->address);
    const char *remark = found->kind == FINDING_HOST_POINTER     ? " but in pageable host memory"
                         : found->kind == FINDING_NO_PEER_ACCESS ? " of another device"
                                                                 : found->remark;
    struct finding *finding = findings_add((struct finding){
        .kind = found->kind,
        .message = text_format("%s%s%s%s", found->action, *location ? ", " : "", location, remark),
        .symbol = xstrdup(grid->symbol),
        .party = party_at(&found->place, NULL),
        .other = party_at(&found->other, found->other_action),
        .allocation = allocation,
        .backtrace = grid->origin,
    });
    /* The kernel may never end. */
    if (pthread_equal(pthread_self(), grid->launcher))
        findings_publish();
    return &finding->count;
}

bool check_launch(struct kernel *kernel, struct launch launch, void *workspace,
                  size_t workspace_bytes, struct fault *fault)
{
    struct watched_grid grid = {
        .checked = {find_region, report},
        .offspring = launch.context,
        .symbol = kernel_info(kernel)->name,
        .origin = command_backtrace(),
        .launcher = pthread_self(),
        .workspace = {(uintptr_t)workspace, workspace_bytes, .space = REGION_PRIVATE,
                      .written = workspace_bytes},
    };
    grid.checked.tracker = check_activity_launches(grid.symbol);
    checked_launch_begin(&grid.checked);
    launch.checked = &grid.checked;
    bool completed = kernel_launch(kernel, &launch, fault);
    findings_publish();
    return completed;
}
