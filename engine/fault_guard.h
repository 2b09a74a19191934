/* Catches the SIGSEGV or SIGBUS of a kernel's bad memory access and turns it into a siglongjmp().
 * A fault outside a kernel is offered to the device's watchers, which check the host's accesses to
 * device memory, and then goes on to the host's own handlers. */
#pragma once

#include <setjmp.h>

#include "base/macros.h"

struct fault_guard {
    sigjmp_buf escape; /* set by sigsetjmp(), without saving the signal mask */
    bool tripped;      /* a signal caused the jump */
    uint64_t address;  /* of the fault; 0 if the processor did not say */
    /* A bit for each of the two signals that the thread had blocked before. */
    unsigned unblocked;
};

/* Between these two calls, SIGSEGV and SIGBUS on this thread jump to `escape`. */
void fault_guard_enter(struct fault_guard *guard);
void fault_guard_leave(struct fault_guard *guard);

/* A callback for faults on threads that have no guard. Returning true retries the instruction. */
typedef bool host_watcher(uintptr_t address, bool writes, const void *instruction);
enum { MAX_HOST_WATCHERS = 2 };
void fault_guard_watch_host(host_watcher *watcher);

/* Installs our signal handlers over any that the host has set. Entering a guard does this too. */
void fault_guard_install(void);
