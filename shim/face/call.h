/* Services that the generated wrappers (scripts/gen/face.py) use around every call: tracing,
 * injected failures, refusals of unimplemented calls, and stopping allocations while the patch is
 * removed. */
#pragma once

#include "base/macros.h"

/* A copy of options()->trace, so that a wrapper can test it with a single load. */
extern bool call_tracing;

void call_trace(const char *format, ...) PRINTF_LIKE(1);

/* Whether --fail names any call. */
extern bool call_failing;

/* Counts a call of the function `name`, and returns true if --fail asks for this call to fail. */
bool call_is_to_fail(const char *name);

/* Tells the user of each --fail option whose call was never made. */
void call_report_unused_failures(void);

/* A refused query only returns an error. Refused work also fails the run. */
enum refusal { REFUSED_QUERY, REFUSED_WORK };

/* Records that a call is not supported. Refused work is named at once, with a backtrace. */
void call_refuse(const char *name, enum refusal refusal);

/* Names the refused queries, for a process that is failing. Async-signal-safe. */
void call_report_refused_queries(void);

/* The name of the index-th call that has been refused, or NULL past the last. */
const char *call_refused(size_t index);

/* These bracket an "acquiring" call, which is one that gives the program memory or a stream. The
 * first returns false if the patch was removed while the call was on its way here. The call must
 * then fail, and must not call call_end_acquiring(). */
bool call_begin_acquiring(void);
void call_end_acquiring(void);

/* Waits until no acquiring call is running, and asks `may_stop`. If that returns true, acquiring
 * calls fail until call_resume_acquiring(). */
bool call_stop_acquiring(bool (*may_stop)(void *context), void *context);
void call_resume_acquiring(void);
