/* Checks arrays' shapes against the device's limits, and stores their texels as plain rows in
 * device memory. */
#include "shim/device/memory_api/array.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "shim/device/handle.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/storage.h"
#include "shim/device/memory/virtual.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/device/properties.h"
#include "shim/device/stream/capture_rules.h"
#include "shim/device/stream/device_sync.h"

enum { KNOWN_FLAGS = (2 * ARRAY_COLOR_ATTACHMENT - 1) | ARRAY_DEFERRED };

bool format_is_valid(struct texel_format format)
{
    if (format.channels != 1 && format.channels != 2 && format.channels != 4)
        return false;
    switch (format.bits) {
    case 8: return format.kind != CHANNEL_FLOAT;
    case 10: return format.kind == CHANNEL_UNSIGNED && format.normalized && format.channels == 4;
    case 16: return true;
    case 32: return !format.normalized;
    default: return false;
    }
}

static bool is_volume(const struct array_shape *shape)
{
    return shape->depth && !(shape->flags & (ARRAY_LAYERED | ARRAY_CUBE));
}

static bool is_within(const struct array_shape *shape, size_t width, size_t height, size_t depth)
{
    return shape->width <= width && shape->height <= height && shape->depth <= depth;
}

static bool shape_is_valid(const struct array_shape *shape, bool mipmapped)
{
    unsigned flags = shape->flags;
    bool is_plane = shape->height && !shape->depth;
    if (!shape->width || flags & ~KNOWN_FLAGS || (flags & ARRAY_GATHER && !is_plane))
        return false;
    if (flags & ARRAY_CUBE && (shape->width != shape->height || shape->depth % CUBE_FACES))
        return false;
    if (flags & (ARRAY_LAYERED | ARRAY_CUBE))
        return shape->depth && is_within(shape, MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE,
                                         flags & ARRAY_LAYERED ? MAX_TEXTURE_LAYERS : CUBE_FACES);
    if (shape->depth)
        return shape->height &&
               (is_within(shape, MAX_VOLUME_SIDE, MAX_VOLUME_SIDE, MAX_VOLUME_SIDE) ||
                (!(flags & ARRAY_SURFACE) &&
                 is_within(shape, MAX_VOLUME_SIDE / 2, MAX_VOLUME_SIDE / 2, MAX_TEXTURE_SIDE)));
    if (mipmapped || flags & ARRAY_GATHER || (flags & ARRAY_SURFACE && !is_plane))
        return is_within(shape, MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE, 0);
    return is_within(shape, MAX_TEXTURE_WIDTH, MAX_TEXTURE_HEIGHT, 0);
}

static enum status check_shape(const struct array_shape *shape, bool mipmapped)
{
    if (!format_is_valid(shape->format))
        return STATUS_INVALID_CHANNELS;
    return shape_is_valid(shape, mipmapped) ? STATUS_OK : STATUS_INVALID_VALUE;
}

static struct box bytes_of(const struct array_shape *shape)
{
    return (struct box){shape->width * texel_bytes(shape->format), MAX(shape->height, 1),
                        MAX(shape->depth, 1)};
}

static size_t size_of(const struct array_shape *shape)
{
    struct box box = bytes_of(shape);
    return box.width * box.height * box.depth;
}

static size_t halve(size_t side)
{
    return side > 1 ? side / 2 : side;
}

static struct array_shape next_level(struct array_shape shape)
{
    shape.depth = is_volume(&shape) ? halve(shape.depth) : shape.depth;
    shape.width = halve(shape.width);
    shape.height = halve(shape.height);
    return shape;
}

static void free_array(void *object)
{
    struct array *array = object;
    if (!array)
        return;
    if (array->mapped || !(array->shape.flags & ARRAY_DEFERRED))
        memory_free_internal(array->texels.start);
    if (array->span)
        storage_give_addresses((uintptr_t)array->texels.start, array->span);
    free(array);
}

static size_t span_of(struct array_shape shape, unsigned level_count)
{
    size_t span = 0;
    for (; level_count--; shape = next_level(shape))
        span += align_up(size_of(&shape), STORAGE_ALIGNMENT);
    return align_up(span, ARRAY_TILE_BYTES);
}

/* Allocates the array's texels. A deferred array gets only the address `next`. */
static enum status give_texels(struct array *array, uintptr_t next)
{
    struct allocation memory = {(void *)next, size_of(&array->shape),  MEMORY_DEVICE,
                                OWNER_DEVICE, .device = array->device, .is_array = true};
    if (!(array->shape.flags & ARRAY_DEFERRED))
        TRY(memory_allocate(&memory));
    struct box box = bytes_of(&array->shape);
    array->texels = (struct pitched){memory.start, box.width, box.width * box.height};
    return STATUS_OK;
}

/* After a failure, the caller frees the levels that have handles. */
static enum status allocate_levels(struct device *device, struct array_shape shape,
                                   unsigned level_count, bool in_mipmap, void **handles)
{
    size_t span = shape.flags & ARRAY_DEFERRED ? span_of(shape, level_count) : 0;
    uintptr_t next = span ? storage_take_addresses(span) : 0;
    if (span && !next)
        return STATUS_OUT_OF_MEMORY;
    for (unsigned level = 0; level < level_count; level++, shape = next_level(shape)) {
        struct array array = {device, shape, .in_mipmap = in_mipmap, .span = level ? 0 : span};
        TRY(give_texels(&array, next));
        next += align_up(size_of(&shape), STORAGE_ALIGNMENT);
        struct array *kept = memcpy(xcalloc(1, sizeof array), &array, sizeof array);
        handles[level] = handle_create(HANDLE_ARRAY, kept);
        if (!handles[level]) {
            free_array(kept);
            return STATUS_OUT_OF_MEMORY;
        }
    }
    return STATUS_OK;
}

enum status array_create(struct device *device, const struct array_shape *shape, void **handle)
{
    TRY(check_shape(shape, false));
    TRY(capture_forbid_unsafe_call());
    return allocate_levels(device, *shape, 1, false, handle);
}

enum status array_enter(const void *handle, const struct array **array)
{
    TRY(devices_start());
    *array = handle_lookup(HANDLE_ARRAY, handle);
    return *array ? device_sticky_error((*array)->device) : STATUS_INVALID_HANDLE;
}

enum status array_destroy(const void *handle)
{
    const struct array *array;
    TRY(array_enter(handle, &array));
    if (array->in_mipmap)
        return STATUS_INVALID_VALUE;
    TRY(capture_forbid_unsafe_call());
    TRY(device_synchronize(array->device));
    free_array(handle_revoke(HANDLE_ARRAY, handle));
    return STATUS_OK;
}

enum status array_unmap(const void *handle)
{
    struct array *array = handle_lookup(HANDLE_ARRAY, handle);
    REQUIRE_VALID(array && array->span);
    if (array->mapped)
        memory_free_internal(array->texels.start);
    array->mapped = false;
    bool dropped = storage_drop_pages((uintptr_t)array->texels.start, array->span);
    return dropped ? STATUS_OK : STATUS_OUT_OF_MEMORY;
}

enum status array_map(const void *handle, const void *physical, size_t offset)
{
    struct array *array = handle_lookup(HANDLE_ARRAY, handle);
    REQUIRE_VALID(array && array->span);
    TRY(physical_map_over(physical, offset, array->span, (uintptr_t)array->texels.start));
    if (!array->mapped)
        memory_add_existing(&(struct allocation){array->texels.start, array->span, MEMORY_DEVICE,
                                                 OWNER_MAPPING, .device = array->device});
    array->mapped = true;
    return STATUS_OK;
}

/* Mipmaps. */

static unsigned most_levels(const struct array_shape *shape)
{
    size_t sides = shape->width | shape->height | (is_volume(shape) ? shape->depth : 0);
    return 64 - (unsigned)__builtin_clzll(sides);
}

static void free_mipmap(struct mipmap *mipmap)
{
    for (unsigned level = 0; mipmap && level < mipmap->level_count; level++)
        free_array(handle_revoke(HANDLE_ARRAY, mipmap->levels[level]));
    free(mipmap);
}

enum status mipmap_create(struct device *device, const struct array_shape *shape,
                          unsigned level_count, void **handle)
{
    TRY(check_shape(shape, true));
    TRY(capture_forbid_unsafe_call());
    struct mipmap *mipmap = xcalloc(1, sizeof *mipmap);
    mipmap->device = device;
    mipmap->level_count = MIN(MAX(level_count, 1), most_levels(shape));
    if (allocate_levels(device, *shape, mipmap->level_count, true, mipmap->levels) == STATUS_OK) {
        *handle = handle_create(HANDLE_MIPMAP, mipmap);
        if (*handle)
            return STATUS_OK;
    }
    free_mipmap(mipmap);
    return STATUS_OUT_OF_MEMORY;
}

enum status mipmap_enter(const void *handle, const struct mipmap **mipmap)
{
    TRY(devices_start());
    *mipmap = handle_lookup(HANDLE_MIPMAP, handle);
    return *mipmap ? device_sticky_error((*mipmap)->device) : STATUS_INVALID_HANDLE;
}

enum status mipmap_level(const void *handle, unsigned level, void **array)
{
    const struct mipmap *mipmap;
    TRY(mipmap_enter(handle, &mipmap));
    if (level >= mipmap->level_count)
        return STATUS_INVALID_VALUE;
    *array = mipmap->levels[level];
    return STATUS_OK;
}

enum status mipmap_destroy(const void *handle)
{
    const struct mipmap *mipmap;
    TRY(mipmap_enter(handle, &mipmap));
    TRY(capture_forbid_unsafe_call());
    TRY(device_synchronize(mipmap->device));
    free_mipmap(handle_revoke(HANDLE_MIPMAP, handle));
    return STATUS_OK;
}

static bool array_is_on(const void *array, const void *device)
{
    return ((const struct array *)array)->device == device;
}

static bool mipmap_is_on(const void *mipmap, const void *device)
{
    return ((const struct mipmap *)mipmap)->device == device;
}

void arrays_reset(const struct device *device)
{
    handle_revoke_all(HANDLE_MIPMAP, mipmap_is_on, device, free);
    /* Including the mipmaps' levels. */
    handle_revoke_all(HANDLE_ARRAY, array_is_on, device, free_array);
}

/* Copies. */

enum status array_place(const void *handle, struct corner corner, struct box box,
                        struct pitched *place)
{
    const struct array *array;
    TRY(array_enter(handle, &array));
    struct box whole = bytes_of(&array->shape);
    if (!range_fits(corner.x, box.width, whole.width) ||
        !range_fits(corner.y, box.height, whole.height) ||
        !range_fits(corner.z, box.depth, whole.depth) ||
        (corner.x | box.width) % texel_bytes(array->shape.format))
        return STATUS_INVALID_VALUE;
    *place = array->texels;
    place->start += corner.z * place->slice_pitch + corner.y * place->row_pitch + corner.x;
    return STATUS_OK;
}

enum status array_span(const void *handle, struct corner corner, size_t size, void **start)
{
    struct pitched place;
    TRY(array_place(handle, corner, (struct box){0, 1, 1}, &place));
    if (!range_fits(corner.y * place.row_pitch + corner.x, size, place.slice_pitch))
        return STATUS_INVALID_VALUE;
    *start = place.start;
    return STATUS_OK;
}
