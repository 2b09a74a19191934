/* What the generated wrappers do around every call. */
#pragma once

#include "base/macros.h"

/* options()->trace, where one load can reach it. */
extern bool call_tracing;

void call_trace(const char *format, ...) PRINTF_LIKE(1);

/* Whether --fail names any call. */
extern bool call_failing;

/* Counts a call, and says if this is one that --fail names. */
bool call_is_to_fail(const char *name);

/* Tells the user of those that were never made. */
void call_report_unmade(void);

enum refusal { REFUSED_QUERY, REFUSED_WORK };

/* Tells the user, once for each name. Work fails the run, so it comes with a backtrace. */
void call_refuse(const char *name, enum refusal refusal);

/* The names refused so far, in order, and then NULL. */
const char *call_refused(size_t index);

/* Brackets a call that gives the program memory or a stream. False if the patch came off while
 * the call was on its way here: it must then fail, and not call call_end_acquiring(). */
bool call_begin_acquiring(void);
void call_end_acquiring(void);

/* Stops such calls, provided that `may_stop` agrees when none is running. */
bool call_stop_acquiring(bool (*may_stop)(void *context), void *context);
void call_resume_acquiring(void);
