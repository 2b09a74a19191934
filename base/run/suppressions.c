/* Parses the file of --suppressions, and matches its patterns against the text of a finding. */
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

static bool fail_at_line(unsigned number, struct diag *diag)
{
    char names[128] = "";
    for (unsigned rest = ALL_CHECKS; rest; rest &= rest - 1)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? ", " : "",
                 check_name(rest & -rest));
    return diag_fail(diag, "line %u: expected CHECK:PATTERN, where CHECK is %s or *", number,
                     names);
}

/* getline() stops only at a line feed, so its text may be several lines that each end in a carriage
 * return. `number` counts the lines. */
static bool read_lines(suppression_list *list, char *text, unsigned *number, struct diag *diag)
{
    do {
        char *line = strsep(&text, "\r");
        ++*number;
        if (!read_line(list, line + text_byte_order_mark(line)))
            return fail_at_line(*number, diag);
    } while (text && *text && *text != '\n');
    return true;
}

bool suppressions_read(suppression_list *list, FILE *file, struct diag *diag)
{
    char *text = NULL;
    bool ok = true;
    unsigned number = 0;
    size_t capacity = 0;
    for (ssize_t length; ok && (length = getline(&text, &capacity, file)) > 0;) {
        if (strlen(text) < (size_t)length)
            ok = diag_fail(diag, "line %u: it has a NUL byte; save the file as UTF-8", number + 1);
        else
            ok = read_lines(list, text, &number, diag);
    }
    free(text);
    return ok && (!ferror(file) || diag_fail(diag, "%m"));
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

/* Only * is special in a pattern. fnmatch() would misread the brackets in C++ names. */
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
