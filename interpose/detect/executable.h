/* Examines an executable file before it is run: whether libaccel can be preloaded into it, and
 * whether libaccel would see it exit. Nothing here uses the heap, so it is safe after a vfork. */
#pragma once

#include "interpose/detect/elf_reader.h"

#define SUPERVISOR "accel-supervisor"

struct executable_info {
    /* Why nothing can be preloaded into it, as in "is setuid"; or NULL. */
    const char *obstacle;
    bool has_kernels;
    /* It may exit without libaccel's seeing, so it cannot be the first process of a run. */
    bool needs_supervisor;
};

/* For a script, this examines the interpreter. A file that cannot be read is taken to be an
 * ordinary program. */
struct executable_info executable_examine(const char *path);

/* Finds a command as execvp() does, or with no buffer as execv() does. NULL if it cannot be run. */
const char *executable_locate(const char *name, char *buffer, size_t size);

/* If the object holds Go's runtime with cgo, returns the instruction with which that runtime loads
 * the number of exit_group. Otherwise returns NULL. */
const unsigned char *executable_cgo_exit(const struct elf *elf);
