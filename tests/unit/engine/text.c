/* Appends formatted text to a growing string. */
#include "tests/unit/engine/text.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"

void text_add_list(struct text *text, const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    size_t size = text->length + vsnprintf(NULL, 0, format, copy) + 1;
    va_end(copy);

    if (size > text->capacity) {
        text->capacity = 2 * size;
        text->chars = xreallocarray(text->chars, text->capacity, 1);
    }
    text->length += vsnprintf(text->chars + text->length, size - text->length, format, arguments);
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

void text_free(struct text *text)
{
    free(text->chars);
    *text = (struct text){0};
}
