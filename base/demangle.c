/* Demangles C++ names with libiberty. */
#include "base/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/alloc.h"
#include "base/macros.h"

char *demangle(const char *name)
{
    char *demangled = cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI);
    return demangled ? demangled : xstrdup(name);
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
