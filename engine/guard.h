/* Turns a kernel's stray access into a jump, and leaves all other faults to the host. */
#pragma once

#include <setjmp.h>

#include "base/macros.h"

struct guard {
    sigjmp_buf escape; /* set without the signal mask */
    bool tripped;      /* by a signal */
    uint64_t address;  /* 0 if the processor did not say */
    unsigned unblocked;
};

/* Until it is lowered, SIGSEGV and SIGBUS on this thread jump to `escape`. */
void guard_raise(struct guard *guard);
void guard_lower(struct guard *guard);

/* Is asked about each fault on a thread that has no guard. True makes the instruction try again. */
typedef bool host_watcher(uintptr_t address, bool writes, const void *instruction);
enum { MAX_HOST_WATCHERS = 2 };
void guard_watch_host(host_watcher *watcher);

/* Puts our handlers on top, as raising a guard does. */
void guard_install(void);
