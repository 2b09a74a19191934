/* The objects behind a library's handles and descriptors. handle_lookup() finds them. */
#pragma once

#include "shim/device/handle.h"

/* Makes a copy of `initial`, or for NULL zeros, and stores a handle of any type at `handle`. False
 * if too many are live. */
bool object_create(enum handle_kind kind, const void *initial, size_t size, void *handle);

/* Makes the handle stale, and passes its object to `release`. False if it was not live. A forked
 * child, whose exit handlers may well come here, leaves everything alone and succeeds. */
bool object_destroy(enum handle_kind kind, const void *handle, void (*release)(void *object));
