/* Runtime and driver calls that create, record, wait for and time events. */
#include "shim/device/stream/event.h"

#include "shim/cuda/both_apis/api.h"

/* CUDA's flags. The first three are for creating an event, and EXTERNAL is for recording one or
 * waiting for one. */
enum { BLOCKING_SYNC = 1, UNTIMED = 2, INTERPROCESS = 4, EXTERNAL = 1 };

api_result ENTRY(cudaEventCreateWithFlags, cuEventCreate)(api_event *event, unsigned flags)
{
    struct device *device;
    bool timed = !(flags & UNTIMED), exportable = flags & INTERPROCESS;
    TRY(find_device(&device));
    REQUIRE(event && only_flags(flags, BLOCKING_SYNC | UNTIMED | INTERPROCESS));
    REQUIRE(!(timed && exportable));
    TRY(event_create(device, timed, (void **)event));
    if (exportable)
        event_make_exportable(*event);
    return result_of(STATUS_OK);
}

#ifndef FOR_DRIVER
cudaError_t rt_cudaEventCreate(cudaEvent_t *event)
{
    return rt_cudaEventCreateWithFlags(event, 0);
}
#endif

api_result ENTRY(cudaEventDestroy, cuEventDestroy_v2)(api_event event)
{
    return result_of(event_destroy(event));
}

api_result ENTRY(cudaEventRecordWithFlags,
                 cuEventRecordWithFlags)(api_event event, api_stream handle, unsigned flags)
{
    struct stream *stream;
    REQUIRE(only_flags(flags, EXTERNAL));
    TRY(find_stream(handle, &stream));
    return result_of(event_record(event, stream, flags));
}

api_result ENTRY(cudaEventRecord, cuEventRecord)(api_event event, api_stream stream)
{
    return ENTRY(cudaEventRecordWithFlags, cuEventRecordWithFlags)(event, stream, 0);
}

api_result ENTRY(cudaStreamWaitEvent, cuStreamWaitEvent)(api_stream handle, api_event event,
                                                         unsigned flags)
{
    struct stream *stream;
    REQUIRE(only_flags(flags, EXTERNAL));
    TRY(find_stream(handle, &stream));
    return result_of(event_wait(event, stream, flags));
}

api_result ENTRY(cudaEventSynchronize, cuEventSynchronize)(api_event event)
{
    return result_of(event_synchronize(event));
}

api_result ENTRY(cudaEventQuery, cuEventQuery)(api_event event)
{
    return result_of(event_query(event));
}

api_result ENTRY(cudaEventElapsedTime, cuEventElapsedTime_v2)(float *milliseconds, api_event start,
                                                              api_event end)
{
    REQUIRE(milliseconds);
    return result_of(event_elapsed(start, end, milliseconds));
}
