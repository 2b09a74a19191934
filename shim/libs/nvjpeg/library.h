/* nvJPEG's library handle, and the codec behind it. */
#pragma once

#include "shim/face/require.h"
#include "shim/libs/framework/libcall.h"
#include "shim/libs/nvjpeg/codec.h"
#include "shim/libs/nvjpeg/entry.h"

/* Memory of one kind. With no functions set, it comes from CUDA. */
struct allocator {
    nvjpegDevAllocatorV2_t with_context; /* pinned memory's functions have the same types */
    tDevMalloc allocate_device;
    tPinnedMalloc allocate_pinned;
    tDevFree release;
    size_t padding;
};

struct library {
    nvjpegBackend_t backend;
    unsigned flags;
    struct allocator device, pinned;
};

extern const struct handle_type library_type;

/* Is set once a library handle exists. */
extern const struct codec *codec;

/* Declares `name` as the object behind a handle, or returns the error for a bad one. */
#define FIND(name, object_type, handle)                                        \
    struct object_type *name = typed_handle_find(&object_type##_type, handle); \
    REQUIRE(name)

static inline nvjpegStatus_t destroy_object(const struct handle_type *type, const void *handle)
{
    REQUIRE(typed_handle_destroy(type, handle));
    return NVJPEG_STATUS_SUCCESS;
}

/* Creates an object that belongs to the library handle. */
nvjpegStatus_t library_create_object(nvjpegHandle_t library, const struct handle_type *type,
                                     const void *initial, void *handle_out);

nvjpegStatus_t library_check_backend(nvjpegBackend_t backend);

/* Each replaces the allocator's functions with the program's, unless `given` is NULL. They return
 * false if a function is missing. */
bool allocator_take_device(struct allocator *allocator, const nvjpegDevAllocator_t *given);
bool allocator_take_pinned(struct allocator *allocator, const nvjpegPinnedAllocator_t *given);
bool allocator_take_device_v2(struct allocator *allocator, const nvjpegDevAllocatorV2_t *given);
bool allocator_take_pinned_v2(struct allocator *allocator, const nvjpegPinnedAllocatorV2_t *given);
