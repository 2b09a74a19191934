/* Runs ptxas --verbose as a child process, and reads the register count from its log. */
#include "shim/device/code/ptxas.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"

/* The child's standard streams are memfds, so nothing is left on disk and no pipe can fill. */
static bool run(const char *const *arguments, const int files[3])
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++)
        posix_spawn_file_actions_adddup2(&actions, files[fd], fd);
    pid_t child;
    bool started = posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments,
                                (char *[]){"ACCEL_DISABLE=1", NULL}) == 0;
    posix_spawn_file_actions_destroy(&actions);
    /* The program may reap the child first, in which case the child has ended all the same. */
    while (started && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return started;
}

unsigned ptxas_count_registers(const char *ptx, const char *kernel, unsigned capability)
{
    KEEP_ERRNO;
    SCOPED_FD input = memfd_create("ptx", MFD_CLOEXEC);
    SCOPED_FD cubin = memfd_create("cubin", MFD_CLOEXEC);
    SCOPED_FD log = memfd_create("log", MFD_CLOEXEC);
    SCOPED_TEXT arch = text_format("--gpu-name=sm_%u", capability);
    SCOPED_TEXT entry = text_format("--entry=%s", kernel);
    const char *arguments[] = {
        "ptxas",           arch, entry, "--verbose", "--output-file=/proc/self/fd/1",
        "/proc/self/fd/0", NULL};
    if (input < 0 || cubin < 0 || log < 0 || !write_all(input, ptx, strlen(ptx)) ||
        !run(arguments, (int[]){input, cubin, log}))
        return 0;

    struct mapped_file said;
    SCOPED_TEXT path = text_format("/proc/self/fd/%d", log);
    if (!file_map(path, &said))
        return 0;
    SCOPED_TEXT text = text_format("%.*s", (int)said.size, (const char *)said.data);
    file_unmap(&said);
    static const char label[] = ": Used ";
    const char *used = strstr(text, label);
    return used ? (unsigned)strtoul(used + strlen(label), NULL, 10) : 0;
}
