/* A growing string, in which tests build PTX. A zeroed string is empty. */
#pragma once

#include <stdarg.h>

#include "base/macros.h"

struct text {
    char *chars;
    size_t length, capacity;
};

void text_add(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_add_list(struct text *text, const char *format, va_list arguments);
void text_free(struct text *text);

static inline const char *text_string(const struct text *text)
{
    return text->chars ? text->chars : "";
}
