/* Formats and splits heap-allocated strings, and validates UTF-8 characters. */
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"

char *text_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);

    char *text = xcalloc(size, 1);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

char *text_next_part(const char **list, char separator)
{
    const char *start = *list;
    if (!start)
        return NULL;
    const char *end = strchrnul(start, separator);
    *list = *end ? end + 1 : NULL;
    return text_format("%.*s", (int)(end - start), start);
}

FILE *text_open(char **text)
{
    static _Thread_local size_t unused_length;
    return or_abort(open_memstream(text, &unused_length));
}

size_t text_character_length(const char *character)
{
    const unsigned char *text = (const unsigned char *)character;
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (*text < 0x80)
        return 1;
    if (*text < 0xc0 || *text >= 0xf8)
        return 0;
    size_t length = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    uint32_t code = *text & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0
                                                                                        : length;
}
