/* The order in which a thread may take the product's locks, and the checker that enforces it. A
 * thread that holds a lock may take only those that come later in LOCK_ORDER. The checks are on in
 * a build with buildtype=debug, with a sanitizer, or with -Dlock_checks=enabled.
 *
 * A new lock under which nothing is taken is a LOCK_LEAF. A face's lock under which the face calls
 * the device's tables, or takes leaves, is a LOCK_FACE_STATE. Neither needs a new row.
 *
 * The dynamic loader's lock (loader_lock.h) comes before every row, since a library's constructor
 * holds it and may make any CUDA call. The checker cannot see that lock. So do not call dlopen(),
 * dlsym() or dladdr() with a lock held, nor on a thread that another waits for. There is one known
 * exception: the backtrace of a kernel's fault or of a finding is symbolised under the stream's
 * locks. dl_iterate_phdr() takes another lock of the loader's, which counts as a leaf.
 *
 * The program's code runs under our locks in these places:
 * - A listener of the error log runs under LOCK_ERROR_LOG, and may make any call.
 * - A user object's destructor may run under LOCK_GRAPH_EXEC or LOCK_CAPTURES. A host function
 *   normally runs under no lock, but if no thread can be started, then under those of a thread that
 *   waits for it. CUDA allows neither kind of function to call CUDA.
 *
 * Signals and fork():
 * - A host access to device memory, or to a page that --check=stream watches, enters a handler that
 *   takes LOCK_ALLOCATIONS and later locks. Never follow a pointer of the program's under those.
 * - A process may end in a handler that has interrupted the holder of any lock. That path takes
 *   locks only with a time limit, and is not checked.
 * - A forked child of a process that has used CUDA takes only the locks that a fork handler resets.
 *   Under --check=stream, LOCK_STREAM_RACES is held across fork().
 *
 * Other ways of taking turns:
 * - The pool's workers help with a job while its owner holds locks and waits for them, so a job
 *   takes only what its owner could take. The same goes for the JIT's thread under --engine jit.
 * - OpenBLAS's semaphore of callers is held around leaves only.
 * - popen()'s spin lock is a leaf, and the pthread_once() initialisers take only leaves. */
#pragma once

#include "base/macros.h"

/* Each row has a rank, and what a thread that holds a lock of that rank may take of the same rank:
 * NO_OTHER, SAME_AGAIN, or TIE_BREAK() with the rule that orders two such locks. */
/* clang-format off */
#define LOCK_ORDER(X)                                                                              \
    X(LOCK_ERROR_LOG, SAME_AGAIN)       /* the error log and its listeners */                      \
    X(LOCK_ACQUIRING, NO_OTHER)         /* read by calls that allocate; written to unpatch */      \
    X(LOCK_PRIVATE_LIBRARY, SAME_AGAIN) /* the loading of CPU libraries such as OpenBLAS */        \
    X(LOCK_CONTEXTS, NO_OTHER)          /* contexts' lifetimes; held through a device's reset */   \
    X(LOCK_LIBRARIES, NO_OTHER)         /* the code that the program has loaded by the driver */   \
    X(LOCK_GRAPH_EXEC, NO_OTHER)        /* an executable graph; held through its launch */         \
    X(LOCK_CAPTURES, NO_OTHER)          /* all stream captures in progress */                      \
    X(LOCK_STREAM, NO_OTHER)            /* a stream, while a command is dispatched or run */       \
    X(LOCK_LEGACY_STREAM, NO_OTHER)     /* a device's legacy stream against its blocking ones */   \
    X(LOCK_QUEUED_WORK, NO_OTHER)       /* no lock: a wait for commands, which take later rows */  \
    X(LOCK_REMAPPING, SAME_AGAIN)       /* read by running work; written to move pages for IPC */  \
    X(LOCK_FACE_STATE, NO_OTHER)        /* a face's own objects: plans, communicators and so on */ \
    X(LOCK_MODULE_LOAD, NO_OTHER)       /* a module's copies on the devices, and its failures */   \
    X(LOCK_MODULES, NO_OTHER)           /* the registry of modules and of their loaded kernels */  \
    X(LOCK_KERNEL_LOAD, NO_OTHER)       /* one kernel, while it is parsed and optimised */         \
    X(LOCK_VARIABLES,                   /* the storage and initialisers of a program's variables */\
      TIE_BREAK("a program, then the one from which it borrows managed variables"))                \
    X(LOCK_CHILD_GRIDS, NO_OTHER)       /* the work that a running grid has enqueued */            \
    X(LOCK_DEADLOCK_DETECTOR, NO_OTHER) /* a running grid's samples of its spinning blocks */      \
    X(LOCK_HEAP, NO_OTHER)              /* a device's heap, for malloc() in kernels */             \
    X(LOCK_SUBALLOCATOR, NO_OTHER)      /* pools, graph memory, virtual memory or IPC imports */   \
    X(LOCK_ALLOCATIONS, NO_OTHER)       /* the allocation table and the devices' accounts */       \
    X(LOCK_STREAM_RACES, NO_OTHER)      /* --check=stream's clocks, history and watched pages */   \
    X(LOCK_DIVIDED, NO_OTHER)           /* --check's allocations that are cut into blocks */       \
    X(LOCK_TRACKED, NO_OTHER)           /* --check's table of live and freed allocations */        \
    X(LOCK_EVENTS, NO_OTHER)            /* every event's fence and clock */                        \
    X(LOCK_LEAF, NO_OTHER)              /* every lock under which no other is taken */
/* clang-format on */

enum lock_rank {
    LOCK_UNRANKED, /* a lock that was only zeroed, which the checker rejects */
#define X(rank, nesting) rank,
    LOCK_ORDER(X)
#undef X
};

/* What the checker knows of a lock. */
struct lock_identity {
    enum lock_rank rank;
    const char *file; /* where the lock is initialised */
    int line;
};

/* The checker, which is called through lock.h. Each shared library has a copy of its own, and so
 * checks only its own locks. */

/* Aborts, naming both locks, if the thread holds a lock that must not precede `wanted`. */
void lock_order_check(const struct lock_identity *wanted);
void lock_order_note_taken(const struct lock_identity *lock);
void lock_order_note_released(const struct lock_identity *lock);

/* Turns the calling thread's checks off or on again, around a path that ends the process from a
 * signal handler. */
void lock_order_suspend(bool is_suspended);
