#include "shim/device/pending_errors.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/run/verdict.h"
#include "base/threads/lock.h"

#define LAUNCH_UNREAD "%s, and the program never read that error with cudaGetLastError"

/* A thread's first refused launch since it last read an error. It outlasts the thread. */
struct refusal {
    atomic_bool is_unread;
    char description[1024];
    struct refusal *next;
};

_Thread_local unsigned results_are_ignored;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint32_t unread_faults, ignored_faults; /* a bit for each device */
static size_t unread_refusals;
static struct refusal *_Atomic refusals;
static _Thread_local struct refusal *own;

static void update_verdict(void)
{
    if (unread_faults || unread_refusals)
        verdict_fault_raised();
    else
        verdict_fault_read();
}

/* The child of a fork answers only for its own launches, all of which are refused. */
static void forget_parent(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    unread_faults = ignored_faults = 0;
    unread_refusals = 0;
    refusals = own = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

void pending_fault_raised(int ordinal)
{
    HOLD(&lock);
    unread_faults |= 1U << ordinal;
    update_verdict();
}

static void forget_fault(int ordinal)
{
    uint32_t bit = 1U << ordinal;
    if (!(unread_faults & bit))
        return;
    HOLD(&lock);
    unread_faults &= ~bit;
    ignored_faults &= ~bit;
    update_verdict();
}

void pending_fault_returned(int ordinal)
{
    if (results_are_ignored)
        ignored_faults |= unread_faults & 1U << ordinal;
    else
        forget_fault(ordinal);
}

void pending_fault_discarded(int ordinal)
{
    if (unread_faults >> ordinal & 1)
        work_not_done(0, "device %d was reset before the program had read its fault", ordinal);
    forget_fault(ordinal);
}

void pending_launch_refused(const char *description)
{
    HOLD(&lock);
    if (!own) {
        own = xcalloc(1, sizeof *own);
        own->next = refusals;
        refusals = own;
    }
    if (own->is_unread)
        return;
    snprintf(own->description, sizeof own->description, "%s", description);
    own->is_unread = true;
    unread_refusals++;
    update_verdict();
}

void pending_last_error_read(void)
{
    if (!own || !own->is_unread)
        return;
    HOLD(&lock);
    own->is_unread = false;
    unread_refusals--;
    update_verdict();
}

void pending_last_error_replaced(void)
{
    if (own && own->is_unread)
        work_not_done(0, LAUNCH_UNREAD, own->description);
    pending_last_error_read();
}

void pending_errors_report(void)
{
    if (ignored_faults)
        log_message("a fault on the device was returned only by calls that free or destroy "
                    "something; check the result of one that synchronises");
    for (const struct refusal *refusal = refusals; refusal; refusal = refusal->next)
        if (refusal->is_unread)
            log_message(LAUNCH_UNREAD, refusal->description);
}
