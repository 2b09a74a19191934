/* Writes JSON strings, escaping control characters and replacing malformed UTF-8. */
#include "base/json.h"

#include "base/text.h"

void json_write_string(FILE *file, const char *text)
{
    if (!text) {
        fputs("null", file);
        return;
    }
    fputc('"', file);
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        size_t length = text_character_length((const char *)next);
        if (*next == '"' || *next == '\\')
            fprintf(file, "\\%c", *next);
        else if (*next < ' ' || !length)
            fprintf(file, "\\u%04x", length ? *next : 0xfffd);
        else
            fwrite(next, 1, length, file);
        next += length ? length : 1;
    }
    fputc('"', file);
}
