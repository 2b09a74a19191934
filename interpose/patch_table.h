/* The process's table of patch targets: every copy of the CUDA runtime, and every other CUDA
 * library, whose functions libaccel replaces. */
#pragma once

#include "interpose/patch_target.h"

/* Scans the objects that have been loaded since the last call, and forgets those that have been
 * unloaded. A new target is patched as far as the active side needs. */
void patch_table_update(enum concurrent_calls calls);

/* Patches every target to the same level; patches are removed in the reverse order of their
 * installation. Returns false, with a message, if a target could not be changed. */
bool patch_table_apply(enum patch_level level);

/* Between these two calls, every runtime's original registration functions can be called. */
void patch_table_lift_hooks(void);
void patch_table_restore_hooks(void);

/* Whether the code lies among the original entry points of a runtime in the object. */
bool patch_table_is_in_runtime(const struct loaded_object *object, const void *code);

size_t patch_table_list(struct accel_symbol *symbols, size_t capacity);
