/* An arena allocator: many allocations that are freed all at once. A zeroed arena is empty. Not
 * thread-safe. */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left;
};

/* The memory is zeroed, and aligned for any scalar type. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_string(struct arena *arena, const char *text, size_t length);
void arena_free(struct arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))
