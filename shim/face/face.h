/* A face is our implementation of one major version of one of NVIDIA's libraries. Its table and
 * the wrappers in it are written by scripts/gen/face.py. */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

struct face_entry {
    const char *name;
    void *function;
    bool implemented; /* otherwise it refuses */
    /* Before its own parameters it takes the version of the copy that was called: a runtime's
     * CUDART_VERSION, or 0 if that is not known; or the number in a library's soname. */
    bool takes_version;
};

struct face {
    unsigned major;
    const struct face_entry *entries; /* sorted by name */
    size_t entry_count;
    /* Answers for a function of a later release than we know. */
    int (*refuse_unknown)(const char *name);
    /* The face for the major version before, if that is built along with this one. */
    const struct face *earlier;
};

static inline int face_compare_name(const void *name, const void *entry)
{
    return strcmp(name, ((const struct face_entry *)entry)->name);
}

/* NULL if no release that we know exports the name. */
static inline const struct face_entry *face_find(const struct face *face, const char *name)
{
    return bsearch(name, face->entries, face->entry_count, sizeof *face->entries,
                   face_compare_name);
}
