/* Runtime calls that copy and fill memory (cudaMemcpy* and cudaMemset*). Each becomes a copy or
 * fill of a three-dimensional box in pitched memory. The blocking calls use the default stream. */
#include "shim/cuda/runtime/common.h"
#include "shim/device/memory/observer.h"
#include "shim/device/memory_api/array.h"
#include "shim/device/properties.h"
#include "shim/device/transfer/copy_fill.h"

enum { ASYNCHRONOUS = 0, BLOCKING = COPY_AND_WAIT };

static cudaError_t copy_box(const struct copy_command *copy, enum cudaMemcpyKind kind,
                            cudaStream_t handle, unsigned mode)
{
    static const unsigned device_ends[] = {
        [cudaMemcpyHostToHost] = 0,
        [cudaMemcpyHostToDevice] = COPY_TO_DEVICE,
        [cudaMemcpyDeviceToHost] = COPY_FROM_DEVICE,
        [cudaMemcpyDeviceToDevice] = COPY_TO_DEVICE | COPY_FROM_DEVICE,
        [cudaMemcpyDefault] = 0,
    };
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    if (kind >= COUNT_OF(device_ends))
        return cudaErrorInvalidMemcpyDirection;
    return result_of(copy_submit(stream, copy, device_ends[kind] | mode));
}

/* The limits on a pitch hold even for one row. */
static cudaError_t copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                           size_t width, size_t height, enum cudaMemcpyKind kind,
                           cudaStream_t stream, unsigned mode)
{
    struct copy_command copy = {
        .to = {.start = to, .row_pitch = to_pitch},
        .from = {.start = (char *)from, .row_pitch = from_pitch},
        .box = {width, height, 1},
    };
    if (width && height &&
        (width > MIN(to_pitch, from_pitch) || to_pitch > MAX_PITCH || from_pitch > MAX_PITCH))
        return cudaErrorInvalidPitchValue;
    return copy_box(&copy, kind, stream, mode);
}

static cudaError_t copy_1d(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                           cudaStream_t stream, unsigned mode)
{
    struct copy_command copy = {
        .to = {to, size}, .from = {(char *)from, size}, .box = {size, 1, 1}};
    return copy_box(&copy, kind, stream, mode);
}

cudaError_t rt_cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    return copy_1d(to, from, size, kind, NULL, BLOCKING);
}

cudaError_t rt_cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                               cudaStream_t stream)
{
    return copy_1d(to, from, size, kind, stream, ASYNCHRONOUS);
}

cudaError_t rt_cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                            size_t width, size_t height, enum cudaMemcpyKind kind)
{
    return copy_2d(to, to_pitch, from, from_pitch, width, height, kind, NULL, BLOCKING);
}

cudaError_t rt_cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                 size_t width, size_t height, enum cudaMemcpyKind kind,
                                 cudaStream_t stream)
{
    return copy_2d(to, to_pitch, from, from_pitch, width, height, kind, stream, ASYNCHRONOUS);
}

static struct box box_of(struct cudaExtent extent)
{
    return (struct box){extent.width, extent.height, extent.depth};
}

/* Finds the start of the box at `position` in a pitched allocation, which must contain the box. */
static cudaError_t place_box(struct cudaPitchedPtr object, struct cudaPos position,
                             struct cudaExtent extent, struct pitched *place)
{
    bool several_slices = extent.depth > 1 || position.z;
    bool several_rows = extent.height > 1 || position.y || several_slices;
    if (several_rows && !range_fits(position.x, extent.width, object.pitch))
        return cudaErrorInvalidPitchValue;
    REQUIRE(!several_slices || range_fits(position.y, extent.height, object.ysize));
    REQUIRE(object.ptr || !extent.width || !extent.height || !extent.depth);

    size_t slice_pitch = object.pitch * object.ysize;
    size_t offset = position.z * slice_pitch + position.y * object.pitch + position.x;
    *place = (struct pitched){(char *)((uintptr_t)object.ptr + offset), object.pitch, slice_pitch};
    return cudaSuccess;
}

/* If an array takes part in a copy, widths count its texels; otherwise they count bytes. Two arrays
 * must have texels of the same size. */
static cudaError_t find_element_bytes(const struct cudaMemcpy3DParms *parameters, size_t *bytes)
{
    const struct array *to, *from;
    *bytes = 1;
    if (!parameters->dstArray && !parameters->srcArray)
        return cudaSuccess;
    TRY(array_enter(parameters->dstArray ? parameters->dstArray : parameters->srcArray, &to));
    TRY(array_enter(parameters->srcArray ? parameters->srcArray : parameters->dstArray, &from));
    *bytes = texel_bytes(to->shape.format);
    REQUIRE(*bytes == texel_bytes(from->shape.format));
    return cudaSuccess;
}

static cudaError_t place_end(cudaArray_t array, struct cudaPitchedPtr object,
                             struct cudaPos position, size_t element_bytes,
                             struct cudaExtent extent, struct pitched *place)
{
    if (!array && object.pitch && !range_fits(position.x, extent.width, object.pitch))
        return cudaErrorInvalidPitchValue;
    if (!array)
        return place_box(object, position, extent, place);
    struct corner corner = {0, position.y, position.z};
    REQUIRE(!object.ptr && !__builtin_mul_overflow(position.x, element_bytes, &corner.x));
    return result_of(array_place(array, corner, box_of(extent), place));
}

static cudaError_t copy_3d(const struct cudaMemcpy3DParms *given, cudaStream_t stream,
                           unsigned mode)
{
    REQUIRE(given);
    size_t element;
    TRY(find_element_bytes(given, &element));
    struct cudaExtent extent = given->extent;
    REQUIRE(!__builtin_mul_overflow(extent.width, element, &extent.width));
    struct copy_command copy = {.box = box_of(extent)};
    TRY(place_end(given->dstArray, given->dstPtr, given->dstPos, element, extent, &copy.to));
    TRY(place_end(given->srcArray, given->srcPtr, given->srcPos, element, extent, &copy.from));
    return copy_box(&copy, given->kind, stream, mode);
}

cudaError_t rt_cudaMemcpy3D(const struct cudaMemcpy3DParms *parameters)
{
    return copy_3d(parameters, NULL, BLOCKING);
}

cudaError_t rt_cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *parameters, cudaStream_t stream)
{
    return copy_3d(parameters, stream, ASYNCHRONOUS);
}

/* Between devices. */

static cudaError_t check_peers(int to_ordinal, int from_ordinal)
{
    struct device *device;
    TRY(device_get(to_ordinal, &device));
    return result_of(device_get(from_ordinal, &device));
}

cudaError_t rt_cudaMemcpyPeerAsync(void *to, int to_ordinal, const void *from, int from_ordinal,
                                   size_t size, cudaStream_t stream)
{
    TRY(check_peers(to_ordinal, from_ordinal));
    return copy_1d(to, from, size, cudaMemcpyDeviceToDevice, stream, ASYNCHRONOUS);
}

cudaError_t rt_cudaMemcpyPeer(void *to, int to_ordinal, const void *from, int from_ordinal,
                              size_t size)
{
    TRY(check_peers(to_ordinal, from_ordinal));
    return copy_1d(to, from, size, cudaMemcpyDeviceToDevice, NULL, BLOCKING);
}

static cudaError_t copy_3d_between(const struct cudaMemcpy3DPeerParms *peers, cudaStream_t stream,
                                   unsigned mode)
{
    REQUIRE(peers);
    TRY(check_peers(peers->dstDevice, peers->srcDevice));
    struct cudaMemcpy3DParms parameters = {
        .srcArray = peers->srcArray,
        .srcPos = peers->srcPos,
        .srcPtr = peers->srcPtr,
        .dstArray = peers->dstArray,
        .dstPos = peers->dstPos,
        .dstPtr = peers->dstPtr,
        .extent = peers->extent,
        .kind = cudaMemcpyDeviceToDevice,
    };
    return copy_3d(&parameters, stream, mode);
}

cudaError_t rt_cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *peers, cudaStream_t stream)
{
    return copy_3d_between(peers, stream, ASYNCHRONOUS);
}

cudaError_t rt_cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *peers)
{
    return copy_3d_between(peers, NULL, BLOCKING);
}

/* To and from device variables. */

/* Finds a range of a device variable. `host_direction` is the kind that the copy has if its other
 * end is host memory. */
static cudaError_t find_in_symbol(const void *symbol, size_t size, size_t offset,
                                  enum cudaMemcpyKind kind, enum cudaMemcpyKind host_direction,
                                  void **start)
{
    struct variable variable;
    TRY(registry_variable(symbol, &variable));
    if (!range_fits(offset, size, variable.size)) {
        memory_report_bad_range(FINDING_BAD_COPY, "copy of", (char *)variable.address + offset,
                                size);
        return cudaErrorInvalidValue;
    }
    if (kind != host_direction && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    *start = (char *)variable.address + offset;
    return cudaSuccess;
}

cudaError_t rt_cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                                  enum cudaMemcpyKind kind)
{
    void *to;
    TRY(find_in_symbol(symbol, size, offset, kind, cudaMemcpyHostToDevice, &to));
    return rt_cudaMemcpy(to, from, size, kind);
}

cudaError_t rt_cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size,
                                       size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *to;
    TRY(find_in_symbol(symbol, size, offset, kind, cudaMemcpyHostToDevice, &to));
    return rt_cudaMemcpyAsync(to, from, size, kind, stream);
}

cudaError_t rt_cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                                    enum cudaMemcpyKind kind)
{
    void *from;
    TRY(find_in_symbol(symbol, size, offset, kind, cudaMemcpyDeviceToHost, &from));
    return rt_cudaMemcpy(to, from, size, kind);
}

cudaError_t rt_cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                         enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *from;
    TRY(find_in_symbol(symbol, size, offset, kind, cudaMemcpyDeviceToHost, &from));
    return rt_cudaMemcpyAsync(to, from, size, kind, stream);
}

/* Fills. */

static cudaError_t fill_3d(struct cudaPitchedPtr object, int value, struct cudaExtent extent,
                           cudaStream_t handle, unsigned mode)
{
    struct stream *stream;
    struct fill_command fill = {.box = box_of(extent), .value = (uint8_t)value, .element_bytes = 1};
    TRY(stream_enter(handle, &stream));
    REQUIRE(place_box(object, (struct cudaPos){0}, extent, &fill.to) == cudaSuccess);
    return result_of(fill_submit(stream, &fill, mode == BLOCKING));
}

cudaError_t rt_cudaMemset3D(struct cudaPitchedPtr object, int value, struct cudaExtent extent)
{
    return fill_3d(object, value, extent, NULL, BLOCKING);
}

cudaError_t rt_cudaMemset3DAsync(struct cudaPitchedPtr object, int value, struct cudaExtent extent,
                                 cudaStream_t stream)
{
    return fill_3d(object, value, extent, stream, ASYNCHRONOUS);
}

cudaError_t rt_cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height)
{
    return rt_cudaMemset3D((struct cudaPitchedPtr){to, pitch, width, height}, value,
                           (struct cudaExtent){width, height, 1});
}

cudaError_t rt_cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                                 cudaStream_t stream)
{
    return rt_cudaMemset3DAsync((struct cudaPitchedPtr){to, pitch, width, height}, value,
                                (struct cudaExtent){width, height, 1}, stream);
}

cudaError_t rt_cudaMemset(void *to, int value, size_t size)
{
    return rt_cudaMemset2D(to, size, value, size, 1);
}

cudaError_t rt_cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream)
{
    return rt_cudaMemset2DAsync(to, size, value, size, 1, stream);
}
