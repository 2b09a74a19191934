/* --check=stream: finds races between streams, and between a stream and the host. */
#pragma once

#include "shim/device/memory/memory.h"
#include "shim/device/stream/command.h"
#include "shim/device/stream/observer.h"

extern const struct order_observer stream_race_checks;

/* These bracket the run of a command that has an activity. */
void check_activity_begins(const struct command *command);
void check_activity_ends(const struct command *command);

/* The next three are for the thread that runs the command. They do nothing outside an activity. */

/* Notes the bytes that a copy, fill, memory operation or free uses, even if a kernel started it. */
void check_activity_runs(const struct command *command);
/* Notes a span that a routine uses. It may skip any of the bytes but the first and the last. */
void check_activity_spans(const void *start, size_t size, enum access_use use);
/* Gives the tracker that a launch of this kernel reports its accesses to, or NULL. */
struct tracker *check_activity_launches(const char *symbol);

/* Forgets the past accesses to memory that has just been allocated or freed. */
void check_memory_changes(uintptr_t start, size_t size, enum memory_kind kind, bool is_freed);
