/* A face is our implementation of one major version of one of NVIDIA's libraries. It is a table
 * that maps each exported name to a wrapper, both written by scripts/gen/face.py. interpose/
 * redirects the program's calls to those wrappers. */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

struct face_entry {
    const char *name;
    void *function;
    bool implemented; /* if false, the wrapper refuses the call */
    /* If true, the wrapper has an extra first parameter: the version of the copy of the library
     * that the program called. That is a runtime's CUDART_VERSION (0 if it is not known), or the
     * number in a library's soname. */
    bool takes_version;
};

struct face {
    unsigned major;
    const struct face_entry *entries; /* sorted by name */
    size_t entry_count;
    /* Refuses a function that belongs to a later release than the table knows. */
    int (*refuse_unknown)(const char *name);
    /* The face for the previous major version, if the same build provides it; otherwise NULL. */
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
