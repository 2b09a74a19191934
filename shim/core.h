/* The core library holds the faces, the device and the engine. It is loaded privately, and only
 * by a process that has one of CUDA's libraries in it; this is all that it exports. */
#pragma once

#include "base/diag.h"
#include "shim/face/face.h"
#include "shim/nvrtc_wrappers.h"
#include "shim/report/termination.h"

#define CORE_LIBRARY "libaccel-core.so"

/* Laid out as <accel.h> gives it to programs. */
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
    const struct compiler_hook *compiler_hooks;

    /* Fails while the program holds memory or streams. Once it has succeeded, the program is
     * given none until `resume`. */
    bool (*suspend)(struct diag *diag);
    void (*resume)(void);

    int (*device_count)(void);
    /* Both are false if there is no such device. */
    bool (*memory)(int device, struct core_memory *memory);
    bool (*act_on_memory)(int device, enum core_memory_action action);

    /* Waits for queued work, as a normal exit does. */
    void (*drain)(void);
    /* Names the work that is dropped, and prints and records what the options ask for. If a signal
     * may have interrupted this thread, it does not count on getting any lock. */
    void (*finish)(enum ending ending, bool is_interrupted);
    /* Takes that back, after an exec that failed. */
    void (*carry_on)(void);
    /* The core has its own copy of base/, and so of verdict_of_process(). */
    unsigned (*verdict)(void);
};

extern EXPORT const struct core accel_core;
