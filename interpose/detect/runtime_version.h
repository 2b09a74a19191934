/* Tells which release of CUDA a runtime belongs to, without running any of it. Versions are written
 * as in CUDART_VERSION: 12040 for 12.4. */
#pragma once

#include "interpose/detect/entry_points.h"

enum { NEWEST_MAJOR = 13 };

/* The major version of a static runtime. NEWEST_MAJOR + 1 stands for any later one. */
unsigned runtime_major_version(const entry_points *entries);

/* The version of a static runtime. `name` is its layout's name for the release, or NULL. */
unsigned runtime_version_of_static(unsigned major, const entry_points *entries, const char *name);

/* The version of a shared runtime. For one of our stand-ins it is the version of the library that
 * the program would otherwise have loaded, or 0 if there is none. */
unsigned runtime_version_of_shared(unsigned major, const struct elf *elf);
