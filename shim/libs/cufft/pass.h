/* What is asked of pocketfft: one-dimensional transforms of all the lines along one axis. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { AXES = 4 }; /* the batch, and three dimensions */

struct pass {
    enum pass_kind { PASS_FORWARD, PASS_INVERSE, PASS_FROM_REAL, PASS_TO_REAL } kind;
    bool double_precision;
    unsigned axis;
    size_t shape[AXES]; /* that of the real side, if there is one */

    /* A line may be written over itself, but not over another. Strides are in bytes. */
    const char *in;
    char *out;
    ptrdiff_t in_strides[AXES], out_strides[AXES];
};

/* The module's one export. It runs on the calling thread, and fails if memory runs out. */
typedef bool pass_function(const struct pass *pass);
