#include "shim/device/stream/queue.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/threads/lock.h"
#include "base/threads/thread_pool.h"
#include "base/threads/watchdog.h"
#include "shim/device/code/loaded_module.h"
#include "shim/device/stream/scheduler.h"
#include "shim/device/stream/stream.h"

enum { MAX_QUEUED = 4096, MAX_RUNNERS = 128 }; /* each at least what a GPU has */

/* Late work runs one command at a time, and only when it is asked for. But it may be waiting for
 * other work, or the host for it, in ways that we cannot see. So each rule bends in time. */
static const uint64_t OVERLAP_NANOSECONDS = SECOND / 5, STALL_NANOSECONDS = 3 * SECOND;

static const uint64_t NEVER = UINT64_MAX;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t runnable = PTHREAD_COND_INITIALIZER, reached = PTHREAD_COND_INITIALIZER;
static _Atomic size_t queued; /* tasks, with those that are running */
static _Atomic uint64_t last_ticket;
static unsigned runners, idle_runners;
static unsigned running_alone;   /* tasks but for exchanges, which need other ranks to run */
static struct mark last_awaited; /* with no limit */
static uint64_t last_start, last_change; /* times */
static _Thread_local bool runs_commands;

/* These need no lock, for the sake of a process that ends in a signal handler. */
static atomic_uint work_left, work_running; /* tasks for which is_work() holds */
static atomic_bool abandoned;

static bool is_late(void)
{
    return options()->streams == STREAMS_LATE;
}

bool queues_are_empty(void)
{
    return !queued;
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

/* A per-thread stream follows the legacy one even while it is empty, since a program that is built
 * for it still gives libraries a null stream, which to them is the legacy one. */
struct mark mark_of_stream(const struct stream *stream)
{
    return (struct mark){last_ticket, stream->id, stream->device,
                         stream->is_default ? kinds_ordered_with(stream_kind(stream)) : 0};
}

struct mark mark_of_device(const struct device *device)
{
    return (struct mark){.ticket = last_ticket, .device = device, .kinds = ALL_STREAM_KINDS};
}

struct mark fence_of_sequence(const struct command_sequence *sequence)
{
    HOLD(&lock);
    return sequence->last;
}

static struct mark mark_of_everything(void)
{
    return mark_of_device(NULL);
}

bool mark_is_reached(struct mark mark)
{
    if (!queued || !mark.ticket)
        return true;
    HOLD(&lock);
    return !backlog_blocker(mark);
}

bool queue_is_in_the_way(const struct stream *stream)
{
    return !mark_is_reached(
        (struct mark){NEVER, stream->id, stream->device, kinds_ordered_with(stream_kind(stream))});
}

static void want(struct mark mark)
{
    if (backlog_want(mark))
        last_change = clock_nanoseconds();
}

static bool may_start_work(void)
{
    return backlog_has_runnable() && (!is_late() || !running_alone ||
                                      clock_nanoseconds() - last_start >= OVERLAP_NANOSECONDS);
}

static void *run_while_needed(void *argument);

/* Late work keeps one runner idle, to watch the time. */
static void summon_runner(void)
{
    bool has_work = may_start_work();
    if (idle_runners && has_work) {
        pthread_cond_signal(&runnable);
    } else if (!idle_runners && (has_work || is_late()) && runners < MAX_RUNNERS &&
               start_quiet_thread(run_while_needed, NULL, "accel-stream")) {
        runners++;
        idle_runners++;
    }
}

/* Running. */

static void run_next(void)
{
    struct task *task = backlog_take();
    const bool is_exchange = command_may_block(&task->command);
    running_alone += !is_exchange;
    last_start = last_change = clock_nanoseconds();
    if (is_exchange) /* the commands that it waits for may be queued in this process */
        backlog_want_exchanges();
    summon_runner();

    pthread_mutex_unlock(&lock);
    runs_commands = true;
    work_running += is_work(&task->command);
    command_run_kept(task->device, &task->command);
    task->is_done = true;
    work_left -= is_work(&task->command);
    work_running -= is_work(&task->command);
    command_release(&task->command);
    runs_commands = false;
    pthread_mutex_lock(&lock);

    last_change = clock_nanoseconds();
    running_alone -= !is_exchange;
    if (task->is_awaited)
        pthread_cond_broadcast(&reached);
    backlog_remove(task);
    queued--;
}

static void *run_while_needed(UNUSED void *argument)
{
    HOLD(&lock);
    for (bool needed = true; needed || queued;) {
        if (may_start_work()) {
            idle_runners--;
            run_next();
            idle_runners++;
            needed = true;
        } else if (queued && is_late()) {
            wait_until(&runnable, &lock, clock_nanoseconds() + OVERLAP_NANOSECONDS / 4);
            if (clock_nanoseconds() - last_change >= STALL_NANOSECONDS)
                want(mark_of_everything());
        } else {
            needed = wait_for_work(&runnable, &lock);
        }
    }
    idle_runners--;
    runners--;
    return NULL;
}

/* Waiting. */

static bool await(struct mark mark, uint64_t deadline)
{
    for (struct task *blocker; (blocker = backlog_blocker(mark));) {
        if (runs_commands || clock_nanoseconds() >= deadline)
            return false;
        want(mark);
        blocker->is_awaited = true;
        summon_runner();
        if (!runners && may_start_work()) /* no thread was to be had */
            run_next();
        else
            wait_until(&reached, &lock, deadline);
    }
    return true;
}

void mark_wait(struct mark mark)
{
    if (mark_is_reached(mark))
        return;
    WATCH(watch, "waiting for the device");
    HOLD(&lock);
    last_awaited = mark;
    await(mark, NEVER);
}

bool mark_wait_for(struct mark mark, uint64_t nanoseconds)
{
    HOLD(&lock);
    return await(mark, clock_nanoseconds() + nanoseconds);
}

/* One question starts nothing, since a program may ask once and ignore the answer. */
bool mark_poll(struct mark mark)
{
    if (mark_is_reached(mark))
        return true;
    HOLD(&lock);
    const struct task *blocker = backlog_blocker(mark);
    if (blocker && backlog_note_poll(blocker))
        want(mark);
    summon_runner();
    return false;
}

void queues_finish(void)
{
    if (!queued || devices_lost_in_fork() || runs_commands || abandoned)
        return;
    HOLD(&lock);
    struct mark all = mark_of_everything();
    want(all);
    while (!await(all, last_change + STALL_NANOSECONDS) &&
           clock_nanoseconds() - last_change < STALL_NANOSECONDS)
        continue;
}

bool queues_are_awaited_and_blocked(void)
{
    HOLD(&lock);
    return backlog_blocker(last_awaited) && runners - idle_runners == 1 && !backlog_can_advance();
}

/* Adding. */

struct mark queue_push(const struct stream *stream, struct device *device,
                       const struct command *command, struct mark after)
{
    struct task *task = xcalloc(1, sizeof *task);
    *task = (struct task){.device = device, .command = *command};
    command_keep(&task->command);

    HOLD(&lock);
    static bool finishes_at_exit;
    finishes_at_exit = finishes_at_exit || atexit(queues_finish) == 0;
    queued++; /* before the ticket, so that no mark that covers this task is taken to be reached */
    work_left += is_work(command);
    struct mark mark = {.ticket = task->ticket = ++last_ticket, .stream = stream->id};
    struct command_sequence *sequence =
        command_may_block(command) ? command->routine.sequence : NULL;
    backlog_add(task, stream, sequence ? sequence->last : after);
    if (sequence)
        sequence->last = mark;
    last_change = clock_nanoseconds();
    summon_runner();
    return mark;
}

/* A quarter at a time, so that the two threads do not take turns at every command. */
static struct mark mark_of_room(const struct stream *stream)
{
    HOLD(&lock);
    if (backlog_length(stream) < MAX_QUEUED)
        return (struct mark){0};
    return (struct mark){backlog_ticket_at(stream, MAX_QUEUED / 4), .stream = stream->id};
}

void queue_make_room(const struct stream *stream)
{
    mark_wait(mark_of_room(stream));
}

/* Dropping. */

enum { MAX_NAMED = 8 };

static void count_dropped(const struct task *task, void *count)
{
    if (is_work(&task->command) && !task->is_done && (*(unsigned *)count)++ < MAX_NAMED)
        task->command.ops->log_dropped(&task->command);
}

/* A signal may have interrupted this thread while it held the lock. */
static void name_dropped_work(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (pthread_mutex_timedlock(&lock, &deadline) != 0)
        return;
    unsigned count = 0;
    backlog_visit(count_dropped, &count);
    pthread_mutex_unlock(&lock);
    if (count > MAX_NAMED)
        log_message("  and %u more", count - MAX_NAMED);
}

bool queues_abandon(void)
{
    if (!queued || devices_lost_in_fork())
        return false;
    /* A host function may itself be ending the process. */
    const unsigned own = runs_commands;
    /* The host may have seen a command's last store, or its signal, just before it returns. */
    for (uint64_t start = clock_nanoseconds();
         work_left > own && work_left <= work_running && clock_nanoseconds() - start < SECOND / 2;)
        usleep(1000);
    if (work_left <= own)
        return false;
    abandoned = true;
    log_message("the program is ending with work unfinished in its streams:");
    name_dropped_work();
    return true;
}

void queues_resume(void)
{
    abandoned = false;
}
