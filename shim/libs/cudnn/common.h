/* What every entry point uses: checks, handles and the way to a stream. */
#pragma once

#include "shim/device/stream/routine.h"
#include "shim/face/refusal.h"
#include "shim/libs/cudnn/compute/tensor.h"
#include "shim/libs/cudnn/entry.h"
#include "shim/libs/cudnn/enum_names.h"
#include "shim/libs/framework/workspace.h"

/* Gives `status`, and keeps the reason for cudnnGetLastErrorString. */
#define FAILURE(status, ...)                \
    ({                                      \
        cudnnStatus_t failure_ = (status);  \
        keep_reason(failure_, __VA_ARGS__); \
        failure_;                           \
    })
void keep_reason(cudnnStatus_t status, const char *format, ...) PRINTF_LIKE(2);

/* For what cuDNN does and we do not. It tells the user, and fails the run. */
#define REFUSAL(...) FAILURE(refuse_work(CUDNN_STATUS_NOT_SUPPORTED, __VA_ARGS__), __VA_ARGS__)

#define REQUIRE_OR(status, condition)                          \
    do {                                                       \
        if (!(condition))                                      \
            return FAILURE(status, "expected %s", #condition); \
    } while (0)
#define REQUIRE(condition) REQUIRE_OR(CUDNN_STATUS_BAD_PARAM, condition)
/* For what cuDNN does not support either. */
#define REQUIRE_SUPPORT(condition) \
    REQUIRE_OR(NVIDIA_REFUSES_TOO(CUDNN_STATUS_NOT_SUPPORTED), condition)
#define REQUIRE_LOADED(load) REQUIRE_OR(CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, load)

/* Whether an enumeration that starts at 0 has such a value. */
#define AT_MOST(value, last) ((unsigned)(value) <= (unsigned)(last))

/* Stores an answer, if it was asked for. */
#define ANSWER(place, value) ((void)((place) && ((*(place) = (value)), true)))

/* The same for each element of an array, into as many `int`s. */
#define ANSWER_EACH(values, ...)                      \
    do {                                              \
        int *const places[] = {__VA_ARGS__};          \
        for (size_t i = 0; i < COUNT_OF(places); i++) \
            ANSWER(places[i], (values)[i]);           \
    } while (0)

/* Handles and descriptors are objects tagged with a `kind`, the name of their struct. They start
 * zeroed. */
cudnnStatus_t tagged_create(const char *kind, size_t size, void *handle_place);
void *tagged_find(const char *kind, const void *handle);
cudnnStatus_t tagged_destroy(const char *kind, const void *handle);

/* Declares `name` as the object behind a handle, or returns an error. */
#define FIND(kind, name, handle)                    \
    struct kind *name = tagged_find(#kind, handle); \
    if (!name)                                      \
    return FAILURE(CUDNN_STATUS_BAD_PARAM, #handle " is not a live " #kind)

#define CREATE_AND_DESTROY(Name, kind)                                               \
    cudnnStatus_t dnn_cudnnCreate##Name##Descriptor(cudnn##Name##Descriptor_t *made) \
    {                                                                                \
        return tagged_create(#kind, sizeof(struct kind), made);                      \
    }                                                                                \
    cudnnStatus_t dnn_cudnnDestroy##Name##Descriptor(cudnn##Name##Descriptor_t old)  \
    {                                                                                \
        return tagged_destroy(#kind, old);                                           \
    }

cudnnStatus_t check_handle(cudnnHandle_t handle);
cudnnStatus_t submit_routine(cudnnHandle_t handle, const struct routine *routine);
/* Less than is needed is a bad parameter. */
cudnnStatus_t submit_with_workspace(cudnnHandle_t handle, const struct routine *routine,
                                    struct workspace workspace);
cudnnStatus_t wait_for_stream(cudnnHandle_t handle);

/* In an entry point, its public name. */
#define CALL_NAME (__func__ + sizeof "dnn_" - 1)
#define SUBMIT(handle, run, work) submit_routine(handle, ROUTINE(CALL_NAME, run, work))

#define SUBMIT_WITH(handle, run, work, workspace) \
    submit_with_workspace(handle, ROUTINE(CALL_NAME, run, work), workspace)

/* The program's workspace for a call that needs so many bytes. NULL holds none, whatever its size
 * is said to be. */
static inline struct workspace lent(const void *start, size_t size, size_t needed)
{
    return (struct workspace){start, needed, start ? size : 0};
}

/* Frees heap memory at the end of the scope. */
#define FREED __attribute__((cleanup(free_at_scope_end)))
void free_at_scope_end(void *variable);
