/* Runs the system's dynamic loader in its listing mode, as ldd does, and parses the output. */
#include "tools/commands/needed_libraries.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "arch/host.h"
#include "base/file.h"
#include "base/text.h"

/* Always the system's loader. The interpreter that the object names could be any program. */
static char loader[] = ARCH_DYNAMIC_LOADER;

/* With this variable the loader lists what it finds and exits, as for ldd. */
static FILE *start_listing(char *object, pid_t *child)
{
    const char *search = getenv("LD_LIBRARY_PATH");
    SCOPED_TEXT search_variable = text_format("LD_LIBRARY_PATH=%s", search ? search : "");
    char *environment[] = {"LD_TRACE_LOADED_OBJECTS=1", search_variable, NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int error =
        posix_spawn(child, loader, &actions, NULL, (char *[]){loader, object, NULL}, environment);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!error)
        return fdopen(ends[0], "r");
    close(ends[0]);
    return NULL;
}

bool needed_libraries_each(const char *object,
                           void (*visit)(const char *soname, const char *path, void *context),
                           void *context)
{
    SCOPED_TEXT real_path = realpath(object, NULL); /* $ORIGIN is where a link leads */
    pid_t child;
    FILE *listing = real_path ? start_listing(real_path, &child) : NULL;
    if (!listing)
        return false;

    /* line := '\t' soname ' => not found' | '\t' (soname ' => ')? path ' (0x' address ')' */
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, listing) > 0;) {
        char *name = line + 1, *arrow = strstr(line, " => "), *address = strstr(line, " (0x");
        if (address)
            *address = '\0';
        if (arrow)
            *arrow = '\0';
        if (*line == '\t' && arrow)
            visit(name, address ? arrow + strlen(" => ") : NULL, context);
        else if (*line == '\t' && address && strchr(name, '/'))
            visit(basename(name), name, context);
    }
    free(line);
    fclose(listing);
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}
