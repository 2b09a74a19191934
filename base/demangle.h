/* Turns mangled C++ symbol names into readable ones. */
#pragma once

#include <stddef.h>

/* Returns the C++ name, or a copy of a name that is not mangled. The caller frees the result. */
char *demangle(const char *name) __attribute__((returns_nonnull));

/* The same for a message. A name of more than 200 characters is shortened, by replacing its most
 * deeply nested lists of arguments with "...". */
char *demangle_briefly(const char *name) __attribute__((returns_nonnull));

/* Demangles without using the heap. Returns `buffer`, or `name` if the name is not mangled or the
 * result does not fit. */
const char *demangle_into(char *buffer, size_t size, const char *name);

/* The same for a message. Returns `buffer`, in which a name that does not fit stays mangled. */
const char *demangle_briefly_into(char *buffer, size_t size, const char *name);
