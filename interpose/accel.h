/* Switches a process between accel-run's CPU emulation and the real CUDA runtime.
 *
 * Link with `pkg-config --cflags --libs accel`, or look the functions up at run time: under
 * accel-run they are already in the process. All of them may be called from any thread. */
#ifndef ACCEL_H
#define ACCEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Sends every CUDA runtime call to the emulation. A process starts this way unless ACCEL_UNPATCHED
 * is set. Returns 0, even if it was already patched, or else an errno value. */
int accel_patch_cuda(void);

/* Restores every replaced symbol, and registers the program's kernels and variables with the real
 * runtime. Returns 0, even if it was already unpatched, or else an errno value. While the program
 * holds emulated memory or streams, it prints a message, changes nothing and returns EBUSY. */
int accel_unpatch_cuda(void);

bool accel_is_patched(void);

/* A row of the table of replaced symbols. Its strings last until the object is unloaded. */
struct accel_symbol {
    const char *name;
    const char *object; /* the path of the executable or library */
    const char *method; /* "export", "symtab", "layout", "refusal" or "import" */
    void *original;     /* where the function is; for "import", what the object imported */
    void *replacement;
    bool replaced; /* at this moment */
};

/* Copies up to `capacity` rows, and returns the total number of rows. */
size_t accel_symbols(struct accel_symbol *symbols, size_t capacity);

/* The number of emulated devices that the process can see. It never fails: 0 stands for none. */
int accel_device_count(void);

struct accel_memory_stats {
    uint64_t total_bytes;
    uint64_t bytes, peak_bytes;                   /* allocated now, and at most */
    uint64_t allocations;                         /* how many have been made */
    uint64_t reserved_bytes, peak_reserved_bytes; /* with what memory pools hold in their caches */
    uint64_t frees;
};

/* Each of the following returns 0, or ENODEV if there is no such emulated device. */

int accel_memory_stats(int device, struct accel_memory_stats *stats);
/* Lowers both peaks to the present figures. */
int accel_reset_peak_memory_stats(int device);
/* Sets the counts of allocations and frees to 0. */
int accel_reset_accumulated_memory_stats(int device);
/* Makes the device's memory pools release all the memory that they hold unused. */
int accel_empty_cache(int device);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
