/* Keeps code that we cannot emulate from the driver. Many programs link such code and never call
 * it, so nothing is said until it looks for the driver. */
#pragma once

/* For that code to import in place of dlopen(). It takes the lock itself. */
void *watched_dlopen(const char *name, int flags);
