/* Keeps a bit for each device with an unread fault and a record for each thread with an unread
 * rejection, and holds the run's verdict to match. */
#include "shim/device/pending_errors.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/run/verdict.h"
#include "base/threads/lock.h"

#define LAUNCH_UNREAD "%s, and the program never read that error with cudaGetLastError"

/* A thread's first rejected launch since the thread last read an error. The record outlives the
 * thread. */
struct rejected_launch {
    atomic_bool is_unread;
    char description[1024];
    struct rejected_launch *next;
};

_Thread_local unsigned results_are_ignored;

/* Per process, like the exit status that depends on it. */
static struct pending_errors {
    struct mutex lock;
    _Atomic uint32_t unread_faults, ignored_faults; /* a bit for each device */
    size_t unread_rejections;
    atomic_bool is_reported; /* the process is ending, so pending_errors_report() has been called */
    struct rejected_launch *_Atomic rejections;
} pending = {.lock = MUTEX(LOCK_LEAF)};

static _Thread_local struct rejected_launch *own;

static void update_verdict(void)
{
    if (pending.unread_faults || pending.unread_rejections)
        verdict_fault_raised();
    else
        verdict_fault_read();
}

/* A forked child answers only for its own launches, all of which are rejected. */
static void forget_parent(void)
{
    mutex_reset_after_fork(&pending.lock);
    pending.unread_faults = pending.ignored_faults = 0;
    pending.unread_rejections = 0;
    pending.is_reported = false;
    pending.rejections = own = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

void pending_fault_raised(int ordinal)
{
    HOLD(&pending.lock);
    pending.unread_faults |= 1U << ordinal;
    update_verdict();
}

static void forget_fault(int ordinal)
{
    uint32_t bit = 1U << ordinal;
    if (!(pending.unread_faults & bit))
        return;
    HOLD(&pending.lock);
    pending.unread_faults &= ~bit;
    pending.ignored_faults &= ~bit;
    update_verdict();
}

void pending_fault_returned(int ordinal)
{
    if (results_are_ignored)
        pending.ignored_faults |= pending.unread_faults & 1U << ordinal;
    else
        forget_fault(ordinal);
}

void pending_fault_discarded(int ordinal)
{
    if (pending.unread_faults >> ordinal & 1)
        work_not_done(0, "device %d was reset before the program had read its fault", ordinal);
    forget_fault(ordinal);
}

void pending_launch_rejected(const char *description)
{
    HOLD(&pending.lock);
    if (!own) {
        own = xcalloc(1, sizeof *own);
        own->next = pending.rejections;
        pending.rejections = own;
    }
    if (own->is_unread)
        return;
    snprintf(own->description, sizeof own->description, "%s", description);
    own->is_unread = true;
    pending.unread_rejections++;
    /* Other threads go on launching while the process ends, and can still change its status. */
    if (pending.is_reported)
        log_message(LAUNCH_UNREAD, description);
    update_verdict();
}

void pending_last_error_read(void)
{
    if (!own || !own->is_unread)
        return;
    HOLD(&pending.lock);
    own->is_unread = false;
    pending.unread_rejections--;
    update_verdict();
}

void pending_last_error_replaced(void)
{
    if (own && own->is_unread)
        work_not_done(0, LAUNCH_UNREAD, own->description);
    pending_last_error_read();
}

void pending_errors_reopen(void)
{
    pending.is_reported = false;
}

void pending_errors_report(void)
{
    pending.is_reported = true;
    if (pending.ignored_faults)
        log_message("a fault on the device was returned only by calls that free or destroy "
                    "something; check the result of one that synchronises");
    for (const struct rejected_launch *rejection = pending.rejections; rejection;
         rejection = rejection->next)
        if (rejection->is_unread)
            log_message(LAUNCH_UNREAD, rejection->description);
}
