#include "base/run/suppressions.h"

#include <ctype.h>

#include "base/run/options.h"
#include "base/text.h"

static char *trimmed(char *text)
{
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

static bool read_line(suppression_list *list, char *line)
{
    line = trimmed(line);
    if (!*line || *line == '#')
        return true;
    char *name = trimmed(strsep(&line, ":"));
    unsigned checks = strcmp(name, "*") == 0 ? ALL_CHECKS : check_named(name, strlen(name));
    if (!checks || !line || !*(line = trimmed(line)))
        return false;
    VEC_PUSH(list, (struct suppression){checks, xstrdup(line)});
    return true;
}

/* getline() ends only at a line feed, so what it gives may be several lines that end in a carriage
 * return. Gives what is wrong with the line that `number` then counts, or NULL. */
static const char *read_lines(suppression_list *list, char *text, unsigned *number)
{
    do {
        char *line = strsep(&text, "\r");
        ++*number;
        if (!read_line(list, line + text_byte_order_mark(line)))
            return "expected CHECK:PATTERN, where CHECK is " CHECK_NAMES " or *";
    } while (text && *text && *text != '\n');
    return NULL;
}

bool suppressions_read(suppression_list *list, FILE *file, struct diag *diag)
{
    char *text = NULL;
    const char *problem = NULL;
    unsigned number = 0;
    size_t capacity = 0;
    for (ssize_t length; !problem && (length = getline(&text, &capacity, file)) > 0;) {
        bool has_nul = strlen(text) < (size_t)length;
        number += has_nul;
        problem =
            has_nul ? "it has a NUL byte; save the file as UTF-8" : read_lines(list, text, &number);
    }
    free(text);
    return problem ? diag_fail(diag, "line %u: %s", number, problem)
                   : !ferror(file) || diag_fail(diag, "%m");
}

bool suppressions_load(suppression_list *list, const char *path, struct diag *diag)
{
    struct diag cause;
    FILE *file = fopen(path, "re");
    bool ok = file ? suppressions_read(list, file, &cause) : diag_fail(&cause, "%m");
    if (file)
        fclose(file);
    return ok || diag_fail(diag, "--suppressions %s: %s", path, cause.text);
}

void suppressions_free(suppression_list *list)
{
    VEC_EACH (suppression, list)
        free(suppression->pattern);
    VEC_FREE(list);
}

/* Not fnmatch(), because C++ names are full of brackets. */
static bool occurs_in(const char *pattern, const char *text)
{
    while (*pattern) {
        size_t length = strcspn(pattern, "*");
        if (!(text = memmem(text, strlen(text), pattern, length)))
            return false;
        text += length;
        pattern += length + (pattern[length] == '*');
    }
    return true;
}

bool suppressions_match(const suppression_list *list, unsigned check, const char *text)
{
    VEC_EACH (suppression, list)
        if (text && suppression->checks & check && occurs_in(suppression->pattern, text))
            return true;
    return false;
}
