/* Finds the objects that --inspect is to read: a program or library, or all those of a folder or a
 * Python package, and the shared libraries that they need. */
#pragma once

#include "base/vec.h"
#include "interpose/detect/elf_reader.h"

struct inspected_object {
    char *path;
    struct elf elf;
    /* Of an object that the target names: the libraries that the loader does not find for it. */
    VEC(char *) missing;
    bool is_unlisted; /* the loader could not say what it needs */
};

/* Its memory and its mapped files last until the tool exits. */
struct inspect_target {
    const char *name;
    bool is_one_file;                     /* which is then the first object */
    VEC(struct inspected_object) objects; /* each once, and none that accel-run replaces */
};

bool inspect_target_open(struct inspect_target *target, const char *name, struct diag *diag);

/* Whether one of the objects is that library. */
bool inspect_target_has_library(const struct inspect_target *target, const char *soname);
