/* Findings as text, JSON and JUnit's XML. Their backtraces have been resolved. */
#pragma once

#include "shim/device/check/findings.h"

unsigned finding_check(const struct finding *finding);

/* Where the host was: for a leak, that is where it allocated. May be NULL. */
const struct backtrace *finding_backtrace(const struct finding *finding);

/* Whole lines, for the caller to free. */
char *finding_text(const struct finding *finding);

/* These are for all that have been published. */
void findings_log_summary(void);
void findings_write_json(FILE *out); /* the elements of an array */
/* A test case for each finding, and for each check that has none. Gives how many. */
size_t findings_write_junit(FILE *out, const char *suite);
