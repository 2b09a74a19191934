/* What the checks know of each allocation, and of those that were freed lately. */
#pragma once

#include "base/threads/backtrace.h"
#include "engine/check/check.h"
#include "shim/device/memory/memory.h"

struct biography {
    uintptr_t start;
    size_t size; /* 0 for none */
    enum memory_kind kind;
    enum memory_owner owner;
    struct device *device;
    bool on_heap, is_array, is_freed;
    const char *name;               /* of a variable; it lasts as long as the process */
    struct backtrace *made, *freed; /* NULL if a kernel did it */
};

void ledger_add(struct biography biography);
/* Unless `is_remembered`, it leaves no trace. */
struct biography ledger_remove(uintptr_t start, bool is_remembered);
void ledger_set_name(uintptr_t start, const char *name);

/* The live allocation at an address, or NULL. It stays valid until ledger_leave(). */
struct region *ledger_find(uintptr_t address, struct biography *biography);
/* The one, live or freed, that an address is in, or else the one that it has strayed from. */
struct biography ledger_nearest(uintptr_t address);
/* The first live one that ends above an address. */
struct biography ledger_next(uintptr_t address);

/* These bracket work, so that the region of an allocation that is freed meanwhile stays valid. */
void ledger_enter(void);
void ledger_leave(void);

/* "the 400-byte device allocation", and "8 bytes past the end of" that. The caller frees both. */
char *biography_title(const struct biography *biography);
char *biography_locate(const struct biography *biography, uintptr_t address);
