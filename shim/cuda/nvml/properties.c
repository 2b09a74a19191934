/* NVML queries for a GPU's constant properties: name, UUID, PCI address, architecture, clocks and
 * topology. */
#include "shim/device/properties.h"

#include <stdio.h>

#include "base/run/verdict.h"
#include "shim/cuda/nvml/common.h"

enum { KILOHERTZ_PER_MEGAHERTZ = 1000 };

/* The whole of a query whose answer is one number: checks the arguments, stores the value and
 * returns. */
#define RETURN_PROPERTY(handle, answer, value) \
    do {                                       \
        REQUIRE(is_gpu(handle) && (answer));   \
        *(answer) = (value);                   \
        return NVML_SUCCESS;                   \
    } while (0)

nvmlReturn_t ml_no_such_part(nvmlDevice_t handle, ...)
{
    REQUIRE(is_gpu(handle));
    return ONLY_A_QUERY(NVML_ERROR_NOT_SUPPORTED);
}

nvmlReturn_t ml_nvmlDeviceGetName(nvmlDevice_t handle, char *text, unsigned capacity)
{
    REQUIRE(is_gpu(handle));
    return copy_text_out(DEVICE_NAME, text, capacity);
}

nvmlReturn_t ml_nvmlDeviceGetUUID(nvmlDevice_t handle, char *text, unsigned capacity)
{
    char uuid[GPU_UUID_TEXT_BYTES];
    REQUIRE(is_gpu(handle));
    gpu_uuid_text(gpu_of(handle), uuid);
    return copy_text_out(uuid, text, capacity);
}

nvmlReturn_t ml_nvmlDeviceGetIndex(nvmlDevice_t handle, unsigned *index)
{
    RETURN_PROPERTY(handle, index, (unsigned)gpu_of(handle));
}

/* Before _v3, the structure ends ahead of `busId`, the long form of the bus id. */
nvmlReturn_t ml_nvmlDeviceGetPciInfo_v2(nvmlDevice_t handle, nvmlPciInfo_t *pci)
{
    REQUIRE(is_gpu(handle) && pci);
    memset(pci, 0, offsetof(nvmlPciInfo_t, busId));
    pci->bus = (unsigned)gpu_pci_bus(gpu_of(handle));
    snprintf(pci->busIdLegacy, sizeof pci->busIdLegacy, NVML_DEVICE_PCI_BUS_ID_LEGACY_FMT, 0,
             (uint8_t)pci->bus, 0);
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlDeviceGetPciInfo_v3(nvmlDevice_t handle, nvmlPciInfo_t *pci)
{
    TRY(ml_nvmlDeviceGetPciInfo_v2(handle, pci));
    snprintf(pci->busId, sizeof pci->busId, NVML_DEVICE_PCI_BUS_ID_FMT, 0, pci->bus, 0);
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlDeviceGetCudaComputeCapability(nvmlDevice_t handle, int *major, int *minor)
{
    REQUIRE(is_gpu(handle) && major && minor);
    *major = (int)compute_capability() / 10;
    *minor = (int)compute_capability() % 10;
    return NVML_SUCCESS;
}

static nvmlDeviceArchitecture_t architecture(void)
{
    static const struct {
        unsigned since;
        nvmlDeviceArchitecture_t name;
    } generations[] = {
        {100, NVML_DEVICE_ARCH_BLACKWELL}, {90, NVML_DEVICE_ARCH_HOPPER},
        {89, NVML_DEVICE_ARCH_ADA},        {80, NVML_DEVICE_ARCH_AMPERE},
        {75, NVML_DEVICE_ARCH_TURING},     {70, NVML_DEVICE_ARCH_VOLTA},
        {60, NVML_DEVICE_ARCH_PASCAL},     {0, NVML_DEVICE_ARCH_MAXWELL},
    };
    size_t index = 0;
    while (generations[index].since > compute_capability())
        index++;
    return generations[index].name;
}

nvmlReturn_t ml_nvmlDeviceGetArchitecture(nvmlDevice_t handle, nvmlDeviceArchitecture_t *name)
{
    RETURN_PROPERTY(handle, name, architecture());
}

nvmlReturn_t ml_nvmlDeviceGetBrand(nvmlDevice_t handle, nvmlBrandType_t *brand)
{
    RETURN_PROPERTY(handle, brand, NVML_BRAND_UNKNOWN);
}

nvmlReturn_t ml_nvmlDeviceGetComputeMode(nvmlDevice_t handle, nvmlComputeMode_t *mode)
{
    RETURN_PROPERTY(handle, mode, NVML_COMPUTEMODE_DEFAULT);
}

/* Persistence mode is off. The queries about a display share this function, since there is none. */
nvmlReturn_t ml_nvmlDeviceGetPersistenceMode(nvmlDevice_t handle, nvmlEnableState_t *state)
{
    RETURN_PROPERTY(handle, state, NVML_FEATURE_DISABLED);
}

/* A GPU is not a MIG instance. The query for multi-GPU boards shares this function, and its
 * answer. */
nvmlReturn_t ml_nvmlDeviceIsMigDeviceHandle(nvmlDevice_t handle, unsigned *is_mig)
{
    RETURN_PROPERTY(handle, is_mig, false);
}

nvmlReturn_t ml_nvmlDeviceGetPerformanceState(nvmlDevice_t handle, nvmlPstates_t *state)
{
    RETURN_PROPERTY(handle, state, NVML_PSTATE_0);
}

nvmlReturn_t ml_nvmlDeviceGetMemoryBusWidth(nvmlDevice_t handle, unsigned *bits)
{
    RETURN_PROPERTY(handle, bits, MEMORY_BUS_BITS);
}

nvmlReturn_t ml_nvmlDeviceGetClockInfo(nvmlDevice_t handle, nvmlClockType_t clock,
                                       unsigned *megahertz)
{
    REQUIRE(clock < NVML_CLOCK_COUNT);
    RETURN_PROPERTY(handle, megahertz, CLOCK_KILOHERTZ / KILOHERTZ_PER_MEGAHERTZ);
}

nvmlReturn_t ml_nvmlDeviceGetTopologyCommonAncestor(nvmlDevice_t handle, nvmlDevice_t peer,
                                                    nvmlGpuTopologyLevel_t *level)
{
    REQUIRE(is_gpu(peer));
    RETURN_PROPERTY(handle, level,
                    handle == peer ? NVML_TOPOLOGY_INTERNAL : NVML_TOPOLOGY_HOSTBRIDGE);
}

nvmlReturn_t ml_nvmlDeviceGetP2PStatus(nvmlDevice_t handle, nvmlDevice_t peer,
                                       nvmlGpuP2PCapsIndex_t capability, nvmlGpuP2PStatus_t *status)
{
    REQUIRE(is_gpu(peer) && capability < NVML_P2P_CAPS_INDEX_UNKNOWN);
    bool supported = capability != NVML_P2P_CAPS_INDEX_NVLINK;
    RETURN_PROPERTY(handle, status,
                    supported ? NVML_P2P_STATUS_OK : ONLY_A_QUERY(NVML_P2P_STATUS_NOT_SUPPORTED));
}
