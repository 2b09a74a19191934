/* What the checks have found in this process. */
#pragma once

#include <stdio.h>

#include "shim/device/check/tracked_allocations.h"

struct line_of_code {
    char *file;
    uint32_t line;
};

/* A thread's part in a finding. */
struct party {
    const char *action; /* of the second party; NULL if there is none */
    struct extent block, thread;
    VEC(struct line_of_code) lines; /* innermost first */
};

struct party party_at(const struct code_place *place, const char *action);

/* It owns its texts. */
struct finding {
    enum finding_kind kind;
    char *message;
    char *symbol; /* of the kernel; NULL for a finding on the host */
    struct party party, other;
    struct biography allocation;
    struct backtrace *backtrace; /* of the launch or the call; may be NULL */

    /* In a race between streams or with the host, the other party is a piece of work too. Neither
     * names a thread. The symbol is borrowed, and NULL unless that work is a kernel. */
    const char *other_symbol;
    struct backtrace *other_backtrace;

    atomic_uint_fast64_t count;
    uint64_t leaked_bytes; /* by all the repeats */
};

/* Keeps a finding, or counts it as a repeat of one of the same kind at the same place. Gives the
 * one that is kept. */
struct finding *findings_add(struct finding finding);

/* Tells the user of the new ones, but for those that are suppressed. It takes the loader's lock,
 * so a kernel's helpers must leave it to the thread that they help. */
void findings_publish(void);
/* The same in a signal handler, where it may have to leave them for later. */
void findings_publish_in_handler(void);

/* Those that have been published, in order, and then NULL. */
const struct finding *findings_get(size_t index);
size_t findings_count(void);
size_t findings_count_suppressed(void);
