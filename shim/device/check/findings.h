/* What the checks have found in this process. */
#pragma once

#include <stdio.h>

#include "shim/device/check/finding.h"

struct finding_party party_at(const struct code_place *place, const char *action);

/* Keeps a finding, or counts it as a repeat of one of the same kind at the same place. Gives the
 * one that is kept. */
struct finding *findings_add(struct finding finding);

/* Tells the user of the new ones, but for those that are suppressed. It takes the loader's lock,
 * so a kernel's helpers must leave it to the thread that they help. */
void findings_publish(void);
/* The same in a signal handler, where it may have to leave them for later. */
void findings_publish_in_handler(void);

/* Those that have been published, in order, and then NULL. */
const struct finding *findings_get(size_t index);
size_t findings_count(void);
size_t findings_count_suppressed(void);

/* These three cover all the published findings. */
void findings_log_summary(void);
void findings_write_json(FILE *out); /* the elements of an array */
/* Writes a test case for each finding, and for each check that has none. Gives how many. */
size_t findings_write_junit(FILE *out, const char *suite);
