/* Suppressions: the user's list of --check findings to leave out. Each line of the file is
 * CHECK:PATTERN, a comment, or empty. */
#pragma once

#include <stdio.h>

#include "base/diag.h"
#include "base/vec.h"

struct suppression {
    unsigned checks;
    char *pattern;
};

typedef VEC(struct suppression) suppression_list;

/* After a failure, `list` has the lines before the wrong one. */
bool suppressions_load(suppression_list *list, const char *path, struct diag *diag);
bool suppressions_read(suppression_list *list, FILE *file, struct diag *diag);
void suppressions_free(suppression_list *list);

/* Whether a suppression for `check` matches `text`. False if `text` is NULL. */
bool suppressions_match(const suppression_list *list, unsigned check, const char *text);
