/* Texture and surface objects. Each keeps what it was made from, for the program to read back, and
 * the engine's description of it. */
#pragma once

#include "shim/device/memory_api/array.h"

/* Numbered as in CUDA. */
enum resource_kind { RESOURCE_ARRAY, RESOURCE_MIPMAP, RESOURCE_LINEAR, RESOURCE_PITCHED };

struct resource {
    enum resource_kind kind;
    void *target; /* an array's or a mipmap's handle, or else the memory that the rest describes */
    struct texel_format format;
    size_t width; /* in bytes if linear, in texels if pitched */
    size_t height, pitch;
};

/* The sampling that the program asks for. What does not apply to the resource is ignored. */
struct sampling_request {
    struct sampler sampler;
    bool normalizes_integers;
    /* These have no effect: fetches are always isotropic, and trilinear filtering is always
     * exact. */
    unsigned max_anisotropy;
    bool exact_trilinear;
};

/* The block-compressed formats of resource views, which come last in CUDA's numbering. */
enum { FIRST_COMPRESSED_VIEW = 0x19, LAST_COMPRESSED_VIEW = 0x22 };

static inline bool view_is_compressed(unsigned format)
{
    return format >= FIRST_COMPRESSED_VIEW && format <= LAST_COMPRESSED_VIEW;
}

/* A resource view shows part of an array, or shows its texels in another format. */
struct resource_view {
    unsigned format; /* as CUDA numbers them; 0 for the array's own */
    size_t width, height, depth;
    unsigned first_level, last_level, first_layer, last_layer;
};

struct texture_object {
    struct texture texture;
    struct device *device;
    struct resource resource;
    struct sampling_request request;
    struct resource_view view;
    bool has_view;
};

enum object_kind { OBJECT_TEXTURE, OBJECT_SURFACE };

/* `view` may be NULL. */
enum status texture_create(struct device *device, const struct resource *resource,
                           const struct sampling_request *request, const struct resource_view *view,
                           unsigned long long *handle);
enum status surface_create(struct device *device, const struct resource *resource,
                           unsigned long long *handle);

enum status texture_object_enter(enum object_kind kind, uint64_t handle,
                                 const struct texture_object **object);
/* Destroying the null object, which clean-up code often does, is no error. */
enum status texture_object_destroy(enum object_kind kind, uint64_t handle);
void texture_objects_reset(const struct device *device);

/* For a kernel: NULL unless the handle is a live object of that kind on that device. */
const struct texture *texture_find(const struct device *device, enum object_kind kind,
                                   uint64_t handle);
