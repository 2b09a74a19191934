/* Implements nvJPEG's buffers. Decoding does not need them, but a program may resize one and use
 * its memory. */
#include "shim/libs/nvjpeg/buffers.h"

#include <stdlib.h>

#include "shim/device/enter.h"
#include "shim/device/memory_api/allocate.h"

struct buffer {
    enum memory_kind kind;
    struct allocator allocator;
    void *start;
    size_t size;
    cudaStream_t stream; /* in which it was allocated */
};

static void release_memory(struct buffer *buffer)
{
    const struct allocator *allocator = &buffer->allocator;
    const nvjpegDevAllocatorV2_t *with_context = &allocator->with_context;
    if (!buffer->start)
        return;
    if (with_context->dev_free) {
        with_context->dev_free(with_context->dev_ctx, buffer->start, buffer->size, buffer->stream);
    } else if (allocator->release) {
        allocator->release(buffer->start);
    } else {
        memory_wait_for_use(buffer->start);
        memory_free(buffer->start, KIND_BIT(buffer->kind));
    }
    buffer->start = NULL;
    buffer->size = 0;
}

static bool allocate(const struct buffer *buffer, size_t size, void **start)
{
    const struct allocator *allocator = &buffer->allocator;
    const nvjpegDevAllocatorV2_t *with_context = &allocator->with_context;
    if (with_context->dev_malloc)
        return !with_context->dev_malloc(with_context->dev_ctx, start, size, buffer->stream);
    if (allocator->allocate_device)
        return !allocator->allocate_device(start, size);
    if (allocator->allocate_pinned)
        return !allocator->allocate_pinned(start, size, cudaHostAllocDefault);
    struct allocation allocation = {.size = size, .kind = buffer->kind};
    if (device_enter(&allocation.device) || memory_allocate(&allocation))
        return false;
    *start = allocation.start;
    return true;
}

static void release_buffer(void *buffer)
{
    release_memory(buffer);
    free(buffer);
}

const struct handle_type device_buffer_type = {"nvjpegBufferDevice_t", sizeof(struct buffer),
                                               release_buffer};
const struct handle_type pinned_buffer_type = {"nvjpegBufferPinned_t", sizeof(struct buffer),
                                               release_buffer};

static nvjpegStatus_t resize(struct buffer *buffer, size_t size, cudaStream_t stream)
{
    REQUIRE(buffer);
    if (size <= buffer->size)
        return NVJPEG_STATUS_SUCCESS;
    size_t padding = MAX(buffer->allocator.padding, 1);
    size += (padding - size % padding) % padding;
    release_memory(buffer);
    buffer->stream = stream;
    void *start;
    REQUIRE_OR(NVJPEG_STATUS_ALLOCATOR_FAILURE, allocate(buffer, size, &start));
    buffer->start = start;
    buffer->size = size;
    return NVJPEG_STATUS_SUCCESS;
}

static nvjpegStatus_t retrieve(const struct buffer *buffer, size_t *size, void **start)
{
    REQUIRE(buffer && size && start);
    *size = buffer->size;
    *start = buffer->start;
    return NVJPEG_STATUS_SUCCESS;
}

/* Defines the calls for one kind of memory. */
#define DEFINE_BUFFER_CALLS(Kind, Allocator, name, memory_kind)                                    \
    nvjpegStatus_t jpg_nvjpegBuffer##Kind##Create(nvjpegHandle_t handle, Allocator##_t *given,     \
                                                  nvjpegBuffer##Kind##_t *out)                     \
    {                                                                                              \
        FIND(library, library, handle);                                                            \
        struct buffer buffer = {memory_kind, .allocator = library->name};                          \
        REQUIRE(allocator_take_##name(&buffer.allocator, given));                                  \
        return typed_handle_create(&face_codes, &name##_buffer_type, &buffer, out);                \
    }                                                                                              \
    nvjpegStatus_t jpg_nvjpegBuffer##Kind##CreateV2(nvjpegHandle_t handle, Allocator##V2_t *given, \
                                                    nvjpegBuffer##Kind##_t *out)                   \
    {                                                                                              \
        FIND(library, library, handle);                                                            \
        struct buffer buffer = {memory_kind, .allocator = library->name};                          \
        REQUIRE(allocator_take_##name##_v2(&buffer.allocator, given));                             \
        return typed_handle_create(&face_codes, &name##_buffer_type, &buffer, out);                \
    }                                                                                              \
    nvjpegStatus_t jpg_nvjpegBuffer##Kind##Resize(nvjpegBuffer##Kind##_t buffer, size_t size,      \
                                                  cudaStream_t stream)                             \
    {                                                                                              \
        return resize(typed_handle_find(&name##_buffer_type, buffer), size, stream);               \
    }                                                                                              \
    nvjpegStatus_t jpg_nvjpegBuffer##Kind##Retrieve(nvjpegBuffer##Kind##_t buffer, size_t *size,   \
                                                    void **start)                                  \
    {                                                                                              \
        return retrieve(typed_handle_find(&name##_buffer_type, buffer), size, start);              \
    }                                                                                              \
    nvjpegStatus_t jpg_nvjpegBuffer##Kind##Destroy(nvjpegBuffer##Kind##_t buffer)                  \
    {                                                                                              \
        return destroy_object(&name##_buffer_type, buffer);                                        \
    }

DEFINE_BUFFER_CALLS(Device, nvjpegDevAllocator, device, MEMORY_DEVICE)
DEFINE_BUFFER_CALLS(Pinned, nvjpegPinnedAllocator, pinned, MEMORY_PINNED)
