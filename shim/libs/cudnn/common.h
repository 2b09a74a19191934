/* What every entry point of cuDNN uses: errors with reasons, descriptors' handles, and the start of
 * a call that gives a stream work. */
#pragma once

#include <stdlib.h>

#include "shim/face/require.h"
#include "shim/libs/cudnn/compute/tensor.h"
#include "shim/libs/cudnn/entry.h"
#include "shim/libs/cudnn/enum_names.h"
#include "shim/libs/framework/libcall.h"

/* Evaluates to `status`, and keeps a formatted reason for cudnnGetLastErrorString. */
#define FAILURE(status, ...)                          \
    ({                                                \
        cudnnStatus_t failure_ = (status);            \
        keep_formatted_reason(failure_, __VA_ARGS__); \
        failure_;                                     \
    })
void keep_formatted_reason(cudnnStatus_t status, const char *format, ...) PRINTF_LIKE(2);

/* The failure for a feature that cuDNN has and we lack. It tells the user, and fails the run. */
#define REFUSAL(...) FAILURE(refuse_work(CUDNN_STATUS_NOT_SUPPORTED, __VA_ARGS__), __VA_ARGS__)

/* The status for a feature that NVIDIA's cuDNN lacks too. */
#define CUDNN_LACKS NVIDIA_REFUSES_TOO(CUDNN_STATUS_NOT_SUPPORTED)

/* The failure for an argument that is not a live handle of that type. */
static inline cudnnStatus_t not_live(const char *argument, const struct handle_type *type)
{
    return FAILURE(CUDNN_STATUS_BAD_PARAM, "%s is not a live %s", argument, type->name);
}

/* Whether `value` is from 0 to `last`, which is how an enumerator is checked. */
#define AT_MOST(value, last) ((unsigned)(value) <= (unsigned)(last))

/* Stores a value in an output parameter, unless the program passed NULL for it. */
#define SET_OUTPUT(place, value) ((void)((place) && ((*(place) = (value)), true)))

/* Does so for each element of an array, with an `int *` parameter for each. */
#define SET_OUTPUTS(values, ...)                      \
    do {                                              \
        int *const places[] = {__VA_ARGS__};          \
        for (size_t i = 0; i < COUNT_OF(places); i++) \
            SET_OUTPUT(places[i], (values)[i]);       \
    } while (0)

/* Destroys a handle or a descriptor. NULL is accepted. */
cudnnStatus_t destroy_handle(const struct handle_type *type, const void *handle);

/* Defines cudnnCreateNameDescriptor and cudnnDestroyNameDescriptor. A descriptor starts zeroed. */
#define CREATE_AND_DESTROY(Name, type)                                               \
    cudnnStatus_t dnn_cudnnCreate##Name##Descriptor(cudnn##Name##Descriptor_t *made) \
    {                                                                                \
        return typed_handle_create(&face_codes, type, NULL, made);                   \
    }                                                                                \
    cudnnStatus_t dnn_cudnnDestroy##Name##Descriptor(cudnn##Name##Descriptor_t old)  \
    {                                                                                \
        return destroy_handle(type, old);                                            \
    }

cudnnStatus_t check_handle(cudnnHandle_t handle);
cudnnStatus_t wait_for_stream(cudnnHandle_t handle);

/* Begins a libcall on the handle's stream. */
struct libcall begin_call(const char *name, cudnnHandle_t handle);

/* Gives the call the program's workspace, and rejects one that has fewer bytes than are needed. */
void use_workspace(struct libcall *call, struct workspace workspace);

/* Describes the program's workspace for a call that needs `needed` bytes. NULL holds no bytes,
 * whatever its size is said to be. */
static inline struct workspace workspace_at(const void *start, size_t size, size_t needed)
{
    return (struct workspace){start, needed, start ? size : 0};
}

/* Frees heap memory at the end of the scope. */
#define FREED __attribute__((cleanup(free_at_scope_end)))
void free_at_scope_end(void *variable);
