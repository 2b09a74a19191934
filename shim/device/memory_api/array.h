/* CUDA arrays and mipmapped arrays: device memory that programs reach only through copies, textures
 * and surfaces. An array's rows and slices follow one another without gaps. */
#pragma once

#include "engine/texture.h"
#include "shim/device/stream/command.h"

/* Numbered as in CUDA. */
enum array_flags {
    ARRAY_LAYERED = 0x1,
    ARRAY_SURFACE = 0x2,
    ARRAY_CUBE = 0x4,
    ARRAY_GATHER = 0x8,
    ARRAY_DEPTH_TEXTURE = 0x10,
    ARRAY_COLOR_ATTACHMENT = 0x20,
    ARRAY_DEFERRED = 0x80, /* it has only addresses, until the program maps memory to them */
};

enum { ARRAY_TILE_BYTES = 64 << 10 };

/* In texels. A dimension that the array lacks is 0, and layers and faces count as depth. */
struct array_shape {
    size_t width, height, depth;
    struct texel_format format;
    unsigned flags;
};

struct array {
    struct device *device;
    struct array_shape shape;
    struct pitched texels;
    bool in_mipmap;
    /* The bytes of address space that a deferred array holds. In a mipmap, the first level holds
     * those of all the levels. */
    size_t span;
    bool mapped;
};

struct mipmap {
    struct device *device;
    unsigned level_count;
    void *levels[MAX_TEXTURE_LEVELS]; /* handles of arrays */
};

/* A position in an array, in bytes, rows and slices. */
struct corner {
    size_t x, y, z;
};

bool format_is_valid(struct texel_format format);

/* Both APIs list the normalized formats of 8 and 16 bits by sign, then size, then channels. */
static inline unsigned normalized_format_index(struct texel_format format)
{
    return 6 * (format.kind == CHANNEL_SIGNED) + 3 * (format.bits == 16) + format.channels / 2;
}

enum status array_create(struct device *device, const struct array_shape *shape, void **handle);
enum status array_enter(const void *handle, const struct array **array);
enum status array_destroy(const void *handle);

/* These map physical memory to a deferred array, and unmap it. The array must have a span.
 * `physical` is a handle. */
enum status array_map(const void *handle, const void *physical, size_t offset);
enum status array_unmap(const void *handle);

/* `level_count` is clamped to the number of levels that the shape can have. */
enum status mipmap_create(struct device *device, const struct array_shape *shape,
                          unsigned level_count, void **handle);
enum status mipmap_enter(const void *handle, const struct mipmap **mipmap);
enum status mipmap_level(const void *handle, unsigned level, void **array);
enum status mipmap_destroy(const void *handle);

void arrays_reset(const struct device *device);

/* Finds where one end of a copy lies. The box must be of whole texels, and within the array. */
enum status array_place(const void *handle, struct corner corner, struct box box,
                        struct pitched *place);
/* array_place() for plain bytes of the first slice, which may run on from one row into the next. */
enum status array_span(const void *handle, struct corner corner, size_t size, void **start);
