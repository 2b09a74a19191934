/* Starts a child with its stdout on a pipe, and splits what arrives into lines. */
#include "tools/commands/child_output.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static FILE *start(char *const arguments[], char *const environment[], pid_t *child)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int error = posix_spawnp(child, arguments[0], &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!error)
        return fdopen(ends[0], "r");
    close(ends[0]);
    return NULL;
}

bool child_output_each_line(char *const arguments[], char *const environment[],
                            void (*visit)(char *line, void *context), void *context)
{
    pid_t child;
    FILE *output = start(arguments, environment, &child);
    if (!output)
        return false;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, output) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        visit(line, context);
    }
    free(line);
    fclose(output);
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}
