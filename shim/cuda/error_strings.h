/* The words for the error codes, which the runtime and the driver number alike. */
#pragma once

#include "base/macros.h"

/* A row as scripts/gen/error_names.py writes it. */
struct error_name {
    int code;
    const char *name, *in_words;
};

/* NULL if no row has the code. */
const struct error_name *error_name_among(const struct error_name *names, size_t count, int code);

const char *error_words(const struct error_name *error);
