/* Holds the table of quirks (per-application workarounds), and answers which of them apply given
 * --no-quirks and the user's own variables. */
#include "base/run/quirks.h"

#include <limits.h>
#include <stdlib.h>

#include "base/run/options.h"
#include "base/text.h"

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

bool quirk_variable_is_users(const char *name)
{
    SCOPED_TEXT copy_name = text_format(QUIRK_COPY_PREFIX "%s", name);
    const char *value = getenv(name), *ours = getenv(copy_name);
    return value && *value && !(ours && strcmp(value, ours) == 0);
}

const struct quirk *quirk_with_advice_for(const char *file_name)
{
    for (enum quirk_id id = 0; id < QUIRK_COUNT; id++)
        if (quirks[id].advice && starts_with(file_name, quirks[id].advice_file_prefix) &&
            quirk_is_enabled(id))
            return &quirks[id];
    return NULL;
}
