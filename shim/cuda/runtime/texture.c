/* Runtime calls that create, describe and destroy texture and surface objects. */
#include "shim/device/memory_api/texture.h"

#include "shim/cuda/runtime/channel.h"
#include "shim/cuda/runtime/common.h"
#include "shim/device/enter.h"
#include "shim/device/properties.h"
#include "shim/face/refusal.h"

static cudaError_t read_resource(const struct cudaResourceDesc *given, struct resource *resource)
{
    REQUIRE(given);
    *resource = (struct resource){.kind = (enum resource_kind)given->resType};
    switch (given->resType) {
    case cudaResourceTypeArray: resource->target = given->res.array.array; return cudaSuccess;
    case cudaResourceTypeMipmappedArray:
        resource->target = given->res.mipmap.mipmap;
        return cudaSuccess;
    case cudaResourceTypeLinear:
        resource->target = given->res.linear.devPtr;
        resource->width = given->res.linear.sizeInBytes;
        return format_from_channels(&given->res.linear.desc, &resource->format);
    case cudaResourceTypePitch2D:
        resource->target = given->res.pitch2D.devPtr;
        resource->width = given->res.pitch2D.width;
        resource->height = given->res.pitch2D.height;
        resource->pitch = given->res.pitch2D.pitchInBytes;
        return format_from_channels(&given->res.pitch2D.desc, &resource->format);
    }
    return cudaErrorInvalidValue;
}

static cudaError_t write_resource(struct cudaResourceDesc *out, enum object_kind kind,
                                  uint64_t handle)
{
    const struct texture_object *object;
    TRY(texture_object_enter(kind, handle, &object));
    REQUIRE(out);
    const struct resource *resource = &object->resource;
    memset(out, 0, sizeof *out);
    out->resType = (enum cudaResourceType)resource->kind;
    switch (resource->kind) {
    case RESOURCE_ARRAY: out->res.array.array = resource->target; break;
    case RESOURCE_MIPMAP: out->res.mipmap.mipmap = resource->target; break;
    case RESOURCE_LINEAR:
        out->res.linear = (__typeof__(out->res.linear)){
            resource->target, channels_from_format(resource->format), resource->width};
        break;
    case RESOURCE_PITCHED:
        out->res.pitch2D =
            (__typeof__(out->res.pitch2D)){resource->target, channels_from_format(resource->format),
                                           resource->width, resource->height, resource->pitch};
        break;
    }
    return cudaSuccess;
}

static cudaError_t read_sampling(const struct cudaTextureDesc *given,
                                 struct sampling_request *request)
{
    REQUIRE(given && given->readMode <= cudaReadModeNormalizedFloat);
    REQUIRE(given->filterMode <= cudaFilterModeLinear);
    *request = (struct sampling_request){
        .sampler.normalized_coordinates = given->normalizedCoords,
        .sampler.blends_texels = given->filterMode == cudaFilterModeLinear,
        .sampler.blends_levels = given->mipmapFilterMode == cudaFilterModeLinear,
        .sampler.seamless = given->seamlessCubemap,
        .sampler.srgb = given->sRGB,
        .sampler.level_bias = given->mipmapLevelBias,
        .sampler.min_level = given->minMipmapLevelClamp,
        .sampler.max_level = given->maxMipmapLevelClamp,
        .normalizes_integers = given->readMode == cudaReadModeNormalizedFloat,
        .max_anisotropy = given->maxAnisotropy,
        .exact_trilinear = given->disableTrilinearOptimization,
    };
    memcpy(request->sampler.address, given->addressMode, sizeof given->addressMode);
    memcpy(request->sampler.border, given->borderColor, sizeof given->borderColor);
    return cudaSuccess;
}

cudaError_t rt_cudaCreateTextureObject(cudaTextureObject_t *texture,
                                       const struct cudaResourceDesc *given,
                                       const struct cudaTextureDesc *sampling,
                                       const struct cudaResourceViewDesc *view)
{
    struct device *device;
    struct resource resource;
    struct sampling_request request;
    TRY(device_enter(&device));
    REQUIRE(texture);
    TRY(read_resource(given, &resource));
    TRY(read_sampling(sampling, &request));
    if (!view)
        return result_of(texture_create(device, &resource, &request, NULL, texture));
    if (view_is_compressed(view->format))
        return refuse_work(cudaErrorNotSupported, "a block-compressed resource view");
    struct resource_view part = {
        view->format,           view->width,           view->height,     view->depth,
        view->firstMipmapLevel, view->lastMipmapLevel, view->firstLayer, view->lastLayer,
    };
    return result_of(texture_create(device, &resource, &request, &part, texture));
}

cudaError_t rt_cudaDestroyTextureObject(cudaTextureObject_t texture)
{
    return result_of(texture_object_destroy(OBJECT_TEXTURE, texture));
}

cudaError_t rt_cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *resource,
                                                cudaTextureObject_t texture)
{
    return write_resource(resource, OBJECT_TEXTURE, texture);
}

cudaError_t rt_cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *out,
                                               cudaTextureObject_t texture)
{
    const struct texture_object *object;
    TRY(texture_object_enter(OBJECT_TEXTURE, texture, &object));
    REQUIRE(out);
    const struct sampler *sampler = &object->request.sampler;
    *out = (struct cudaTextureDesc){
        .filterMode = sampler->blends_texels,
        .readMode = object->request.normalizes_integers,
        .sRGB = sampler->srgb,
        .normalizedCoords = sampler->normalized_coordinates,
        .maxAnisotropy = object->request.max_anisotropy,
        .mipmapFilterMode = sampler->blends_levels,
        .mipmapLevelBias = sampler->level_bias,
        .minMipmapLevelClamp = sampler->min_level,
        .maxMipmapLevelClamp = sampler->max_level,
        .disableTrilinearOptimization = object->request.exact_trilinear,
        .seamlessCubemap = sampler->seamless,
    };
    memcpy(out->addressMode, sampler->address, sizeof out->addressMode);
    memcpy(out->borderColor, sampler->border, sizeof out->borderColor);
    return cudaSuccess;
}

cudaError_t rt_cudaGetTextureObjectResourceViewDesc(struct cudaResourceViewDesc *out,
                                                    cudaTextureObject_t texture)
{
    const struct texture_object *object;
    TRY(texture_object_enter(OBJECT_TEXTURE, texture, &object));
    REQUIRE(out && object->has_view);
    const struct resource_view *view = &object->view;
    *out = (struct cudaResourceViewDesc){
        view->format,      view->width,      view->height,      view->depth,
        view->first_level, view->last_level, view->first_layer, .lastLayer = view->last_layer,
    };
    return cudaSuccess;
}

cudaError_t rt_cudaDeviceGetTexture1DLinearMaxWidth(size_t *width,
                                                    const struct cudaChannelFormatDesc *channels,
                                                    int ordinal)
{
    TRY(device_get(ordinal, &(struct device *){0}));
    REQUIRE(width);
    TRY(format_from_channels(channels, &(struct texel_format){0}));
    *width = MAX_LINEAR_TEXTURE_WIDTH;
    return cudaSuccess;
}

cudaError_t rt_cudaCreateSurfaceObject(cudaSurfaceObject_t *surface,
                                       const struct cudaResourceDesc *given)
{
    struct device *device;
    struct resource resource;
    TRY(device_enter(&device));
    REQUIRE(surface);
    TRY(read_resource(given, &resource));
    return result_of(surface_create(device, &resource, surface));
}

cudaError_t rt_cudaDestroySurfaceObject(cudaSurfaceObject_t surface)
{
    return result_of(texture_object_destroy(OBJECT_SURFACE, surface));
}

cudaError_t rt_cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *resource,
                                                cudaSurfaceObject_t surface)
{
    return write_resource(resource, OBJECT_SURFACE, surface);
}
