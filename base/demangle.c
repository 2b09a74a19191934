/* Demangles C++ names with libiberty. */
#include "base/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/macros.h"

char *demangle(const char *name)
{
    char *demangled = cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI);
    return demangled ? demangled : xstrdup(name);
}

enum { MAX_BRIEF_LENGTH = 200 };
static const char ELLIPSIS[] = "...";

/* The length of the token at `at`. The brackets of operator<<, of -> and the like do not nest. */
static size_t token_length(const char *at)
{
    if (starts_with(at, "operator"))
        return strlen("operator") + strspn(at + strlen("operator"), "<>=-");
    if (starts_with(at, "(anonymous namespace)"))
        return strlen("(anonymous namespace)");
    return starts_with(at, "->") ? strlen("->") : 1;
}

static int change_of_depth(const char *at)
{
    return token_length(at) > 1 ? 0 : strchr("<(", *at) ? 1 : strchr(">)", *at) ? -1 : 0;
}

/* The bracket that closes the list which begins at `at`, or else the end of the name. */
static const char *end_of_list(const char *at)
{
    for (int depth = 1; *at && (depth += change_of_depth(at)) > 0;)
        at += token_length(at);
    return at;
}

/* Returns the name's length once the lists at the given depth have become ellipses. That text goes
 * to `shortened`, which may be `name` or NULL. */
static size_t elide_lists(const char *name, int elided_depth, char *shortened)
{
    size_t length = 0;
    for (int depth = 0; *name;) {
        int change = change_of_depth(name);
        size_t size = token_length(name);
        depth += change;
        if (shortened)
            memmove(shortened + length, name, size);
        length += size;
        name += size;
        const char *end = change > 0 && depth == elided_depth ? end_of_list(name) : name;
        if ((size_t)(end - name) > strlen(ELLIPSIS)) {
            if (shortened)
                memcpy(shortened + length, ELLIPSIS, sizeof ELLIPSIS - 1);
            length += strlen(ELLIPSIS);
            name = end;
        }
    }
    return length;
}

static void shorten(char *name)
{
    if (strlen(name) <= MAX_BRIEF_LENGTH)
        return;
    int depth = 1;
    while (elide_lists(name, depth + 1, NULL) <= MAX_BRIEF_LENGTH)
        depth++;
    name[elide_lists(name, depth, name)] = '\0';
    if (strlen(name) > MAX_BRIEF_LENGTH)
        memcpy(name + MAX_BRIEF_LENGTH - strlen(ELLIPSIS), ELLIPSIS, sizeof ELLIPSIS);
}

char *demangle_briefly(const char *name)
{
    char *demangled = demangle(name);
    shorten(demangled);
    return demangled;
}

struct demangled_text {
    char *buffer;
    size_t size, length;
};

static void append(const char *text, size_t length, void *context)
{
    struct demangled_text *output = context;
    if (output->length + length < output->size)
        *(char *)mempcpy(output->buffer + output->length, text, length) = '\0';
    output->length += length;
}

const char *demangle_into(char *buffer, size_t size, const char *name)
{
    struct demangled_text output = {buffer, size, 0};
    bool is_mangled = cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI, append, &output);
    return is_mangled && output.length < size ? buffer : name;
}

const char *demangle_briefly_into(char *buffer, size_t size, const char *name)
{
    if (demangle_into(buffer, size, name) == name)
        snprintf(buffer, size, "%s", name);
    shorten(buffer);
    return buffer;
}
