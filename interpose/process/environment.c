/* Saves accel-run's variables at start-up, and repairs the environment of each new program: it
 * restores LD_PRELOAD and the rest, or removes them for a child that has ACCEL_DISABLE. */
#include "interpose/process/environment.h"

#include <stdio.h>
#include <unistd.h>

#include "base/run/options.h"
#include "base/run/quirks.h"
#include "base/text.h"
#include "base/vec.h"

#define PRELOAD "libaccel.so.0"
#define VERDICT "ACCEL_VERDICT"

/* NAME=VALUE for each ACCEL_* variable, and for each variable that ACCEL_ADDED names. */
static VEC(char *) kept;

static const char *libraries;

/* The strings that environment_set_for_this_program() has put in the environment. They are
 * recognised by their addresses, so that a child still gets an equal value from the program. */
static struct private_variable {
    char *text;
    char *inherited; /* what other programs get in its place, or NULL */
    struct private_variable *next;
} * _Atomic private_variables;

/* The variables that are lists, to each of which accel-run adds one item. */
static struct list_variable {
    const char *name, *separators;
    bool ours_is_last;
    bool is_essential; /* if not, it is repaired only when ACCEL_RUN has been lost too */
    bool has_default;  /* so an unset variable must stay unset */
    const char *ours;
} lists[] = {
    {"LD_PRELOAD", ": ", .ours_is_last = true, .is_essential = true},
    {"LD_LIBRARY_PATH", ":;", .is_essential = true},
    {"PATH", ":", .has_default = true},
    {"ASAN_OPTIONS", ":", .ours = "verify_asan_link_order=0"},
};

enum { LIST_PRELOAD, LIST_LIBRARIES, LIST_COMMANDS };

static size_t name_length(const char *variable)
{
    return strcspn(variable, "=");
}

/* `name` may be a bare name or a whole NAME=VALUE. */
static bool is_named(const char *variable, const char *name)
{
    size_t length = name_length(name);
    return strncmp(variable, name, length) == 0 && variable[length] == '=';
}

/* Used in place of getenv(), which bash overrides with a version that finds nothing this early. */
static const char *value_in(char *const *variables, const char *name)
{
    for (; variables && *variables; variables++)
        if (is_named(*variables, name))
            return *variables + name_length(name) + 1;
    return NULL;
}

static const char *find_item(const char *list, const char *separators, const char *item,
                             size_t length)
{
    for (const char *at = list; at && *at; at += strspn(at, separators)) {
        size_t found = strcspn(at, separators);
        if (found == length && memcmp(at, item, length) == 0)
            return at;
        at += found;
    }
    return NULL;
}

EXPORT const char *accel_private_initial_value(const char *name)
{
    return value_in(kept.items, name);
}

void environment_save(void)
{
    const char *added = value_in(environ, "ACCEL_ADDED");
    for (char **variable = environ; variable && *variable; variable++)
        if (starts_with(*variable, "ACCEL_") ||
            find_item(added, " ", *variable, name_length(*variable)))
            VEC_PUSH(&kept, xstrdup(*variable));
    VEC_PUSH(&kept, NULL);

    if (!value_in(kept.items, "ACCEL_RUN") ||
        !(libraries = value_in(kept.items, "ACCEL_LIBRARIES")))
        return;
    lists[LIST_PRELOAD].ours =
        strchr(libraries, ' ') ? PRELOAD : text_format("%s/" PRELOAD, libraries);
    lists[LIST_LIBRARIES].ours = libraries;
    lists[LIST_COMMANDS].ours = text_format("%s/bin", libraries);
}

/* Returns NULL if another program is not to have the variable. */
static char *as_inherited(char *variable)
{
    for (const struct private_variable *p = private_variables; p; p = p->next)
        if (p->text == variable)
            return p->inherited;
    return variable;
}

void environment_set_for_this_program(const char *name, const char *value)
{
    struct private_variable *variable = xcalloc(1, sizeof *variable);
    char *former = getenv(name); /* which points into the whole NAME=VALUE */
    const char *inherited = former ? as_inherited(former - strlen(name) - 1) : NULL;
    *variable = (struct private_variable){text_format("%s=%s", name, value),
                                          inherited ? xstrdup(inherited) : NULL, private_variables};
    private_variables = variable;
    putenv(variable->text);
}

const char *environment_libraries(void)
{
    return libraries;
}

unsigned environment_inherited_verdict(void)
{
    const char *text = value_in(kept.items, VERDICT);
    char *rest;
    bool is_ours = text && strtol(text, &rest, 10) == getpid() && *rest == ':';
    return is_ours ? (unsigned)strtoul(rest + 1, NULL, 10) : 0;
}

bool environment_disables_accel(char *const *variables)
{
    const char *value = value_in(variables, "ACCEL_DISABLE");
    return value && options_switch_is_on(value);
}

/* Repairing a new program's environment. */

static bool has_ours(const struct list_variable *list, const char *value)
{
    return find_item(value, list->separators, list->ours, strlen(list->ours));
}

/* Whether the variables already put a program under accel-run. They may be those of a nested run
 * from another installation, which will do as well as ours. */
static bool is_in_run(char *const *variables)
{
    const char *preload = value_in(variables, "LD_PRELOAD");
    const char *theirs = value_in(variables, "ACCEL_LIBRARIES");
    return value_in(variables, "ACCEL_RUN") && preload && strstr(preload, PRELOAD) && theirs &&
           find_item(value_in(variables, "LD_LIBRARY_PATH"), ":;", theirs, strlen(theirs));
}

struct draft {
    char **variables;
    size_t count;
    char *text; /* where the next new variable goes */
};

static void remove_variable(struct draft *draft, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < draft->count; i++)
        if (!is_named(draft->variables[i], name))
            draft->variables[count++] = draft->variables[i];
    draft->variables[draft->count = count] = NULL;
}

static void set_variable(struct draft *draft, char *variable)
{
    remove_variable(draft, variable);
    draft->variables[draft->count++] = variable;
    draft->variables[draft->count] = NULL;
}

static void add_to_list(struct draft *draft, const struct list_variable *list)
{
    const char *value = value_in(draft->variables, list->name);
    if (has_ours(list, value) || (!value && list->has_default))
        return;
    value = value ?: "";
    char *variable = draft->text;
    draft->text +=
        1 + sprintf(variable, "%s=%s%s%s", list->name, list->ours_is_last ? value : list->ours,
                    *value ? ":" : "", list->ours_is_last ? list->ours : value);
    set_variable(draft, variable);
}

static void remove_from_list(struct draft *draft, const struct list_variable *list)
{
    const char *value = value_in(draft->variables, list->name);
    if (!has_ours(list, value))
        return;
    char *variable = draft->text;
    draft->text += 1 + sprintf(variable, "%s=%s", list->name, value);
    char *items = variable + strlen(list->name) + 1;
    size_t length = strlen(list->ours);
    for (char *at; (at = (char *)find_item(items, list->separators, list->ours, length));) {
        if (at[length])
            memmove(at, at + length + 1, strlen(at + length));
        else
            at[at > items ? -1 : 0] = '\0';
    }
    if (*items)
        set_variable(draft, variable);
    else
        remove_variable(draft, list->name);
}

/* If ACCEL_RUN is still there, the environment was not cleared, so a missing option was unset on
 * purpose and is not restored. */
static void restore_ours(struct draft *draft)
{
    bool was_cleared = !value_in(draft->variables, "ACCEL_RUN");
    for (char **variable = kept.items; *variable; variable++)
        if ((was_cleared || is_named(*variable, "ACCEL_LIBRARIES")) &&
            !value_in(draft->variables, *variable) && !is_named(*variable, "ACCEL_DISABLE"))
            set_variable(draft, *variable);
    for (const struct list_variable *list = lists; list < lists + COUNT_OF(lists); list++)
        if (was_cleared || list->is_essential)
            add_to_list(draft, list);
}

/* The options are left in place, for any accel-run that the program may start. */
static void remove_ours(struct draft *draft)
{
    for (char **variable = kept.items; *variable; variable++) {
        if (!starts_with(*variable, QUIRK_COPY_PREFIX))
            continue;
        const char *ours = *variable + strlen(QUIRK_COPY_PREFIX);
        const char *value = value_in(draft->variables, ours);
        if (value && strcmp(value, ours + name_length(ours) + 1) == 0)
            remove_variable(draft, ours);
        remove_variable(draft, *variable);
    }
    remove_variable(draft, "ACCEL_RUN");
    remove_variable(draft, "ACCEL_ADDED");
    remove_variable(draft, "ACCEL_LIBRARIES");
    for (const struct list_variable *list = lists; list < lists + COUNT_OF(lists); list++)
        remove_from_list(draft, list);
}

/* The copy is on the stack, since the child of a vfork could not free any other memory. */
int environment_for_program(char *const *variables, struct environment_request wanted,
                            environment_user *use, void *context)
{
    bool needs_repair = libraries && (wanted.is_disabled || !is_in_run(variables));
    if (!needs_repair && !wanted.verdict && !value_in(variables, VERDICT) && !private_variables)
        return use(variables, context);

    size_t count = 0, text_size = 1;
    while (variables && variables[count])
        count++;
    for (size_t i = 0; needs_repair && i < COUNT_OF(lists); i++)
        text_size += strlen(lists[i].name) + strlen(value_in(variables, lists[i].name) ?: "") +
                     strlen(lists[i].ours) + sizeof "=:";
    char *copy[count + kept.count + COUNT_OF(lists) + 2], text[text_size], verdict[64];
    struct draft draft = {copy, 0, text};
    for (size_t i = 0; i < count; i++)
        if ((copy[draft.count] = as_inherited(variables[i])))
            draft.count++;
    copy[draft.count] = NULL;

    if (needs_repair)
        (wanted.is_disabled ? remove_ours : restore_ours)(&draft);
    remove_variable(&draft, VERDICT);
    if (wanted.verdict) {
        snprintf(verdict, sizeof verdict, VERDICT "=%d:%u", getpid(), wanted.verdict);
        set_variable(&draft, verdict);
    }
    return use(copy, context);
}
