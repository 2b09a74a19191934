/* libFuzzer's entry point, and helpers for the fuzz targets. scripts/fuzz builds and runs the
 * targets. */
#pragma once

#include <stdlib.h>

#include "base/alloc.h"
#include "base/macros.h"

EXPORT int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Copies the input with a NUL after it. The caller frees the copy. */
static inline char *text_of_input(const uint8_t *data, size_t size)
{
    return memcpy(xcalloc(size + 1, 1), data, size);
}

/* Makes the sanitizer look at bytes that a parser has said are there. */
static inline void touch(const void *start, size_t size)
{
    if (start && size)
        (void)(((const volatile char *)start)[0] + ((const volatile char *)start)[size - 1]);
}
