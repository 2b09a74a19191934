/* The host's stack from where the program called us, with files and lines where there is debug
 * information. This loads libunwind and libdw, and does with less if they are missing. */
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

/* Equal stacks are one object, which lasts as long as the process. */
struct backtrace {
    VEC(struct host_frame) frames; /* once it is resolved */
    _Atomic bool is_resolved;
    size_t depth;
    void *addresses[];
};

/* Loads the unwinder now, so that a capture need not wait for the loader's lock. */
void backtrace_prepare(void);

struct backtrace *backtrace_capture(void);
/* In a signal handler: from the instruction that was interrupted. */
struct backtrace *backtrace_capture_from(const void *instruction);

/* It is slow to start, so give it many at once. Any may be NULL. */
void backtraces_resolve(struct backtrace *const *traces, size_t count);

/* "main at app.c:52", for the caller to free. */
char *host_frame_text(const struct host_frame *frame);

/* Logs the calling thread's stack. Only the first few calls in a process log anything. */
void backtrace_log(void);
void backtrace_log_from(const void *instruction);
