/* Quirks: the things that accel-run does for one particular application, such as setting one of
 * its variables. scripts/gen/quirk_table.py lists and explains them, and says how to add one. */
#pragma once

#include "base/macros.h"

enum quirk_id {
#define QUIRK(id, ...) QUIRK_##id,
#include "base/run/quirk_table.def"
#undef QUIRK
    QUIRK_COUNT,
};

enum { MAX_QUIRK_VARIABLES = 8 };

struct quirk_variable {
    const char *name, *value;
};

/* A member that a quirk does not use is NULL. */
struct quirk {
    const char *name;
    struct quirk_variable variables[MAX_QUIRK_VARIABLES];
    /* How to recognise the builds that need the variables, and what to tell the user then. Such a
     * build registers a kernel with that prefix, and its .rodata has one string and lacks the other. */
    const char *kernel_prefix, *has_string, *lacks_string, *notice;
    /* What to tell the user about a library that has no PTX. */
    const char *application, *advice_file_prefix, *advice;
};

extern const struct quirk quirks[QUIRK_COUNT];

/* False if --no-quirks names the quirk. */
bool quirk_is_enabled(enum quirk_id id);

/* Steps through a quirk's variables, starting from NULL and ending with NULL. It skips those that
 * the user has given a value, and all of them if the quirk is disabled. */
const struct quirk_variable *quirk_next_variable_to_set(enum quirk_id id,
                                                        const struct quirk_variable *previous);

/* The enabled quirk that has advice for a library of this file name which lacks PTX, or NULL. */
const struct quirk *quirk_with_advice_for(const char *file_name);
