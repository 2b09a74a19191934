/* Looks in /proc for the program's other threads and for shared writable mappings, and asks for its
 * signal handlers. */
#include "shim/device/launch/deadlock.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static bool has_line(const char *path, bool (*matches)(const char *line), bool if_unreadable)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return if_unreadable;
    char *line = NULL;
    bool found = false;
    for (size_t size; !found && getline(&line, &size, file) > 0;)
        found = matches(line);
    free(line);
    fclose(file);
    return found;
}

static bool names_our_thread(const char *name)
{
    return starts_with(name, "accel-");
}

static bool host_has_one_thread(void)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return false;
    unsigned count = 0;
    for (const struct dirent *thread; (thread = readdir(threads));) {
        SCOPED_TEXT path = text_format("/proc/self/task/%s/comm", thread->d_name);
        count += thread->d_name[0] != '.' && !has_line(path, names_our_thread, false);
    }
    closedir(threads);
    return count == 1;
}

static bool is_shared_and_writable(const char *mapping)
{
    return strstr(mapping, " rw-s ");
}

static bool host_handles_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (number != SIGSEGV && number != SIGBUS && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            return true;
    }
    return false;
}

bool host_is_alone(void)
{
    return !host_handles_signals() && host_has_one_thread() &&
           !has_line("/proc/self/maps", is_shared_and_writable, true);
}
