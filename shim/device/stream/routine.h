/* The work of a library such as cuBLAS: a host function that stands where a kernel would. */
#pragma once

#include "base/macros.h"
#include "shim/device/device.h"
#include "shim/device/stream/queue.h"

struct routine {
    const char *name; /* for messages; it is not copied */
    void (*run)(const void *arguments);

    /* A graph copies these bytes and runs them long after the call. So they hold by value all that
     * the call read from host memory or from a descriptor, scalars included. */
    const void *arguments;
    size_t size;

    /* Optional, for arguments that point at a counted object such as a plan. They are called for
     * each copy that is kept, and not for the original. */
    void (*retain)(const void *arguments);
    void (*release)(const void *arguments);

    /* Optional, for work that waits for other ranks. It is always queued, since they may be waiting
     * for the caller, and it runs after the last that named the same mark, in whatever stream. */
    struct mark *line;

    bool uses_all_devices; /* it stands for work on several, so it needs no peer access */
};

/* The common case: `arguments` is a struct that owns nothing. */
#define ROUTINE(name, run, arguments) \
    (&(struct routine){name, run, &(arguments), sizeof(arguments), NULL, NULL, NULL, false})

/* `stream` is the program's handle. As with a launch, a fault does not show in the result. */
enum status routine_submit(const void *stream, const struct routine *routine);

/* For a call that must give the host an answer. It fails on a stream that is being captured. */
enum status routine_submit_and_wait(const void *stream, const struct routine *routine);

/* Runs it here, in the standard floating-point mode. */
void routine_run(struct device *device, const struct routine *routine);

/* The rest is for `run`, on its own thread. Any of it may end the routine with a device fault and
 * not return, so a routine asks for its memory first, and holds nothing that needs releasing. */

/* The only way to the program's memory. Each gives the address to use for `size` bytes, which must
 * lie in one allocation that the device can reach, unless there are none. */
const void *routine_reads(const void *start, size_t size);
void *routine_writes(void *start, size_t size);
void *routine_updates(void *start, size_t size);

/* Not cleared, aligned to a cache line, and freed when the routine ends. */
void *routine_scratch(size_t count, size_t size) __attribute__((returns_nonnull));

/* For what only the data can show, such as an index out of range. */
_Noreturn void routine_fault(enum status fault, const char *format, ...) PRINTF_LIKE(2);
