/* What a program's file says of whether we can get into it, and see it end. Nothing here uses the
 * heap, so it can be asked on the way to an exec. */
#pragma once

#include "interpose/detect/elf_reader.h"

#define SUPERVISOR "accel-supervisor"

struct program {
    /* Why nothing can be preloaded into it, as in "is setuid"; or NULL. */
    const char *obstacle;
    bool has_kernels;
    /* It may end without libaccel's knowing, so it cannot be the first process of a run. */
    bool needs_supervisor;
};

/* For a script, it is the interpreter that counts. A file that cannot be read seems ordinary. */
struct program program_examine(const char *path);

/* Finds a command as execvp() does, or with no buffer as execv() does. NULL if it cannot be run. */
const char *program_locate(const char *name, char *buffer, size_t size);

/* Where Go's runtime loads the number of exit_group, if the object has that runtime and it runs on
 * the C library's threads; or NULL. */
const unsigned char *program_cgo_exit(const struct elf *elf);
