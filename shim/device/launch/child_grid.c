#include "shim/device/launch/child_grid.h"

#include "base/threads/lock.h"

struct child *child_create(size_t param_bytes)
{
    size_t size = sizeof(struct child) + param_bytes;
    struct child *child = memset(xalloc_aligned(size), 0, size);
    child->param_bytes = param_bytes;
    return child;
}

struct child *offspring_create(struct offspring *offspring, size_t param_bytes)
{
    char *buffer = (char *)slot_take(ZONE_PARAMS);
    if (!buffer)
        return NULL;
    struct child *child = child_create(param_bytes);
    child->buffer = memset(buffer, 0, param_bytes);
    HOLD(&offspring->lock);
    child->next = offspring->unlaunched;
    offspring->unlaunched = child;
    return child;
}

struct child *offspring_claim(struct offspring *offspring, const void *buffer)
{
    HOLD(&offspring->lock);
    struct child **link = &offspring->unlaunched;
    while (*link && (*link)->buffer != buffer)
        link = &(*link)->next;
    struct child *child = *link;
    if (child) {
        *link = child->next;
        child->next = NULL;
        memcpy(child->params, buffer, child->param_bytes);
        slot_give(ZONE_PARAMS, (uintptr_t)buffer);
    }
    return child;
}

bool offspring_has_parameters_at(struct offspring *offspring, uintptr_t address)
{
    HOLD(&offspring->lock);
    const struct child *child = offspring->unlaunched;
    while (child && address - (uintptr_t)child->buffer >= child->param_bytes)
        child = child->next;
    return child;
}

void offspring_enqueue(struct offspring *offspring, struct child *child, bool in_tail)
{
    struct child_queue *queue = in_tail ? &offspring->tail : &offspring->started;
    HOLD(&offspring->lock);
    *(queue->last ? &queue->last->next : &queue->first) = child;
    queue->last = child;
}

enum status offspring_swap_error(struct offspring *offspring, uint64_t thread,
                                 const enum status *status)
{
    enum status last = STATUS_OK;
    HOLD(&offspring->lock);
    VEC_EACH (error, &offspring->errors) {
        if (error->thread != thread)
            continue;
        last = error->status;
        if (status)
            *error = VEC_POP(&offspring->errors);
        break;
    }
    if (status && *status != STATUS_OK)
        VEC_PUSH(&offspring->errors, (struct thread_error){thread, *status});
    return last;
}

static struct child *put_before(struct child_queue queue, struct child *rest)
{
    if (!queue.last)
        return rest;
    queue.last->next = rest;
    return queue.first;
}

struct child *offspring_finish(struct offspring *offspring, struct child *rest)
{
    for (struct child *child = offspring->unlaunched, *next; child; child = next) {
        next = child->next;
        slot_give(ZONE_PARAMS, (uintptr_t)child->buffer);
        free(child);
    }
    VEC_FREE(&offspring->errors);
    return put_before(offspring->started, put_before(offspring->tail, rest));
}
