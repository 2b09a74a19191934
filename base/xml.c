/* Writes XML text, escaping markup and replacing characters that XML cannot hold. */
#include "base/xml.h"

#include "base/text.h"

static bool is_forbidden(const char *character)
{
    return ((unsigned char)*character < ' ' && !strchr("\t\n\r", *character)) ||
           starts_with(character, "\ufffe") || starts_with(character, "\uffff");
}

void xml_write_text(FILE *file, const char *text)
{
    while (*text) {
        size_t length = text_character_length(text);
        if (!length || is_forbidden(text))
            fputs("\ufffd", file);
        else if (strchr("<>&\"'\t\r", *text))
            fprintf(file, "&#%d;", *text);
        else
            fwrite(text, 1, length, file);
        text += MAX(length, 1U);
    }
}
