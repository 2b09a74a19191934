/* Pointers to the next definitions (RTLD_NEXT) of the C library functions that libaccel overrides.
 * They are the C library's own, or another preloaded library's. */
#pragma once

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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
    X(popen)

#define LIBC_NEXT_MEMBER(name) __typeof__(name) *name;

extern struct libc_next {
    LIBC_NEXT_FUNCTIONS(LIBC_NEXT_MEMBER)
} libc_next;

/* Called at start-up, since a signal handler or the child of a vfork cannot call dlsym(). */
void libc_next_look_up(void);

/* For the functions that the program can call even before libaccel has started. */
#define LIBC_NEXT(name) (libc_next.name ? libc_next.name : (libc_next_look_up(), libc_next.name))
