/* For --check=stream: catches the host's accesses to memory that unfinished work uses, by
 * protecting its pages. A system call that meets a protected page fails with EFAULT, where we
 * cannot step in. So a page is protected only if any access to the program's bytes in it would be a
 * race. Not thread-safe. */
#pragma once

#include "shim/device/check/access_history.h"

/* Brings the protection in line with the history and the host's clock. */
void host_watch_update(void);

/* These bracket running work. No page is protected while any work is between them. */
void host_watch_pause(void);
void host_watch_resume(void);

/* Handles a fault of the host: makes the page accessible, and returns whether to retry the
 * instruction. If the access has raced, `conflict` is set to the other side. */
bool host_watch_explain(uintptr_t address, bool writes, struct racing_access *conflict);
