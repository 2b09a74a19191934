/* The arena allocator: bump allocation from a list of chunks. A large request gets its own
 * chunk. */
#include "base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/macros.h"

enum { CHUNK_SIZE = 16 << 10 };

struct arena_chunk {
    struct arena_chunk *next;
    max_align_t data[];
};

static void *add_chunk(struct arena *arena, size_t size)
{
    struct arena_chunk *chunk = xcalloc(1, sizeof *chunk + size);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->data;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = align_up(MAX(size, 1), alignof(max_align_t));
    if (size > CHUNK_SIZE / 4)
        return add_chunk(arena, size);
    if (size > arena->left) {
        arena->next = add_chunk(arena, CHUNK_SIZE);
        arena->left = CHUNK_SIZE;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_string(struct arena *arena, const char *text, size_t length)
{
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

void arena_free(struct arena *arena)
{
    for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (struct arena){0};
}
