/* Lists the shared libraries that a program needs, as ldd does. */
#pragma once

#include "base/macros.h"

/* Visits every library that an object needs, directly or not, with the path at which the loader
 * would find it, or NULL. None of their code is run. False if the loader could not be asked. */
bool needed_libraries_each(const char *object,
                           void (*visit)(const char *soname, const char *path, void *context),
                           void *context);
