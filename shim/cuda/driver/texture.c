/* Driver calls that create, describe and destroy texture and surface objects. */
#include "shim/device/memory_api/texture.h"

#include "shim/cuda/driver/array.h"
#include "shim/cuda/driver/common.h"
#include "shim/device/properties.h"
#include "shim/face/refusal.h"

static CUresult read_resource(const CUDA_RESOURCE_DESC *given, struct resource *resource)
{
    REQUIRE(given && !given->flags);
    *resource = (struct resource){.kind = (enum resource_kind)given->resType};
    __auto_type linear = &given->res.linear;
    __auto_type pitched = &given->res.pitch2D;
    switch (given->resType) {
    case CU_RESOURCE_TYPE_ARRAY: resource->target = given->res.array.hArray; return CUDA_SUCCESS;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        resource->target = given->res.mipmap.hMipmappedArray;
        return CUDA_SUCCESS;
    case CU_RESOURCE_TYPE_LINEAR:
        resource->target = pointer_of(linear->devPtr);
        resource->width = linear->sizeInBytes;
        return format_from_driver_type(linear->format, linear->numChannels, &resource->format);
    case CU_RESOURCE_TYPE_PITCH2D:
        resource->target = pointer_of(pitched->devPtr);
        resource->width = pitched->width;
        resource->height = pitched->height;
        resource->pitch = pitched->pitchInBytes;
        return format_from_driver_type(pitched->format, pitched->numChannels, &resource->format);
    }
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult write_resource(CUDA_RESOURCE_DESC *out, enum object_kind kind, uint64_t handle)
{
    const struct texture_object *object;
    TRY(texture_object_enter(kind, handle, &object));
    REQUIRE(out);
    const struct resource *from = &object->resource;
    CUdeviceptr address = address_of(from->target);
    memset(out, 0, sizeof *out);
    out->resType = (CUresourcetype)from->kind;
    switch (from->kind) {
    case RESOURCE_ARRAY: out->res.array.hArray = from->target; break;
    case RESOURCE_MIPMAP: out->res.mipmap.hMipmappedArray = from->target; break;
    case RESOURCE_LINEAR:
        out->res.linear = (__typeof__(out->res.linear)){address, driver_type_of(from->format),
                                                        from->format.channels, from->width};
        break;
    case RESOURCE_PITCHED:
        out->res.pitch2D = (__typeof__(out->res.pitch2D)){address,
                                                          driver_type_of(from->format),
                                                          from->format.channels,
                                                          from->width,
                                                          from->height,
                                                          from->pitch};
        break;
    }
    return CUDA_SUCCESS;
}

static CUresult read_sampling(const CUDA_TEXTURE_DESC *given, struct sampling_request *request)
{
    REQUIRE(given && given->filterMode <= CU_TR_FILTER_MODE_LINEAR);
    REQUIRE(only_flags(given->flags, CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES |
                                         CU_TRSF_SRGB | CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION |
                                         CU_TRSF_SEAMLESS_CUBEMAP));
    *request = (struct sampling_request){
        .sampler.normalized_coordinates = given->flags & CU_TRSF_NORMALIZED_COORDINATES,
        .sampler.blends_texels = given->filterMode == CU_TR_FILTER_MODE_LINEAR,
        .sampler.blends_levels = given->mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR,
        .sampler.seamless = given->flags & CU_TRSF_SEAMLESS_CUBEMAP,
        .sampler.srgb = given->flags & CU_TRSF_SRGB,
        .sampler.level_bias = given->mipmapLevelBias,
        .sampler.min_level = given->minMipmapLevelClamp,
        .sampler.max_level = given->maxMipmapLevelClamp,
        .normalizes_integers = !(given->flags & CU_TRSF_READ_AS_INTEGER),
        .max_anisotropy = given->maxAnisotropy,
        .exact_trilinear = given->flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION,
    };
    memcpy(request->sampler.address, given->addressMode, sizeof given->addressMode);
    memcpy(request->sampler.border, given->borderColor, sizeof given->borderColor);
    return CUDA_SUCCESS;
}

CUresult drv_cuTexObjectCreate(CUtexObject *texture, const CUDA_RESOURCE_DESC *given,
                               const CUDA_TEXTURE_DESC *sampling,
                               const CUDA_RESOURCE_VIEW_DESC *view)
{
    struct device *device;
    struct resource resource;
    struct sampling_request request;
    TRY(driver_device(&device));
    REQUIRE(texture);
    TRY(read_resource(given, &resource));
    TRY(read_sampling(sampling, &request));
    if (!view)
        return result_of(texture_create(device, &resource, &request, NULL, texture));
    if (view_is_compressed(view->format))
        return refuse_work(CUDA_ERROR_NOT_SUPPORTED, "a block-compressed resource view");
    struct resource_view part = {
        view->format,           view->width,           view->height,     view->depth,
        view->firstMipmapLevel, view->lastMipmapLevel, view->firstLayer, view->lastLayer,
    };
    return result_of(texture_create(device, &resource, &request, &part, texture));
}

CUresult drv_cuTexObjectDestroy(CUtexObject texture)
{
    return result_of(texture_object_destroy(OBJECT_TEXTURE, texture));
}

CUresult drv_cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject texture)
{
    return write_resource(resource, OBJECT_TEXTURE, texture);
}

CUresult drv_cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *out, CUtexObject texture)
{
    const struct texture_object *object;
    TRY(texture_object_enter(OBJECT_TEXTURE, texture, &object));
    REQUIRE(out);
    const struct sampling_request *request = &object->request;
    const struct sampler *sampler = &request->sampler;
    *out = (CUDA_TEXTURE_DESC){
        .filterMode = sampler->blends_texels,
        .flags = (request->normalizes_integers ? 0 : CU_TRSF_READ_AS_INTEGER) |
                 (sampler->normalized_coordinates ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
                 (sampler->srgb ? CU_TRSF_SRGB : 0) |
                 (request->exact_trilinear ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0) |
                 (sampler->seamless ? CU_TRSF_SEAMLESS_CUBEMAP : 0),
        .maxAnisotropy = request->max_anisotropy,
        .mipmapFilterMode = sampler->blends_levels,
        .mipmapLevelBias = sampler->level_bias,
        .minMipmapLevelClamp = sampler->min_level,
        .maxMipmapLevelClamp = sampler->max_level,
    };
    memcpy(out->addressMode, sampler->address, sizeof out->addressMode);
    memcpy(out->borderColor, sampler->border, sizeof out->borderColor);
    return CUDA_SUCCESS;
}

CUresult drv_cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *out, CUtexObject texture)
{
    const struct texture_object *object;
    TRY(texture_object_enter(OBJECT_TEXTURE, texture, &object));
    REQUIRE(out && object->has_view);
    const struct resource_view *view = &object->view;
    *out = (CUDA_RESOURCE_VIEW_DESC){
        view->format,      view->width,      view->height,      view->depth,
        view->first_level, view->last_level, view->first_layer, .lastLayer = view->last_layer,
    };
    return CUDA_SUCCESS;
}

CUresult drv_cuDeviceGetTexture1DLinearMaxWidth(size_t *width, CUarray_format type,
                                                unsigned channels, CUdevice ordinal)
{
    TRY(device_get(ordinal, &(struct device *){0}));
    REQUIRE(width);
    TRY(format_from_driver_type(type, channels, &(struct texel_format){0}));
    *width = MAX_LINEAR_TEXTURE_WIDTH;
    return CUDA_SUCCESS;
}

CUresult drv_cuSurfObjectCreate(CUsurfObject *surface, const CUDA_RESOURCE_DESC *given)
{
    struct device *device;
    struct resource resource;
    TRY(driver_device(&device));
    REQUIRE(surface);
    TRY(read_resource(given, &resource));
    return result_of(surface_create(device, &resource, surface));
}

CUresult drv_cuSurfObjectDestroy(CUsurfObject surface)
{
    return result_of(texture_object_destroy(OBJECT_SURFACE, surface));
}

CUresult drv_cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject surface)
{
    return write_resource(resource, OBJECT_SURFACE, surface);
}
