/* NVML queries for a GPU's constant properties: name, UUID, PCI address, architecture, clocks and
 * topology. */
#include "shim/device/properties.h"

#include <stdio.h>
#include <time.h>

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

nvmlReturn_t ml_nvmlDeviceGetPciInfoExt(nvmlDevice_t handle, nvmlPciInfoExt_t *extended)
{
    enum { DISPLAY_CLASS = 3, SUBCLASS_3D = 2 };
    nvmlPciInfo_t pci;
    REQUIRE(extended);
    TRY(ml_nvmlDeviceGetPciInfo_v3(handle, &pci));
    if (extended->version != nvmlPciInfoExt_v1)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    *extended = (nvmlPciInfoExt_t){nvmlPciInfoExt_v1, .bus = pci.bus, .baseClass = DISPLAY_CLASS,
                                   .subClass = SUBCLASS_3D};
    memcpy(extended->busId, pci.busId, sizeof pci.busId);
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlDeviceGetBusType(nvmlDevice_t handle, nvmlBusType_t *type)
{
    RETURN_PROPERTY(handle, type, NVML_BUS_TYPE_PCIE);
}

/* XLA logs an error unless the link has a generation and a width. Like the clocks, they are
 * constants that say nothing about speed. */

nvmlReturn_t ml_nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t handle, unsigned *generation)
{
    RETURN_PROPERTY(handle, generation, 4);
}

nvmlReturn_t ml_nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t handle, unsigned *lanes)
{
    RETURN_PROPERTY(handle, lanes, 16);
}

nvmlReturn_t ml_nvmlDeviceGetPcieSpeed(nvmlDevice_t handle, unsigned *megabits)
{
    RETURN_PROPERTY(handle, megabits, 16000);
}

nvmlReturn_t ml_nvmlDeviceGetPcieLinkMaxSpeed(nvmlDevice_t handle, unsigned *speed)
{
    RETURN_PROPERTY(handle, speed, NVML_PCIE_LINK_MAX_SPEED_16000MBPS);
}

nvmlReturn_t ml_nvmlDeviceGetBoardId(nvmlDevice_t handle, unsigned *id)
{
    RETURN_PROPERTY(handle, id, (unsigned)gpu_pci_bus(gpu_of(handle)) << 8);
}

nvmlReturn_t ml_nvmlDeviceGetVirtualizationMode(nvmlDevice_t handle,
                                                nvmlGpuVirtualizationMode_t *mode)
{
    RETURN_PROPERTY(handle, mode, NVML_GPU_VIRTUALIZATION_MODE_NONE);
}

nvmlReturn_t ml_nvmlDeviceGetCudaComputeCapability(nvmlDevice_t handle, int *major, int *minor)
{
    REQUIRE(is_gpu(handle) && major && minor);
    *major = (int)compute_capability() / 10;
    *minor = (int)compute_capability() % 10;
    return NVML_SUCCESS;
}

/* The lanes for single precision, as the CUDA Programming Guide counts them. */
nvmlReturn_t ml_nvmlDeviceGetNumGpuCores(nvmlDevice_t handle, unsigned *count)
{
    unsigned capability = compute_capability();
    bool is_narrow = capability == 60 || (capability >= 70 && capability <= 80);
    RETURN_PROPERTY(handle, count, MULTIPROCESSORS * (is_narrow ? 64 : 128));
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

/* Persistence mode is off. The queries about a display and about accounting share this function. */
nvmlReturn_t ml_nvmlDeviceGetPersistenceMode(nvmlDevice_t handle, nvmlEnableState_t *state)
{
    RETURN_PROPERTY(handle, state, NVML_FEATURE_DISABLED);
}

/* A GPU is not a MIG instance. The queries for multi-GPU boards and for the greatest number of
 * instances share this function, and its answer. */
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

nvmlReturn_t ml_nvmlDeviceGetClock(nvmlDevice_t handle, nvmlClockType_t clock, nvmlClockId_t id,
                                   unsigned *megahertz)
{
    REQUIRE(id < NVML_CLOCK_ID_COUNT);
    return ml_nvmlDeviceGetClockInfo(handle, clock, megahertz);
}

/* Nothing ever slows the clocks, so this also gives the reasons that are supported. */
nvmlReturn_t ml_nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t handle,
                                                       unsigned long long *reasons)
{
    RETURN_PROPERTY(handle, reasons, nvmlClocksEventReasonNone);
}

/* Each field has a result of its own. All but the counts of links come from sensors and counters
 * that an emulated GPU lacks. */
nvmlReturn_t ml_nvmlDeviceGetFieldValues(nvmlDevice_t handle, int count, nvmlFieldValue_t *fields)
{
    struct timespec now;
    REQUIRE(is_gpu(handle) && count >= 0 && fields);
    clock_gettime(CLOCK_REALTIME, &now);
    for (nvmlFieldValue_t *field = fields; field < fields + count; field++) {
        bool counts_links = field->fieldId == NVML_FI_DEV_NVLINK_LINK_COUNT ||
                            field->fieldId == NVML_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT ||
                            field->fieldId == NVML_FI_DEV_C2C_LINK_COUNT;
        *field = (nvmlFieldValue_t){
            .fieldId = field->fieldId,
            .scopeId = field->scopeId,
            .timestamp = now.tv_sec * 1000000 + now.tv_nsec / 1000,
            .valueType = NVML_VALUE_TYPE_UNSIGNED_INT,
            .nvmlReturn = counts_links ? NVML_SUCCESS : ONLY_A_QUERY(NVML_ERROR_NOT_SUPPORTED),
        };
    }
    return NVML_SUCCESS;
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
