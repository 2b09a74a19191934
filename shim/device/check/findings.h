/* The store of what --check has found in this process. */
#pragma once

#include <stdio.h>

#include "shim/device/check/finding.h"

struct finding_party party_at(const struct code_place *place, const char *action);

/* Keeps a finding, or counts it as a repeat of one of the same kind at the same place. Returns the
 * finding that is kept. */
struct finding *findings_add(struct finding finding);

/* Tells the user of the new findings, except those that are suppressed. This takes the dynamic
 * loader's lock, so the pool's threads must leave it to the thread that launched the kernel. */
void findings_publish(void);
/* findings_publish() for a signal handler, which may have to leave the findings for later. */
void findings_publish_in_handler(void);

/* The published finding with this index, or NULL past the last. */
const struct finding *findings_get(size_t index);
size_t findings_count(void);
size_t findings_count_suppressed(void);

/* These three cover all the published findings. */
void findings_log_summary(void);
void findings_write_json(FILE *out); /* the elements of an array */
/* Writes a test case for each finding, and for each check that has none. Gives how many. */
size_t findings_write_junit(FILE *out, const char *suite);
