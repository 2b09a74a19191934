/* Keeps a running grid's children in two lists, for ordinary and for tail launches, and its
 * threads' last errors. */
#include "shim/device/launch/child_grid.h"

#include "base/threads/lock.h"

struct child_work *child_create(size_t param_bytes)
{
    size_t size = sizeof(struct child_work) + param_bytes;
    struct child_work *child = memset(xalloc_aligned(size), 0, size);
    child->param_bytes = param_bytes;
    return child;
}

struct child_work *child_create_with_buffer(struct parent_grid *parent, size_t param_bytes)
{
    char *buffer = (char *)slot_take(ZONE_PARAMS);
    if (!buffer)
        return NULL;
    struct child_work *child = child_create(param_bytes);
    child->buffer = memset(buffer, 0, param_bytes);
    HOLD(&parent->lock);
    child->next = parent->unlaunched;
    parent->unlaunched = child;
    return child;
}

struct child_work *parent_claim_child(struct parent_grid *parent, const void *buffer)
{
    HOLD(&parent->lock);
    struct child_work **link = &parent->unlaunched;
    while (*link && (*link)->buffer != buffer)
        link = &(*link)->next;
    struct child_work *child = *link;
    if (child) {
        *link = child->next;
        child->next = NULL;
        memcpy(child->params, buffer, child->param_bytes);
        slot_give(ZONE_PARAMS, (uintptr_t)buffer);
    }
    return child;
}

bool parent_has_parameters_at(struct parent_grid *parent, uintptr_t address)
{
    HOLD(&parent->lock);
    const struct child_work *child = parent->unlaunched;
    while (child && address - (uintptr_t)child->buffer >= child->param_bytes)
        child = child->next;
    return child;
}

void parent_enqueue_child(struct parent_grid *parent, struct child_work *child, bool in_tail)
{
    struct child_queue *queue = in_tail ? &parent->tail : &parent->started;
    HOLD(&parent->lock);
    *(queue->last ? &queue->last->next : &queue->first) = child;
    queue->last = child;
}

enum status parent_swap_error(struct parent_grid *parent, uint64_t thread,
                              const enum status *status)
{
    enum status last = STATUS_OK;
    HOLD(&parent->lock);
    VEC_EACH (error, &parent->errors) {
        if (error->thread != thread)
            continue;
        last = error->status;
        if (status)
            *error = VEC_POP(&parent->errors);
        break;
    }
    if (status && *status != STATUS_OK)
        VEC_PUSH(&parent->errors, (struct thread_error){thread, *status});
    return last;
}

static struct child_work *put_before(struct child_queue queue, struct child_work *rest)
{
    if (!queue.last)
        return rest;
    queue.last->next = rest;
    return queue.first;
}

struct child_work *parent_finish(struct parent_grid *parent, struct child_work *rest)
{
    for (struct child_work *child = parent->unlaunched, *next; child; child = next) {
        next = child->next;
        slot_give(ZONE_PARAMS, (uintptr_t)child->buffer);
        free(child);
    }
    VEC_FREE(&parent->errors);
    return put_before(parent->started, put_before(parent->tail, rest));
}
