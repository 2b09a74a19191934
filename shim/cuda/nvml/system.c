/* NVML calls that initialise and shut down the library, report versions and error strings, and find
 * GPUs. */
#include <stdatomic.h>

#include "base/driver_version.h"
#include "shim/cuda/nvml/common.h"

static _Atomic unsigned init_count;

nvmlReturn_t nvml_check_initialized(void)
{
    return init_count ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t ml_nvmlInit_v2(void)
{
    init_count++;
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlInitWithFlags(unsigned flags UNUSED)
{
    return ml_nvmlInit_v2(); /* the flags only excuse failures that cannot happen here */
}

nvmlReturn_t ml_nvmlShutdown(void)
{
    for (unsigned count = init_count; count;)
        if (atomic_compare_exchange_weak(&init_count, &count, count - 1))
            return NVML_SUCCESS;
    return NVML_ERROR_UNINITIALIZED;
}

const char *ml_nvmlErrorString(nvmlReturn_t result)
{
    switch (result) {
    case NVML_SUCCESS: return "Success";
    case NVML_ERROR_UNINITIALIZED: return "Uninitialized";
    case NVML_ERROR_INVALID_ARGUMENT: return "Invalid Argument";
    case NVML_ERROR_NOT_SUPPORTED: return "Not Supported";
    case NVML_ERROR_NO_PERMISSION: return "Insufficient Permissions";
    case NVML_ERROR_NOT_FOUND: return "Not Found";
    case NVML_ERROR_INSUFFICIENT_SIZE: return "Insufficient Size";
    case NVML_ERROR_DRIVER_NOT_LOADED: return "Driver Not Loaded";
    case NVML_ERROR_FUNCTION_NOT_FOUND: return "Function Not Found";
    case NVML_ERROR_ARGUMENT_VERSION_MISMATCH: return "Argument Version Mismatch";
    default: return "Unknown Error";
    }
}

nvmlReturn_t ml_nvmlSystemGetDriverVersion(char *text, unsigned capacity)
{
    return copy_text_out(DRIVER_VERSION, text, capacity);
}

nvmlReturn_t ml_nvmlSystemGetNVMLVersion(char *text, unsigned capacity)
{
    return copy_text_out(NVML_API_VERSION_STR "." DRIVER_VERSION, text, capacity);
}

nvmlReturn_t ml_nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    REQUIRE(version);
    *version = DRIVER_CUDA_VERSION;
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlDeviceGetCount_v2(unsigned *count)
{
    REQUIRE(count);
    *count = (unsigned)topology_gpu_count();
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlGetExcludedDeviceCount(unsigned *count)
{
    REQUIRE(count);
    *count = 0;
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlSystemGetConfComputeState(nvmlConfComputeSystemState_t *state)
{
    REQUIRE(state);
    *state = (nvmlConfComputeSystemState_t){NVML_CC_SYSTEM_ENVIRONMENT_UNAVAILABLE,
                                            NVML_CC_SYSTEM_FEATURE_DISABLED,
                                            NVML_CC_SYSTEM_DEVTOOLS_MODE_OFF};
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *handle)
{
    REQUIRE(handle && index < (unsigned)topology_gpu_count());
    *handle = handle_of((int)index);
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *handle)
{
    REQUIRE(uuid && handle);
    /* Including the terminator in the length makes a mere prefix fail to match. */
    int gpu = gpu_by_uuid_text(uuid, strlen(uuid) + 1);
    if (gpu < 0)
        return NVML_ERROR_NOT_FOUND;
    *handle = handle_of(gpu);
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlDeviceGetHandleByUUIDV(const nvmlUUID_t *uuid, nvmlDevice_t *handle)
{
    REQUIRE(uuid && handle);
    if (uuid->version != nvmlUUID_v1)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (uuid->type == NVML_UUID_TYPE_ASCII)
        return ml_nvmlDeviceGetHandleByUUID(uuid->value.str, handle);
    REQUIRE(uuid->type == NVML_UUID_TYPE_BINARY);
    for (int gpu = 0; gpu < topology_gpu_count(); gpu++) {
        char bytes[GPU_UUID_BYTES];
        gpu_uuid(gpu, bytes);
        if (memcmp(bytes, uuid->value.bytes, sizeof bytes) == 0)
            return ml_nvmlDeviceGetHandleByIndex_v2((unsigned)gpu, handle);
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t ml_nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, nvmlDevice_t *handle)
{
    int gpu;
    REQUIRE(bus_id && handle);
    enum status status = gpu_by_pci_bus_id(bus_id, &gpu);
    REQUIRE(status != STATUS_INVALID_VALUE);
    if (status != STATUS_OK)
        return NVML_ERROR_NOT_FOUND;
    *handle = handle_of(gpu);
    return NVML_SUCCESS;
}
