/* Pointers to the next definitions (RTLD_NEXT) of the C library functions that libaccel overrides.
 * They are the C library's own, or another preloaded library's. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Programs that were built with _FORTIFY_SOURCE call these in place of open() and openat(). */
int __open_2(const char *path, int flags);
int __openat_2(int directory, const char *path, int flags);

#define LIBC_NEXT_FUNCTIONS(X) \
    X(_exit)                   \
    X(quick_exit)              \
    X(sigaction)               \
    X(signal)                  \
    X(__sysv_signal)           \
    X(execve)                  \
    X(execvpe)                 \
    X(fexecve)                 \
    X(posix_spawn)             \
    X(posix_spawnp)            \
    X(system)                  \
    X(popen)                   \
    X(open)                    \
    X(openat)                  \
    X(__open_2)                \
    X(__openat_2)              \
    X(fopen)                   \
    X(stat)                    \
    X(lstat)                   \
    X(fstatat)                 \
    X(statx)                   \
    X(access)                  \
    X(euidaccess)              \
    X(faccessat)               \
    X(getxattr)                \
    X(lgetxattr)               \
    X(listxattr)               \
    X(llistxattr)              \
    X(opendir)                 \
    X(readdir)                 \
    X(rewinddir)               \
    X(closedir)                \
    X(scandir)

#define LIBC_NEXT_MEMBER(name) __typeof__(name) *name;

extern struct libc_next {
    LIBC_NEXT_FUNCTIONS(LIBC_NEXT_MEMBER)
} libc_next;

/* Called at start-up, since a signal handler or the child of a vfork cannot call dlsym(). */
void libc_next_look_up(void);

/* For the functions that the program can call even before libaccel has started. */
#define LIBC_NEXT(name) (libc_next.name ? libc_next.name : (libc_next_look_up(), libc_next.name))
