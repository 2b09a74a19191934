/* The variables that keep a process in the run. A program may empty its own environment, or give a
 * child one of its own making, so we keep those that the process started with. */
#pragma once

#include "base/macros.h"

/* To be called first of all. The rest needs no lock, and does not use the heap. */
void environment_keep(void);

/* The directory of our libraries, or NULL outside accel-run. */
const char *environment_libraries(void);

/* What this process had come to before an exec. */
unsigned environment_inherited_verdict(void);

/* Whether the variables ask that a program be left out of the run. */
bool environment_leaves_out(char *const *variables);

struct inheritance {
    bool is_left_out;
    unsigned verdict; /* only for an exec */
};

typedef int environment_user(char *const *variables, void *context);

/* Calls `use` with the variables that a new program is to have: `variables` itself if nothing needs
 * to change, or else a copy that lasts for the call. */
int environment_for_program(char *const *variables, struct inheritance inheritance,
                            environment_user *use, void *context);
