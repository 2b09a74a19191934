/* Turns mangled C++ symbol names into readable ones. */
#pragma once

#include <stddef.h>

/* Returns the C++ name, or a copy of a name that is not mangled. The caller frees the result. */
char *demangle(const char *name) __attribute__((returns_nonnull));

/* Demangles without using the heap. Returns `buffer`, or `name` if the name is not mangled or the
 * result does not fit. */
const char *demangle_into(char *buffer, size_t size, const char *name);
