#include "shim/attributes.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "shim/device/event.h"
#include "shim/refusal.h"

static enum status refuse(const char *what)
{
    return refuse_work(STATUS_NOT_SUPPORTED, "%s", what);
}

static enum status read_attribute(const cudaLaunchAttribute *attribute,
                                  struct launch_request *request)
{
    const cudaLaunchAttributeValue *value = &attribute->val;
    switch (attribute->id) {
    case cudaLaunchAttributeCooperative:
        request->cooperative = value->cooperative;
        return STATUS_OK;
    case cudaLaunchAttributeClusterDimension:
        request->cluster =
            (struct extent){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
        return STATUS_OK;

    /* Recorded after the launch. */
    case cudaLaunchAttributeProgrammaticEvent:
    case cudaLaunchAttributeLaunchCompletionEvent:
    /* Hints, and permissions to overlap, which running in order honours. */
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributeProgrammaticStreamSerialization:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributePreferredClusterDimension:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
#if CUDART_VERSION >= 13000
    case cudaLaunchAttributeNvlinkUtilCentricScheduling:
#endif
        return STATUS_OK;

    case cudaLaunchAttributeSynchronizationPolicy:     /* for streams only */
    case cudaLaunchAttributeDeviceUpdatableKernelNode: /* for graphs only */
        return STATUS_INVALID_VALUE;
    default: return refuse("a launch with an unknown attribute");
    }
}

static enum status record_attached_event(const cudaLaunchAttribute *attribute,
                                         struct stream *stream)
{
    if (attribute->id == cudaLaunchAttributeProgrammaticEvent)
        return event_record(attribute->val.programmaticEvent.event, stream, false);
    if (attribute->id == cudaLaunchAttributeLaunchCompletionEvent)
        return event_record(attribute->val.launchCompletionEvent.event, stream, false);
    return STATUS_OK;
}

enum status launch_read_attributes(struct launch_request *request, const void *attributes,
                                   unsigned count)
{
    const cudaLaunchAttribute *list = attributes;
    if (count && !list)
        return STATUS_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++)
        TRY(read_attribute(&list[i], request));
    return STATUS_OK;
}

enum status launch_with_attributes(struct stream *stream, struct launch_request request,
                                   const void *attributes, unsigned count)
{
    const cudaLaunchAttribute *list = attributes;
    TRY(launch_read_attributes(&request, attributes, count));
    TRY(launch_submit(stream, &request));
    for (unsigned i = 0; i < count; i++)
        TRY(record_attached_event(&list[i], stream));
    return STATUS_OK;
}

enum status launch_read_extra(struct launch_request *request, void **extra)
{
    bool sized = false;
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        REQUIRE_VALID(!request->arguments && extra[1]);
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
            request->packed = extra[1];
        } else {
            REQUIRE_VALID(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
            request->packed_bytes = *(const size_t *)extra[1];
            sized = true;
        }
    }
    REQUIRE_VALID(sized || !request->packed);
    return STATUS_OK;
}

enum status stream_attribute(const struct stream *stream, int attribute, void *result)
{
    cudaStreamAttrValue *value = result;
    const struct stream_hints *hints = &stream->hints;
    switch (attribute) {
    case cudaStreamAttributePriority: value->priority = hints->priority; return STATUS_OK;
    case cudaStreamAttributeSynchronizationPolicy:
        value->syncPolicy = hints->wait_policy ? hints->wait_policy : cudaSyncPolicyAuto;
        return STATUS_OK;
    case cudaStreamAttributeAccessPolicyWindow:
        value->accessPolicyWindow = (struct cudaAccessPolicyWindow){
            .base_ptr = hints->cache_window.start,
            .num_bytes = hints->cache_window.size,
            .hitRatio = hints->cache_window.hit_ratio,
            .hitProp = hints->cache_window.on_hit,
            .missProp = hints->cache_window.on_miss,
        };
        return STATUS_OK;
    default: return STATUS_INVALID_VALUE;
    }
}

static enum status set_cache_window(struct stream_hints *hints,
                                    const struct cudaAccessPolicyWindow *window)
{
    if (!(window->hitRatio >= 0 && window->hitRatio <= 1))
        return STATUS_INVALID_VALUE;
    hints->cache_window.start = window->base_ptr;
    hints->cache_window.size = window->num_bytes;
    hints->cache_window.hit_ratio = window->hitRatio;
    hints->cache_window.on_hit = window->hitProp;
    hints->cache_window.on_miss = window->missProp;
    return STATUS_OK;
}

enum status stream_set_attribute(struct stream *stream, int attribute, const void *given)
{
    const cudaStreamAttrValue *value = given;
    switch (attribute) {
    case cudaStreamAttributePriority:
        stream_set_priority(stream, value->priority);
        return STATUS_OK;
    case cudaStreamAttributeSynchronizationPolicy:
        if (value->syncPolicy < cudaSyncPolicyAuto ||
            value->syncPolicy > cudaSyncPolicyBlockingSync)
            return STATUS_INVALID_VALUE;
        stream->hints.wait_policy = value->syncPolicy;
        return STATUS_OK;
    case cudaStreamAttributeAccessPolicyWindow:
        return set_cache_window(&stream->hints, &value->accessPolicyWindow);
    default: return STATUS_INVALID_VALUE;
    }
}
