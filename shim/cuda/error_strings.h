/* The names and strings of the error codes, which have the same numbers in the runtime and the
 * driver. */
#pragma once

#include "base/macros.h"

/* A row of the table that scripts/gen/error_names.py writes. `default_string` is the name in plain
 * words, such as "not ready". */
struct error_name {
    int code;
    const char *name, *default_string;
};

/* NULL if no row has the code. */
const struct error_name *error_name_find(const struct error_name *names, size_t count, int code);

/* The description that cudaGetErrorString and cuGetErrorString return. */
const char *error_string(const struct error_name *error);
