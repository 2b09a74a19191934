/* What a GPU is, which never changes. */
#include "shim/device/properties.h"

#include <stdio.h>

#include "base/run/verdict.h"
#include "shim/cuda/nvml/common.h"

/* For the many calls whose answer is one number. */
#define ANSWER(handle, answer, value)        \
    do {                                     \
        REQUIRE(is_gpu(handle) && (answer)); \
        *(answer) = (value);                 \
        return NVML_SUCCESS;                 \
    } while (0)

nvmlReturn_t ml_no_such_part(nvmlDevice_t handle, ...)
{
    REQUIRE(is_gpu(handle));
    return ONLY_A_QUERY(NVML_ERROR_NOT_SUPPORTED);
}

nvmlReturn_t ml_nvmlDeviceGetName(nvmlDevice_t handle, char *text, unsigned capacity)
{
    REQUIRE(is_gpu(handle));
    return give_text(DEVICE_NAME, text, capacity);
}

nvmlReturn_t ml_nvmlDeviceGetUUID(nvmlDevice_t handle, char *text, unsigned capacity)
{
    char uuid[GPU_UUID_TEXT_BYTES];
    REQUIRE(is_gpu(handle));
    gpu_uuid_text(gpu_of(handle), uuid);
    return give_text(uuid, text, capacity);
}

nvmlReturn_t ml_nvmlDeviceGetIndex(nvmlDevice_t handle, unsigned *index)
{
    ANSWER(handle, index, (unsigned)gpu_of(handle));
}

/* The older versions' structure ends before the long form of the id. */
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
    ANSWER(handle, name, architecture());
}

nvmlReturn_t ml_nvmlDeviceGetBrand(nvmlDevice_t handle, nvmlBrandType_t *brand)
{
    ANSWER(handle, brand, NVML_BRAND_UNKNOWN);
}

nvmlReturn_t ml_nvmlDeviceGetComputeMode(nvmlDevice_t handle, nvmlComputeMode_t *mode)
{
    ANSWER(handle, mode, NVML_COMPUTEMODE_DEFAULT);
}

/* Persistence mode, and having a display, are both off. */
nvmlReturn_t ml_nvmlDeviceGetPersistenceMode(nvmlDevice_t handle, nvmlEnableState_t *state)
{
    ANSWER(handle, state, NVML_FEATURE_DISABLED);
}

/* Nor is it a part of a GPU, or one of several on a board. */
nvmlReturn_t ml_nvmlDeviceIsMigDeviceHandle(nvmlDevice_t handle, unsigned *is_part)
{
    ANSWER(handle, is_part, false);
}

nvmlReturn_t ml_nvmlDeviceGetPerformanceState(nvmlDevice_t handle, nvmlPstates_t *state)
{
    ANSWER(handle, state, NVML_PSTATE_0);
}

nvmlReturn_t ml_nvmlDeviceGetMemoryBusWidth(nvmlDevice_t handle, unsigned *bits)
{
    ANSWER(handle, bits, MEMORY_BUS_BITS);
}

nvmlReturn_t ml_nvmlDeviceGetClockInfo(nvmlDevice_t handle, nvmlClockType_t clock,
                                       unsigned *megahertz)
{
    REQUIRE(clock < NVML_CLOCK_COUNT);
    ANSWER(handle, megahertz, CLOCK_KILOHERTZ / 1000);
}

nvmlReturn_t ml_nvmlDeviceGetTopologyCommonAncestor(nvmlDevice_t handle, nvmlDevice_t peer,
                                                    nvmlGpuTopologyLevel_t *level)
{
    REQUIRE(is_gpu(peer));
    ANSWER(handle, level, handle == peer ? NVML_TOPOLOGY_INTERNAL : NVML_TOPOLOGY_HOSTBRIDGE);
}

nvmlReturn_t ml_nvmlDeviceGetP2PStatus(nvmlDevice_t handle, nvmlDevice_t peer,
                                       nvmlGpuP2PCapsIndex_t capability, nvmlGpuP2PStatus_t *status)
{
    REQUIRE(is_gpu(peer) && capability < NVML_P2P_CAPS_INDEX_UNKNOWN);
    bool able = capability != NVML_P2P_CAPS_INDEX_NVLINK;
    ANSWER(handle, status, able ? NVML_P2P_STATUS_OK : ONLY_A_QUERY(NVML_P2P_STATUS_NOT_SUPPORTED));
}
