/* Finds files: those of accel-run's own installation, commands on PATH, and libraries in CUDA
 * toolkits or on the dynamic loader's search path. */
#pragma once

#include "base/macros.h"

/* The path of a file in the directory of the library or program that contains this code, for the
 * caller to free. */
char *path_beside_us(const char *name);

/* The first executable file of that name on PATH, for the caller to free, or NULL. */
char *path_of_command(const char *name);

/* Each search calls `visit` with the files that it finds, until `visit` returns true. */
typedef bool path_visitor(const char *path, void *context);

/* Copies of one of the toolkit's libraries, in the toolkits that the environment points at or
 * that are installed in the usual places. */
bool paths_in_toolkits(const char *library, path_visitor *visit, void *context);

/* Copies of a library that ldconfig knows of. */
bool paths_in_loader_cache(const char *soname, path_visitor *visit, void *context);

/* Copies of a library that the loader could find for any of the objects that it has loaded. */
bool paths_as_loader(const char *soname, path_visitor *visit, void *context);

/* Copies in the directories of a list such as LD_LIBRARY_PATH. */
bool paths_in_list(const char *list, const char *name, path_visitor *visit, void *context);
