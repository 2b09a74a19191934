/* Keeps a queue of tasks for each busy stream. A queue whose first task is blocked waits in its
 * blocker's list, and the tasks that can run are in a heap. */
#include "shim/device/stream/scheduler.h"

#include "base/map.h"
#include "base/run/options.h"

enum { KINDS = 3 };

/* One stream's tasks. A queue is never empty, and may outlive its stream. */
struct stream_queue {
    uint64_t stream;
    const struct device *device;
    enum stream_kind kind;
    VEC(struct stream_task *) tasks; /* in order of seqno */
    size_t removed;                  /* how many at the front of `tasks` have ended */
    bool is_ready;                   /* its first task is free to start, and has not started */
    struct list_link in_blocked;

    /* Only for --streams late. */
    uint64_t newest_may_block; /* the seqno of its newest task that may block */
    struct list_link in_may_block;
    bool polled;
};

/* The tasks of all of a device's streams of one kind, in order of seqno. */
struct stream_group {
    struct list tasks;
    struct list_link *first_unscheduled; /* the tasks before this one have been demanded */
};

struct device_queues {
    struct stream_group groups[KINDS];
};

/* Per process, since one set of threads runs the queues of all the devices. */
static struct scheduler {
    struct map queues;                  /* by the stream's id */
    VEC(struct stream_task *) runnable; /* a binary heap, by `priority_of` */
    size_t ready_count;
    struct list may_block_queues; /* the queues that may hold an undemanded task that may block */
} scheduler;

void scheduler_init_device(struct device *device)
{
    device->queues = xcalloc(1, sizeof *device->queues);
}

static bool is_late(void)
{
    return options()->streams == STREAMS_LATE;
}

static struct stream_group *group_of(const struct device *device, enum stream_kind kind)
{
    return &device->queues->groups[__builtin_ctz(kind)];
}

static struct stream_task *task_of(const struct list_link *in_group)
{
    return LIST_ITEM(in_group, struct stream_task, in_group);
}

static struct stream_task *first_of(const struct stream_queue *queue)
{
    return queue->tasks.items[queue->removed];
}

/* Fences. */

/* The queue's last task whose seqno is no higher than this, or NULL. */
static struct stream_task *last_up_to(const struct stream_queue *queue, uint64_t seqno)
{
    if (!queue || first_of(queue)->seqno > seqno)
        return NULL;
    size_t low = queue->removed, high = queue->tasks.count - 1;
    if (queue->tasks.items[high]->seqno <= seqno)
        return queue->tasks.items[high];
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(queue->tasks.items[middle]->seqno <= seqno ? &low : &high) = middle;
    }
    return queue->tasks.items[low];
}

static struct stream_task *last_in_stream(struct fence fence)
{
    return last_up_to(map_get(&scheduler.queues, fence.stream), fence.seqno);
}

/* Steps through the groups that a fence covers. `*next` starts at 0. Returns NULL at the end. */
static struct stream_group *next_group(struct fence fence, int *next)
{
    int first = fence.device ? fence.device->ordinal : 0,
        count = fence.device ? 1 : devices_count();
    while (fence.kinds && *next < count * KINDS) {
        int number = (*next)++;
        if (fence.kinds & 1u << number % KINDS)
            return &device_at(first + number / KINDS)->queues->groups[number % KINDS];
    }
    return NULL;
}

/* Prefers a blocker that is likely to end last, so that a waiter seldom has to ask again. Late work
 * runs newest first, and other work oldest first. */
struct stream_task *scheduler_blocker(struct fence fence)
{
    struct stream_task *blocker = last_in_stream(fence);
    struct stream_group *group;
    for (int next = 0; !blocker && (group = next_group(fence, &next));) {
        struct stream_task *oldest = task_of(group->tasks.first),
                           *newest = task_of(group->tasks.last);
        if (oldest && !is_late() && newest->seqno <= fence.seqno)
            blocker = newest;
        else if (oldest)
            blocker = last_up_to(oldest->queue, fence.seqno);
    }
    return blocker;
}

/* The fence that a task must wait for because the legacy stream and the blocking streams keep their
 * order. */
static struct fence implied_by(const struct stream_task *task)
{
    const struct stream_queue *queue = task->queue;
    return (struct fence){task->seqno, 0, queue->device, kinds_ordered_with(queue->kind)};
}

/* Choosing what runs. */

static uint64_t priority_of(const struct stream_task *task)
{
    return task->run_order ?: task->seqno;
}

static void make_runnable(struct stream_task *task)
{
    size_t place = scheduler.runnable.count;
    VEC_PUSH(&scheduler.runnable, task);
    for (; place && priority_of(scheduler.runnable.items[(place - 1) / 2]) > priority_of(task);
         place = (place - 1) / 2)
        scheduler.runnable.items[place] = scheduler.runnable.items[(place - 1) / 2];
    scheduler.runnable.items[place] = task;
}

bool scheduler_has_runnable(void)
{
    return scheduler.runnable.count;
}

bool scheduler_can_advance(void)
{
    return scheduler.ready_count;
}

struct stream_task *scheduler_take(void)
{
    struct stream_task **heap = scheduler.runnable.items, *taken = heap[0],
                       *last = VEC_POP(&scheduler.runnable);
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < scheduler.runnable.count; place = child) {
        child += child + 1 < scheduler.runnable.count &&
                 priority_of(heap[child + 1]) < priority_of(heap[child]);
        if (priority_of(last) < priority_of(heap[child]))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    taken->queue->is_ready = false;
    scheduler.ready_count--;
    return taken;
}

/* Marks a queue as ready, or lists it with its blocker. A task waits only for older tasks, so some
 * queue is always ready or running. */
static void update_readiness(struct stream_queue *queue)
{
    struct stream_task *task = first_of(queue);
    struct stream_task *blocker =
        scheduler_blocker(task->after) ?: scheduler_blocker(implied_by(task));
    if (blocker) {
        list_append(&blocker->blocked, &queue->in_blocked);
        return;
    }
    queue->is_ready = true;
    scheduler.ready_count++;
    if (task->run_order || !is_late())
        make_runnable(task);
}

/* Scheduling late work. The newest task goes first, after only the tasks that it truly depends on,
 * which are ordered by the same rule. So a stream that forgot to wait for another overtakes it. */

struct search_step {
    struct stream_task *task;
    size_t found; /* where it was pushed, which settles ties */
    bool is_expanded;
};

typedef VEC(struct search_step) step_stack;

static void push_if_unscheduled(step_stack *stack, struct stream_task *task)
{
    if (task && !task->run_order)
        VEC_PUSH(stack, (struct search_step){.task = task, .found = stack->count});
}

/* Pushes the last task that the fence covers in each of its streams. */
static void push_ends(step_stack *stack, struct fence fence)
{
    push_if_unscheduled(stack, last_in_stream(fence));
    struct stream_group *group;
    for (int next = 0; (group = next_group(fence, &next));) {
        while (group->first_unscheduled && task_of(group->first_unscheduled)->run_order)
            group->first_unscheduled = group->first_unscheduled->next;
        for (struct stream_task *task = task_of(group->first_unscheduled);
             task && task->seqno <= fence.seqno; task = task_of(task->in_group.next)) {
            struct stream_task *last = last_up_to(task->queue, fence.seqno);
            bool is_only_stream = task->queue->kind == STREAM_KIND_LEGACY;
            if (task == last || is_only_stream)
                push_if_unscheduled(stack, last);
            if (is_only_stream)
                break;
        }
    }
}

static void push_prerequisites(step_stack *stack, const struct stream_task *task)
{
    push_if_unscheduled(stack, task->previous);
    push_ends(stack, task->after);
    if (task->queue->kind == STREAM_KIND_BLOCKING)
        push_ends(stack, implied_by(task));
    VEC_EACH (fence, &task->implied)
        push_ends(stack, *fence);
}

static int newest_last(const void *a, const void *b)
{
    const struct search_step *left = a, *right = b;
    if (left->task->newest_work != right->task->newest_work)
        return left->task->newest_work < right->task->newest_work ? -1 : 1;
    return left->found > right->found ? -1 : 1;
}

static void sort_from(step_stack *stack, size_t start)
{
    if (stack->count > start + 1)
        qsort(stack->items + start, stack->count - start, sizeof *stack->items, newest_last);
}

static void schedule(struct stream_task *task)
{
    static uint64_t last_run_order;
    task->run_order = ++last_run_order;
    task->queue->polled = false;
    if (task->queue->is_ready && task == first_of(task->queue))
        make_runnable(task);
}

/* Searches depth first, but not by recursion, since one path may hold every task. */
bool scheduler_demand(struct fence fence)
{
    if (!is_late())
        return false;
    step_stack stack = {0};
    push_ends(&stack, fence);
    sort_from(&stack, 0);
    bool demanded_any = stack.count;
    while (stack.count) {
        struct search_step *top = &VEC_LAST(&stack);
        if (top->task->run_order) {
            stack.count--;
        } else if (top->is_expanded) {
            schedule(top->task);
        } else {
            size_t start = stack.count;
            top->is_expanded = true;
            push_prerequisites(&stack, top->task);
            sort_from(&stack, start);
        }
    }
    VEC_FREE(&stack);
    return demanded_any;
}

void scheduler_demand_may_block(void)
{
    while (scheduler.may_block_queues.last) {
        struct stream_queue *queue =
            LIST_ITEM(scheduler.may_block_queues.last, struct stream_queue, in_may_block);
        list_remove(&scheduler.may_block_queues, &queue->in_may_block);
        scheduler_demand((struct fence){.seqno = queue->newest_may_block, .stream = queue->stream});
    }
}

bool scheduler_note_poll(const struct stream_task *blocker)
{
    bool polled = blocker->queue->polled;
    blocker->queue->polled = true;
    return polled;
}

/* Finds the blocking streams' work that a legacy task must follow. Work older than the previous
 * legacy task is left out, since that task follows it. */
static void find_implied(struct stream_task *task)
{
    uint64_t since = task->previous ? task->previous->seqno : 0;
    for (const struct stream_task *other =
             task_of(group_of(task->queue->device, STREAM_KIND_BLOCKING)->tasks.last);
         other && other->seqno > since; other = task_of(other->in_group.previous))
        if (other == VEC_LAST(&other->queue->tasks))
            VEC_PUSH(&task->implied,
                     (struct fence){.seqno = other->seqno, .stream = other->queue->stream});
}

static uint64_t newest_work_of(const struct stream_task *task)
{
    if (task->command.ops->kind != COMMAND_RECORD_EVENT &&
        task->command.ops->kind != COMMAND_WAIT_EVENT)
        return task->seqno;
    step_stack prerequisites = {0};
    uint64_t newest = 0;
    push_prerequisites(&prerequisites, task);
    VEC_EACH (step, &prerequisites)
        newest = MAX(newest, step->task->newest_work);
    VEC_FREE(&prerequisites);
    return newest;
}

static void prepare_late_task(struct stream_task *task)
{
    struct stream_queue *queue = task->queue;
    if (queue->kind == STREAM_KIND_LEGACY)
        find_implied(task);
    task->newest_work = newest_work_of(task);
    if (command_may_block(&task->command)) {
        queue->newest_may_block = task->seqno;
        if (!list_has(&scheduler.may_block_queues, &queue->in_may_block))
            list_append(&scheduler.may_block_queues, &queue->in_may_block);
    }
}

/* Adding and removing. */

void scheduler_add(struct stream_task *task, const struct stream *stream, struct fence after)
{
    struct stream_queue *queue = map_get(&scheduler.queues, stream->id);
    if (queue) {
        task->previous = VEC_LAST(&queue->tasks);
    } else {
        queue = xcalloc(1, sizeof *queue);
        *queue = (struct stream_queue){stream->id, stream->device, .kind = stream_kind(stream)};
        map_set(&scheduler.queues, stream->id, queue);
    }
    task->queue = queue;
    task->after = after;
    VEC_PUSH(&queue->tasks, task);
    struct stream_group *group = group_of(queue->device, queue->kind);
    list_append(&group->tasks, &task->in_group);
    group->first_unscheduled = group->first_unscheduled ?: &task->in_group;
    if (is_late())
        prepare_late_task(task);
    if (!task->previous)
        update_readiness(queue);
}

static void advance(struct stream_queue *queue)
{
    size_t left = queue->tasks.count - ++queue->removed;
    if (!left) {
        map_remove(&scheduler.queues, queue->stream);
        if (list_has(&scheduler.may_block_queues, &queue->in_may_block))
            list_remove(&scheduler.may_block_queues, &queue->in_may_block);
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
    update_readiness(queue);
}

void scheduler_remove(struct stream_task *taken)
{
    struct stream_group *group = group_of(taken->queue->device, taken->queue->kind);
    if (group->first_unscheduled == &taken->in_group)
        group->first_unscheduled = taken->in_group.next;
    list_remove(&group->tasks, &taken->in_group);
    advance(taken->queue);
    LIST_EACH (queue, &taken->blocked, struct stream_queue, in_blocked)
        update_readiness(queue);
    VEC_FREE(&taken->implied);
    free(taken);
}

size_t scheduler_queue_length(const struct stream *stream)
{
    const struct stream_queue *queue = map_get(&scheduler.queues, stream->id);
    return queue ? queue->tasks.count - queue->removed : 0;
}

uint64_t scheduler_seqno_at(const struct stream *stream, size_t index)
{
    const struct stream_queue *queue = map_get(&scheduler.queues, stream->id);
    return queue->tasks.items[queue->removed + index]->seqno;
}

void scheduler_visit(void (*visit)(const struct stream_task *task, void *context), void *context)
{
    const struct stream_group *group;
    for (int next = 0; (group = next_group((struct fence){.kinds = ALL_STREAM_KINDS}, &next));)
        LIST_EACH (task, &group->tasks, struct stream_task, in_group)
            visit(task, context);
}
