/* String slices, and a hash table from slices to pointers. The table borrows the text of its keys.
 * A zeroed table is empty. */
#pragma once

#include <string.h>

#include "base/macros.h"

/* Part of a longer text, so not NUL-terminated. */
struct slice {
    const char *start;
    size_t length;
};

#define SLICE_ARG(slice) (int)(slice).length, (slice).start /* for "%.*s" */

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice_equal(slice, slice_of(text));
}

struct names {
    struct name_entry *entries;
    size_t count, capacity;
};

/* NULL if the name is absent. */
void *names_get(const struct names *names, struct slice name);
void names_set(struct names *names, struct slice name, void *value);
void names_free(struct names *names);
