/* One bug that --check has found: its kind, its message, and where it happened. */
#pragma once

#include "shim/device/check/tracked_allocations.h"

struct line_of_code {
    char *file;
    uint32_t line;
};

/* A thread's part in a finding. */
struct finding_party {
    const char *action; /* of the second party; NULL if there is none */
    struct extent block, thread;
    VEC(struct line_of_code) lines; /* innermost first */
};

/* It owns its texts. */
struct finding {
    enum finding_kind kind;
    char *message;
    char *symbol; /* of the kernel; NULL for a finding on the host */
    struct finding_party party, other;
    struct allocation_info allocation;
    struct backtrace *backtrace; /* of the launch or the call; may be NULL */

    /* In a race between streams or with the host, the other party is a piece of work too. Neither
     * names a thread. The symbol is borrowed, and NULL unless that work is a kernel. */
    const char *other_symbol;
    struct backtrace *other_backtrace;

    atomic_uint_fast64_t count;
    uint64_t leaked_bytes; /* by all the repeats */
};
