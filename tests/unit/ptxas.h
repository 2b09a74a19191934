/* Asks ptxas whether it accepts a text. A suite that does so needs the fixture of scratch.h. */
#pragma once

#include <string.h>
#include <sys/wait.h>

#include "tests/unit/engine/text.h"
#include "tests/unit/scratch.h"

/* The errors in `count` lines, which are numbered from 0 after the first `skipped` of the text. */
struct ptxas_errors {
    size_t skipped, count;
    bool *is_bad;
    size_t lines_read; /* fewer than `count` if a syntax error stopped ptxas */
};

/* ptxas rewrites some instructions as text, and blames a syntax error there on another line. */
static bool blames_wrong_line(const char *ptx, size_t line, const char *message)
{
    const char *quoted = strstr(message, "Parsing error near '");
    if (!quoted)
        return false;
    for (; line && strchr(ptx, '\n'); line--)
        ptx = strchr(ptx, '\n') + 1;
    return !memchr(ptx, strchr(quoted, '\'')[1], strcspn(ptx, "\n"));
}

static void note_ptxas_message(const char *ptx, const char *message, struct ptxas_errors *errors)
{
    const char *place = strstr(message, ", line ");
    if (!place)
        return;
    size_t line = strtoul(place + strlen(", line "), NULL, 10) - 1 - errors->skipped;
    bool is_fatal = strstr(place, "; fatal");
    if (line >= errors->count || (!is_fatal && !strstr(place, "; error")))
        return;
    if (blames_wrong_line(ptx, errors->skipped + line, message))
        return;
    errors->is_bad[line] = true;
    if (is_fatal)
        errors->lines_read = line + 1;
}

static bool ptxas_accepts(const char *ptx, struct ptxas_errors *errors)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/case.ptx", root);
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(ptx, file);
    fclose(file);

    ck_assert_msg(getenv("CUDA_13"), "CUDA_13 must name the toolkit");
    struct text command = {0};
    text_add(&command, "\"$CUDA_13/bin/ptxas\" -O0 -arch sm_%s -o /dev/null '%s' 2>&1",
             strstr(ptx, "sm_90a") ? "90a" : "121", path);
    FILE *output = popen(command.chars, "r"); /* NOLINT(cert-env33-c) */
    ck_assert_ptr_nonnull(output);
    errors->lines_read = errors->count;
    for (char message[1024]; fgets(message, sizeof message, output);)
        note_ptxas_message(ptx, message, errors);
    int status = pclose(output);
    text_free(&command);
    ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) != 127, "ptxas did not run");
    return status == 0;
}
