/* Lets a process write its statistics and reports when SIGTERM ends it. */
#pragma once

/* From now on our handler stands for the signal's default action. The program is not shown it, and
 * its own handler, or its ignoring the signal, comes first as ever. */
void sigterm_watch(void);
