/* One bug that --check has found: its kind, its message, and where it happened. */
#pragma once

#include "shim/device/check/tracked_allocations.h"

struct line_of_code {
    char *file;
    uint32_t line;
};

/* One of the threads, or pieces of work, that a finding involves. */
struct finding_party {
    const char *action; /* what the second party did; NULL if there is no such party */
    struct extent block, thread;
    VEC(struct line_of_code) lines; /* innermost first */
};

/* A finding owns its strings, except where a comment says otherwise. */
struct finding {
    enum finding_kind kind;
    char *message;
    char *symbol; /* of the kernel; NULL for a finding on the host */
    struct finding_party party, other;
    struct allocation_info allocation;
    struct backtrace *backtrace; /* of the launch or the call; may be NULL */

    /* In a race between streams or with the host, the other party is a piece of work, and neither
     * party names a thread. `other_symbol` is borrowed, and is NULL unless that work is a
     * kernel. */
    const char *other_symbol;
    struct backtrace *other_backtrace;

    atomic_uint_fast64_t count;
    uint64_t leaked_bytes; /* the sum over all the repeats */
};
