#include "shim/device/device.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "shim/device/check/stream_races.h"
#include "shim/device/code/module.h"
#include "shim/device/context.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/pool.h"
#include "shim/device/memory_api/heap.h"
#include "shim/device/memory_api/ipc.h"
#include "shim/device/memory_api/texture.h"
#include "shim/device/pending_errors.h"
#include "shim/device/printf_buffer.h"
#include "shim/device/properties.h"
#include "shim/device/stream/event.h"
#include "shim/device/stream/stream.h"
#include "shim/device/topology.h"

enum { MAX_STACK_BYTES = 512 << 10, MAX_SYNC_DEPTH = 24, MAX_L2_FETCH_BYTES = 128 };

static const size_t default_limits[LIMIT_COUNT] = {
    [LIMIT_STACK_BYTES] = 1024, [LIMIT_PRINTF_BYTES] = 1 << 20,  [LIMIT_HEAP_BYTES] = 8 << 20,
    [LIMIT_SYNC_DEPTH] = 2,     [LIMIT_PENDING_LAUNCHES] = 2048, [LIMIT_L2_FETCH_BYTES] = 64,
};

static struct device devices[MAX_DEVICES];
static bool lost_in_fork;
static _Atomic int device_count, default_ordinal;
static enum status start_status;
static _Thread_local struct device *selected;

int devices_count(void)
{
    return device_count;
}

struct device *device_of_gpu(int gpu)
{
    for (int ordinal = 0; ordinal < devices_count(); ordinal++)
        if (devices[ordinal].gpu == gpu)
            return &devices[ordinal];
    return NULL;
}

static void restore_defaults(struct device *device)
{
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        device->limits[limit] = default_limits[limit];
    device->peers = 0;
    device->granted_stack_bytes = 0;
    device->flags = device->cache_config = 0;
    device->fault_seen = false;
    device->fault = STATUS_OK;
}

static void lose_devices(void)
{
    lost_in_fork = true;
}

static void create_devices(void)
{
    pthread_atfork(NULL, NULL, lose_devices);
    struct gpu_list visible;
    start_status = machine_visible_gpus(getenv("CUDA_VISIBLE_DEVICES"), &visible);
    for (int ordinal = 0; ordinal < visible.count; ordinal++) {
        devices[ordinal].ordinal = ordinal;
        devices[ordinal].gpu = visible.indices[ordinal];
        restore_defaults(&devices[ordinal]);
    }
    device_count = visible.count;
}

bool devices_lost_in_fork(void)
{
    return lost_in_fork;
}

enum status devices_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (lost_in_fork)
        return STATUS_NOT_INITIALIZED;
    pthread_once(&once, create_devices);
    return start_status;
}

enum status device_get(int ordinal, struct device **device)
{
    TRY(devices_start());
    if (ordinal < 0 || ordinal >= devices_count())
        return STATUS_INVALID_DEVICE;
    *device = &devices[ordinal];
    return STATUS_OK;
}

enum status device_select(int ordinal)
{
    return device_get(ordinal, &selected);
}

enum status device_set_default(int ordinal)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    default_ordinal = ordinal;
    return STATUS_OK;
}

static int current_ordinal(void)
{
    return selected ? selected->ordinal : default_ordinal;
}

enum status device_current(struct device **device)
{
    return device_get(current_ordinal(), device);
}

enum status device_enter(struct device **device)
{
    TRY(device_current(device));
    context_use_implicitly(*device);
    return device_sticky_error(*device);
}

void device_raise_fault(struct device *device, enum status fault)
{
    enum status none = STATUS_OK;
    if (atomic_compare_exchange_strong(&device->fault, &none, fault))
        unread_fault_raised(device);
}

enum status device_sticky_error(const struct device *device)
{
    if (LIKELY(!device->fault_seen))
        return STATUS_OK;
    unread_fault_returned(device);
    return device->fault;
}

void devices_note_error_read(enum status error)
{
    for (int ordinal = 0; ordinal < devices_count(); ordinal++)
        if (devices[ordinal].fault_seen && devices[ordinal].fault == error)
            unread_fault_returned(&devices[ordinal]);
}

enum status device_current_sticky_error(void)
{
    return device_sticky_error(&devices[current_ordinal()]);
}

enum status device_synchronize(struct device *device)
{
    check_host_follows_device(device);
    mark_wait(mark_of_device(device));
    return device_report(device);
}

enum status device_report(struct device *device)
{
    output_flush();
    pools_release_excess();
    if (device->fault)
        device->fault_seen = true;
    return device_sticky_error(device);
}

void device_reset(struct device *device)
{
    check_host_follows_device(device);
    mark_wait(mark_of_device(device));
    output_flush();
    unread_fault_discarded(device);
    streams_reset(device);
    check_leaks(device);
    events_reset(device);
    texture_objects_reset(device);
    arrays_reset(device);
    heap_reset(device);
    ipc_reset(device);
    memory_reset(device);
    restore_defaults(device);
    for (int ordinal = 0; ordinal < devices_count(); ordinal++)
        devices[ordinal].peers &= ~(1u << device->ordinal);
    modules_reset(device);
}

static enum status check_limit(enum limit limit)
{
    bool withdrawn = limit == LIMIT_SYNC_DEPTH && compute_capability() >= 90;
    return limit >= LIMIT_COUNT || withdrawn ? STATUS_UNSUPPORTED_LIMIT : STATUS_OK;
}

enum status device_limit(const struct device *device, enum limit limit, size_t *value)
{
    TRY(check_limit(limit));
    *value = device->limits[limit];
    return STATUS_OK;
}

enum status device_check_stack(const struct device *device, size_t bytes)
{
    _Atomic size_t *granted = &devices[device->ordinal].granted_stack_bytes;
    size_t before = MAX(*granted, default_limits[LIMIT_STACK_BYTES]);
    if (bytes <= before)
        return STATUS_OK;
    if ((bytes - before) * MULTIPROCESSORS * multiprocessor()->threads > memory_available(device))
        return STATUS_OUT_OF_MEMORY;
    *granted = bytes;
    return STATUS_OK;
}

enum status device_set_limit(struct device *device, enum limit limit, size_t value)
{
    TRY(check_limit(limit));
    switch (limit) {
    case LIMIT_STACK_BYTES:
        if (value > MAX_STACK_BYTES)
            return STATUS_INVALID_VALUE;
        value = align_up(value, 16);
        TRY(device_check_stack(device, value));
        break;
    case LIMIT_HEAP_BYTES:
        if (heap_in_use(device))
            return STATUS_INVALID_VALUE;
        if (value > memory_total())
            return STATUS_OUT_OF_MEMORY;
        break;
    case LIMIT_SYNC_DEPTH:
        if (value > MAX_SYNC_DEPTH)
            return STATUS_INVALID_VALUE;
        break;
    case LIMIT_L2_FETCH_BYTES: value = MIN(value, MAX_L2_FETCH_BYTES); break;
    case LIMIT_PERSISTING_L2_BYTES: value = MIN(value, MAX_PERSISTING_L2_BYTES); break;
    default: break;
    }
    device->limits[limit] = value;
    return STATUS_OK;
}

bool device_can_access_peer(const struct device *device, const struct device *peer)
{
    return device != peer;
}

enum status device_enable_peer(struct device *device, const struct device *peer)
{
    if (!device_can_access_peer(device, peer))
        return STATUS_INVALID_DEVICE;
    check_host_follows_device(peer); /* mapping its memory may wait for it, so assume that */
    uint32_t bit = 1u << peer->ordinal;
    return atomic_fetch_or(&device->peers, bit) & bit ? STATUS_PEER_ALREADY_ENABLED : STATUS_OK;
}

enum status device_disable_peer(struct device *device, const struct device *peer)
{
    uint32_t bit = 1u << peer->ordinal;
    return atomic_fetch_and(&device->peers, ~bit) & bit ? STATUS_OK : STATUS_PEER_NOT_ENABLED;
}
