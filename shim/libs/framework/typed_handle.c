/* Implements the libraries' handles on the device's handle table. All of them have the one kind
 * HANDLE_TYPED there, and stand for a small record of the type and the object. */
#include "shim/libs/framework/typed_handle.h"

#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/device/checks.h"
#include "shim/device/device.h"
#include "shim/device/handle.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/queue.h"

struct typed_object {
    const struct handle_type *type;
    void *object;
    int number; /* 0 unless typed_handle_assign_number() gave it one */
};

/* The handles that have numbers. Numbers count up, so the table is sorted. */
static struct mutex numbers_lock = MUTEX(LOCK_LEAF);
static VEC(struct numbered_handle {
    int number;
    void *handle;
}) numbered;
static int last_number;

static int compare_number(const void *key, const void *entry)
{
    int left = *(const int *)key, right = ((const struct numbered_handle *)entry)->number;
    return (left > right) - (left < right);
}

static struct numbered_handle *find_number(int number)
{
    return numbered.count ? bsearch(&number, numbered.items, numbered.count, sizeof *numbered.items,
                                    compare_number)
                          : NULL;
}

int typed_handle_assign_number(void *handle)
{
    struct typed_object *typed = handle_lookup(HANDLE_TYPED, handle);
    HOLD(&numbers_lock);
    if (last_number == INT_MAX)
        return 0;
    typed->number = ++last_number;
    VEC_PUSH(&numbered, (struct numbered_handle){typed->number, handle});
    return typed->number;
}

void *typed_handle_of_number(int number)
{
    HOLD(&numbers_lock);
    const struct numbered_handle *entry = find_number(number);
    return entry ? entry->handle : NULL;
}

static void forget_number(int number)
{
    HOLD(&numbers_lock);
    struct numbered_handle *entry = find_number(number);
    memmove(entry, entry + 1, (size_t)(&VEC_LAST(&numbered) - entry) * sizeof *entry);
    numbered.count--;
}

void *typed_handle_register(const struct handle_type *type, void *object)
{
    struct typed_object *typed = xcalloc(1, sizeof *typed);
    *typed = (struct typed_object){.type = type, .object = object};
    void *handle = handle_create(HANDLE_TYPED, typed);
    if (!handle)
        free(typed);
    return handle;
}

int typed_handle_create(const struct library_codes *codes, const struct handle_type *type,
                        const void *initial, void *handle_out)
{
    if (!handle_out)
        return library_error(codes, codes->invalid_value, "expected a place for the handle");
    void *object = xcalloc(1, MAX(type->size, 1));
    if (initial)
        memcpy(object, initial, type->size);
    void *handle = typed_handle_register(type, object);
    if (!handle) {
        free(object);
        return library_error(codes, codes->out_of_memory, "too many descriptors are live");
    }
    memcpy(handle_out, &handle, sizeof handle);
    return 0;
}

void *typed_handle_find(const struct handle_type *type, const void *handle)
{
    const struct typed_object *typed = handle_lookup(HANDLE_TYPED, handle);
    return typed && typed->type == type ? typed->object : NULL;
}

bool typed_handle_has_type_named(const char *name, const void *handle)
{
    const struct typed_object *typed = handle_lookup(HANDLE_TYPED, handle);
    return typed && strcmp(typed->type->name, name) == 0;
}

void *typed_handle_revoke(const struct handle_type *type, const void *handle)
{
    void *object = typed_handle_find(type, handle);
    struct typed_object *typed = object ? handle_revoke(HANDLE_TYPED, handle) : NULL;
    if (!typed)
        return NULL;
    if (typed->number)
        forget_number(typed->number);
    free(typed);
    return object;
}

bool typed_handle_destroy(const struct handle_type *type, const void *handle)
{
    if (devices_lost_in_fork())
        return true;
    void *object = typed_handle_revoke(type, handle);
    if (!object)
        return false;
    type->release(object);
    return true;
}

void await_current_device(void)
{
    struct device *device;
    if ((queues_are_empty() && !checks_streams()) || device_current(&device) != STATUS_OK)
        return;
    device_wait(device);
}
