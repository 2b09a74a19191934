/* Recognises NVIDIA libraries that accel-run cannot stand in for, such as cuTENSOR or a statically
 * linked cuBLAS, and lists their functions. Those are patched to return an error, so that the
 * library can be loaded but never runs. */
#pragma once

#include "interpose/detect/entry_points.h"

struct unsupported_library {
    const char *mark;   /* the start of its soname or, if static, a string among its constants */
    const char *prefix; /* of its functions */
    const char *reason;
    long result;               /* its own code for "not supported" */
    bool opens_driver_at_load; /* in a constructor, whether or not it will be called */
};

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

/* Returns the cuBLAS or cuFFT that is linked statically into the file, or NULL. Its functions are
 * found only if the file is not stripped. */
const struct unsupported_library *unsupported_in_static_libraries(unsupported_functions *found,
                                                                  const struct elf *file,
                                                                  struct arena *names);

/* A cheap test of whether unsupported_in_static_libraries() could find anything. Both libraries
 * contain NVIDIA's portability layer, which has distinctive imports. */
bool may_hold_static_library(const struct elf *elf);
