/* Heap allocation that aborts instead of returning NULL. Any size that comes from the program or
 * its binary must therefore be checked against a limit first. */
#pragma once

#include <stddef.h>

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));

/* The memory is aligned to a cache line, and is not cleared. */
void *xalloc_aligned(size_t size) __attribute__((returns_nonnull));

/* Returns the result of another allocator, or aborts if that result is NULL. */
void *or_abort(void *memory) __attribute__((returns_nonnull));
