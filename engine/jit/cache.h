/* The disk cache of compiled kernels. No function here fails: whatever goes wrong is a miss. */
#pragma once

#include "engine/jit/compiler.h"

struct cache_key {
    uint64_t low, high;
};

struct jit_cache {
    const char *directory; /* NULL for none */
    uint64_t most_bytes;
};

/* The user's cache: accel-run/kernels under XDG_CACHE_HOME, or under ~/.cache. */
const struct jit_cache *cache_of_user(void);

/* Makes a directory, and says whether code may be kept there: only its owner, who is this user, can
 * write to it. */
bool cache_claim_directory(const char *path);

struct cache_key cache_key_of(const void *description, size_t size);
bool cache_read(const struct jit_cache *cache, struct cache_key key, struct object_code *object);

/* Stores an entry. If the cache is over its size, the least recently used entries are removed. */
void cache_write(const struct jit_cache *cache, struct cache_key key,
                 const struct object_code *object);
