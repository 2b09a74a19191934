/* The handles and descriptors that a library gives to programs. The library defines a constant
 * `struct handle_type` for each type of object, and a handle is found only under its own type:
 *
 *     static const struct handle_type plan_type = {"fooPlan_t", sizeof(struct plan), free};
 *
 * A stale, made-up or wrongly typed handle is recognised without being dereferenced. */
#pragma once

#include "base/macros.h"
#include "shim/libs/framework/codes.h"

struct handle_type {
    const char *name;              /* of the type in NVIDIA's header */
    size_t size;                   /* of our object */
    void (*release)(void *object); /* is given the object when its handle is destroyed */
};

/* Allocates an object with malloc(), fills it from `initial` or for NULL with zeros, and stores its
 * handle at `handle_out`. Returns 0, the library's `invalid_value` if `handle_out` is NULL, or its
 * `out_of_memory` if too many handles are live. */
int typed_handle_create(const struct library_codes *codes, const struct handle_type *type,
                        const void *initial, void *handle_out);

/* The object, or NULL if the handle is not a live one of that type. Takes no lock. */
void *typed_handle_find(const struct handle_type *type, const void *handle);

/* Makes the handle stale and releases its object. False if the handle was not a live one of that
 * type. In a forked child, whose exit handlers may well call this, it does nothing and succeeds. */
bool typed_handle_destroy(const struct handle_type *type, const void *handle);

/* For objects that the library allocates and frees by itself. The first returns a new handle, or
 * NULL if too many are live. The second makes a handle stale and returns its object, or NULL. */
void *typed_handle_register(const struct handle_type *type, void *object);
void *typed_handle_revoke(const struct handle_type *type, const void *handle);

/* For a library whose handles are of type int, which is too small for ours. The first function
 * gives a live handle a positive number that is never used again, or returns 0 if none is left. The
 * second returns the handle that has a number, or NULL if no live handle has it. */
int typed_handle_assign_number(void *handle);
void *typed_handle_of_number(int number);

/* Whether a handle is live and its type has this name. It is for accepting another library's
 * handle, because one face cannot link to another's `struct handle_type`. */
bool typed_handle_has_type_named(const char *name, const void *handle);

/* Waits for the current device, as destroying a handle of cuBLAS or cuDNN does according to their
 * manuals. A device fault stays pending, since those calls do not tell the program of it. */
void await_current_device(void);
