/* Tells which release of CUDA a runtime belongs to, without running any of it. Versions are written
 * as CUDART_VERSION writes them: 12040 for 12.4. */
#pragma once

#include "interpose/detect/entry_points.h"

enum { NEWEST_MAJOR = 13 };

/* The major version of a static runtime. NEWEST_MAJOR + 1 stands for any later one. */
unsigned release_major(const entry_points *entries);

/* The version of a static runtime. `name` is its layout's name for the release, or NULL. */
unsigned release_of_static(unsigned major, const entry_points *entries, const char *name);

/* The version of a shared runtime. A stand-in takes that of the library that the program would have
 * loaded in its place, and gives 0 if there is none. */
unsigned release_of_shared(unsigned major, const struct elf *elf);
