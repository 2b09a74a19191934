/* Tells the engine's checks which allocation each address is in, and words what they report. */
#include "shim/device/check/launches.h"

#include "base/text.h"
#include "shim/device/check/finding.h"
#include "shim/device/check/findings.h"
#include "shim/device/check/origin.h"
#include "shim/device/check/stream_races.h"
#include "shim/device/check/tracked_allocations.h"
#include "shim/device/launch/child_grid.h"
#include "shim/device/memory/access.h"
#include "shim/device/memory/memory.h"

struct watched_grid {
    struct checked_launch checked;
    struct parent_grid *parent;
    const char *symbol;
    struct backtrace *origin;
    pthread_t launcher;
    struct region workspace;
};

static bool lacks_peer_access(const struct device *device, uintptr_t address)
{
    return devices_count() > 1 && !access_is_allowed(device, address, false, &(struct interval){0});
}

/* A region whose contents are not tracked, and all count as written. */
static struct region unknown_region(struct interval interval)
{
    return (struct region){interval.start, interval.size, .space = REGION_PRIVATE,
                           .written = interval.size};
}

/* Per process: the memory outside allocations that a kernel may use. */
static struct unknown_regions {
    struct region child_parameters, host_below, host_above;
} unknown;

static void make_unknown_regions(void)
{
    address_space_reserve();
    unknown.child_parameters = unknown_region(zone_interval(ZONE_PARAMS));
    unknown.host_below = unknown_region(access_host_interval(0));
    unknown.host_above = unknown_region(access_host_interval(UINTPTR_MAX));
}

static struct region *find_region(struct checked_launch *checked, uint64_t address,
                                  enum finding_kind *why)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_unknown_regions);
    struct watched_grid *grid = CONTAINER_OF(checked, struct watched_grid, checked);
    struct allocation_info allocation;
    struct region *region = tracked_find(address, &allocation);
    if (region) {
        *why = FINDING_NO_PEER_ACCESS;
        bool is_refused =
            checks_on & CHECK_MEMORY && lacks_peer_access(grid->parent->device, address);
        return is_refused ? NULL : region;
    }
    if (address - grid->workspace.start < grid->workspace.size)
        return &grid->workspace;
    if (parent_has_parameters_at(grid->parent, address))
        return &unknown.child_parameters;
    if (options()->pageable_access && !address_space_covers(address) &&
        memory_is_mapped(address, 1))
        return address < unknown.host_below.size ? &unknown.host_below : &unknown.host_above;

    allocation = tracked_nearest(address);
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
    struct allocation_info allocation =
        found->location ? (struct allocation_info){0} : tracked_nearest(found->address);
    SCOPED_TEXT location =
        found->location ? xstrdup(found->location) : allocation_locate(&allocation, found->address);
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
    /* Publish at once if this thread may, since the kernel may never end. */
    if (pthread_equal(pthread_self(), grid->launcher))
        findings_publish();
    return &finding->count;
}

static bool on_run_grid(struct kernel *kernel, struct launch launch, void *workspace,
                        size_t workspace_bytes, struct fault *fault)
{
    struct watched_grid grid = {
        .checked = {find_region, report},
        .parent = launch.context,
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

const struct launch_observer launch_checks = {
    .run_grid = on_run_grid,
};
