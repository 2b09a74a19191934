/* Holds the table of quirks (per-application workarounds), and answers which of them apply given
 * --no-quirks and the user's own variables. */
#include "base/run/quirks.h"

#include <limits.h>
#include <stdlib.h>

#include "base/run/options.h"

_Static_assert(QUIRK_COUNT <= CHAR_BIT * sizeof(unsigned), "a set of quirks is an unsigned");

const struct quirk quirks[QUIRK_COUNT] = {
#define QUIRK(id, ...) [QUIRK_##id] = {__VA_ARGS__},
#include "base/run/quirk_table.def"
#undef QUIRK
};

bool quirk_is_enabled(enum quirk_id id)
{
    return !(options()->disabled_quirks & 1u << id);
}

const struct quirk_variable *quirk_next_variable_to_set(enum quirk_id id,
                                                        const struct quirk_variable *previous)
{
    if (!quirk_is_enabled(id))
        return NULL;
    const struct quirk_variable *first = quirks[id].variables, *end = first + MAX_QUIRK_VARIABLES;
    for (const struct quirk_variable *v = previous ? previous + 1 : first; v < end && v->name;
         v++) {
        const char *users_value = getenv(v->name);
        if (!users_value || !*users_value)
            return v;
    }
    return NULL;
}

const struct quirk *quirk_with_advice_for(const char *file_name)
{
    for (enum quirk_id id = 0; id < QUIRK_COUNT; id++)
        if (quirks[id].advice && starts_with(file_name, quirks[id].advice_file_prefix) &&
            quirk_is_enabled(id))
            return &quirks[id];
    return NULL;
}
