#include "shim/device/queue.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/demangle.h"
#include "base/log.h"
#include "base/pool.h"
#include "base/vec.h"
#include "base/watchdog.h"
#include "shim/device/image.h"
#include "shim/device/lock.h"
#include "shim/device/stream.h"

enum { MAX_QUEUED = 4096, MAX_RUNNERS = 128 }; /* each at least what a GPU has */

/* Late work runs one command at a time, and only when it is asked for. But it may be waiting for
 * other work, or the host for it, in ways that we cannot see. So each rule bends in time. */
static const uint64_t OVERLAP_NANOSECONDS = SECOND / 5, STALL_NANOSECONDS = 3 * SECOND;

static const uint64_t NEVER = UINT64_MAX;

enum kind { LEGACY = 1, BLOCKING = 2, NON_BLOCKING = 4, ALL_KINDS = 7 };

struct task {
    struct queue *queue;
    struct task *previous, *next;
    uint64_t ticket;
    struct mark after;
    struct device *device;
    struct command command;
    atomic_bool is_done; /* after which the command is released */

    /* For late work. */
    uint64_t newest_work; /* its ticket, or for an event that of the newest work it follows */
    uint64_t turn;        /* 0 until it is wanted */
};

/* It is never empty, and may outlive its stream. */
struct queue {
    struct queue *next;
    uint64_t stream;
    const struct device *device;
    enum kind kind;
    struct task *first, *last;
    unsigned length;
    bool running;     /* `first` is */
    uint64_t awaited; /* the lowest ticket whose end a thread must be told of */

    /* For late work. */
    uint64_t newest_exchange; /* a ticket */
    struct task *cursor;
    bool polled;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t runnable = PTHREAD_COND_INITIALIZER, reached = PTHREAD_COND_INITIALIZER;
static struct queue *_Atomic queues;
static _Atomic uint64_t last_ticket;
static unsigned runners, idle_runners;
static struct mark last_awaited;         /* with no limit */
static uint64_t last_start, last_change; /* times */
static _Thread_local bool runs_commands;

/* These need no lock, for the sake of a process that ends in a signal handler. */
static atomic_uint work_left, work_running; /* tasks for which is_work() holds */
static atomic_bool abandoned;

#define EACH_QUEUE(each) for (struct queue *each = queues; each; each = each->next)

static bool is_late(void)
{
    return options()->streams == STREAMS_LATE;
}

bool queues_are_empty(void)
{
    return !queues;
}

bool queue_runs_on_this_thread(void)
{
    return runs_commands;
}

/* The other commands only keep order or tidy up, so nothing is lost if they never run. */
static bool is_work(const struct command *command)
{
    return command->kind != COMMAND_RECORD_EVENT && command->kind != COMMAND_WAIT_EVENT &&
           command->kind != COMMAND_FREE;
}

/* Order. */

static enum kind kind_of(const struct stream *stream)
{
    return stream_is_legacy(stream) ? LEGACY : stream->non_blocking ? NON_BLOCKING : BLOCKING;
}

static unsigned kinds_ordered_with(enum kind kind)
{
    return kind == LEGACY ? BLOCKING : kind == BLOCKING ? LEGACY : 0;
}

struct mark mark_of_stream(const struct stream *stream)
{
    return (struct mark){last_ticket, stream->id, stream->device,
                         stream_is_legacy(stream) ? BLOCKING : 0};
}

struct mark mark_of_device(const struct device *device)
{
    return (struct mark){.ticket = last_ticket, .device = device, .kinds = ALL_KINDS};
}

struct mark mark_of_line(const struct mark *line)
{
    HOLD(&lock);
    return *line;
}

static struct mark mark_of_everything(void)
{
    return mark_of_device(NULL);
}

static bool holds_back(const struct queue *queue, struct mark mark)
{
    bool on_device = !mark.device || mark.device == queue->device;
    return queue->first->ticket <= mark.ticket &&
           (queue->stream == mark.stream || (on_device && queue->kind & mark.kinds));
}

static struct queue *queue_before(struct mark mark)
{
    if (mark.stream || mark.kinds)
        EACH_QUEUE (queue)
            if (holds_back(queue, mark))
                return queue;
    return NULL;
}

static struct queue *queue_of(const struct stream *stream)
{
    return queue_before((struct mark){.ticket = NEVER, .stream = stream->id});
}

/* What a task follows because the legacy stream and the blocking ones keep their order. */
static struct mark implied_by(const struct task *task)
{
    const struct queue *queue = task->queue;
    return (struct mark){task->ticket, 0, queue->device, kinds_ordered_with(queue->kind)};
}

/* A task follows only older ones, so some queue always can, or is running. */
static bool can_advance(const struct queue *queue)
{
    return !queue->running && !queue_before(queue->first->after) &&
           !queue_before(implied_by(queue->first));
}

bool mark_is_reached(struct mark mark)
{
    if (!queues || !mark.ticket)
        return true;
    HOLD(&lock);
    return !queue_before(mark);
}

bool queue_is_in_the_way(const struct stream *stream)
{
    return !mark_is_reached(
        (struct mark){NEVER, stream->id, stream->device, kinds_ordered_with(kind_of(stream))});
}

/* Giving late work its turns. The newest goes first, after only what it truly depends on, which is
 * ordered by the same rule. So a stream that forgot to wait for another overtakes it. */

/* There is one. Each search starts where the last ended, which is seldom far away. */
static struct task *last_up_to(struct queue *queue, uint64_t ticket)
{
    struct task *task = queue->cursor ?: queue->last;
    while (task->next && task->next->ticket <= ticket)
        task = task->next;
    while (task->ticket > ticket)
        task = task->previous;
    return queue->cursor = task;
}

/* Of `rival` and the tasks that end a mark, the one with the newest work and no turn yet. */
static struct task *newest_unwanted(struct mark mark, struct task *rival)
{
    for (struct queue *queue = queue_before(mark); queue; queue = queue->next) {
        if (!holds_back(queue, mark))
            continue;
        struct task *task = last_up_to(queue, mark.ticket);
        if (!task->turn && (!rival || task->newest_work > rival->newest_work))
            rival = task;
    }
    return rival;
}

static struct task *unwanted_prerequisite(const struct task *task)
{
    struct task *previous = task->previous && !task->previous->turn ? task->previous : NULL;
    return newest_unwanted(implied_by(task), newest_unwanted(task->after, previous));
}

static uint64_t newest_work_of(const struct task *task)
{
    if (task->command.kind != COMMAND_RECORD_EVENT && task->command.kind != COMMAND_WAIT_EVENT)
        return task->ticket;
    const struct task *prerequisite = unwanted_prerequisite(task);
    return prerequisite ? prerequisite->newest_work : 0;
}

/* Depth first, but not by recursion, since the path may hold every task. */
static void want(struct mark mark)
{
    static uint64_t last_turn;
    VEC(struct task *) path = {0};
    while (is_late()) {
        struct task *next =
            path.count ? unwanted_prerequisite(VEC_LAST(&path)) : newest_unwanted(mark, NULL);
        if (next) {
            VEC_PUSH(&path, next);
        } else if (path.count) {
            struct task *task = VEC_POP(&path);
            task->turn = ++last_turn;
            task->queue->polled = false;
            last_change = clock_nanoseconds();
        } else {
            break;
        }
    }
    VEC_FREE(&path);
}

static void want_from(const struct queue *queue, uint64_t ticket)
{
    want((struct mark){.ticket = ticket, .stream = queue->stream});
}

/* Choosing what runs. */

static struct queue *choose_any(void)
{
    EACH_QUEUE (queue)
        if (can_advance(queue))
            return queue;
    return NULL;
}

static bool may_start_late_work(void)
{
    EACH_QUEUE (queue)
        if (queue->running && !command_line(&queue->first->command))
            return clock_nanoseconds() - last_start >= OVERLAP_NANOSECONDS;
    return true;
}

static struct queue *choose_late(void)
{
    struct queue *chosen = NULL;
    if (!may_start_late_work())
        return NULL;
    EACH_QUEUE (queue) {
        uint64_t turn = queue->first->turn;
        if (turn && (!chosen || turn < chosen->first->turn) && can_advance(queue))
            chosen = queue;
    }
    return chosen;
}

static struct queue *choose(void)
{
    return is_late() ? choose_late() : choose_any();
}

static void *run_while_needed(void *argument);

/* Late work keeps one runner idle, to watch the time. */
static void summon_runner(void)
{
    bool has_work = choose();
    if (idle_runners && has_work) {
        pthread_cond_signal(&runnable);
    } else if (!idle_runners && (has_work || is_late()) && runners < MAX_RUNNERS &&
               start_quiet_thread(run_while_needed, NULL, "accel-stream")) {
        runners++;
        idle_runners++;
    }
}

/* Running. */

static void remove_first(struct queue *queue)
{
    struct task *task = queue->first;
    if (!task->next || task->next->ticket > queue->awaited) {
        queue->awaited = NEVER;
        pthread_cond_broadcast(&reached);
    }
    if (queue->cursor == task)
        queue->cursor = task->next;
    queue->first = task->next;
    queue->length--;
    free(task);
    if (queue->first) {
        queue->first->previous = NULL;
        return;
    }
    if (queues == queue)
        queues = queue->next;
    EACH_QUEUE (other)
        if (other->next == queue)
            other->next = queue->next;
    free(queue);
}

static void run_first(struct queue *queue)
{
    struct task *task = queue->first;
    queue->running = true;
    last_start = last_change = clock_nanoseconds();
    if (command_line(&task->command)) /* the other ranks may be in this process */
        EACH_QUEUE (other)
            want_from(other, other->newest_exchange);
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
    queue->running = false;
    remove_first(queue);
}

static void *run_while_needed(UNUSED void *argument)
{
    HOLD(&lock);
    for (bool needed = true; needed || queues;) {
        struct queue *queue = choose();
        if (queue) {
            idle_runners--;
            run_first(queue);
            idle_runners++;
            needed = true;
        } else if (queues && is_late()) {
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
    while (queue_before(mark)) {
        if (runs_commands || clock_nanoseconds() >= deadline)
            return false;
        want(mark);
        EACH_QUEUE (queue)
            if (holds_back(queue, mark))
                queue->awaited = MIN(queue->awaited, mark.ticket);
        summon_runner();
        struct queue *unattended = runners ? NULL : choose(); /* no thread was to be had */
        if (unattended)
            run_first(unattended);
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
    bool asked_before = false;
    EACH_QUEUE (queue) {
        if (holds_back(queue, mark)) {
            asked_before |= queue->polled;
            queue->polled = true;
        }
    }
    if (asked_before)
        want(mark);
    summon_runner();
    return false;
}

void queues_finish(void)
{
    if (!queues || devices_lost_in_fork() || runs_commands || abandoned)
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
    return queue_before(last_awaited) && runners - idle_runners == 1 && !choose_any();
}

/* Adding. */

static struct queue *queue_new(const struct stream *stream, struct task *first)
{
    static bool finishes_at_exit;
    finishes_at_exit = finishes_at_exit || atexit(queues_finish) == 0;
    struct queue *queue = xcalloc(1, sizeof *queue);
    *queue = (struct queue){
        .next = queues,
        .stream = stream->id,
        .device = stream->device,
        .kind = kind_of(stream),
        .first = first,
        .awaited = NEVER,
    };
    return queues = queue;
}

struct mark queue_push(const struct stream *stream, struct device *device,
                       const struct command *command, struct mark after)
{
    struct task *task = xcalloc(1, sizeof *task);
    *task = (struct task){.after = after, .device = device, .command = *command};
    command_keep(&task->command);

    HOLD(&lock);
    struct mark mark = {.ticket = task->ticket = ++last_ticket, .stream = stream->id};
    struct queue *queue = queue_of(stream);
    if (queue)
        queue->last->next = task;
    else
        queue = queue_new(stream, task);
    task->queue = queue;
    task->previous = queue->last;
    queue->last = task;
    queue->length++;
    work_left += is_work(command);

    struct mark *line = command_line(command);
    if (line) {
        task->after = *line;
        *line = mark;
        queue->newest_exchange = mark.ticket;
    }
    if (is_late())
        task->newest_work = newest_work_of(task);
    last_change = clock_nanoseconds();
    summon_runner();
    return mark;
}

/* A quarter at a time, so that the two threads do not take turns at every command. */
static struct mark mark_of_room(const struct stream *stream)
{
    HOLD(&lock);
    const struct queue *queue = queue_of(stream);
    if (!queue || queue->length < MAX_QUEUED)
        return (struct mark){0};
    const struct task *task = queue->first;
    for (unsigned i = 0; i < MAX_QUEUED / 4; i++)
        task = task->next;
    return (struct mark){.ticket = task->ticket, .stream = stream->id};
}

void queue_make_room(const struct stream *stream)
{
    mark_wait(mark_of_room(stream));
}

/* Dropping. */

static void log_dropped(const struct command *command)
{
    char name[1024];
    switch (command->kind) {
    case COMMAND_LAUNCH:
        log_message("  kernel %s",
                    demangle_into(name, sizeof name, command->launch.kernel->statistics->name));
        break;
    case COMMAND_ROUTINE: log_message("  %s", command->routine.name); break;
    case COMMAND_COPY: log_message("  a memcpy"); break;
    case COMMAND_FILL: log_message("  a memset"); break;
    case COMMAND_OPERATIONS: log_message("  a stream memory operation"); break;
    default: log_message("  a host function"); break;
    }
}

/* A signal may have interrupted this thread while it held the lock. */
static void name_dropped_work(void)
{
    enum { MAX_NAMED = 8 };
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (pthread_mutex_timedlock(&lock, &deadline) != 0)
        return;
    unsigned count = 0;
    EACH_QUEUE (queue)
        for (const struct task *task = queue->first; task; task = task->next)
            if (is_work(&task->command) && !task->is_done && count++ < MAX_NAMED)
                log_dropped(&task->command);
    pthread_mutex_unlock(&lock);
    if (count > MAX_NAMED)
        log_message("  and %u more", count - MAX_NAMED);
}

bool queues_abandon(void)
{
    if (!queues || devices_lost_in_fork())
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
