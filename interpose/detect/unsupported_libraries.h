/* NVIDIA's code that we cannot stand in for, but whose functions we know by their names. They are
 * replaced with refusals, so that it can be loaded and is never run. */
#pragma once

#include "interpose/detect/entry_points.h"

struct refused_library {
    const char *mark;   /* the start of its soname, or a string among its constants */
    const char *prefix; /* of its functions */
    const char *reason;
    long result;      /* its own code for "not supported" */
    bool looks_early; /* for the driver, in a constructor, whether or not it will be called */
};

struct refusal {
    uint64_t address;
    const char *name;
    const char *reason;
    long result;
};

/* In rising order. */
typedef VEC(struct refusal) refusals;

/* False unless the object is one of the shared libraries that are refused, such as cuTENSOR. */
bool refusals_in_shared_library(refusals *found, const struct elf *elf, const char *soname,
                                struct arena *names);

/* Gives a statically linked cuBLAS or cuFFT, or NULL. Their functions are found only if the file is
 * not stripped. */
const struct refused_library *refusals_in_file(refusals *found, const struct elf *file,
                                               struct arena *names);

/* Whether that is worth asking. Both libraries bring NVIDIA's layer over the operating system. */
bool may_hold_static_library(const struct elf *elf);
