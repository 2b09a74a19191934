/* Lets a process write its statistics and reports when SIGTERM ends it. */
#pragma once

/* Installs a handler that takes the place of SIGTERM's default action. sigaction() does not show it
 * to the program, and the program can still set a handler of its own or ignore the signal. */
void sigterm_install_handler(void);
