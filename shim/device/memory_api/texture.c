/* Validates a resource, its view and its sampling once, and reduces them to the engine's `struct
 * texture`. */
#include "shim/device/memory_api/texture.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "shim/device/handle.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/storage.h"
#include "shim/device/properties.h"
#include "shim/device/stream/queue.h"

_Static_assert(STORAGE_ALIGNMENT % TEXTURE_ALIGNMENT == 0, "any allocation can back a texture");

static const enum handle_kind handle_kinds[] = {
    [OBJECT_TEXTURE] = HANDLE_TEXTURE,
    [OBJECT_SURFACE] = HANDLE_SURFACE,
};

/* Resources. */

static enum status describe_memory(const struct resource *resource, struct texture *texture)
{
    if (!format_is_valid(resource->format))
        return STATUS_INVALID_CHANNELS;
    size_t width = resource->width, height = 1, pitch = 0, texel = texel_bytes(resource->format);
    if (resource->kind == RESOURCE_LINEAR) {
        width /= texel;
        REQUIRE_VALID(width <= MAX_LINEAR_TEXTURE_WIDTH);
    } else {
        height = resource->height;
        pitch = resource->pitch;
        REQUIRE_VALID(width <= MAX_TEXTURE_WIDTH && height <= MAX_PITCHED_TEXTURE_HEIGHT);
        REQUIRE_VALID(width * texel <= pitch && pitch <= MAX_TEXTURE_PITCH &&
                      pitch % TEXTURE_PITCH_ALIGNMENT == 0);
    }
    REQUIRE_VALID(width && height && (uintptr_t)resource->target % TEXTURE_ALIGNMENT == 0);
    REQUIRE_VALID(memory_locate(resource->target, texel, &(struct allocation){0}) ==
                  PLACE_ALLOCATED);
    *texture = (struct texture){
        .format = resource->format,
        .layers = 1,
        .level_count = 1,
        .levels = {{backing_of((uintptr_t)resource->target),
                    {(uint32_t)width, (uint32_t)height, 1},
                    (uint32_t)pitch}},
    };
    return STATUS_OK;
}

static enum status describe_arrays(const struct device *device, void *const *handles,
                                   unsigned count, struct texture *texture)
{
    for (unsigned level = 0; level < count; level++) {
        const struct array *array;
        TRY(array_enter(handles[level], &array));
        REQUIRE_VALID(array->device == device);
        const struct array_shape *shape = &array->shape;
        texture->format = shape->format;
        texture->is_layered = shape->flags & ARRAY_LAYERED;
        texture->is_cube = shape->flags & ARRAY_CUBE;
        uint32_t slices = (uint32_t)MAX(shape->depth, 1);
        texture->layers = texture->is_layered || texture->is_cube ? slices : 1;
        texture->levels[level] = (struct texture_level){
            backing_of((uintptr_t)array->texels.start),
            {(uint32_t)shape->width, (uint32_t)MAX(shape->height, 1), slices / texture->layers},
            (uint32_t)array->texels.row_pitch,
            array->texels.slice_pitch,
        };
    }
    texture->level_count = count;
    return STATUS_OK;
}

static enum status describe_resource(const struct device *device, const struct resource *resource,
                                     struct texture *texture)
{
    const struct mipmap *mipmap;
    switch (resource->kind) {
    case RESOURCE_ARRAY: return describe_arrays(device, &resource->target, 1, texture);
    case RESOURCE_MIPMAP:
        TRY(mipmap_enter(resource->target, &mipmap));
        texture->is_mipmapped = true;
        return describe_arrays(device, mipmap->levels, mipmap->level_count, texture);
    case RESOURCE_LINEAR:
    case RESOURCE_PITCHED: return describe_memory(resource, texture);
    }
    return STATUS_INVALID_VALUE;
}

/* Views. */

/* Decodes the format of a view. CUDA numbers each of these types with 1, 2 and 4 channels in
 * turn. */
static struct texel_format view_format(unsigned number)
{
    static const struct texel_format types[] = {
        {CHANNEL_UNSIGNED, .bits = 8},  {CHANNEL_SIGNED, .bits = 8},
        {CHANNEL_UNSIGNED, .bits = 16}, {CHANNEL_SIGNED, .bits = 16},
        {CHANNEL_UNSIGNED, .bits = 32}, {CHANNEL_SIGNED, .bits = 32},
        {CHANNEL_FLOAT, .bits = 16},    {CHANNEL_FLOAT, .bits = 32},
    };
    struct texel_format format = types[(number - 1) / 3];
    format.channels = 1U << (number - 1) % 3;
    return format;
}

static enum status apply_view(const struct resource_view *view, struct texture *texture)
{
    const uint32_t *size = texture->levels->size;
    REQUIRE_VALID(view->format < FIRST_COMPRESSED_VIEW);
    struct texel_format format = view->format ? view_format(view->format) : texture->format;
    REQUIRE_VALID(texel_bytes(format) == texel_bytes(texture->format));
    REQUIRE_VALID(view->width == size[0] && MAX(view->height, 1) == size[1] &&
                  MAX(view->depth, 1) == (size_t)size[2] * texture->layers);
    REQUIRE_VALID(view->first_level <= view->last_level && view->last_level < texture->level_count);
    REQUIRE_VALID(view->first_layer <= view->last_layer &&
                  view->last_layer < (texture->is_layered ? texture->layers : 1));

    texture->format = format;
    if (texture->is_layered)
        texture->layers = view->last_layer - view->first_layer + 1;
    texture->level_count = view->last_level - view->first_level + 1;
    for (unsigned i = 0; i < texture->level_count; i++) {
        struct texture_level *level = &texture->levels[i];
        *level = texture->levels[view->first_level + i];
        level->texels += view->first_layer * level->slice_pitch;
    }
    REQUIRE_VALID(!texture->is_cube ||
                  (view->first_layer % CUBE_FACES == 0 && texture->layers % CUBE_FACES == 0));
    return STATUS_OK;
}

/* Sampling. */

static enum status apply_sampling(const struct sampling_request *request, enum resource_kind kind,
                                  struct texture *texture)
{
    struct texel_format *format = &texture->format;
    struct sampler *sampler = &texture->sampler;
    *sampler = request->sampler;
    format->normalized |=
        request->normalizes_integers && format->kind != CHANNEL_FLOAT && format->bits < 32;
    sampler->srgb &= format->normalized && format->kind == CHANNEL_UNSIGNED && format->bits == 8;
    if (kind == RESOURCE_LINEAR) { /* a fetch past either end gives zeros */
        *sampler = (struct sampler){.address = {ADDRESS_BORDER}, .srgb = sampler->srgb};
        return STATUS_OK;
    }
    REQUIRE_VALID(texture->is_cube || !sampler->seamless);
    for (size_t axis = 0; axis < COUNT_OF(sampler->address); axis++) {
        enum address_mode *mode = &sampler->address[axis];
        REQUIRE_VALID(*mode <= ADDRESS_BORDER);
        if (sampler->seamless || (!sampler->normalized_coordinates && *mode != ADDRESS_BORDER))
            *mode = ADDRESS_CLAMP;
    }
    sampler->normalized_coordinates |= texture->is_mipmapped;
    sampler->blends_levels &= texture->is_mipmapped;
    bool blends = sampler->blends_texels || sampler->blends_levels;
    return blends && !reads_as_float(*format) ? STATUS_INVALID_FILTER : STATUS_OK;
}

/* Objects. */

static enum status publish(enum object_kind kind, const struct texture_object *object,
                           unsigned long long *handle)
{
    struct texture_object *copy = xcalloc(1, sizeof *copy);
    *copy = *object;
    *handle = (uintptr_t)handle_create(handle_kinds[kind], copy);
    if (!*handle)
        free(copy);
    return *handle ? STATUS_OK : STATUS_OUT_OF_MEMORY;
}

enum status texture_create(struct device *device, const struct resource *resource,
                           const struct sampling_request *request, const struct resource_view *view,
                           unsigned long long *handle)
{
    struct texture_object object = {.device = device, .resource = *resource, .request = *request};
    TRY(describe_resource(device, resource, &object.texture));
    if (view) {
        REQUIRE_VALID(resource->kind <= RESOURCE_MIPMAP);
        TRY(apply_view(view, &object.texture));
        object.view = *view;
        object.has_view = true;
    }
    TRY(apply_sampling(request, resource->kind, &object.texture));
    return publish(OBJECT_TEXTURE, &object, handle);
}

/* The array need not have the flag ARRAY_SURFACE, since any array's layout suits a surface. */
enum status surface_create(struct device *device, const struct resource *resource,
                           unsigned long long *handle)
{
    struct texture_object object = {.device = device, .resource = *resource};
    REQUIRE_VALID(resource->kind == RESOURCE_ARRAY);
    TRY(describe_resource(device, resource, &object.texture));
    return publish(OBJECT_SURFACE, &object, handle);
}

enum status texture_object_enter(enum object_kind kind, uint64_t handle,
                                 const struct texture_object **object)
{
    TRY(devices_start());
    *object = handle_lookup(handle_kinds[kind], (const void *)handle);
    return *object ? device_sticky_error((*object)->device) : STATUS_INVALID_VALUE;
}

enum status texture_object_destroy(enum object_kind kind, uint64_t handle)
{
    if (!handle)
        return devices_start();
    const struct texture_object *object;
    TRY(texture_object_enter(kind, handle, &object));
    fence_wait(fence_of_device(object->device)); /* a queued kernel may still need it */
    free(handle_revoke(handle_kinds[kind], (const void *)handle));
    return STATUS_OK;
}

static bool object_is_on(const void *object, const void *device)
{
    return ((const struct texture_object *)object)->device == device;
}

void texture_objects_reset(const struct device *device)
{
    for (size_t kind = 0; kind < COUNT_OF(handle_kinds); kind++)
        handle_revoke_all(handle_kinds[kind], object_is_on, device, free);
}

const struct texture *texture_find(const struct device *device, enum object_kind kind,
                                   uint64_t handle)
{
    const struct texture_object *object = handle_lookup(handle_kinds[kind], (const void *)handle);
    return object && object->device == device ? &object->texture : NULL;
}
