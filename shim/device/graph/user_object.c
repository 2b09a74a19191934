/* User objects: counted references to the program's resources. Graphs hold them by handle, so a
 * program that releases more than it owns cannot make us touch a dead object. */
#include <limits.h>
#include <stdatomic.h>

#include "shim/device/graph/internal.h"
#include "shim/device/handle.h"

enum { NO_DESTRUCTOR_SYNC = 1, MOVE_REFERENCES = 1 };

struct user_object {
    _Atomic uint64_t references;
    void (*destroy)(void *data);
    void *data;
};

static bool is_valid_count(unsigned count)
{
    return count && count <= INT_MAX;
}

enum status user_object_create(user_object_handle *handle, void *data, void (*destroy)(void *data),
                               unsigned references, unsigned flags)
{
    REQUIRE_VALID(handle && destroy && is_valid_count(references) && flags == NO_DESTRUCTOR_SYNC);
    TRY(devices_start());
    struct user_object *object = xcalloc(1, sizeof *object);
    *object = (struct user_object){references, destroy, data};
    *handle = handle_create(HANDLE_USER_OBJECT, object);
    return STATUS_OK;
}

static enum status retain(user_object_handle handle, uint64_t count)
{
    struct user_object *object = handle_lookup(HANDLE_USER_OBJECT, handle);
    REQUIRE_VALID(object);
    object->references += count;
    return STATUS_OK;
}

static enum status release(user_object_handle handle, uint64_t count)
{
    struct user_object *object = handle_lookup(HANDLE_USER_OBJECT, handle);
    REQUIRE_VALID(object && count <= object->references);
    if (atomic_fetch_sub(&object->references, count) == count) {
        handle_revoke(HANDLE_USER_OBJECT, handle);
        object->destroy(object->data);
        free(object);
    }
    return STATUS_OK;
}

enum status user_object_retain(user_object_handle handle, unsigned count)
{
    REQUIRE_VALID(is_valid_count(count));
    TRY(devices_start());
    return retain(handle, count);
}

enum status user_object_release(user_object_handle handle, unsigned count)
{
    REQUIRE_VALID(is_valid_count(count));
    TRY(devices_start());
    return release(handle, count);
}

static struct user_reference *find_reference(struct graph *graph, user_object_handle handle)
{
    struct map *index = &graph->user_references;
    for (size_t i = index->count; i < graph->user_objects.count; i++)
        map_set(index, (uintptr_t)graph->user_objects.items[i].object, (void *)(i + 1));
    uintptr_t number = (uintptr_t)map_get(index, (uintptr_t)handle);
    return number ? &graph->user_objects.items[number - 1] : NULL;
}

enum status graph_retain_user_object(graph_handle graph, user_object_handle handle, unsigned count,
                                     unsigned flags)
{
    struct graph *owner;
    REQUIRE_VALID(is_valid_count(count) && !(flags & ~MOVE_REFERENCES));
    TRY(graph_enter(graph, &owner));
    TRY(retain(handle, flags & MOVE_REFERENCES ? 0 : count));
    struct user_reference *reference = find_reference(owner, handle);
    if (!reference)
        reference = VEC_PUSH(&owner->user_objects, (struct user_reference){.object = handle});
    reference->count += count;
    return STATUS_OK;
}

enum status graph_release_user_object(graph_handle graph, user_object_handle handle, unsigned count)
{
    struct graph *owner;
    TRY(graph_enter(graph, &owner));
    struct user_reference *reference = find_reference(owner, handle);
    REQUIRE_VALID(is_valid_count(count) && reference && count <= reference->count);
    reference->count -= count;
    return release(handle, count);
}

static bool has_body_with_user_objects(struct graph_node *node, void *key UNUSED)
{
    VEC_EACH (body, &node->action.bodies)
        if ((*body)->user_objects.count)
            return true;
    return false;
}

bool graph_has_user_objects(const struct graph *graph)
{
    return graph->user_objects.count || graph_search(graph, has_body_with_user_objects, NULL);
}

void user_objects_copy(struct graph *to, const struct graph *from)
{
    VEC_EACH (reference, &from->user_objects)
        if (reference->count && retain(reference->object, reference->count) == STATUS_OK)
            VEC_PUSH(&to->user_objects, *reference);
}

void user_objects_release(struct graph *graph)
{
    VEC_EACH (reference, &graph->user_objects)
        release(reference->object, reference->count);
    VEC_FREE(&graph->user_objects);
    map_free(&graph->user_references);
}
