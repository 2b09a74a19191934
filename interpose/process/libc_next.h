/* The C library's functions that libaccel stands in front of, or another interposer's. */
#pragma once

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NEXT_FUNCTIONS(X) \
    X(_exit)              \
    X(quick_exit)         \
    X(sigaction)          \
    X(signal)             \
    X(__sysv_signal)      \
    X(execve)             \
    X(execvpe)            \
    X(fexecve)            \
    X(posix_spawn)        \
    X(posix_spawnp)       \
    X(system)             \
    X(popen)

#define NEXT_MEMBER(name) __typeof__(name) *name;

extern struct next {
    NEXT_FUNCTIONS(NEXT_MEMBER)
} next;

/* Done as we start, since a signal handler or the child of a vfork cannot call dlsym(). */
void next_look_up(void);

/* For what can be called even earlier. */
#define NEXT(name) (next.name ? next.name : (next_look_up(), next.name))
