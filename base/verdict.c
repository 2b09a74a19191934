#include "base/verdict.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/record.h"

/* Process ids rather than flags, so that the child of a fork starts with a clean slate. */
static _Atomic pid_t left_work_undone, has_unread_fault, has_bug;

static void mark(_Atomic pid_t *flag, enum record_kind kind)
{
    pid_t self = getpid();
    if (atomic_exchange(flag, self) != self)
        record_write(kind, "", 0);
}

void verdict_work_not_done(void)
{
    mark(&left_work_undone, RECORD_UNDONE);
}

/* A loop can make the same failing call millions of times. The latest messages are known by their
 * hashes, which needs neither a lock nor memory. */
static bool is_repeated(const char *message)
{
    static _Atomic uint64_t hashes[64];
    uint64_t hash = (uint64_t)getpid();
    for (const char *c = message; *c; c++)
        hash = hash * 1099511628211 + (unsigned char)*c;
    return atomic_exchange(&hashes[hash % COUNT_OF(hashes)], hash) == hash;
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
    verdict_work_not_done();
    return code;
}

void verdict_bug_found(void)
{
    mark(&has_bug, RECORD_BUG);
}

void verdict_fault_raised(void)
{
    mark(&has_unread_fault, RECORD_FAULT);
}

void verdict_fault_read(void)
{
    if (has_unread_fault && atomic_exchange(&has_unread_fault, 0) == getpid())
        record_remove(RECORD_FAULT);
}

static unsigned verdict(bool left_undone, bool bug_found)
{
    return (left_undone ? VERDICT_WORK_NOT_DONE : 0) | (bug_found ? VERDICT_BUG_FOUND : 0);
}

unsigned verdict_of_process(void)
{
    pid_t self = getpid();
    return verdict(left_work_undone == self || has_unread_fault == self, has_bug == self);
}

unsigned verdict_of_run(void)
{
    return verdict(record_each(RECORD_UNDONE, NULL, NULL) || record_each(RECORD_FAULT, NULL, NULL),
                   record_each(RECORD_BUG, NULL, NULL));
}
