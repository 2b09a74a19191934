/* The table of fields for `nvidia-smi --query-gpu`, each with the NVML call that reads it. */
#include "tools/nvidia_smi/query_fields.h"

#include <stdio.h>
#include <strings.h>
#include <time.h>

/* Defines read_NAME, which formats what `call` has stored in `x`. */
#define READER(name, type, call, ...)                                         \
    static bool read_##name(nvmlDevice_t gpu UNUSED, struct smi_value *value) \
    {                                                                         \
        type x;                                                               \
        return (call) == NVML_SUCCESS &&                                      \
               snprintf(value->text, sizeof value->text, __VA_ARGS__) >= 0;   \
    }

static const char *const switches[] = {"Disabled", "Enabled"};
static const char *const compute_modes[] = {"Default", "Exclusive_Thread", "Prohibited",
                                            "Exclusive_Process"};

struct capability {
    int major, minor;
};

// clang-format off
READER(count,            unsigned,          nvmlDeviceGetCount(&x), "%u", x)
READER(index,            unsigned,          nvmlDeviceGetIndex(gpu, &x), "%u", x)
READER(driver,           struct smi_value,      nvmlSystemGetDriverVersion(x.text, sizeof x), "%s", x.text)
READER(name,             struct smi_value,      nvmlDeviceGetName(gpu, x.text, sizeof x), "%s", x.text)
READER(uuid,             struct smi_value,      nvmlDeviceGetUUID(gpu, x.text, sizeof x), "%s", x.text)
READER(serial,           struct smi_value,      nvmlDeviceGetSerial(gpu, x.text, sizeof x), "%s", x.text)
READER(vbios,            struct smi_value,      nvmlDeviceGetVbiosVersion(gpu, x.text, sizeof x), "%s", x.text)
READER(capability,       struct capability, nvmlDeviceGetCudaComputeCapability(gpu, &x.major, &x.minor), "%d.%d", x.major, x.minor)
READER(bus_id,           nvmlPciInfo_t,     nvmlDeviceGetPciInfo(gpu, &x), "%s", x.busId)
READER(pci_domain,       nvmlPciInfo_t,     nvmlDeviceGetPciInfo(gpu, &x), "0x%04X", x.domain)
READER(pci_bus,          nvmlPciInfo_t,     nvmlDeviceGetPciInfo(gpu, &x), "0x%02X", x.bus)
READER(pci_device,       nvmlPciInfo_t,     nvmlDeviceGetPciInfo(gpu, &x), "0x%02X", x.device)
READER(pci_device_id,    nvmlPciInfo_t,     nvmlDeviceGetPciInfo(gpu, &x), "0x%08X", x.pciDeviceId)
READER(link_generation,  unsigned,          nvmlDeviceGetCurrPcieLinkGeneration(gpu, &x), "%u", x)
READER(best_generation,  unsigned,          nvmlDeviceGetMaxPcieLinkGeneration(gpu, &x), "%u", x)
READER(link_width,       unsigned,          nvmlDeviceGetCurrPcieLinkWidth(gpu, &x), "%u", x)
READER(best_width,       unsigned,          nvmlDeviceGetMaxPcieLinkWidth(gpu, &x), "%u", x)
READER(total,            nvmlMemory_t,      nvmlDeviceGetMemoryInfo(gpu, &x), "%llu", x.total >> 20)
READER(used,             nvmlMemory_t,      nvmlDeviceGetMemoryInfo(gpu, &x), "%llu", x.used >> 20)
READER(free,             nvmlMemory_t,      nvmlDeviceGetMemoryInfo(gpu, &x), "%llu", x.free >> 20)
READER(reserved,         nvmlMemory_v2_t,   (x.version = nvmlMemory_v2, nvmlDeviceGetMemoryInfo_v2(gpu, &x)), "%llu", x.reserved >> 20)
READER(load,             nvmlUtilization_t, nvmlDeviceGetUtilizationRates(gpu, &x), "%u", x.gpu)
READER(memory_load,      nvmlUtilization_t, nvmlDeviceGetUtilizationRates(gpu, &x), "%u", x.memory)
READER(compute_mode,     nvmlComputeMode_t, nvmlDeviceGetComputeMode(gpu, &x), "%s", compute_modes[x])
READER(persistence,      nvmlEnableState_t, nvmlDeviceGetPersistenceMode(gpu, &x), "%s", switches[x])
READER(display_mode,     nvmlEnableState_t, nvmlDeviceGetDisplayMode(gpu, &x), "%s", switches[x])
READER(display_active,   nvmlEnableState_t, nvmlDeviceGetDisplayActive(gpu, &x), "%s", switches[x])
READER(ecc,              nvmlEnableState_t, nvmlDeviceGetEccMode(gpu, &x, &(nvmlEnableState_t){0}), "%s", switches[x])
READER(mig,              unsigned,          nvmlDeviceGetMigMode(gpu, &x, &(unsigned){0}), "%s", switches[x])
READER(state,            nvmlPstates_t,     nvmlDeviceGetPerformanceState(gpu, &x), "P%u", x)
READER(fan,              unsigned,          nvmlDeviceGetFanSpeed(gpu, &x), "%u", x)
READER(temperature,      unsigned,          nvmlDeviceGetTemperature(gpu, NVML_TEMPERATURE_GPU, &x), "%u", x)
READER(power,            unsigned,          nvmlDeviceGetPowerUsage(gpu, &x), "%.2f", x / 1e3)
READER(power_limit,      unsigned,          nvmlDeviceGetPowerManagementLimit(gpu, &x), "%.2f", x / 1e3)
READER(clock,            unsigned,          nvmlDeviceGetClockInfo(gpu, NVML_CLOCK_SM, &x), "%u", x)
READER(memory_clock,     unsigned,          nvmlDeviceGetClockInfo(gpu, NVML_CLOCK_MEM, &x), "%u", x)
READER(top_clock,        unsigned,          nvmlDeviceGetMaxClockInfo(gpu, NVML_CLOCK_SM, &x), "%u", x)
READER(top_memory_clock, unsigned,          nvmlDeviceGetMaxClockInfo(gpu, NVML_CLOCK_MEM, &x), "%u", x)
// clang-format on

static bool read_timestamp(nvmlDevice_t gpu UNUSED, struct smi_value *value)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length =
        strftime(value->text, sizeof value->text, "%Y/%m/%d %T", localtime(&now.tv_sec));
    snprintf(value->text + length, sizeof value->text - length, ".%03ld", now.tv_nsec / 1000000);
    return true;
}

const struct smi_field smi_fields[] = {
    {"timestamp", NULL, NULL, read_timestamp},
    {"driver_version", NULL, NULL, read_driver},
    {"count", NULL, NULL, read_count},
    {"index", NULL, NULL, read_index},
    {"name", "gpu_name", NULL, read_name},
    {"uuid", "gpu_uuid", NULL, read_uuid},
    {"serial", "gpu_serial", NULL, read_serial},
    {"vbios_version", NULL, NULL, read_vbios},
    {"compute_cap", NULL, NULL, read_capability},
    {"pci.bus_id", "gpu_bus_id", NULL, read_bus_id},
    {"pci.domain", NULL, NULL, read_pci_domain},
    {"pci.bus", NULL, NULL, read_pci_bus},
    {"pci.device", NULL, NULL, read_pci_device},
    {"pci.device_id", NULL, NULL, read_pci_device_id},
    {"pcie.link.gen.current", "pcie.link.gen.gpucurrent", NULL, read_link_generation},
    {"pcie.link.gen.max", NULL, NULL, read_best_generation},
    {"pcie.link.width.current", NULL, NULL, read_link_width},
    {"pcie.link.width.max", NULL, NULL, read_best_width},
    {"memory.total", NULL, "MiB", read_total},
    {"memory.reserved", NULL, "MiB", read_reserved},
    {"memory.used", NULL, "MiB", read_used},
    {"memory.free", NULL, "MiB", read_free},
    {"utilization.gpu", NULL, "%", read_load},
    {"utilization.memory", NULL, "%", read_memory_load},
    {"compute_mode", NULL, NULL, read_compute_mode},
    {"persistence_mode", NULL, NULL, read_persistence},
    {"display_mode", NULL, NULL, read_display_mode},
    {"display_active", NULL, NULL, read_display_active},
    {"ecc.mode.current", NULL, NULL, read_ecc},
    {"mig.mode.current", NULL, NULL, read_mig},
    {"pstate", NULL, NULL, read_state},
    {"fan.speed", NULL, "%", read_fan},
    {"temperature.gpu", NULL, NULL, read_temperature},
    {"power.draw", NULL, "W", read_power},
    {"power.limit", "enforced.power.limit", "W", read_power_limit},
    {"clocks.current.graphics", "clocks.gr", "MHz", read_clock},
    {"clocks.current.sm", "clocks.sm", "MHz", read_clock},
    {"clocks.current.memory", "clocks.mem", "MHz", read_memory_clock},
    {"clocks.max.graphics", "clocks.max.gr", "MHz", read_top_clock},
    {"clocks.max.sm", NULL, "MHz", read_top_clock},
    {"clocks.max.memory", "clocks.max.mem", "MHz", read_top_memory_clock},
    {0},
};

const struct smi_field *smi_field_named(const char *name)
{
    for (const struct smi_field *field = smi_fields; field->name; field++)
        if (!strcasecmp(name, field->name) || (field->alias && !strcasecmp(name, field->alias)))
            return field;
    return NULL;
}
