/* Handles: the values that programs hold in place of pointers to our objects. A handle is a slot
 * number and a generation, so a stale or made-up handle is recognised without being
 * dereferenced. */
#pragma once

#include "base/macros.h"

enum handle_kind {
    HANDLE_STREAM = 1,
    HANDLE_PHYSICAL,
    HANDLE_EVENT,
    HANDLE_GRAPH,
    HANDLE_NODE,
    HANDLE_EXEC,
    HANDLE_CONDITION,
    HANDLE_USER_OBJECT,
    HANDLE_POOL,
    HANDLE_FUNCTION,
    HANDLE_ARRAY,
    HANDLE_MIPMAP,
    HANDLE_TEXTURE,
    HANDLE_SURFACE,
    HANDLE_CONTEXT,
    HANDLE_LIBRARY,
    HANDLE_MODULE,
    HANDLE_LINK,
    HANDLE_DESCRIPTION,
    HANDLE_LISTENER,
    HANDLE_NOTIFICATION,
    HANDLE_TYPED, /* an object that belongs to a higher layer, which keeps track of its type */
};

/* Returns NULL if too many handles are live. */
void *handle_create(enum handle_kind kind, void *object);

/* Returns the object, or NULL if the handle is stale or of another kind. Takes no lock. */
void *handle_lookup(enum handle_kind kind, const void *handle);

/* Makes the handle stale and gives its object, to one caller only; the others get NULL. */
void *handle_revoke(enum handle_kind kind, const void *handle);

size_t handle_count(enum handle_kind kind);

typedef bool handle_filter(const void *object, const void *key);

/* Revokes each handle of a kind whose object `matches`, and passes the object to `destroy`. The
 * table is locked while `matches` runs, but not while `destroy` does, so `destroy` may block. */
void handle_revoke_all(enum handle_kind kind, handle_filter *matches, const void *key,
                       void (*destroy)(void *object));
