#include "shim/device/stream/scheduler.h"

#include "base/map.h"
#include "base/run/options.h"

enum { KINDS = 3 };

/* One stream's tasks. It is never empty, and may outlive its stream. */
struct queue {
    uint64_t stream;
    const struct device *device;
    enum stream_kind kind;
    VEC(struct task *) tasks; /* by ticket */
    size_t removed;           /* from the front of them */
    bool is_ready;            /* its first task is free to start, and has not */
    struct list_link in_blocked;

    /* For late work. */
    uint64_t newest_exchange; /* a ticket */
    struct list_link in_exchanging;
    bool polled;
};

/* The tasks of all a device's streams of one kind, by ticket. */
struct lane {
    struct list tasks;
    struct list_link *unwanted; /* those before it have turns */
};

struct device_queues {
    struct lane lanes[KINDS];
};

static struct map queues;           /* by stream */
static VEC(struct task *) runnable; /* a binary heap, by `rank` */
static size_t ready_count;
static struct list exchanging; /* the queues that may have an exchange with no turn */

void scheduler_init_device(struct device *device)
{
    device->queues = xcalloc(1, sizeof *device->queues);
}

static bool is_late(void)
{
    return options()->streams == STREAMS_LATE;
}

static struct lane *lane_of(const struct device *device, enum stream_kind kind)
{
    return &device->queues->lanes[__builtin_ctz(kind)];
}

static struct task *task_of(const struct list_link *in_lane)
{
    return LIST_ITEM(in_lane, struct task, in_lane);
}

static struct task *first_of(const struct queue *queue)
{
    return queue->tasks.items[queue->removed];
}

/* Marks. */

/* The queue's last task that has no higher ticket, or NULL. */
static struct task *last_up_to(const struct queue *queue, uint64_t ticket)
{
    if (!queue || first_of(queue)->ticket > ticket)
        return NULL;
    size_t low = queue->removed, high = queue->tasks.count - 1;
    if (queue->tasks.items[high]->ticket <= ticket)
        return queue->tasks.items[high];
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(queue->tasks.items[middle]->ticket <= ticket ? &low : &high) = middle;
    }
    return queue->tasks.items[low];
}

static struct task *last_in_stream(struct mark mark)
{
    return last_up_to(map_get(&queues, mark.stream), mark.ticket);
}

/* The next of the mark's lanes, from number `*next`, or NULL. */
static struct lane *next_lane(struct mark mark, int *next)
{
    int first = mark.device ? mark.device->ordinal : 0, count = mark.device ? 1 : devices_count();
    while (mark.kinds && *next < count * KINDS) {
        int number = (*next)++;
        if (mark.kinds & 1u << number % KINDS)
            return &device_at(first + number / KINDS)->queues->lanes[number % KINDS];
    }
    return NULL;
}

/* It gives one that is likely to end last, so that whatever waits for it seldom has to ask again.
 * Late work runs newest first, and other work oldest first. */
struct task *backlog_blocker(struct mark mark)
{
    struct task *blocker = last_in_stream(mark);
    struct lane *lane;
    for (int next = 0; !blocker && (lane = next_lane(mark, &next));) {
        struct task *oldest = task_of(lane->tasks.first), *newest = task_of(lane->tasks.last);
        if (oldest && !is_late() && newest->ticket <= mark.ticket)
            blocker = newest;
        else if (oldest)
            blocker = last_up_to(oldest->queue, mark.ticket);
    }
    return blocker;
}

/* What a task follows because the legacy stream and the blocking ones keep their order. */
static struct mark implied_by(const struct task *task)
{
    const struct queue *queue = task->queue;
    return (struct mark){task->ticket, 0, queue->device, kinds_ordered_with(queue->kind)};
}

/* Choosing what runs. */

static uint64_t rank(const struct task *task)
{
    return task->turn ?: task->ticket;
}

static void make_runnable(struct task *task)
{
    size_t place = runnable.count;
    VEC_PUSH(&runnable, task);
    for (; place && rank(runnable.items[(place - 1) / 2]) > rank(task); place = (place - 1) / 2)
        runnable.items[place] = runnable.items[(place - 1) / 2];
    runnable.items[place] = task;
}

bool backlog_has_runnable(void)
{
    return runnable.count;
}

bool backlog_can_advance(void)
{
    return ready_count;
}

struct task *backlog_take(void)
{
    struct task **heap = runnable.items, *taken = heap[0], *last = VEC_POP(&runnable);
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < runnable.count; place = child) {
        child += child + 1 < runnable.count && rank(heap[child + 1]) < rank(heap[child]);
        if (rank(last) < rank(heap[child]))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    taken->queue->is_ready = false;
    ready_count--;
    return taken;
}

/* A task follows only older ones, so some queue is always ready, or running. */
static void review(struct queue *queue)
{
    struct task *task = first_of(queue);
    struct task *blocker = backlog_blocker(task->after) ?: backlog_blocker(implied_by(task));
    if (blocker) {
        list_append(&blocker->blocked, &queue->in_blocked);
        return;
    }
    queue->is_ready = true;
    ready_count++;
    if (task->turn || !is_late())
        make_runnable(task);
}

/* Giving late work its turns. The newest goes first, after only what it truly depends on, which is
 * ordered by the same rule. So a stream that forgot to wait for another overtakes it. */

struct step {
    struct task *task;
    size_t found; /* where it was pushed, which settles ties */
    bool is_expanded;
};

typedef VEC(struct step) step_stack;

static void push_if_unwanted(step_stack *stack, struct task *task)
{
    if (task && !task->turn)
        VEC_PUSH(stack, (struct step){.task = task, .found = stack->count});
}

/* Pushes the last task that the mark covers in each of its streams. */
static void push_ends(step_stack *stack, struct mark mark)
{
    push_if_unwanted(stack, last_in_stream(mark));
    struct lane *lane;
    for (int next = 0; (lane = next_lane(mark, &next));) {
        while (lane->unwanted && task_of(lane->unwanted)->turn)
            lane->unwanted = lane->unwanted->next;
        for (struct task *task = task_of(lane->unwanted); task && task->ticket <= mark.ticket;
             task = task_of(task->in_lane.next)) {
            struct task *last = last_up_to(task->queue, mark.ticket);
            bool is_only_stream = task->queue->kind == LEGACY;
            if (task == last || is_only_stream)
                push_if_unwanted(stack, last);
            if (is_only_stream)
                break;
        }
    }
}

static void push_prerequisites(step_stack *stack, const struct task *task)
{
    push_if_unwanted(stack, task->previous);
    push_ends(stack, task->after);
    if (task->queue->kind == BLOCKING)
        push_ends(stack, implied_by(task));
    VEC_EACH (mark, &task->implied)
        push_ends(stack, *mark);
}

static int newest_last(const void *a, const void *b)
{
    const struct step *left = a, *right = b;
    if (left->task->newest_work != right->task->newest_work)
        return left->task->newest_work < right->task->newest_work ? -1 : 1;
    return left->found > right->found ? -1 : 1;
}

static void sort_from(step_stack *stack, size_t start)
{
    if (stack->count > start + 1)
        qsort(stack->items + start, stack->count - start, sizeof *stack->items, newest_last);
}

static void give_turn(struct task *task)
{
    static uint64_t last_turn;
    task->turn = ++last_turn;
    task->queue->polled = false;
    if (task->queue->is_ready && task == first_of(task->queue))
        make_runnable(task);
}

/* Depth first, but not by recursion, since the path may hold every task. */
bool backlog_want(struct mark mark)
{
    if (!is_late())
        return false;
    step_stack stack = {0};
    push_ends(&stack, mark);
    sort_from(&stack, 0);
    bool wanted_any = stack.count;
    while (stack.count) {
        struct step *top = &VEC_LAST(&stack);
        if (top->task->turn) {
            stack.count--;
        } else if (top->is_expanded) {
            give_turn(top->task);
        } else {
            size_t start = stack.count;
            top->is_expanded = true;
            push_prerequisites(&stack, top->task);
            sort_from(&stack, start);
        }
    }
    VEC_FREE(&stack);
    return wanted_any;
}

void backlog_want_exchanges(void)
{
    while (exchanging.last) {
        struct queue *queue = LIST_ITEM(exchanging.last, struct queue, in_exchanging);
        list_remove(&exchanging, &queue->in_exchanging);
        backlog_want((struct mark){.ticket = queue->newest_exchange, .stream = queue->stream});
    }
}

bool backlog_note_poll(const struct task *blocker)
{
    bool polled = blocker->queue->polled;
    blocker->queue->polled = true;
    return polled;
}

/* Older work in the blocking streams is left out, since the previous task follows it. */
static void find_implied(struct task *task)
{
    uint64_t since = task->previous ? task->previous->ticket : 0;
    for (const struct task *other = task_of(lane_of(task->queue->device, BLOCKING)->tasks.last);
         other && other->ticket > since; other = task_of(other->in_lane.previous))
        if (other == VEC_LAST(&other->queue->tasks))
            VEC_PUSH(&task->implied,
                     (struct mark){.ticket = other->ticket, .stream = other->queue->stream});
}

static uint64_t newest_work_of(const struct task *task)
{
    if (task->command.ops->kind != COMMAND_RECORD_EVENT &&
        task->command.ops->kind != COMMAND_WAIT_EVENT)
        return task->ticket;
    step_stack prerequisites = {0};
    uint64_t newest = 0;
    push_prerequisites(&prerequisites, task);
    VEC_EACH (step, &prerequisites)
        newest = MAX(newest, step->task->newest_work);
    VEC_FREE(&prerequisites);
    return newest;
}

static void prepare_for_turns(struct task *task)
{
    struct queue *queue = task->queue;
    if (queue->kind == LEGACY)
        find_implied(task);
    task->newest_work = newest_work_of(task);
    if (command_may_block(&task->command)) {
        queue->newest_exchange = task->ticket;
        if (!list_has(&exchanging, &queue->in_exchanging))
            list_append(&exchanging, &queue->in_exchanging);
    }
}

/* Adding and removing. */

void backlog_add(struct task *task, const struct stream *stream, struct mark after)
{
    struct queue *queue = map_get(&queues, stream->id);
    if (queue) {
        task->previous = VEC_LAST(&queue->tasks);
    } else {
        queue = xcalloc(1, sizeof *queue);
        *queue = (struct queue){stream->id, stream->device, .kind = stream_kind(stream)};
        map_set(&queues, stream->id, queue);
    }
    task->queue = queue;
    task->after = after;
    VEC_PUSH(&queue->tasks, task);
    struct lane *lane = lane_of(queue->device, queue->kind);
    list_append(&lane->tasks, &task->in_lane);
    lane->unwanted = lane->unwanted ?: &task->in_lane;
    if (is_late())
        prepare_for_turns(task);
    if (!task->previous)
        review(queue);
}

static void advance(struct queue *queue)
{
    size_t left = queue->tasks.count - ++queue->removed;
    if (!left) {
        map_remove(&queues, queue->stream);
        if (list_has(&exchanging, &queue->in_exchanging))
            list_remove(&exchanging, &queue->in_exchanging);
        VEC_FREE(&queue->tasks);
        free(queue);
        return;
    }
    if (queue->removed >= left) {
        for (size_t i = 0; i < left; i++)
            queue->tasks.items[i] = queue->tasks.items[queue->removed + i];
        queue->tasks.count = left;
        queue->removed = 0;
    }
    first_of(queue)->previous = NULL;
    review(queue);
}

void backlog_remove(struct task *taken)
{
    struct lane *lane = lane_of(taken->queue->device, taken->queue->kind);
    if (lane->unwanted == &taken->in_lane)
        lane->unwanted = taken->in_lane.next;
    list_remove(&lane->tasks, &taken->in_lane);
    advance(taken->queue);
    LIST_EACH (queue, &taken->blocked, struct queue, in_blocked)
        review(queue);
    VEC_FREE(&taken->implied);
    free(taken);
}

size_t backlog_length(const struct stream *stream)
{
    const struct queue *queue = map_get(&queues, stream->id);
    return queue ? queue->tasks.count - queue->removed : 0;
}

uint64_t backlog_ticket_at(const struct stream *stream, size_t index)
{
    const struct queue *queue = map_get(&queues, stream->id);
    return queue->tasks.items[queue->removed + index]->ticket;
}

void backlog_visit(void (*visit)(const struct task *task, void *context), void *context)
{
    const struct lane *lane;
    for (int next = 0; (lane = next_lane((struct mark){.kinds = ALL_STREAM_KINDS}, &next));)
        LIST_EACH (task, &lane->tasks, struct task, in_lane)
            visit(task, context);
}
