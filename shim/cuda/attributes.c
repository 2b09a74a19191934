/* Validates and applies the attributes of launches and streams, for both the runtime and the
 * driver. Most are scheduling or cache hints, which are only stored so that they can be read
 * back. */
#include "shim/cuda/attributes.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "shim/device/graph/capture.h"
#include "shim/device/properties.h"
#include "shim/device/stream/event.h"
#include "shim/face/refusal.h"

static enum status refuse(const char *what)
{
    return refuse_work(STATUS_NOT_SUPPORTED, "%s", what);
}

/* The number of cudaLaunchAttributeNvlinkUtilCentricScheduling, which CUDA 12 lacks. */
enum { NVLINK_SCHEDULING_ATTRIBUTE = 16 };

static bool is_valid_window(const struct cudaAccessPolicyWindow *window)
{
    return window->hitRatio >= 0 && window->hitRatio <= 1 &&
           window->num_bytes <= MAX_CACHE_WINDOW_BYTES &&
           window->hitProp <= cudaAccessPropertyPersisting &&
           window->missProp <= cudaAccessPropertyStreaming;
}

static unsigned as_unsigned(const void *value)
{
    unsigned number;
    memcpy(&number, value, sizeof number);
    return number;
}

enum status attribute_check_value(int attribute, const void *given)
{
    const cudaLaunchAttributeValue *value = given;
    REQUIRE_VALID(value);
    switch (attribute) {
    case cudaLaunchAttributeAccessPolicyWindow:
        REQUIRE_VALID(is_valid_window(&value->accessPolicyWindow));
        break;
    case cudaLaunchAttributeSynchronizationPolicy:
        REQUIRE_VALID(value->syncPolicy >= cudaSyncPolicyAuto &&
                      value->syncPolicy <= cudaSyncPolicyBlockingSync);
        break;
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
        REQUIRE_VALID(as_unsigned(value) <= cudaClusterSchedulingPolicyLoadBalancing);
        break;
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
        REQUIRE_VALID(as_unsigned(value) <= cudaSharedmemCarveoutMaxShared ||
                      (int)as_unsigned(value) == cudaSharedmemCarveoutDefault);
        break;
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributeDeviceUpdatableKernelNode:
    case NVLINK_SCHEDULING_ATTRIBUTE: REQUIRE_VALID(as_unsigned(value) <= 1); break;
    default: break;
    }
    return STATUS_OK;
}

static enum status read_attribute(const cudaLaunchAttribute *attribute,
                                  struct launch_request *request)
{
    const cudaLaunchAttributeValue *value = &attribute->val;
    TRY(attribute_check_value((int)attribute->id, value));
    switch ((int)attribute->id) {
    case cudaLaunchAttributeCooperative:
        request->cooperative = value->cooperative;
        return STATUS_OK;
    case cudaLaunchAttributeClusterDimension:
        request->cluster =
            (struct extent){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
        return STATUS_OK;

    /* launch_with_attributes() records these events after the launch. */
    case cudaLaunchAttributeProgrammaticEvent:
    case cudaLaunchAttributeLaunchCompletionEvent:
    /* These are hints, or permit launches to overlap. Running launches in order satisfies them. */
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributeProgrammaticStreamSerialization:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributePreferredClusterDimension:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
    case NVLINK_SCHEDULING_ATTRIBUTE:
    /* This attribute matters only to the graph node of a captured launch. */
    case cudaLaunchAttributeDeviceUpdatableKernelNode: return STATUS_OK;

    /* valid only for streams */
    case cudaLaunchAttributeSynchronizationPolicy: return STATUS_INVALID_VALUE;
    default: return refuse("a launch with an unknown attribute");
    }
}

/* The event that the attribute asks to have recorded, or NULL. */
static const void *attached_event(const cudaLaunchAttribute *attribute)
{
    switch (attribute->id) {
    case cudaLaunchAttributeProgrammaticEvent: return attribute->val.programmaticEvent.event;
    case cudaLaunchAttributeLaunchCompletionEvent:
        return attribute->val.launchCompletionEvent.event;
    default: return NULL;
    }
}

static enum status check_for_stream(const cudaLaunchAttribute *attribute,
                                    const struct stream *stream)
{
    REQUIRE_VALID(attribute->id != cudaLaunchAttributeDeviceUpdatableKernelNode ||
                  stream->capture_member);
    return attached_event(attribute) ? event_check_for_launch(attached_event(attribute))
                                     : STATUS_OK;
}

/* Copies an attribute of a launch that has just been captured to its graph node, if kernel nodes
 * have that attribute. */
static enum status pass_to_node(struct stream *stream, const cudaLaunchAttribute *attribute)
{
    switch ((int)attribute->id) {
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributePreferredClusterDimension:
    case cudaLaunchAttributeDeviceUpdatableKernelNode:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
    case NVLINK_SCHEDULING_ATTRIBUTE:
        return node_set_attribute(capture_last_node(stream), (int)attribute->id, &attribute->val);
    default: return STATUS_OK;
    }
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

/* Every launch through the runtime or the driver passes here, and goes on to launch_submit() in
 * shim/device/launch/launch.c. */
enum status launch_with_attributes(struct stream *stream, struct launch_request request,
                                   const void *attributes, unsigned count)
{
    const cudaLaunchAttribute *list = attributes;
    TRY(launch_read_attributes(&request, attributes, count));
    for (unsigned i = 0; i < count; i++)
        TRY(check_for_stream(&list[i], stream));
    TRY(launch_submit(stream, &request));
    for (unsigned i = 0; i < count; i++) {
        if (stream->capture_member)
            TRY(pass_to_node(stream, &list[i]));
        if (attached_event(&list[i]))
            TRY(event_record(attached_event(&list[i]), stream, false));
    }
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
    case cudaStreamAttributeMemSyncDomain: value->memSyncDomain = hints->domain; return STATUS_OK;
    case cudaStreamAttributeMemSyncDomainMap:
        value->memSyncDomainMap.default_ = hints->domain_map[0];
        value->memSyncDomainMap.remote =
            hints->has_domain_map ? hints->domain_map[1] : default_remote_domain();
        return STATUS_OK;
    case NVLINK_SCHEDULING_ATTRIBUTE:
        memcpy(value, &hints->link_scheduling, sizeof(int));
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

static void set_cache_window(struct stream_hints *hints,
                             const struct cudaAccessPolicyWindow *window)
{
    hints->cache_window.start = window->base_ptr;
    hints->cache_window.size = window->num_bytes;
    hints->cache_window.hit_ratio = window->hitRatio;
    hints->cache_window.on_hit = window->hitProp;
    hints->cache_window.on_miss = window->missProp;
}

enum status stream_set_attribute(struct stream *stream, int attribute, const void *given)
{
    const cudaStreamAttrValue *value = given;
    struct stream_hints *hints = &stream->hints;
    TRY(attribute_check_value(attribute, value));
    switch (attribute) {
    case cudaStreamAttributePriority: stream_set_priority(stream, value->priority); break;
    case cudaStreamAttributeSynchronizationPolicy: hints->wait_policy = value->syncPolicy; break;
    case cudaStreamAttributeMemSyncDomain: hints->domain = value->memSyncDomain; break;
    case cudaStreamAttributeMemSyncDomainMap:
        hints->has_domain_map = true;
        hints->domain_map[0] = value->memSyncDomainMap.default_;
        hints->domain_map[1] = value->memSyncDomainMap.remote;
        break;
    case NVLINK_SCHEDULING_ATTRIBUTE: hints->link_scheduling = (int)as_unsigned(value); break;
    case cudaStreamAttributeAccessPolicyWindow:
        set_cache_window(hints, &value->accessPolicyWindow);
        break;
    default: return STATUS_INVALID_VALUE;
    }
    return STATUS_OK;
}
