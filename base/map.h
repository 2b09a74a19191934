/* A hash table from 64-bit keys to non-NULL pointers. A zeroed table is empty. */
#pragma once

#include "base/macros.h"

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* NULL if the key is absent. */
void *map_get(const struct map *map, uint64_t key);
void map_set(struct map *map, uint64_t key, void *value);
/* The key need not be present. */
void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);
