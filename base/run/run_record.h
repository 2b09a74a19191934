/* What the processes of one run leave for the first of them, which reads it as it exits.
 *
 * The record is a directory, so it survives the programs that close every descriptor before they
 * start a child. Any user may write in it, because a child may be another user's. But its name is a
 * secret, held in the run's environment, and it lies in a directory that only its owner can list.
 *
 * accel-run makes it in /dev/shm, where a script that cleans TMPDIR does not reach. A process that
 * cannot write there, as in a sandbox, makes the spare in TMPDIR. Where runs are nested, a process
 * writes to the record of each.
 *
 * Outside accel-run there is no record, and writes are dropped. Everything here keeps errno and,
 * once options() has been read, is async-signal-safe. */
#pragma once

#include "base/run/options.h"

enum record_kind {
    /* The run has one of each. */
    RECORD_UNDONE,
    RECORD_BUG,
    RECORD_DEVICE_USED,
    /* Each process has its own, and can take it back. */
    RECORD_FAULT,
    RECORD_DROPPED,
    RECORD_SUMMARY_DUE,
    RECORD_REPORT,
    RECORD_JUNIT,
};

/* Leaves an empty file. It needs no free descriptor. */
void record_mark(enum record_kind kind);
/* Readers see the whole file or none of it. */
void record_write(enum record_kind kind, const char *text, size_t length);
void record_remove(enum record_kind kind);

/* Counts every process's files of a kind, passing each one open to `visit` if that is given. */
size_t record_each(enum record_kind kind, void (*visit)(int fd, void *context), void *context);

/* Whether this is the process that accel-run became. */
bool record_is_ours(void);
/* Whether something has removed it, along with whatever it held. */
bool record_is_lost(void);
void record_close(void);

/* These make and remove a record, and the directory that hides it. */
bool record_create_at(const char *path);
void record_erase_at(const char *path);

/* Tells apart the processes that have one id. 0 if it is not known. */
uint64_t pid_namespace(void);
/* False if that cannot be told from this pid namespace. */
bool run_has_ended(const struct run_identity *run);
