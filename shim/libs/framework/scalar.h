/* A factor such as alpha, which a library's pointer mode puts in host or in device memory. One in
 * host memory is read during the call, and one in device memory when the routine runs. */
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

/* Copies a value in host memory, or keeps the address of one in device memory. False if `pointer`
 * is NULL. */
bool scalar_take(struct scalar *scalar, enum element type, const void *pointer, bool on_device);

/* For a running routine. */
number scalar_value(const struct scalar *scalar);
