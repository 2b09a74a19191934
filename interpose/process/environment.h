/* The environment variables that keep a process under accel-run. A program may empty its own
 * environment, or give a child a new one, so libaccel saves the variables that the process started
 * with and puts them back for each program that it starts. */
#pragma once

#include "base/macros.h"

/* Must be called first. */
void environment_save(void);

/* Sets a variable, but the programs which this one starts get what it was. The caller holds the
 * dynamic loader's lock. The functions after this one need no lock, and do not use the heap. */
void environment_set_for_this_program(const char *name, const char *value);

/* The directory of our libraries, or NULL outside accel-run. */
const char *environment_libraries(void);

/* The verdict (see verdict.h) that this process had reached before it exec'ed this program. */
unsigned environment_inherited_verdict(void);

/* Whether the variables have ACCEL_DISABLE on, which leaves a program out of the run. */
bool environment_disables_accel(char *const *variables);

struct environment_request {
    bool is_disabled;
    unsigned verdict; /* for the new program to inherit; only for an exec */
};

typedef int environment_user(char *const *variables, void *context);

/* Calls `use` with the variables that a new program is to have: `variables` itself if nothing needs
 * to change, or else a copy that lasts for the call. */
int environment_for_program(char *const *variables, struct environment_request wanted,
                            environment_user *use, void *context);
