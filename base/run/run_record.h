/* The run's record: a directory in which all the processes of one accel-run leave their failures
 * and reports. The first process reads it as it exits, to set the exit status and merge the
 * reports. */
#pragma once

#include "base/run/options.h"

/* A directory, unlike a pipe, survives programs that close every descriptor before they start a
 * child. Any user may write in it, because a child may be another user's. But its name is a secret,
 * held in the run's environment, and its parent can be listed only by the owner.
 *
 * accel-run makes the record in /dev/shm, where a script that cleans TMPDIR does not reach. A
 * process that cannot write there, as in a sandbox, makes a spare record in TMPDIR. Where runs are
 * nested, a process writes to the record of each.
 *
 * Outside accel-run there is no record, and writes are dropped. Every function here keeps errno
 * and, once options() has been called, is async-signal-safe. */

enum run_record_kind {
    /* The whole run shares one file of each of these kinds. */
    RUN_RECORD_UNDONE,
    RUN_RECORD_BUG,
    RUN_RECORD_DEVICE_USED,
    /* Each process has its own file of these kinds, and can remove it again. */
    RUN_RECORD_FAULT,
    RUN_RECORD_DROPPED,
    RUN_RECORD_REPORT_PENDING, /* the process has used CUDA, but has not yet written its final
                                  report */
    RUN_RECORD_REPORT,
    RUN_RECORD_JUNIT,
};

/* Creates an empty file, even if the process has no free descriptor. */
void run_record_mark(enum run_record_kind kind);
/* Writes a file atomically: readers see all of it or none. */
void run_record_write(enum run_record_kind kind, const char *text, size_t length);
void run_record_remove(enum run_record_kind kind);

/* Counts the files of a kind from all processes. Each is opened and passed to `visit`, if given. */
size_t run_record_each(enum run_record_kind kind, void (*visit)(int fd, void *context),
                       void *context);

/* Whether this is the run's first process, which accel-run exec'ed and which owns the record. */
bool run_record_is_ours(void);
/* Whether the record's directory has been deleted, so that failures may have gone unrecorded. */
bool run_record_is_lost(void);
void run_record_close(void);

/* These create and delete a record's directory, and the unlistable parent that hides it. */
bool run_record_create_at(const char *path);
void run_record_erase_at(const char *path);

/* Identifies this process's pid namespace, or returns 0 if it is not known. */
uint64_t pid_namespace(void);
/* Whether the run's first process is gone. False if that cannot be told from this pid namespace. */
bool run_has_ended(const struct run_identity *run);
