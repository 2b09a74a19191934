/* The interface of libaccel-core.so, the core library, which holds the faces, the device and the
 * engine. libaccel loads it privately, and only in a process that has one of CUDA's libraries. The
 * table `accel_core` is its only export. */
#pragma once

#include "base/diag.h"
#include "base/threads/affinity.h"
#include "shim/face/face.h"
#include "shim/nvrtc_wrappers.h"
#include "shim/report/termination.h"

#define CORE_LIBRARY "libaccel-core.so"

/* Has the same layout as `struct accel_memory_stats` in <accel.h>. */
struct core_memory {
    uint64_t total_bytes, bytes, peak_bytes, allocations;
    uint64_t reserved_bytes, peak_reserved_bytes, frees;
};

enum core_memory_action { CORE_RESET_PEAKS, CORE_RESET_COUNTS, CORE_EMPTY_CACHE };

struct core {
    /* The face that answers for a major version of the runtime, or NULL if it was not built. */
    const struct face *(*runtime_face)(unsigned major);
    /* The face for one of the other libraries, or NULL. */
    const struct face *(*library_face)(const char *soname);
    const struct rtc_hook *rtc_hooks;
    /* For libaccel to fill in, since the core may be loaded by a thread that is already pinned. */
    struct affinity *starting_affinity;

    /* Prepares for unpatching. It fails while the program holds memory or streams. Once it has
     * succeeded, the program can acquire none until `resume` is called. */
    bool (*suspend)(struct diag *diag);
    void (*resume)(void);

    int (*device_count)(void);
    /* These two return false if there is no such device. */
    bool (*memory)(int device, struct core_memory *memory);
    bool (*act_on_memory)(int device, enum core_memory_action action);

    /* Waits for queued work, as a normal exit does. */
    void (*drain)(void);
    /* Called as the process ends. It reports any dropped work, and prints and records what the
     * options ask for. `is_interrupted` says that the caller may be a signal handler, so that no
     * lock can be relied on. */
    void (*finish)(enum termination termination, bool is_interrupted);
    /* Undoes `finish`, after an exec that failed. */
    void (*undo_finish)(void);
    /* Called if the program's own status is not 0. It names what may have caused that. */
    void (*explain_failure)(void);
    /* The core has its own copy of base/, and so of verdict_of_process(). */
    unsigned (*verdict)(void);
};

extern EXPORT const struct core accel_core;
