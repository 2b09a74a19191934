/* Formats one finding as text, as JSON or as JUnit's XML. Its backtraces must have been
 * resolved. */
#pragma once

#include <stdio.h>

#include "shim/device/check/finding.h"

unsigned finding_check(const struct finding *finding);

/* The host's backtrace for a finding, which for a leak is that of the allocation. May be NULL. */
const struct backtrace *finding_backtrace(const struct finding *finding);

/* The full description, in whole lines, for the caller to free. */
char *finding_text(const struct finding *finding);

/* One line such as "out-of-bounds in scale(float*) at app.cu:12", for the caller to free. */
char *finding_title(const struct finding *finding);

void finding_write_json(FILE *out, const struct finding *finding);

/* Each writes one JUnit test case: a failed one for a finding, or a passed one for a check. */
void finding_write_junit(FILE *out, const char *suite, const struct finding *finding);
void check_write_passed_junit(FILE *out, const char *suite, unsigned check);
