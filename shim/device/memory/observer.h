/* The events of allocation that --check subscribes to. */
#pragma once

#include "engine/check/check.h"
#include "shim/device/checks.h"

struct allocation;
struct device;

struct memory_observer {
    /* These two are called with the allocation table, or the heap, locked. */
    void (*allocated)(const struct allocation *allocation);
    void (*freed)(const void *start);

    /* The allocation at `start` holds a module's variable. */
    void (*variable_named)(const void *start, const char *name);
    /* Another process may write the allocation from now on. */
    void (*exported)(const struct allocation *allocation);
    /* The allocation at `start` is the device heap, of which only the parts that kernels allocate
     * are valid. */
    void (*heap_created)(const void *start);
    void (*heap_allocated)(struct device *device, void *start, size_t size);

    /* A call was refused for its pointer. `action` is a phrase such as "copy from". */
    void (*bad_free)(const void *pointer);
    void (*bad_range)(enum finding_kind kind, const char *action, const void *start, size_t size);

    /* Under --check=memory, host code has faulted in the addresses that allocations come from.
     * Returns true if the instruction can be retried. It is called on a large stack. */
    bool (*host_faulted)(uintptr_t address, bool writes, const void *instruction);
};

/* NULL unless some check is on. */
extern const struct memory_observer *memory_observer;

static inline void memory_report_bad_range(enum finding_kind kind, const char *action,
                                           const void *start, size_t size)
{
    NOTIFY(memory_observer, bad_range, kind, action, start, size);
}
