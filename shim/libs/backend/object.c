#include "shim/libs/backend/object.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "shim/device/device.h"

bool object_create(enum handle_kind kind, const void *initial, size_t size, void *handle)
{
    void *object = xcalloc(1, size);
    if (initial)
        memcpy(object, initial, size);
    void *created = handle_create(kind, object);
    if (created)
        memcpy(handle, &created, sizeof created);
    else
        free(object);
    return created;
}

bool object_destroy(enum handle_kind kind, const void *handle, void (*release)(void *object))
{
    if (devices_lost_in_fork())
        return true;
    void *object = handle_revoke(kind, handle);
    if (object)
        release(object);
    return object;
}
