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
     * build registers a kernel with that prefix, and its .rodata has one string and lacks the
     * other, if those are given. */
    const char *kernel_prefix, *has_string, *lacks_string, *notice;
    /* For such a build, a "--flag=value" to add to a variable that lists flags. */
    const char *flag_variable, *flag;
    /* What to tell the user about a library that has no PTX. */
    const char *application, *advice_file_prefix, *advice;
};

extern const struct quirk quirks[QUIRK_COUNT];

/* False if --no-quirks names the quirk. */
bool quirk_is_enabled(enum quirk_id id);

#define EACH_QUIRK_VARIABLE(variable, id)                              \
    for (const struct quirk_variable *variable = quirks[id].variables; \
         variable < quirks[id].variables + MAX_QUIRK_VARIABLES && variable->name; variable++)

/* The accel-run script copies each value that it gives a variable into one with this prefix, so
 * that a later change by the user can be told from our own setting. */
#define QUIRK_COPY_PREFIX "ACCEL_QUIRK_"

/* Whether the variable has a value that no accel-run gave it. */
bool quirk_variable_is_users(const char *name);

/* The enabled quirk that has advice for a library of this file name which lacks PTX, or NULL. */
const struct quirk *quirk_with_advice_for(const char *file_name);
