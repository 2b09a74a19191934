/* Helpers for heap-allocated strings and for UTF-8. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"

char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

static inline void free_scoped_text(char *const *text)
{
    free(*text);
}

/* Declares a string, or NULL, that is freed at the end of its scope. */
#define SCOPED_TEXT __attribute__((cleanup(free_scoped_text))) char *const

/* Takes the next part off a list such as PATH, for the caller to free. NULL at the end. */
char *text_next_part(const char **list, char separator);

/* Opens a stream into memory. Once the stream is closed, `text` holds what was written, for the
 * caller to free. */
FILE *text_open(char **text) __attribute__((returns_nonnull));

/* The length of the byte order mark with which some editors begin a file, or 0 if there is none. */
static inline size_t text_byte_order_mark(const char *text)
{
    return starts_with(text, "\ufeff") ? strlen("\ufeff") : 0;
}

/* The length in bytes of one UTF-8 character, or 0 if the character is not well formed. */
size_t text_character_length(const char *character);
