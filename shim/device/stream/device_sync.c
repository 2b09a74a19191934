/* Implements cudaDeviceSynchronize as a wait for a fence over all of a device's streams. */
#include "shim/device/stream/device_sync.h"

#include "shim/device/checks.h"
#include "shim/device/memory/pool.h"
#include "shim/device/printf_buffer.h"
#include "shim/device/stream/observer.h"
#include "shim/device/stream/queue.h"

void device_wait(const struct device *device)
{
    NOTIFY(order_observer, host_follows_device, device);
    fence_wait(fence_of_device(device));
}

enum status device_report(struct device *device)
{
    printf_buffer_flush();
    pools_release_excess();
    if (device->fault)
        device->fault_seen = true;
    return device_sticky_error(device);
}

enum status device_synchronize(struct device *device)
{
    device_wait(device);
    return device_report(device);
}
