/* Checks the order of locks against a table of those that each thread holds. The table has no
 * count, so a signal handler that takes and releases locks can interrupt any step. */
#include "base/threads/lock_order.h"

#include <stdlib.h>

#include "base/log.h"

enum { MAX_HELD = 32 };

static const struct rank_rules {
    const char *name;
    bool is_reentrant;
    const char *tie_break;
} ranks[] = {
#define NO_OTHER false, NULL
#define SAME_AGAIN true, NULL
#define TIE_BREAK(rule) false, rule
#define X(rank, nesting) [rank] = {#rank, nesting},
    LOCK_ORDER(X)
#undef X
};

static _Thread_local const struct lock_identity *volatile held[MAX_HELD]; /* NULL where free */
static _Thread_local bool checks_are_suspended;

static bool may_follow(const struct lock_identity *earlier, const struct lock_identity *wanted)
{
    if (earlier->rank != wanted->rank)
        return earlier->rank < wanted->rank;
    const struct rank_rules *rules = &ranks[wanted->rank];
    return earlier == wanted ? rules->is_reentrant : rules->tie_break != NULL;
}

void lock_order_check(const struct lock_identity *wanted)
{
    if (wanted->rank == LOCK_UNRANKED) {
        log_message("internal error: a lock was never given a rank");
        abort();
    }
    for (size_t i = 0; i < MAX_HELD && !checks_are_suspended; i++) {
        const struct lock_identity *earlier = held[i];
        if (earlier && !may_follow(earlier, wanted)) {
            log_message("internal error: lock order: taking %s (%s:%d) while holding %s (%s:%d)",
                        ranks[wanted->rank].name, wanted->file, wanted->line,
                        ranks[earlier->rank].name, earlier->file, earlier->line);
            abort();
        }
    }
}

/* Returns false if the table has no entry `old`. */
static bool replace_held(const struct lock_identity *old, const struct lock_identity *new)
{
    for (size_t i = 0; i < MAX_HELD; i++) {
        if (held[i] == old) {
            held[i] = new;
            return true;
        }
    }
    return false;
}

void lock_order_note_taken(const struct lock_identity *lock)
{
    if (!replace_held(NULL, lock)) {
        log_message("internal error: a thread holds more than %d locks", MAX_HELD);
        abort();
    }
}

void lock_order_note_released(const struct lock_identity *lock)
{
    replace_held(lock, NULL);
}

void lock_order_suspend(bool is_suspended)
{
    checks_are_suspended = is_suspended;
}
