/* Keeps this process's reasons to exit with 99 in atomic variables, and copies each to the run's
 * record, so that the first process of the run learns of it. */
#include "base/run/verdict.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/run/run_record.h"

/* Each holds the id of the process that set it, so that the child of a fork inherits none. */
static _Atomic pid_t left_work_undone, has_unread_fault, dropped_work, has_bug;

static void mark(_Atomic pid_t *flag, enum run_record_kind kind)
{
    pid_t self = getpid();
    if (atomic_exchange(flag, self) != self)
        run_record_mark(kind);
}

static void unmark(_Atomic pid_t *flag, enum run_record_kind kind)
{
    if (*flag && atomic_exchange(flag, 0) == getpid())
        run_record_remove(kind);
}

/* A loop can make the same failing call millions of times, so printed messages are remembered by
 * their FNV-1a hashes, which needs neither a lock nor the heap. When a row of the table is full, a
 * new hash replaces an old one. */
static bool is_repeated(const char *message)
{
    enum { ROWS = 64, COLUMNS = 8 };
    static const uint64_t FNV_PRIME = 1099511628211;
    static _Atomic uint64_t hashes[ROWS][COLUMNS];
    uint64_t hash = (uint64_t)getpid();
    for (const char *c = message; *c; c++)
        hash = (hash ^ (unsigned char)*c) * FNV_PRIME;
    _Atomic uint64_t *row = hashes[(hash >> 16) % ROWS];
    for (int column = 0; column < COLUMNS; column++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&row[column], &found, hash) || found == hash)
            return found == hash;
    }
    row[(hash >> 32) % COLUMNS] = hash;
    return false;
}

int work_not_done(int code, const char *format, ...)
{
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    if (!is_repeated(message))
        log_message("%s", message);
    mark(&left_work_undone, RUN_RECORD_UNDONE);
    return code;
}

void verdict_bug_found(void)
{
    mark(&has_bug, RUN_RECORD_BUG);
}

void verdict_fault_raised(void)
{
    mark(&has_unread_fault, RUN_RECORD_FAULT);
}

void verdict_fault_read(void)
{
    unmark(&has_unread_fault, RUN_RECORD_FAULT);
}

void verdict_set_work_dropped(bool dropped)
{
    (dropped ? mark : unmark)(&dropped_work, RUN_RECORD_DROPPED);
}

unsigned verdict_of_process(void)
{
    pid_t self = getpid();
    bool undone = left_work_undone == self || has_unread_fault == self || dropped_work == self;
    return (undone ? VERDICT_WORK_NOT_DONE : 0) | (has_bug == self ? VERDICT_BUG_FOUND : 0);
}

static bool run_has(enum run_record_kind kind)
{
    return run_record_each(kind, NULL, NULL);
}

unsigned verdict_of_run(void)
{
    unsigned verdict = 0;
    if (run_has(RUN_RECORD_UNDONE) || run_has(RUN_RECORD_FAULT) || run_has(RUN_RECORD_DROPPED))
        verdict |= VERDICT_WORK_NOT_DONE;
    if (run_has(RUN_RECORD_BUG))
        verdict |= VERDICT_BUG_FOUND;
    if (run_record_is_lost())
        verdict |= VERDICT_RECORD_LOST;
    else if (options()->expect_kernels && !run_has(RUN_RECORD_DEVICE_USED))
        verdict |= VERDICT_NO_KERNELS;
    return verdict;
}
