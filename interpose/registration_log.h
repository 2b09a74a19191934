/* Keeps what programs register with a runtime, so that either side can be told of it later.
 *
 * A program registers its kernels and variables once, before main. Whichever side is active hears
 * of them then, and the other when it becomes so. */
#pragma once

#include "base/macros.h"
#include "base/vec.h"

enum side { SIDE_EMULATED, SIDE_REAL, SIDE_COUNT };

enum registration_call {
    CALL_FAT_BINARY,
    CALL_FUNCTION,
    CALL_VAR,
    CALL_MANAGED_VAR,
    CALL_HOST_VAR,
    CALL_UNIFIED_TABLE,
    CALL_TEXTURE,
    CALL_SURFACE,
    CALL_FAT_BINARY_END,
    CALL_INIT_MODULE,
    CALL_UNREGISTER,
    CALL_COUNT,
};

/* One copy of the runtime, as the registry sees it. A function that a release lacks is NULL. */
struct registrar {
    void *functions[SIDE_COUNT][CALL_COUNT];
};

/* What stands in for a registration call, or NULL if `name` is none. That of CALL_FAT_BINARY
 * takes the registrar as a second argument. They take the lock themselves. */
void *registry_hook(const char *name, enum registration_call *call);

/* Takes no lock. */
enum side registry_side(void);

/* Makes a side the active one, and tells it what it has missed. */
void registry_switch(enum side side);

/* The host reaches managed variables through pointers, which a side sets when it is asked to. The
 * real runtime must be asked with the lock released, since it may wait for a thread that is
 * loading the driver. */
struct binding {
    char (*bind)(const void *handle);
    const void *handle;
};

typedef VEC(struct binding) bindings;

bindings registry_real_bindings(void);

/* Keeps every object that has registered something loaded, for when we would not see it go. */
void registry_pin_objects(void);

void registry_forget(const struct registrar *registrar);
