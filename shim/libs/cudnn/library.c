/* The handle, the objects behind descriptors, versions and errors. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "shim/device/enter.h"
#include "shim/device/stream/stream.h"
#include "shim/device/stream/submit.h"
#include "shim/libs/backend/object.h"
#include "shim/libs/cudnn/common.h"
#include "shim/libs/framework/typed_handle.h"

static _Thread_local char last_error[256];

void keep_reason(cudnnStatus_t status, const char *format, ...)
{
    char reason[192];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    snprintf(last_error, sizeof last_error, "%s: %s", dnn_cudnnGetErrorString(status), reason);
}

void dnn_cudnnGetLastErrorString(char *message, size_t size)
{
    if (message)
        snprintf(message, size, "%s", last_error);
    last_error[0] = '\0';
}

const char *dnn_cudnnGetErrorString(cudnnStatus_t status)
{
    return name_of_status(status) ?: "CUDNN_UNKNOWN_STATUS";
}

struct tagged {
    const char *kind;
    _Alignas(max_align_t) char contents[];
};

cudnnStatus_t tagged_create(const char *kind, size_t size, void *handle_place)
{
    REQUIRE(handle_place);
    if (!object_create(HANDLE_CUDNN, NULL, sizeof(struct tagged) + size, handle_place))
        return FAILURE(CUDNN_STATUS_ALLOC_FAILED, "too many descriptors are live");
    struct tagged *object = handle_lookup(HANDLE_CUDNN, *(void **)handle_place);
    object->kind = kind;
    return CUDNN_STATUS_SUCCESS;
}

void *tagged_find(const char *kind, const void *handle)
{
    struct tagged *object = handle_lookup(HANDLE_CUDNN, handle);
    return object && strcmp(object->kind, kind) == 0 ? object->contents : NULL;
}

cudnnStatus_t tagged_destroy(const char *kind, const void *handle)
{
    REQUIRE(!handle || tagged_find(kind, handle));
    object_destroy(HANDLE_CUDNN, handle, free);
    return CUDNN_STATUS_SUCCESS;
}

void free_at_scope_end(void *variable)
{
    free(*(void **)variable);
}

struct cudnn_handle {
    cudaStream_t stream;
};

cudnnStatus_t dnn_cudnnCreate(cudnnHandle_t *handle)
{
    struct device *device;
    REQUIRE_OR(CUDNN_STATUS_NOT_INITIALIZED, device_enter(&device) == STATUS_OK);
    return tagged_create("cudnn_handle", sizeof(struct cudnn_handle), handle);
}

cudnnStatus_t dnn_cudnnDestroy(cudnnHandle_t handle)
{
    TRY(tagged_destroy("cudnn_handle", handle));
    await_current_device();
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t check_handle(cudnnHandle_t handle)
{
    REQUIRE(tagged_find("cudnn_handle", handle));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream)
{
    FIND(cudnn_handle, library, handle);
    struct stream *found;
    REQUIRE(stream_enter(stream, &found) != STATUS_INVALID_HANDLE);
    library->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetStream(cudnnHandle_t handle, cudaStream_t *stream)
{
    FIND(cudnn_handle, library, handle);
    REQUIRE(stream);
    *stream = library->stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t submit_routine(cudnnHandle_t handle, const struct routine *routine)
{
    return submit_with_workspace(handle, routine, (struct workspace){0});
}

cudnnStatus_t submit_with_workspace(cudnnHandle_t handle, const struct routine *routine,
                                    struct workspace workspace)
{
    FIND(cudnn_handle, library, handle);
    if (workspace.stated < workspace.needed)
        return FAILURE(CUDNN_STATUS_BAD_PARAM, "the workspace has %zu bytes, and %s needs %zu",
                       workspace.stated, routine->name, workspace.needed);
    if (workspace_submit(library->stream, routine, workspace) != STATUS_OK)
        return FAILURE(CUDNN_STATUS_EXECUTION_FAILED, "the stream takes no work");
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t wait_for_stream(cudnnHandle_t handle)
{
    FIND(cudnn_handle, library, handle);
    struct stream *stream;
    if (stream_enter(library->stream, &stream) || stream_synchronize(stream))
        return FAILURE(CUDNN_STATUS_EXECUTION_FAILED, "the stream has failed");
    return CUDNN_STATUS_SUCCESS;
}

size_t dnn_cudnnGetVersion(void)
{
    return CUDNN_VERSION;
}

size_t dnn_cudnnGetCudartVersion(void)
{
    return CUDART_VERSION;
}

size_t dnn_cudnnGetMaxDeviceVersion(void)
{
    return CUDNN_MAX_DEVICE_VERSION;
}

cudnnStatus_t dnn_cudnnGetProperty(libraryPropertyType type, int *value)
{
    static const int parts[] = {
        [MAJOR_VERSION] = CUDNN_MAJOR,
        [MINOR_VERSION] = CUDNN_MINOR,
        [PATCH_LEVEL] = CUDNN_PATCHLEVEL,
    };
    REQUIRE(AT_MOST(type, PATCH_LEVEL) && value);
    *value = parts[type];
    return CUDNN_STATUS_SUCCESS;
}

/* The parts of the library are one here, so their versions agree. */
cudnnStatus_t dnn_cudnnGraphVersionCheck(void)
{
    return CUDNN_STATUS_SUCCESS;
}
