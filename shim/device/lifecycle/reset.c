/* Resets each part of a device, in an order that frees nothing while work may still use it. */
#include "shim/device/lifecycle/reset.h"

#include "shim/device/check/checker.h"
#include "shim/device/code/module.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory_api/array.h"
#include "shim/device/memory_api/heap.h"
#include "shim/device/memory_api/ipc.h"
#include "shim/device/memory_api/limits.h"
#include "shim/device/memory_api/texture.h"
#include "shim/device/pending_errors.h"
#include "shim/device/printf_buffer.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/event.h"
#include "shim/device/stream/stream.h"

static void restore_settings(struct device *device)
{
    device_restore_limits(device);
    device->peers = 0;
    device->flags = device->cache_config = 0;
    device->fault_seen = false;
    device->fault = STATUS_OK;
    for (int ordinal = 0; ordinal < devices_count(); ordinal++)
        device_at(ordinal)->peers &= ~(1u << device->ordinal);
}

void device_reset(struct device *device)
{
    device_wait(device);
    printf_buffer_flush();
    pending_fault_discarded(device->ordinal);
    streams_reset(device);
    check_leaks(device);
    events_reset(device);
    texture_objects_reset(device);
    arrays_reset(device);
    heap_reset(device);
    ipc_reset(device);
    memory_free_all_of_device(device);
    restore_settings(device);
    modules_reset(device);
}
