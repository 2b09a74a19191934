/* The hash table with 64-bit keys: open addressing, with linear probing. */
#include "base/map.h"

#include <stdlib.h>

#include "base/alloc.h"

struct map_entry {
    uint64_t key;
    void *value; /* NULL while the entry is free */
};

static size_t home_of(const struct map *map, uint64_t key)
{
    key = (key ^ key >> 32) * 0x9E3779B97F4A7C15u;
    key = (key ^ key >> 32) * 0xD6E8FEB86659FD93u;
    return (key ^ key >> 32) & (map->capacity - 1);
}

/* Returns the key's entry, or the free entry where the key would go. */
static struct map_entry *find_entry(const struct map *map, uint64_t key)
{
    size_t index = home_of(map, key);
    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? find_entry(map, key)->value : NULL;
}

static void enlarge(struct map *map)
{
    struct map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
    larger.entries = xcalloc(larger.capacity, sizeof *larger.entries);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *find_entry(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
}

void map_set(struct map *map, uint64_t key, void *value)
{
    if (2 * map->count >= map->capacity)
        enlarge(map);
    struct map_entry *entry = find_entry(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
}

/* Later entries move back into the hole, so that no search stops short of them. */
void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    size_t mask = map->capacity - 1, hole = (size_t)(find_entry(map, key) - map->entries);
    for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
        if (((i - home_of(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
