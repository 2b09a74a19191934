/* The interface of libaccel-gloo.so, which runs Gloo's collective algorithms over a transport that
 * the caller supplies. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum gloo_collective {
    GLOO_ALL_REDUCE, /* this and the next are in place, in `out` */
    GLOO_BROADCAST,
    GLOO_ALL_GATHER, /* the rank's own part is already in `out` */
    GLOO_ALL_TO_ALL,
    GLOO_GATHER,
    GLOO_SCATTER,
};

struct gloo_call {
    enum gloo_collective collective;
    int rank, size, root;
    const void *in;
    void *out;
    size_t bytes; /* of one rank's part */
    size_t element_bytes;

    /* Transfers between two ranks must pair off in order. Each is waited for once, and `cancel`
     * makes all waits return at once. Its reason may be NULL. */
    void *(*post)(const struct gloo_call *call, bool is_send, int peer, void *bytes, size_t size);
    bool (*wait)(const struct gloo_call *call, void *transfer);
    void (*cancel)(const struct gloo_call *call, const char *why);
    void (*combine)(const struct gloo_call *call, void *to, const void *a, const void *b,
                    size_t count);
};

/* False if a wait failed, or it had to cancel. */
typedef bool gloo_runner(const struct gloo_call *call);
#define GLOO_RUNNER "accel_gloo_run"
