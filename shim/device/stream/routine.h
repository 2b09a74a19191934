/* Routines: the work of a library such as cuBLAS, as a host function that takes a kernel's place in
 * a stream. command.h defines `struct routine`. */
#pragma once

#include "shim/device/stream/command.h"

struct stream;

/* `stream` is the program's handle. As with a launch, a fault does not show in the result. */
enum status routine_submit(const void *stream, const struct routine *routine);

/* The same for a stream that the caller has looked up. */
enum status routine_submit_to(struct stream *stream, const struct routine *routine);

/* Submits and synchronises, for a call that must give the host an answer. Fails on a stream that is
 * being captured. */
enum status routine_submit_and_wait(const void *stream, const struct routine *routine);

/* The rest is for a routine's `run`, on the thread that calls it. Any of these may end the routine
 * with a device fault and not return. So a routine asks for its memory first, and holds nothing
 * that needs releasing. */

/* The only way for a routine to reach the program's memory. Each returns the address to use for
 * `size` bytes. Unless `size` is 0, the bytes must lie in one allocation that the device may
 * access. */
const void *routine_reads(const void *start, size_t size);
void *routine_writes(void *start, size_t size);
void *routine_updates(void *start, size_t size);

/* Returns working memory that is not cleared, is aligned to a cache line, and is freed when the
 * routine ends. */
void *routine_scratch(size_t count, size_t size) __attribute__((returns_nonnull));

/* Ends the routine with a device fault, for an error that only the data can show, such as an index
 * out of range. */
_Noreturn void routine_fault(enum status fault, const char *format, ...) PRINTF_LIKE(2);
