/* cuInit, and the driver calls that report a device's name, attributes and other properties. A
 * CUdevice is the device's ordinal. */
#include <stdio.h>

#include "base/driver_version.h"
#include "shim/cuda/driver/common.h"
#include "shim/device/attribute_numbers.h"
#include "shim/device/memory/memory.h"
#include "shim/device/properties.h"

#define ATTRIBUTE(name, number) \
    _Static_assert(CU_DEVICE_ATTRIBUTE_##name == (number), "CUDA numbers " #name " differently");
#include "shim/device/attribute_numbers.def"
#undef ATTRIBUTE

CUresult drv_cuInit(unsigned flags)
{
    REQUIRE(flags == 0);
    return result_of(devices_start());
}

CUresult driver_check_initialized(void)
{
    bool started = devices_count() && !devices_lost_in_fork();
    return started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult drv_cuDriverGetVersion(int *version)
{
    REQUIRE(version);
    *version = DRIVER_CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult drv_cuDeviceGetCount(int *count)
{
    REQUIRE(count);
    *count = devices_count();
    return CUDA_SUCCESS;
}

/* Finds the device for a query that stores to `result`, and rejects a NULL `result`. */
static CUresult find_for_query(CUdevice ordinal, const void *result, struct device **device)
{
    REQUIRE(result);
    return result_of(device_get(ordinal, device));
}

CUresult drv_cuDeviceGet(CUdevice *result, int ordinal)
{
    struct device *device;
    TRY(find_for_query(ordinal, result, &device));
    *result = ordinal;
    return CUDA_SUCCESS;
}

CUresult drv_cuDeviceGetName(char *name, int capacity, CUdevice ordinal)
{
    struct device *device;
    TRY(find_for_query(ordinal, name, &device));
    REQUIRE(capacity > 0);
    snprintf(name, (size_t)capacity, "%s", DEVICE_NAME);
    return CUDA_SUCCESS;
}

CUresult drv_cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice ordinal)
{
    struct device *device;
    TRY(find_for_query(ordinal, uuid, &device));
    device_uuid(device, uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult drv_cuDeviceTotalMem_v2(size_t *bytes, CUdevice ordinal)
{
    struct device *device;
    TRY(find_for_query(ordinal, bytes, &device));
    *bytes = memory_total();
    return CUDA_SUCCESS;
}

CUresult drv_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice ordinal)
{
    struct device *device;
    TRY(find_for_query(ordinal, value, &device));
    return result_of(device_attribute(device, (int)attribute, value));
}

CUresult drv_cuDeviceComputeCapability(int *major, int *minor, CUdevice ordinal)
{
    TRY(drv_cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal));
    return drv_cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal);
}

CUresult drv_cuDeviceGetProperties(CUdevprop *properties, CUdevice ordinal)
{
    REQUIRE(properties);
    const struct {
        int *value;
        CUdevice_attribute attribute;
    } fields[] = {
        {&properties->maxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
        {&properties->maxThreadsDim[0], CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X},
        {&properties->maxThreadsDim[1], CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y},
        {&properties->maxThreadsDim[2], CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z},
        {&properties->maxGridSize[0], CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X},
        {&properties->maxGridSize[1], CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y},
        {&properties->maxGridSize[2], CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z},
        {&properties->sharedMemPerBlock, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK},
        {&properties->totalConstantMemory, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY},
        {&properties->SIMDWidth, CU_DEVICE_ATTRIBUTE_WARP_SIZE},
        {&properties->memPitch, CU_DEVICE_ATTRIBUTE_MAX_PITCH},
        {&properties->regsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK},
        {&properties->clockRate, CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
        {&properties->textureAlign, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        TRY(drv_cuDeviceGetAttribute(fields[i].value, fields[i].attribute, ordinal));
    return CUDA_SUCCESS;
}

CUresult drv_cuDeviceGetPCIBusId(char *text, int capacity, CUdevice ordinal)
{
    struct device *device;
    TRY(find_for_query(ordinal, text, &device));
    REQUIRE(capacity > 0);
    device_pci_bus_id(device, text, (size_t)capacity);
    return CUDA_SUCCESS;
}

CUresult drv_cuDeviceGetByPCIBusId(CUdevice *ordinal, const char *text)
{
    struct device *device;
    REQUIRE(ordinal && text);
    TRY(device_by_pci_bus_id(text, &device));
    *ordinal = device->ordinal;
    return CUDA_SUCCESS;
}

/* Only the Multi-Process Service can give a context a share of the multiprocessors. */
CUresult drv_cuDeviceGetExecAffinitySupport(int *supported, CUexecAffinityType type,
                                            CUdevice ordinal)
{
    struct device *device;
    TRY(find_for_query(ordinal, supported, &device));
    REQUIRE(type < CU_EXEC_AFFINITY_TYPE_MAX);
    *supported = false;
    return CUDA_SUCCESS;
}
