/* A factor such as alpha, which the pointer mode puts in host or in device memory. The host's is
 * read by the call, and the device's by the routine. */
#pragma once

#include "shim/libs/backend/elements.h"

struct scalar {
    enum element type;
    const void *on_device;
    struct any_element value;
};

static inline struct scalar scalar_of(enum element type, number value)
{
    return (struct scalar){type, .value = element_of(type, value)};
}

/* False if `pointer` is NULL. */
bool scalar_take(struct scalar *scalar, enum element type, const void *pointer, bool on_device);

/* For a routine. */
number scalar_value(const struct scalar *scalar);
