/* cuDNN's handle and its stream, the text of the last error, and the library's version. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "shim/device/enter.h"
#include "shim/device/stream/stream.h"
#include "shim/device/stream/submit.h"
#include "shim/libs/cudnn/common.h"

enum { MAX_REASON_LENGTH = 191 };

static _Thread_local char last_error[256];

void dnn_keep_reason(int status, const char *reason)
{
    snprintf(last_error, sizeof last_error, "%s: %.*s", dnn_cudnnGetErrorString(status),
             MAX_REASON_LENGTH, reason);
}

void keep_formatted_reason(cudnnStatus_t status, const char *format, ...)
{
    char reason[MAX_REASON_LENGTH + 1];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    dnn_keep_reason(status, reason);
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

cudnnStatus_t destroy_handle(const struct handle_type *type, const void *handle)
{
    REQUIRE(!handle || typed_handle_find(type, handle));
    typed_handle_destroy(type, handle);
    return CUDNN_STATUS_SUCCESS;
}

void free_at_scope_end(void *variable)
{
    free(*(void **)variable);
}

struct cudnn_handle {
    cudaStream_t stream;
};

static const struct handle_type cudnn_handle_type = {"cudnn_handle", sizeof(struct cudnn_handle),
                                                     free};

cudnnStatus_t dnn_cudnnCreate(cudnnHandle_t *handle)
{
    struct device *device;
    REQUIRE_OR(CUDNN_STATUS_NOT_INITIALIZED, device_enter(&device) == STATUS_OK);
    return typed_handle_create(&face_codes, &cudnn_handle_type, NULL, handle);
}

cudnnStatus_t dnn_cudnnDestroy(cudnnHandle_t handle)
{
    TRY(destroy_handle(&cudnn_handle_type, handle));
    await_current_device();
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t check_handle(cudnnHandle_t handle)
{
    REQUIRE(typed_handle_find(&cudnn_handle_type, handle));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream)
{
    struct cudnn_handle *library = typed_handle_find(&cudnn_handle_type, handle);
    if (!library)
        return not_live("handle", &cudnn_handle_type);
    struct stream *found;
    REQUIRE(stream_enter(stream, &found) != STATUS_INVALID_HANDLE);
    library->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetStream(cudnnHandle_t handle, cudaStream_t *stream)
{
    struct cudnn_handle *library = typed_handle_find(&cudnn_handle_type, handle);
    if (!library)
        return not_live("handle", &cudnn_handle_type);
    REQUIRE(stream);
    *stream = library->stream;
    return CUDNN_STATUS_SUCCESS;
}

struct libcall begin_call(const char *name, cudnnHandle_t handle)
{
    struct libcall call = libcall_begin(&face_codes, name);
    const struct cudnn_handle *library = typed_handle_find(&cudnn_handle_type, handle);
    if (library)
        call.stream = library->stream;
    else
        libcall_fail(&call, not_live("handle", &cudnn_handle_type));
    return call;
}

void use_workspace(struct libcall *call, struct workspace workspace)
{
    call->workspace = workspace;
    if (!call->status && workspace.stated < workspace.needed)
        libcall_fail(call, FAILURE(CUDNN_STATUS_BAD_PARAM,
                                   "the workspace has %zu bytes, and %s needs %zu",
                                   workspace.stated, call->name, workspace.needed));
}

cudnnStatus_t wait_for_stream(cudnnHandle_t handle)
{
    struct cudnn_handle *library = typed_handle_find(&cudnn_handle_type, handle);
    if (!library)
        return not_live("handle", &cudnn_handle_type);
    struct stream *stream;
    if (stream_enter(library->stream, &stream) || stream_synchronize(stream))
        return FAILURE(CUDNN_STATUS_EXECUTION_FAILED, "the stream has failed");
    return CUDNN_STATUS_SUCCESS;
}

/* A program that was built with one minor version of cuDNN accepts any later one, and PyTorch
 * refuses an earlier one. So this is the last that the numbering allows. */
enum { REPORTED_MINOR = 99, REPORTED_VERSION = CUDNN_MAJOR * 10000 + REPORTED_MINOR * 100 };

size_t dnn_cudnnGetVersion(void)
{
    return REPORTED_VERSION;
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
        [MINOR_VERSION] = REPORTED_MINOR,
        [PATCH_LEVEL] = 0,
    };
    REQUIRE(AT_MOST(type, PATCH_LEVEL) && value);
    *value = parts[type];
    return CUDNN_STATUS_SUCCESS;
}

/* One implementation serves all of cuDNN's sub-libraries, so their versions always agree. */
cudnnStatus_t dnn_cudnnGraphVersionCheck(void)
{
    return CUDNN_STATUS_SUCCESS;
}
