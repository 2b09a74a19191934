/* Dynamic parallelism: the child grids, copies and fills that a kernel enqueues. A parent cannot
 * wait for any of them, so they all run after the parent, in the order of their submission, which
 * suits every stream and event. What each child starts runs before the next child. */
#pragma once

#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/device/code/loaded_module.h"
#include "shim/device/launch/request.h"
#include "shim/device/stream/command.h"

struct child_work {
    struct child_work *next;
    struct command command;
    struct launch_request request; /* used until the child is launched */
    char *buffer;                  /* until then, where the parent writes the parameters */
    size_t param_bytes;
    _Alignas(64) char params[];
};

struct child_queue {
    struct child_work *first, *last;
};

/* The children of one running grid. The functions that the grid's threads call are thread-safe. */
struct parent_grid {
    struct device *device;
    struct mutex lock;
    struct child_work *unlaunched;
    struct child_queue started, tail;
    VEC(struct thread_error {
        uint64_t thread;
        enum status status;
    })
    errors;
};

/* Returns a zeroed child. */
struct child_work *child_create(size_t param_bytes);

/* Returns a child with a buffer for its parameters, or NULL if there is no room. The parent later
 * claims the child by the buffer's address. */
struct child_work *child_create_with_buffer(struct parent_grid *parent, size_t param_bytes);
struct child_work *parent_claim_child(struct parent_grid *parent, const void *buffer);
bool parent_has_parameters_at(struct parent_grid *parent, uintptr_t address);
void parent_enqueue_child(struct parent_grid *parent, struct child_work *child, bool in_tail);

/* Gives a thread's last error, and replaces it unless `status` is NULL. */
enum status parent_swap_error(struct parent_grid *parent, uint64_t thread,
                              const enum status *status);

/* Call this when the grid has ended. Returns the list of its children followed by `rest`, which the
 * caller frees one by one. */
struct child_work *parent_finish(struct parent_grid *parent, struct child_work *rest);
