/* cuFile's batches. Each request is served as it is submitted, and its event waits to be fetched.
 */
#include <stdlib.h>

#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/face/require.h"
#include "shim/libs/cufile/session.h"
#include "shim/libs/cufile/transfer.h"
#include "shim/libs/framework/libcall.h"

struct batch {
    unsigned capacity;
    VEC(CUfileIOEvents_t) events;
};

/* One thread may submit while another fetches. */
static struct mutex events_lock = MUTEX(LOCK_LEAF);

static void release_batch(void *object)
{
    struct batch *batch = object;
    VEC_FREE(&batch->events);
    free(batch);
}

static const struct handle_type batch_type = {"CUfileBatchHandle_t", sizeof(struct batch),
                                              release_batch};

CUfileOpError file_cuFileBatchIOSetUp(CUfileBatchHandle_t *handle, unsigned capacity)
{
    session_open_implicitly();
    REQUIRE_OR(CU_FILE_INTERNAL_ERROR, capacity && capacity <= session_batch_limit());
    return typed_handle_create(&face_codes, &batch_type, &(struct batch){.capacity = capacity},
                               handle);
}

void file_cuFileBatchIODestroy(CUfileBatchHandle_t handle)
{
    typed_handle_destroy(&batch_type, handle);
}

static void serve(struct batch *batch, const CUfileIOParams_t *request)
{
    const struct transfer transfer = {
        request->opcode,
        request->fh,
        request->u.batch.devPtr_base,
        request->u.batch.size,
        request->u.batch.file_offset,
        request->u.batch.devPtr_offset,
    };
    ssize_t result = transfer_now("cuFileBatchIOSubmit", &transfer);
    result = result == -1 ? -errno : result;
    HOLD(&events_lock);
    VEC_PUSH(
        &batch->events,
        (CUfileIOEvents_t){request->cookie, result < 0 ? CUFILE_FAILED : CUFILE_COMPLETE, result});
}

static size_t room_in(const struct batch *batch)
{
    HOLD(&events_lock);
    return batch->capacity - MIN(batch->events.count, batch->capacity);
}

CUfileOpError file_cuFileBatchIOSubmit(CUfileBatchHandle_t handle, unsigned count,
                                       CUfileIOParams_t *requests, UNUSED unsigned flags)
{
    struct batch *batch = typed_handle_find(&batch_type, handle);
    REQUIRE(batch && requests);
    REQUIRE_OR(CU_FILE_INTERNAL_ERROR, count && count <= batch->capacity);
    REQUIRE_OR(CU_FILE_BATCH_FULL, count <= room_in(batch));
    for (unsigned i = 0; i < count; i++)
        REQUIRE(requests[i].mode == CUFILE_BATCH && requests[i].opcode <= CUFILE_WRITE);
    for (unsigned i = 0; i < count; i++)
        serve(batch, &requests[i]);
    return CU_FILE_SUCCESS;
}

CUfileOpError file_cuFileBatchIOGetStatus(CUfileBatchHandle_t handle, unsigned least,
                                          unsigned *count, CUfileIOEvents_t *events,
                                          UNUSED struct timespec *timeout)
{
    struct batch *batch = typed_handle_find(&batch_type, handle);
    REQUIRE(batch && count && events && least <= *count);
    HOLD(&events_lock);
    *count = MIN(*count, batch->events.count);
    if (!*count)
        return CU_FILE_SUCCESS;
    memcpy(events, batch->events.items, *count * sizeof *events);
    batch->events.count -= *count;
    memmove(batch->events.items, batch->events.items + *count,
            batch->events.count * sizeof *events);
    return CU_FILE_SUCCESS;
}

/* No request is ever waiting, so there is none to cancel. */
CUfileOpError file_cuFileBatchIOCancel(CUfileBatchHandle_t handle)
{
    REQUIRE(typed_handle_find(&batch_type, handle));
    return CU_FILE_SUCCESS;
}
