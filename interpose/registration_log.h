/* Logs the __cudaRegister* calls with which a program registers its kernels and variables, once,
 * before main(). They go at once to the active side (the emulation or the real runtime), and are
 * replayed to the other side when accel_patch_cuda() or accel_unpatch_cuda() activates it. */
#pragma once

#include "base/macros.h"
#include "base/vec.h"

enum runtime_side { SIDE_EMULATED, SIDE_REAL, SIDE_COUNT };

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

/* The registration functions of one copy of the runtime. Those that its release lacks are NULL. */
struct registration_functions {
    void *functions[SIDE_COUNT][CALL_COUNT];
};

/* Returns the hook that replaces a registration call, or NULL if `name` is no such call. The hook
 * for CALL_FAT_BINARY takes the runtime's registration_functions as a second argument. The hooks
 * take the loader's lock themselves. */
void *registration_hook(const char *name, enum registration_call *call);

/* Takes no lock. */
enum runtime_side registration_active_side(void);

/* Makes a side the active one, and replays to it the calls that it has missed. */
void registration_switch_side(enum runtime_side side);

/* The host reaches managed variables through pointers, which a side sets when its __cudaInitModule
 * is called. These are the calls to make on the real runtime. The caller makes them after releasing
 * the lock, since the runtime may wait for a thread that is loading the driver. */
struct managed_binding {
    char (*bind)(const void *handle);
    const void *handle;
};

typedef VEC(struct managed_binding) managed_bindings;

managed_bindings registration_managed_bindings(void);

/* Pins every object that has registered something, since once unpatched we would not see it
 * unregister. */
void registration_pin_objects(void);

/* Drops all that was registered with a runtime that has been unloaded. */
void registration_forget(const struct registration_functions *registration);
