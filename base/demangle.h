#pragma once

#include <stddef.h>

/* The C++ name, or a copy of a name that is not mangled. The caller frees it. */
char *demangle(const char *name) __attribute__((returns_nonnull));

/* The same without the heap. It gives `buffer`, or `name` if that is not mangled or does not fit.
 */
const char *demangle_into(char *buffer, size_t size, const char *name);
