/* The runner threads, which take commands from scheduler.c and run them, and the waits for fences.
 * Runners start on demand and end when idle. */
#include "shim/device/stream/queue.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/threads/lock.h"
#include "base/threads/thread_pool.h"
#include "base/threads/watchdog.h"
#include "shim/device/stream/command.h"
#include "shim/device/stream/scheduler.h"
#include "shim/device/stream/stream.h"

enum { MAX_QUEUED = 4096, MAX_RUNNERS = 128 }; /* both are at least what a GPU has */

/* Under --streams late, commands run one at a time, and only on demand. But a command may be
 * waiting for another, or the host for a command, in ways that we cannot see. So a second command
 * may start after the first of these times, and all work is demanded after the second passes with
 * no progress. */
static const uint64_t OVERLAP_NANOSECONDS = SECOND / 5, STALL_NANOSECONDS = 3 * SECOND;

static const uint64_t NEVER = UINT64_MAX;

/* Per process, since one set of threads runs the queues of all the devices, and a command may wait
 * for another device's. The lock also guards the scheduler. */
static struct queue_runners {
    struct mutex lock;
    pthread_cond_t runnable, reached;
    _Atomic size_t queued; /* the number of tasks, including those that are running */
    _Atomic uint64_t last_seqno;
    unsigned runners, idle_runners;
    unsigned running_alone;    /* running tasks, not counting those that may block */
    struct fence last_awaited; /* the latest fence that was awaited with no time limit */
    /* When a task last started, and when anything last happened. */
    uint64_t last_start, last_change;

    /* These are read without the lock, since the process may end in a signal handler. */
    atomic_uint work_left, work_running; /* tasks for which is_work() holds */
    atomic_bool abandoned;
} queues = {.lock = MUTEX(LOCK_LEAF),
            .runnable = PTHREAD_COND_INITIALIZER,
            .reached = PTHREAD_COND_INITIALIZER};

static _Thread_local bool runs_commands;

static bool is_late(void)
{
    return options()->streams == STREAMS_LATE;
}

bool queues_are_empty(void)
{
    return !queues.queued;
}

bool queue_runs_on_this_thread(void)
{
    return runs_commands;
}

/* The other commands only keep order or tidy up, so nothing is lost if they never run. */
static bool is_work(const struct command *command)
{
    return command->ops->log_dropped;
}

/* Order. */

/* The fence of a per-thread stream covers the legacy stream even while its own is empty. That is
 * because a program built for per-thread streams still gives libraries a null stream, which to them
 * is the legacy stream. */
struct fence fence_of_stream(const struct stream *stream)
{
    return (struct fence){queues.last_seqno, stream->id, stream->device,
                          stream->is_default ? kinds_ordered_with(stream_kind(stream)) : 0};
}

struct fence fence_of_device(const struct device *device)
{
    return (struct fence){.seqno = queues.last_seqno, .device = device, .kinds = ALL_STREAM_KINDS};
}

struct fence fence_of_sequence(const struct command_sequence *sequence)
{
    HOLD(&queues.lock);
    return sequence->last;
}

static struct fence fence_of_everything(void)
{
    return fence_of_device(NULL);
}

bool fence_is_reached(struct fence fence)
{
    if (!queues.queued || !fence.seqno)
        return true;
    HOLD(&queues.lock);
    return !scheduler_blocker(fence);
}

bool queue_has_work_ahead(const struct stream *stream)
{
    return !fence_is_reached(
        (struct fence){NEVER, stream->id, stream->device, kinds_ordered_with(stream_kind(stream))});
}

static void demand(struct fence fence)
{
    if (scheduler_demand(fence))
        queues.last_change = clock_nanoseconds();
}

static bool may_start_work(void)
{
    return scheduler_has_runnable() &&
           (!is_late() || !queues.running_alone ||
            clock_nanoseconds() - queues.last_start >= OVERLAP_NANOSECONDS);
}

static void *run_while_needed(void *argument);

/* Wakes or starts a runner if there is work. Under --streams late, one runner stays idle to watch
 * the time. */
static void wake_runner(void)
{
    bool has_work = may_start_work();
    if (queues.idle_runners && has_work) {
        pthread_cond_signal(&queues.runnable);
    } else if (!queues.idle_runners && (has_work || is_late()) && queues.runners < MAX_RUNNERS &&
               start_quiet_thread(run_while_needed, NULL, "accel-stream")) {
        queues.runners++;
        queues.idle_runners++;
    }
}

/* Running. */

static void run_next(void)
{
    struct stream_task *task = scheduler_take();
    const bool may_block = command_may_block(&task->command);
    queues.running_alone += !may_block;
    queues.last_start = queues.last_change = clock_nanoseconds();
    if (may_block) /* the commands that it waits for may be queued in this process */
        scheduler_demand_may_block();
    wake_runner();

    mutex_unlock(&queues.lock);
    runs_commands = true;
    queues.work_running += is_work(&task->command);
    command_run_retained(task->device, &task->command);
    task->is_done = true;
    queues.work_left -= is_work(&task->command);
    queues.work_running -= is_work(&task->command);
    command_release(&task->command);
    runs_commands = false;
    mutex_lock(&queues.lock);

    queues.last_change = clock_nanoseconds();
    queues.running_alone -= !may_block;
    if (task->is_awaited)
        pthread_cond_broadcast(&queues.reached);
    scheduler_remove(task);
    queues.queued--;
}

static void *run_while_needed(UNUSED void *argument)
{
    HOLD(&queues.lock);
    for (bool needed = true; needed || queues.queued;) {
        if (may_start_work()) {
            queues.idle_runners--;
            run_next();
            queues.idle_runners++;
            needed = true;
        } else if (queues.queued && is_late()) {
            condition_wait_until(&queues.runnable, &queues.lock,
                                 clock_nanoseconds() + OVERLAP_NANOSECONDS / 4);
            if (clock_nanoseconds() - queues.last_change >= STALL_NANOSECONDS)
                demand(fence_of_everything());
        } else {
            needed = wait_for_work(&queues.runnable, &queues.lock);
        }
    }
    queues.idle_runners--;
    queues.runners--;
    return NULL;
}

/* Waiting. */

static bool await(struct fence fence, uint64_t deadline)
{
    for (struct stream_task *blocker; (blocker = scheduler_blocker(fence));) {
        if (runs_commands || clock_nanoseconds() >= deadline)
            return false;
        demand(fence);
        blocker->is_awaited = true;
        wake_runner();
        if (!queues.runners && may_start_work()) /* no runner could be started */
            run_next();
        else
            condition_wait_until(&queues.reached, &queues.lock, deadline);
    }
    return true;
}

void fence_wait(struct fence fence)
{
    CHECK_MAY_WAIT(LOCK_QUEUED_WORK);
    if (fence_is_reached(fence))
        return;
    WATCH(watch, "waiting for the device");
    HOLD(&queues.lock);
    queues.last_awaited = fence;
    await(fence, NEVER);
}

bool fence_wait_for(struct fence fence, uint64_t nanoseconds)
{
    CHECK_MAY_WAIT(LOCK_QUEUED_WORK);
    HOLD(&queues.lock);
    return await(fence, clock_nanoseconds() + nanoseconds);
}

/* A single poll starts no late work, since a program may ask once and ignore the answer. */
bool fence_poll(struct fence fence)
{
    if (fence_is_reached(fence))
        return true;
    HOLD(&queues.lock);
    const struct stream_task *blocker = scheduler_blocker(fence);
    if (blocker && scheduler_note_poll(blocker))
        demand(fence);
    wake_runner();
    return false;
}

void queues_finish(void)
{
    if (!queues.queued || devices_lost_in_fork() || runs_commands || queues.abandoned)
        return;
    CHECK_MAY_WAIT(LOCK_QUEUED_WORK);
    HOLD(&queues.lock);
    struct fence all = fence_of_everything();
    demand(all);
    while (!await(all, queues.last_change + STALL_NANOSECONDS) &&
           clock_nanoseconds() - queues.last_change < STALL_NANOSECONDS)
        continue;
}

bool queues_are_awaited_and_blocked(void)
{
    HOLD(&queues.lock);
    return scheduler_blocker(queues.last_awaited) && queues.runners - queues.idle_runners == 1 &&
           !scheduler_can_advance();
}

/* Adding. */

struct fence queue_push(const struct stream *stream, struct device *device,
                        const struct command *command, struct fence after)
{
    struct stream_task *task = xcalloc(1, sizeof *task);
    *task = (struct stream_task){.device = device, .command = *command};
    command_retain(&task->command);

    HOLD(&queues.lock);
    static bool finishes_at_exit;
    finishes_at_exit = finishes_at_exit || atexit(queues_finish) == 0;
    queues.queued++; /* before the number, so that no fence that covers this task looks reached */
    queues.work_left += is_work(command);
    struct fence fence = {.seqno = task->seqno = ++queues.last_seqno, .stream = stream->id};
    struct command_sequence *sequence =
        command_may_block(command) ? command->routine.sequence : NULL;
    scheduler_add(task, stream, sequence ? sequence->last : after);
    if (sequence)
        sequence->last = fence;
    queues.last_change = clock_nanoseconds();
    wake_runner();
    return fence;
}

/* If the queue is full, gives the fence at which a quarter of it has run. Waiting for that much
 * keeps the submitter and the runner from waking each other at every command. */
static struct fence fence_of_room(const struct stream *stream)
{
    HOLD(&queues.lock);
    if (scheduler_queue_length(stream) < MAX_QUEUED)
        return (struct fence){0};
    return (struct fence){scheduler_seqno_at(stream, MAX_QUEUED / 4), .stream = stream->id};
}

void queue_make_room(const struct stream *stream)
{
    fence_wait(fence_of_room(stream));
}

/* Dropping. */

enum { MAX_NAMED = 8 };

static void count_dropped(const struct stream_task *task, void *count)
{
    if (is_work(&task->command) && !task->is_done && (*(unsigned *)count)++ < MAX_NAMED)
        task->command.ops->log_dropped(&task->command);
}

/* A signal may have interrupted this thread while it held the lock. */
static void name_dropped_work(void)
{
    if (!mutex_lock_within(&queues.lock, 1))
        return;
    unsigned count = 0;
    scheduler_visit(count_dropped, &count);
    mutex_unlock(&queues.lock);
    if (count > MAX_NAMED)
        log_message("  and %u more", count - MAX_NAMED);
}

bool queues_abandon(void)
{
    if (!queues.queued || devices_lost_in_fork())
        return false;
    /* A host function may itself be ending the process. */
    const unsigned own = runs_commands;
    /* The host may have seen a command's last store, or its signal, just before the command
     * returns. So give running commands a moment to finish. */
    for (uint64_t start = clock_nanoseconds(); queues.work_left > own &&
                                               queues.work_left <= queues.work_running &&
                                               clock_nanoseconds() - start < SECOND / 2;)
        usleep(1000);
    if (queues.work_left <= own)
        return false;
    queues.abandoned = true;
    log_message("the program is ending with work unfinished in its streams:");
    name_dropped_work();
    return true;
}

void queues_resume(void)
{
    queues.abandoned = false;
}
