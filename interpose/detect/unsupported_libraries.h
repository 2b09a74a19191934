/* Recognises NVIDIA libraries that accel-run cannot stand in for, such as cuTENSOR, and
 * lists their functions. Those are patched to return an error, so that the
 * library can be loaded but never runs. */
#pragma once

#include "interpose/detect/entry_points.h"

struct unsupported_function {
    uint64_t address;
    const char *name;
    const char *reason;
    long result;
};

/* In rising order of address. */
typedef VEC(struct unsupported_function) unsupported_functions;

/* Returns false unless the object is one of the unsupported shared libraries. */
bool unsupported_in_shared_library(unsupported_functions *found, const struct elf *elf,
                                   const char *soname, struct arena *names);
