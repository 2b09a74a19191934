/* Backtraces of the host program, from the point where it called us, with files and lines where
 * there is debug information. libunwind and libdw are loaded on demand; without them a backtrace
 * has less detail. */
#pragma once

#include "base/macros.h"
#include "base/vec.h"

struct host_frame {
    char *function;
    char *file; /* NULL if it is not known */
    int line;
    char *object;
    size_t offset;
};

/* Equal backtraces share one object, which lasts as long as the process. */
struct backtrace {
    VEC(struct host_frame) frames; /* filled in by backtraces_resolve() */
    _Atomic bool is_resolved;
    size_t depth;
    void *addresses[];
};

/* Loads the unwinder now, so that a capture need not wait for the loader's lock. */
void backtrace_prepare(void);

struct backtrace *backtrace_capture(void);
/* For signal handlers: the backtrace starts at the instruction that was interrupted. */
struct backtrace *backtrace_capture_from(const void *instruction);

/* Looks up functions, files and lines. Starting libdw is slow, so pass many backtraces at once. Any
 * of them may be NULL. */
void backtraces_resolve(struct backtrace *const *traces, size_t count);

/* "main at app.c:52", for the caller to free. */
char *host_frame_text(const struct host_frame *frame);

/* Logs the calling thread's stack. Only the first few calls in a process log anything. */
void backtrace_log(void);
void backtrace_log_from(const void *instruction);
