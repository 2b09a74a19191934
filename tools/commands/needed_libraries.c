/* Runs the system's dynamic loader in its listing mode, as ldd does, and parses the output. */
#include "tools/commands/needed_libraries.h"

#include "arch/host.h"
#include "base/text.h"
#include "tools/commands/child_output.h"

/* Always the system's loader. The interpreter that the object names could be any program. */
static char loader[] = ARCH_DYNAMIC_LOADER;

struct visitor {
    void (*visit)(const char *soname, const char *path, void *context);
    void *context;
};

/* line := '\t' soname ' => not found' | '\t' (soname ' => ')? path ' (0x' address ')' */
static void parse_line(char *line, void *context)
{
    const struct visitor *visitor = context;
    char *name = line + 1, *arrow = strstr(line, " => "), *address = strstr(line, " (0x");
    if (address)
        *address = '\0';
    if (arrow)
        *arrow = '\0';
    if (*line == '\t' && arrow)
        visitor->visit(name, address ? arrow + strlen(" => ") : NULL, visitor->context);
    else if (*line == '\t' && address && strchr(name, '/'))
        visitor->visit(basename(name), name, visitor->context);
}

bool needed_libraries_each(const char *object,
                           void (*visit)(const char *soname, const char *path, void *context),
                           void *context)
{
    SCOPED_TEXT real_path = realpath(object, NULL); /* $ORIGIN is where a link leads */
    SCOPED_TEXT search = text_format("LD_LIBRARY_PATH=%s", getenv("LD_LIBRARY_PATH") ?: "");
    /* With this variable the loader lists what it finds and exits. */
    char *environment[] = {"LD_TRACE_LOADED_OBJECTS=1", search, NULL};
    return real_path && child_output_each_line((char *[]){loader, real_path, NULL}, environment,
                                               parse_line, &(struct visitor){visit, context});
}
