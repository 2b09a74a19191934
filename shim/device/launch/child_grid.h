/* Work that a kernel enqueues: child grids, copies and fills. A parent cannot wait for any of it,
 * so all of it runs after the parent, in the order in which it came, which suits every stream and
 * event. What each piece starts in its turn runs before the next. */
#pragma once

#include <pthread.h>

#include "base/vec.h"
#include "shim/device/code/loaded_module.h"
#include "shim/device/launch/request.h"
#include "shim/device/stream/command.h"

struct child_work {
    struct child_work *next;
    struct command command;
    struct launch_request request; /* until it is launched */
    char *buffer;                  /* likewise: where the kernel writes the parameters */
    size_t param_bytes;
    _Alignas(64) char params[];
};

struct child_queue {
    struct child_work *first, *last;
};

/* Of one grid. The functions that its threads call are thread-safe. */
struct parent_grid {
    struct device *device;
    pthread_mutex_t lock;
    struct child_work *unlaunched;
    struct child_queue started, tail;
    VEC(struct thread_error {
        uint64_t thread;
        enum status status;
    })
    errors;
};

/* A zeroed child. */
struct child_work *child_create(size_t param_bytes);

/* The same with a buffer, by whose address it waits to be claimed. NULL if there is no room. */
struct child_work *child_create_with_buffer(struct parent_grid *parent, size_t param_bytes);
struct child_work *parent_claim_child(struct parent_grid *parent, const void *buffer);
bool parent_has_parameters_at(struct parent_grid *parent, uintptr_t address);
void parent_enqueue_child(struct parent_grid *parent, struct child_work *child, bool in_tail);

/* Gives a thread's last error, and replaces it unless `status` is NULL. */
enum status parent_swap_error(struct parent_grid *parent, uint64_t thread,
                              const enum status *status);

/* The grid has ended. Gives its children, followed by `rest`; each is to be freed. */
struct child_work *parent_finish(struct parent_grid *parent, struct child_work *rest);
