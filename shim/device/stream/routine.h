/* The work of a library such as cuBLAS: a host function that stands where a kernel would. */
#pragma once

#include "shim/device/stream/command.h"

struct stream;

/* `stream` is the program's handle. As with a launch, a fault does not show in the result. */
enum status routine_submit(const void *stream, const struct routine *routine);

/* The same for a stream that the caller has looked up. */
enum status routine_submit_to(struct stream *stream, const struct routine *routine);

/* For a call that must give the host an answer. It fails on a stream that is being captured. */
enum status routine_submit_and_wait(const void *stream, const struct routine *routine);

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
