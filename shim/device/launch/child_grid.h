/* Work that a kernel enqueues: child grids, copies and fills. A parent cannot wait for any of it,
 * so all of it runs after the parent, in the order in which it came, which suits every stream and
 * event. What each piece starts in its turn runs before the next. */
#pragma once

#include <pthread.h>

#include "base/vec.h"
#include "shim/device/code/loaded_module.h"
#include "shim/device/launch/request.h"
#include "shim/device/stream/command.h"

struct child {
    struct child *next;
    struct command command;
    struct launch_request request; /* until it is launched */
    char *buffer;                  /* likewise: where the kernel writes the parameters */
    size_t param_bytes;
    _Alignas(64) char params[];
};

struct child_queue {
    struct child *first, *last;
};

/* Of one grid. The functions that its threads call are thread-safe. */
struct offspring {
    struct device *device;
    pthread_mutex_t lock;
    struct child *unlaunched;
    struct child_queue started, tail;
    VEC(struct thread_error {
        uint64_t thread;
        enum status status;
    })
    errors;
};

/* A zeroed child. */
struct child *child_create(size_t param_bytes);

/* The same with a buffer, by whose address it waits to be claimed. NULL if there is no room. */
struct child *offspring_create(struct offspring *offspring, size_t param_bytes);
struct child *offspring_claim(struct offspring *offspring, const void *buffer);
bool offspring_has_parameters_at(struct offspring *offspring, uintptr_t address);
void offspring_enqueue(struct offspring *offspring, struct child *child, bool in_tail);

/* Gives a thread's last error, and replaces it unless `status` is NULL. */
enum status offspring_swap_error(struct offspring *offspring, uint64_t thread,
                                 const enum status *status);

/* The grid has ended. Gives its children, followed by `rest`; each is to be freed. */
struct child *offspring_finish(struct offspring *offspring, struct child *rest);
