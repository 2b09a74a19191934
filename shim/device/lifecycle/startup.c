/* Start-up in two steps. Loading the library only stores function pointers. The first use of CUDA
 * reads CUDA_VISIBLE_DEVICES, creates the devices and begins to watch for fork(). */
#include "shim/device/lifecycle/startup.h"

#include <pthread.h>
#include <stdlib.h>

#include "shim/device/check/checker.h"
#include "shim/device/check/stream_order.h"
#include "shim/device/code/loaded_module.h"
#include "shim/device/code/module.h"
#include "shim/device/context.h"
#include "shim/device/graph/capture.h"
#include "shim/device/lifecycle/externals.h"
#include "shim/device/memory/graph_memory.h"
#include "shim/device/memory/host_fault.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/pool.h"
#include "shim/device/memory_api/heap.h"
#include "shim/device/memory_api/limits.h"
#include "shim/device/properties.h"
#include "shim/device/stream/scheduler.h"
#include "shim/device/stream/stream.h"
#include "shim/device/topology.h"

void device_init(struct device *device, int ordinal, int gpu)
{
    device->ordinal = ordinal;
    device->gpu = gpu;
    device_restore_limits(device);
    contexts_init_device(device);
    memory_init_device(device);
    pools_init_device(device);
    graph_memory_init_device(device);
    streams_init_device(device);
    scheduler_init_device(device);
    heap_init_device(device);
    captures_init_device(device);
    order_init_device(device);
}

static enum status create_devices(struct device devices[MAX_DEVICES], int *count)
{
    pthread_atfork(NULL, NULL, devices_mark_lost_in_fork);
    host_faults_watch();
    struct gpu_list visible;
    enum status status = topology_visible_gpus(getenv("CUDA_VISIBLE_DEVICES"), &visible);
    for (int ordinal = 0; ordinal < visible.count; ordinal++)
        device_init(&devices[ordinal], ordinal, visible.indices[ordinal]);
    *count = visible.count;
    return status;
}

__attribute__((constructor)) void device_connect_layers(void)
{
    devices_set_factory(create_devices);
    compute_capability_set_source(modules_needed_capability);
    loaded_modules_set_externals(externals_find);
    checker_attach();
}
