/* Works out a device's access from peer access, pools' grants, virtual mappings and
 * --pageable-access. */
#include "shim/device/memory/access.h"

#include "arch/host.h"
#include "base/log.h"
#include "shim/device/memory/storage.h"
#include "shim/device/memory/virtual.h"

enum protection access_of_device(const struct device *device, const struct allocation *allocation,
                                 uintptr_t address)
{
    enum protection access;
    if (allocation->suballocator && allocation->suballocator->access_of)
        return allocation->suballocator->access_of(allocation->suballocator, device);
    if (allocation->owner == OWNER_MAPPING)
        return virtual_access(address, location_of_id(device->ordinal), &access) == STATUS_OK
                   ? access
                   : PROTECTION_READ_WRITE; /* imported memory comes with full access */
    if (allocation->kind == MEMORY_DEVICE && allocation->device != device &&
        !(device->peers >> allocation->device->ordinal & 1))
        return PROTECTION_NONE;
    return allocation->read_only ? PROTECTION_READ : PROTECTION_READ_WRITE;
}

bool access_is_selective(void)
{
    return devices_count() > 1 || memory_has_grants_on_host();
}

static struct interval rounded_out(uintptr_t start, size_t size, size_t unit)
{
    uintptr_t first = start - start % unit;
    return (struct interval){first, align_up(start + size, unit) - first};
}

struct interval access_host_interval(uintptr_t address)
{
    uintptr_t start = address_space.start, end = start + 2 * address_space.half;
    return address < start ? (struct interval){0, start} : (struct interval){end, -end};
}

bool access_is_allowed(const struct device *device, uintptr_t address, bool writes,
                       struct interval *allowed)
{
    bool is_ours = address_space_covers(address);
    if (!is_ours && options()->pageable_access) {
        *allowed = access_host_interval(address);
        return true;
    }
    /* A GPU maps registered host memory by the page, and its own memory by the granule. */
    size_t unit = is_ours ? STORAGE_GRANULE : HOST_PAGE_BYTES;
    struct allocation near;
    *allowed = rounded_out(address, 1, unit);
    if (!memory_find_in(address, 1, &near) && !memory_find_in(allowed->start, unit, &near))
        return is_ours; /* if nothing is mapped there, the access faults anyway */

    /* Suballocators may share a granule, and each has its own rules of access. */
    *allowed = rounded_out((uintptr_t)near.start, near.size, near.suballocator ? 1 : unit);
    if (!interval_has(*allowed, address))
        *allowed = (struct interval){address, 1};
    return access_of_device(device, &near, (uintptr_t)near.start) >=
           (writes ? PROTECTION_READ_WRITE : PROTECTION_READ);
}

static const char *granting_call(const struct allocation *allocation)
{
    return allocation->owner == OWNER_MAPPING ? "cuMemSetAccess"
           : allocation->owner == OWNER_POOL  ? "cudaMemPoolSetAccess, or in the allocation's node"
                                              : "cudaDeviceEnablePeerAccess";
}

void access_explain_denial(const struct device *device, uintptr_t address)
{
    struct allocation in;
    enum place place = memory_locate((void *)address, 1, &in);
    if (place == PLACE_PAGEABLE && !address_space_covers(address) && !options()->pageable_access &&
        memory_is_mapped(address, 1))
        log_message(
            "%p is pageable host memory, which the device cannot reach: copy it to device "
            "memory, or use cudaMallocManaged or cudaHostRegister; for a machine whose GPUs "
            "can reach it, use --pageable-access",
            (void *)address);
    else if (place == PLACE_ALLOCATED && access_of_device(device, &in, address) == PROTECTION_NONE)
        log_message(
            "%p is %s memory of device %d, to which device %d has no peer access: grant it with %s",
            (void *)address, memory_kind_name(in.kind), in.device->ordinal, device->ordinal,
            granting_call(&in));
    else if (place == PLACE_ALLOCATED && access_of_device(device, &in, address) == PROTECTION_READ)
        log_message("%p is read-only for device %d", (void *)address, device->ordinal);
}
