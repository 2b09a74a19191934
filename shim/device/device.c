/* The table of devices, which is filled on the first use of CUDA, and each thread's current device.
 * Also raises a kernel's fault and returns it to later calls, and marks the devices lost after
 * fork. */
#include "shim/device/device.h"

#include <pthread.h>
#include <stdatomic.h>

#include "shim/device/pending_errors.h"

/* Per process. */
static struct device_table {
    device_factory *factory;
    struct device devices[MAX_DEVICES];
    _Atomic int count, default_ordinal;
    enum status start_status;
    bool lost_in_fork;
} table;

static _Thread_local struct device *selected;

void devices_set_factory(device_factory *factory)
{
    table.factory = factory;
}

static void fill_table(void)
{
    int count;
    table.start_status = table.factory(table.devices, &count);
    table.count = count;
}

void devices_mark_lost_in_fork(void)
{
    table.lost_in_fork = true;
}

struct device *device_at(int ordinal)
{
    return &table.devices[ordinal];
}

int devices_count(void)
{
    return table.count;
}

struct device *device_of_gpu(int gpu)
{
    for (int ordinal = 0; ordinal < devices_count(); ordinal++)
        if (table.devices[ordinal].gpu == gpu)
            return &table.devices[ordinal];
    return NULL;
}

bool devices_lost_in_fork(void)
{
    return table.lost_in_fork;
}

enum status devices_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (table.lost_in_fork)
        return STATUS_NOT_INITIALIZED;
    pthread_once(&once, fill_table);
    return table.start_status;
}

enum status device_get(int ordinal, struct device **device)
{
    TRY(devices_start());
    if (ordinal < 0 || ordinal >= devices_count())
        return STATUS_INVALID_DEVICE;
    *device = &table.devices[ordinal];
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
    table.default_ordinal = ordinal;
    return STATUS_OK;
}

static int current_ordinal(void)
{
    return selected ? selected->ordinal : table.default_ordinal;
}

enum status device_current(struct device **device)
{
    return device_get(current_ordinal(), device);
}

void device_raise_fault(struct device *device, enum status fault)
{
    enum status none = STATUS_OK;
    if (atomic_compare_exchange_strong(&device->fault, &none, fault))
        pending_fault_raised(device->ordinal);
}

enum status device_sticky_error(const struct device *device)
{
    if (LIKELY(!device->fault_seen))
        return STATUS_OK;
    pending_fault_returned(device->ordinal);
    return device->fault;
}

void devices_note_error_read(enum status error)
{
    for (int ordinal = 0; ordinal < devices_count(); ordinal++)
        if (table.devices[ordinal].fault_seen && table.devices[ordinal].fault == error)
            pending_fault_returned(ordinal);
}

enum status device_current_sticky_error(void)
{
    return device_sticky_error(&table.devices[current_ordinal()]);
}
