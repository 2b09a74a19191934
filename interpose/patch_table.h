/* The table of replaced symbols: a target for every runtime in the process. */
#pragma once

#include "interpose/patch_target.h"

/* Catches up with the objects that have been loaded and unloaded since the last call. A new
 * runtime is covered as the registry's active side needs. */
void table_update(enum traffic traffic);

/* Covers every target alike, undoing in the opposite order to doing. False, with a message, if
 * one could not be. */
bool table_cover(enum coverage coverage);

/* In between these, every runtime's own registration functions can be called. */
void table_lift_hooks(void);
void table_restore_hooks(void);

size_t table_list(struct accel_symbol *symbols, size_t capacity);
