/* Catches the host's accesses to memory that unfinished work uses, by protecting its pages.
 *
 * A system call that meets a protected page fails with EFAULT, where we cannot step in. So a page
 * is protected only if any access to the program's bytes in it would be a race. Not thread-safe. */
#pragma once

#include "shim/device/check/access_history.h"

/* Brings the protection in line with the history and the host's clock. */
void host_watch_update(void);

/* No page is protected while any work is between these two. */
void host_watch_pause(void);
void host_watch_resume(void);

/* For a fault. Makes the page accessible, and says whether the instruction should try again. If it
 * has raced, `conflict` is given an activity. */
bool host_watch_explain(uintptr_t address, bool writes, struct racing_access *conflict);
