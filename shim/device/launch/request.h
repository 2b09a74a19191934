/* A kernel launch as the program asks for it, before it is checked. */
#pragma once

#include "engine/engine.h"

struct launch_request {
    const void *function; /* a HANDLE_FUNCTION */
    struct extent grid, block;
    struct extent cluster;  /* zeros for none */
    void *const *arguments; /* a pointer to each argument, unless `packed` holds them all */
    const void *packed;
    size_t packed_bytes;
    size_t dynamic_shared_bytes;
    bool cooperative;
    /* How many it may use, or 0 for all. launch_submit() uses its stream's number instead. */
    unsigned multiprocessors;
};
