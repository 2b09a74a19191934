/* Says what went wrong when host code touches device memory, before the program gets SIGSEGV. */
#pragma once

/* Puts our handler on top of any that the program has installed. */
void host_access_watch(void);
