/* --check=stream: follows each piece of work from its submission to its end, and compares its
 * footprint with the history of the pages that it touched. */
#include "shim/device/check/stream_races.h"

#include "base/threads/lock.h"
#include "engine/check/check.h"
#include "engine/fault_guard.h"
#include "shim/device/check/access_history.h"
#include "shim/device/check/findings.h"
#include "shim/device/check/host_watch.h"
#include "shim/device/check/race_report.h"
#include "shim/device/check/stream_order.h"
#include "shim/device/check/tracked_allocations.h"
#include "shim/device/code/loaded_module.h"
#include "shim/device/stream/event.h"
#include "shim/device/transfer/mem_ops.h"

/* The most that a copy or a fill can move and still be taken for a flag. */
enum { SMALL_BYTES = 8 };

/* An activity that has begun and not ended. */
struct execution {
    struct tracker tracker;
    struct activity *activity;
    bool is_host_function, is_routine;
    const char *symbol; /* of the kernel that is running */
    unsigned signals;   /* the set of its uses that other work may have taken for a flag */
    struct footprint footprint;
};

/* Per process, since work on different devices may race. */
static struct race_checker {
    /* Also guards stream_order.c, access_history.c and host_watch.c. */
    struct mutex lock;
    VEC(struct execution *) executions;
    struct vector_clock all_begun;
    uint64_t placed;
    _Atomic size_t host_allocations;
} checker = {.lock = MUTEX(LOCK_STREAM_RACES)};

static _Thread_local struct execution *current;
static _Thread_local uint64_t placed_here, placed_elsewhere_before_graph;

/* Submitting. */

static const struct access_site *site_of_command(const struct command *command)
{
    switch (command->ops->kind) {
    case COMMAND_LAUNCH: return site_in_kernel(command->launch.kernel->info->name, NULL);
    case COMMAND_ROUTINE: return site_of_work(command->routine.name);
    case COMMAND_COPY: return site_of_work("a copy");
    case COMMAND_FILL: return site_of_work("a fill");
    case COMMAND_MEM_OPS: return site_of_work("a stream memory operation");
    case COMMAND_FREE: return site_of_work("a stream-ordered free");
    default: return site_of_work("a host function");
    }
}

/* A launch of a graph is one step in its stream, but its nodes join the stream one by one. If
 * another thread's work may have come between them, a node comes after the stream's earlier work,
 * and so is no longer parallel with the other nodes. */
static void enter_stream(const struct stream *stream, struct vector_clock *clock, bool is_branch)
{
    if (!is_branch || checker.placed - placed_here != placed_elsewhere_before_graph)
        order_before_work(stream, clock);
    checker.placed++;
    placed_here++;
}

static struct activity *place(struct stream *stream, struct vector_clock *branch,
                              const struct access_site *site, struct backtrace *origin)
{
    struct vector_clock own = {0}, *clock = branch ?: &own;
    HOLD(&checker.lock);
    enter_stream(stream, clock, branch);
    order_work_begins();
    struct activity *activity = activity_create(clock);
    activity->site = site;
    activity->origin = origin;
    order_after_work(stream, clock);
    return activity;
}

static void place_event(struct stream *stream, struct vector_clock *branch,
                        const struct command *command)
{
    struct vector_clock own = {0}, *clock = branch ?: &own;
    HOLD(&checker.lock);
    enter_stream(stream, clock, branch);
    if (command->ops->kind == COMMAND_RECORD_EVENT)
        event_set_clock(command->event.handle, clock);
    else
        event_join_clock(command->event.handle, clock);
    order_after_work(stream, clock);
}

static void place_command(struct stream *stream, struct vector_clock *branch,
                          struct command *command)
{
    if (command->ops->kind == COMMAND_RECORD_EVENT || command->ops->kind == COMMAND_WAIT_EVENT)
        place_event(stream, branch, command);
    else
        command->activity =
            place(stream, branch, site_of_command(command), command->origin ?: backtrace_capture());
}

static void on_graph_begins(struct stream *stream, struct vector_clock *start)
{
    HOLD(&checker.lock);
    enter_stream(stream, start, false);
    placed_elsewhere_before_graph = checker.placed - placed_here;
    order_work_begins();
}

static void on_graph_ends(struct stream *stream, const struct vector_clock *end)
{
    HOLD(&checker.lock);
    order_after_work(stream, end);
    order_work_ends();
}

static void on_stream_follows_device(struct stream *stream, const struct device *device)
{
    HOLD(&checker.lock);
    order_after_work(stream, order_of_device(device));
}

static bool watches_host(void)
{
    return checker.host_allocations;
}

/* Waiting. */

static void host_learns(const struct vector_clock *clock)
{
    if (order_host_learns(clock))
        host_watch_update();
}

static void on_host_follows(const struct vector_clock *clock)
{
    HOLD(&checker.lock);
    host_learns(clock);
}

static void on_host_follows_stream(const struct stream *stream)
{
    struct vector_clock clock = {0};
    HOLD(&checker.lock);
    order_at_end_of(stream, &clock);
    host_learns(&clock);
}

static void on_host_follows_device(const struct device *device)
{
    HOLD(&checker.lock);
    host_learns(order_of_device(device));
}

/* Footprints. */

static bool host_can_access(uintptr_t address, struct allocation_info *allocation)
{
    return tracked_find(address, allocation) && allocation->kind != MEMORY_DEVICE;
}

/* Called when work writes what may be a flag. We do not see the host poll, so the host is taken to
 * know of a flag as soon as it is written. On managed memory, an atomic with no fence is far more
 * often a sum than a flag. */
static void may_signal(struct tracker *tracker, uintptr_t address, enum access_use use,
                       bool is_fenced)
{
    struct execution *execution = CONTAINER_OF(tracker, struct execution, tracker);
    struct allocation_info allocation;
    HOLD(&checker.lock);
    execution->signals |= USE_BIT(use);
    if (host_can_access(address, &allocation) &&
        (is_fenced || use == USE_VOLATILE_WRITE || allocation.kind != MEMORY_MANAGED))
        host_learns(&execution->activity->clock);
}

static const struct access_site *name_site(struct tracker *tracker, const struct code_place *place)
{
    return site_in_kernel(CONTAINER_OF(tracker, struct execution, tracker)->symbol, place);
}

static void collect(struct tracker *tracker, struct footprint *part)
{
    HOLD(&checker.lock);
    footprint_merge(&CONTAINER_OF(tracker, struct execution, tracker)->footprint, part);
}

struct tracker *check_activity_launches(const char *symbol)
{
    if (!current)
        return NULL;
    current->symbol = symbol;
    return &current->tracker;
}

/* Adds one end of a copy or a fill to the footprint. Pageable memory is left out, since CUDA is
 * done with it when the call returns. */
static void touch_box(struct pitched at, struct box box, bool writes)
{
    if (!tracked_find((uintptr_t)at.start, NULL))
        return;
    bool is_small = box_span(at, box) <= SMALL_BYTES;
    enum access_use use =
        writes ? (is_small ? USE_SMALL_WRITE : USE_WRITE) : (is_small ? USE_SMALL_READ : USE_READ);
    for (size_t z = 0; z < box.depth; z++)
        for (size_t y = 0; y < box.height; y++)
            footprint_add(&current->footprint, (uintptr_t)row_start(at, y, z), box.width, use);
    HOLD(&checker.lock);
    current->signals |= USE_BIT(use);
}

static void touch_flag(const struct mem_op *operation)
{
    if (operation->kind == MEM_OP_BARRIER)
        return;
    bool waits = operation->kind == MEM_OP_WAIT_32 || operation->kind == MEM_OP_WAIT_64;
    bool wide = operation->kind == MEM_OP_WAIT_64 || operation->kind == MEM_OP_WRITE_64;
    uintptr_t address = (uintptr_t)operation->address;
    footprint_add(&current->footprint, address, wide ? sizeof(uint64_t) : sizeof(uint32_t),
                  waits ? USE_AWAIT : USE_VOLATILE_WRITE);
    if (!waits)
        may_signal(&current->tracker, address, USE_VOLATILE_WRITE, true);
}

void check_activity_runs(const struct command *command)
{
    struct allocation_info allocation;
    if (!current)
        return;
    if (command->ops->kind == COMMAND_COPY) {
        touch_box(command->copy.from, command->copy.box, false);
        touch_box(command->copy.to, command->copy.box, true);
    } else if (command->ops->kind == COMMAND_FILL) {
        touch_box(command->fill.to, command->fill.box, true);
    } else if (command->ops->kind == COMMAND_MEM_OPS) {
        for (size_t i = 0; i < command->mem_ops.count; i++)
            touch_flag(&command->mem_ops.items[i]);
    } else if (command->ops->kind == COMMAND_FREE &&
               tracked_find((uintptr_t)command->free.start, &allocation)) {
        HOLD(&checker.lock);
        history_add_free(current->activity, allocation.start, allocation.size);
    }
}

/* Routines declare a strided array as one span, whose gaps may belong to another stream, so only
 * its ends count. But a span that is all of an allocation is very seldom strided, and counts in
 * full if the host can access it, since host_watch.c needs whole pages. */
void check_activity_spans(const void *start, size_t size, enum access_use use)
{
    struct allocation_info allocation;
    uintptr_t first = (uintptr_t)start;
    if (!current || !current->is_routine || !size || !tracked_find(first, &allocation))
        return;
    if (allocation.kind != MEMORY_DEVICE && first == allocation.start && size == allocation.size) {
        footprint_add(&current->footprint, first, size, use);
    } else {
        footprint_add(&current->footprint, first, 1, use);
        footprint_add(&current->footprint, first + size - 1, 1, use);
    }
}

/* Running. */

static void finish(struct activity *activity)
{
    activity_release(activity);
    order_work_ends();
}

static void place_memory(struct stream *stream, struct vector_clock *branch, enum access_use use,
                         const void *start, size_t size)
{
    const char *title = use == USE_FREE ? "a stream-ordered free" : "its stream-ordered allocation";
    struct activity *activity = place(stream, branch, site_of_work(title), backtrace_capture());
    HOLD(&checker.lock);
    (use == USE_FREE ? history_add_free : history_add_allocation)(activity, (uintptr_t)start, size);
    finish(activity);
}

void check_activity_begins(const struct command *command)
{
    struct activity *activity = command->activity;
    current = xcalloc(1, sizeof *current);
    *current = (struct execution){{name_site, may_signal, collect},
                                  activity,
                                  .is_host_function = command->ops->kind == COMMAND_HOST_FUNCTION,
                                  .is_routine = command->ops->kind == COMMAND_ROUTINE};
    HOLD(&checker.lock);
    VEC_PUSH(&checker.executions, current);
    clock_join(&checker.all_begun, &activity->clock);
    /* A host function may tell any of the host's threads that it has been called. */
    if (current->is_host_function)
        host_learns(&activity->clock);
    else
        host_watch_pause();
    /* The commands that a blocking command meets cannot end before it has begun, so what precedes
     * it precedes their ends too. */
    if (command_may_block(command)) {
        struct vector_clock before = activity->clock;
        before.of[activity->chain]--;
        order_settle(&before);
    }
}

/* Settles whatever the work may have waited for, in ways that its clock does not show. */
static void settle_signallers(const struct execution *execution,
                              const struct footprint_page *page_uses)
{
    const struct activity *activity = execution->activity;
    unsigned signalling = 0;
    bool polls_host = execution->is_host_function;
    for (const struct footprint_page *page_use = page_uses; page_use; page_use = page_use->next) {
        unsigned uses = uses_that_may_signal(page_use->use);
        signalling |= uses;
        if (uses && page_use->use != USE_SMALL_READ && !polls_host) {
            struct allocation_info allocation = tracked_next(page_use->page);
            polls_host = allocation.size && allocation.kind != MEMORY_DEVICE;
        }
    }
    if (polls_host && !clock_includes(&activity->clock, order_of_host()))
        order_settle(order_of_host());
    if (!signalling)
        return;
    history_settle_signallers(activity, page_uses);
    /* Work that is still running has no footprint yet, and may be passing on a flag that it has
     * read. */
    VEC_EACH (other, &checker.executions)
        if (signalling & ((*other)->signals | USE_BIT(USE_WRITE)) && !(*other)->is_host_function)
            order_settle(&checker.all_begun);
}

static void end_execution(struct execution *execution, bool may_block)
{
    HOLD(&checker.lock);
    struct footprint_page *page_uses = footprint_take(&execution->footprint);
    VEC_REMOVE(&checker.executions, execution);
    settle_signallers(execution, page_uses);
    history_add(execution->activity, page_uses);
    /* When a command that this one has met ends, the program may conclude that this one's buffers
     * have been read. */
    if (may_block)
        order_settle(&execution->activity->clock);
    finish(execution->activity);
    if (execution->is_host_function)
        host_watch_update();
    else
        host_watch_resume();
}

void check_activity_ends(const struct command *command)
{
    end_execution(current, command_may_block(command));
    free(current);
    current = NULL;
    findings_publish();
}

void check_memory_changes(uintptr_t start, size_t size, enum memory_kind kind, bool is_freed)
{
    if (!checks_streams())
        return;
    if (kind != MEMORY_DEVICE)
        checker.host_allocations += is_freed ? -1 : 1;
    HOLD(&checker.lock);
    history_forget(start, size);
    host_watch_update();
}

/* The host's accesses. */

static bool is_locked_instruction(const uint8_t *instruction)
{
    enum { LOCK_PREFIX = 0xf0, SIZE_PREFIX = 0x66 };
    return instruction[*instruction == SIZE_PREFIX] == LOCK_PREFIX;
}

static bool explain_fault(uintptr_t address, bool writes, const void *instruction)
{
    struct racing_access conflict = {0};
    HOLD(&checker.lock);
    if (!host_watch_explain(address, writes, &conflict))
        return false;
    bool are_both_atomic = (conflict.use == USE_REDUCE || conflict.use == USE_EXCHANGE) &&
                           is_locked_instruction(instruction);
    if (conflict.activity && !are_both_atomic)
        report_host_race(current ? "a host function" : "host code", writes, address,
                         backtrace_capture_from(instruction), conflict);
    return true;
}

static bool on_host_fault(uintptr_t address, bool writes, const void *instruction)
{
    KEEP_ERRNO;
    if (!checker.host_allocations || devices_lost_in_fork() ||
        !explain_fault(address, writes, instruction))
        return false;
    findings_publish_in_handler();
    return true;
}

/* A forked child may use its copy of the memory as it likes, so no page is protected across a
 * fork. */
static void pause_for_fork(void)
{
    if (devices_lost_in_fork())
        return;
    mutex_lock(&checker.lock);
    host_watch_pause();
}

static void resume_after_fork(void)
{
    if (devices_lost_in_fork())
        return;
    host_watch_resume();
    mutex_unlock(&checker.lock);
}

static void resume_in_child(void)
{
    if (!devices_count()) /* the parent had not used CUDA, so the child may */
        host_watch_resume();
    mutex_reset_after_fork(&checker.lock);
}

/* The priority makes this watcher be asked before that of memory/host_fault.c, which lets the
 * program crash. */
__attribute__((constructor(200))) static void watch_host(void)
{
    if (!(options()->checks & CHECK_STREAM))
        return;
    fault_guard_watch_host(on_host_fault);
    pthread_atfork(pause_for_fork, resume_after_fork, resume_in_child);
}

const struct order_observer stream_race_checks = {
    .place_command = place_command,
    .place_memory = place_memory,
    .graph_begins = on_graph_begins,
    .graph_ends = on_graph_ends,
    .stream_follows_device = on_stream_follows_device,
    .host_follows = on_host_follows,
    .host_follows_stream = on_host_follows_stream,
    .host_follows_device = on_host_follows_device,
    .watches_host = watches_host,
};
