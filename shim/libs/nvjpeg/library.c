/* Makes nvJPEG's library handle, loads the codec, and answers questions about the library. */
#include "shim/libs/nvjpeg/library.h"

#include <stdlib.h>

#include "shim/device/enter.h"
#include "shim/libs/backend/private_library.h"
#include "shim/libs/framework/versions.h"

const struct handle_type library_type = {"nvjpegHandle_t", sizeof(struct library), free};
const struct codec *codec;

static struct private_library module = {
    .user = "nvJPEG",
    .needs = "libjpeg-turbo, and a build of accel-run that found it",
    .file = "$ORIGIN/libaccel-jpeg.so",
    .symbol = "accel_jpeg_codec",
    .address = &codec,
};

nvjpegStatus_t jpg_nvjpegGetProperty(unsigned own_version, libraryPropertyType type, int *value)
{
    static const int of_cuda_12[] = {12, 4, 0};
    static const int of_headers[] = {NVJPEG_VER_MAJOR, NVJPEG_VER_MINOR, NVJPEG_VER_PATCH};
    REQUIRE(value && type <= PATCH_LEVEL);
    *value = (own_version == 12 ? of_cuda_12 : of_headers)[type];
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegGetCudartProperty(unsigned own_version, libraryPropertyType type,
                                           int *value)
{
    REQUIRE(value && type <= PATCH_LEVEL);
    int version = own_version == 12 ? CUDA_12_CUDART_VERSION : CUDART_VERSION;
    *value = (int[]){version / 1000, version % 1000 / 10, 0}[type];
    return NVJPEG_STATUS_SUCCESS;
}

bool allocator_take_device(struct allocator *allocator, const nvjpegDevAllocator_t *given)
{
    if (given)
        *allocator = (struct allocator){.allocate_device = given->dev_malloc,
                                        .release = given->dev_free,
                                        .padding = allocator->padding};
    return !given || (given->dev_malloc && given->dev_free);
}

bool allocator_take_pinned(struct allocator *allocator, const nvjpegPinnedAllocator_t *given)
{
    if (given)
        *allocator = (struct allocator){.allocate_pinned = given->pinned_malloc,
                                        .release = given->pinned_free,
                                        .padding = allocator->padding};
    return !given || (given->pinned_malloc && given->pinned_free);
}

bool allocator_take_device_v2(struct allocator *allocator, const nvjpegDevAllocatorV2_t *given)
{
    if (given)
        *allocator = (struct allocator){*given, .padding = allocator->padding};
    return !given || (given->dev_malloc && given->dev_free);
}

bool allocator_take_pinned_v2(struct allocator *allocator, const nvjpegPinnedAllocatorV2_t *given)
{
    return !given ||
           allocator_take_device_v2(allocator, &(nvjpegDevAllocatorV2_t){given->pinned_malloc,
                                                                         given->pinned_free,
                                                                         given->pinned_ctx});
}

nvjpegStatus_t library_check_backend(nvjpegBackend_t backend)
{
    REQUIRE(backend <= NVJPEG_BACKEND_LOSSLESS_JPEG);
    if (backend == NVJPEG_BACKEND_GPU_HYBRID_DEVICE || backend == NVJPEG_BACKEND_HARDWARE_DEVICE)
        return refuse_work(NVJPEG_STATUS_IMPLEMENTATION_NOT_SUPPORTED,
                           "nvJPEG with a bitstream in device memory");
    return NVJPEG_STATUS_SUCCESS;
}

static nvjpegStatus_t create(const struct library *library, nvjpegHandle_t *handle)
{
    struct device *device;
    REQUIRE(handle);
    TRY(library_check_backend(library->backend));
    REQUIRE_OR(NVJPEG_STATUS_NOT_INITIALIZED,
               device_enter(&device) == STATUS_OK && private_library_load(&module));
    return typed_handle_create(&face_codes, &library_type, library, handle);
}

nvjpegStatus_t jpg_nvjpegCreateEx(nvjpegBackend_t backend, nvjpegDevAllocator_t *device,
                                  nvjpegPinnedAllocator_t *pinned, unsigned flags,
                                  nvjpegHandle_t *handle)
{
    struct library library = {backend, .flags = flags};
    REQUIRE(allocator_take_device(&library.device, device) &&
            allocator_take_pinned(&library.pinned, pinned));
    return create(&library, handle);
}

nvjpegStatus_t jpg_nvjpegCreateExV2(nvjpegBackend_t backend, nvjpegDevAllocatorV2_t *device,
                                    nvjpegPinnedAllocatorV2_t *pinned, unsigned flags,
                                    nvjpegHandle_t *handle)
{
    struct library library = {backend, .flags = flags};
    REQUIRE(allocator_take_device_v2(&library.device, device) &&
            allocator_take_pinned_v2(&library.pinned, pinned));
    return create(&library, handle);
}

nvjpegStatus_t jpg_nvjpegCreate(nvjpegBackend_t backend, nvjpegDevAllocator_t *device,
                                nvjpegHandle_t *handle)
{
    return jpg_nvjpegCreateEx(backend, device, NULL, NVJPEG_FLAGS_DEFAULT, handle);
}

nvjpegStatus_t jpg_nvjpegCreateSimple(nvjpegHandle_t *handle)
{
    return jpg_nvjpegCreate(NVJPEG_BACKEND_DEFAULT, NULL, handle);
}

nvjpegStatus_t jpg_nvjpegDestroy(nvjpegHandle_t handle)
{
    return destroy_object(&library_type, handle);
}

nvjpegStatus_t library_create_object(nvjpegHandle_t library, const struct handle_type *type,
                                     const void *initial, void *handle_out)
{
    REQUIRE(typed_handle_find(&library_type, library));
    return typed_handle_create(&face_codes, type, initial, handle_out);
}

nvjpegStatus_t jpg_nvjpegSetDeviceMemoryPadding(size_t padding, nvjpegHandle_t handle)
{
    FIND(library, library, handle);
    library->device.padding = padding;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegSetPinnedMemoryPadding(size_t padding, nvjpegHandle_t handle)
{
    FIND(library, library, handle);
    library->pinned.padding = padding;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegGetDeviceMemoryPadding(size_t *padding, nvjpegHandle_t handle)
{
    FIND(library, library, handle);
    REQUIRE(padding);
    *padding = library->device.padding;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegGetPinnedMemoryPadding(size_t *padding, nvjpegHandle_t handle)
{
    FIND(library, library, handle);
    REQUIRE(padding);
    *padding = library->pinned.padding;
    return NVJPEG_STATUS_SUCCESS;
}

/* The hardware backends run the same code as the others, as one engine. */
nvjpegStatus_t jpg_nvjpegGetHardwareEncoderInfo(nvjpegHandle_t handle, unsigned *engines)
{
    REQUIRE(typed_handle_find(&library_type, handle) && engines);
    *engines = 1;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t jpg_nvjpegGetHardwareDecoderInfo(nvjpegHandle_t handle, unsigned *engines,
                                                unsigned *cores_per_engine)
{
    REQUIRE(typed_handle_find(&library_type, handle) && engines && cores_per_engine);
    *engines = *cores_per_engine = 1;
    return NVJPEG_STATUS_SUCCESS;
}
