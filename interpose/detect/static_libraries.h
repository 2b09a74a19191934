/* Recognises cuBLAS and cuFFT where they are linked statically, and finds their functions. */
#pragma once

#include "interpose/detect/entry_points.h"

struct static_library {
    const char *mark;          /* a string among its constants */
    const char *reason;        /* why a copy whose functions have no names cannot run */
    bool opens_driver_at_load; /* in a constructor, whether or not it will be called */
};

/* The functions of a static library that one face serves. */
struct static_copy {
    const char *sonames[2]; /* of its shared form, in CUDA 12 and in CUDA 13 */
    entry_points entries;
};

typedef VEC(struct static_copy) static_copies;

/* A cheap test of whether static_libraries_find() could find anything. Both libraries contain
 * NVIDIA's portability layer, which has distinctive imports. */
bool may_hold_static_library(const struct elf *elf);

/* Adds each library whose functions the file names to `copies`. Returns the first library whose
 * functions it does not name, failing that the first of all, and NULL if the file has none.
 * `is_stripped` tells which. */
const struct static_library *static_libraries_find(const struct elf *file, static_copies *copies,
                                                   bool *is_stripped, struct arena *names);
