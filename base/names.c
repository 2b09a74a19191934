/* The hash table with string keys: open addressing, with linear probing and xxHash. */
#include "base/names.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

struct name_entry {
    struct slice name;
    void *value;
    uint64_t hash; /* kept so that growing and probing need not read the name */
};

static uint64_t hash_of(struct slice name)
{
    return XXH3_64bits(name.start, name.length);
}

static struct name_entry *probe(const struct names *names, struct slice name, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        struct name_entry *entry = &names->entries[i & (names->capacity - 1)];
        if (!entry->name.start || (entry->hash == hash && slice_equal(entry->name, name)))
            return entry;
    }
}

static void grow(struct names *names)
{
    struct names old = *names;
    names->capacity = old.capacity ? 2 * old.capacity : 32;
    names->entries = xcalloc(names->capacity, sizeof *names->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].name.start)
            *probe(names, old.entries[i].name, old.entries[i].hash) = old.entries[i];
    free(old.entries);
}

void *names_get(const struct names *names, struct slice name)
{
    return names->count ? probe(names, name, hash_of(name))->value : NULL;
}

void names_set(struct names *names, struct slice name, void *value)
{
    if (2 * names->count >= names->capacity)
        grow(names);
    uint64_t hash = hash_of(name);
    struct name_entry *entry = probe(names, name, hash);
    names->count += !entry->name.start;
    *entry = (struct name_entry){name, value, hash};
}

void names_free(struct names *names)
{
    free(names->entries);
    *names = (struct names){0};
}
