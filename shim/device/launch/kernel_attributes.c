/* Reads each attribute from the engine's description of the kernel or from its `struct
 * loaded_kernel`, and validates changes. */
#include "shim/device/launch/kernel_attributes.h"

#include "shim/device/code/registers.h"
#include "shim/device/launch/cluster.h"
#include "shim/device/properties.h"

enum { CARVEOUT_DEFAULT = -1, CARVEOUT_MAX = 100, LAST_CLUSTER_SCHEDULING = 2 };

int kernel_attribute(const struct loaded_kernel *kernel, enum kernel_attribute attribute)
{
    const struct kernel_info *info = kernel->info;
    switch (attribute) {
    case KERNEL_MAX_THREADS: return (int)kernel_max_threads(kernel);
    case KERNEL_SHARED_BYTES: return (int)info->shared_bytes;
    case KERNEL_CONSTANT_BYTES: return (int)info->constant_bytes;
    case KERNEL_LOCAL_BYTES: return (int)info->local_bytes;
    case KERNEL_REGISTERS: return (int)kernel_registers(kernel);
    case KERNEL_PTX_VERSION: return (int)info->target; /* CUB picks its tuning by this */
    case KERNEL_BINARY_VERSION: return (int)compute_capability();
    case KERNEL_MAX_DYNAMIC_SHARED_BYTES: return (int)kernel->max_dynamic_shared_bytes;
    case KERNEL_SHARED_CARVEOUT: return kernel->shared_carveout;
    case KERNEL_CLUSTER_MUST_BE_SET: return info->needs_cluster;
    case KERNEL_CLUSTER_WIDTH: return (int)cluster_required(kernel).x;
    case KERNEL_CLUSTER_HEIGHT: return (int)cluster_required(kernel).y;
    case KERNEL_CLUSTER_DEPTH: return (int)cluster_required(kernel).z;
    case KERNEL_LARGE_CLUSTERS_ALLOWED: return kernel->allows_large_clusters;
    case KERNEL_CLUSTER_SCHEDULING: return kernel->cluster_scheduling;
    default: return 0;
    }
}

enum status kernel_set_attribute(struct loaded_kernel *kernel, enum kernel_attribute attribute,
                                 int value)
{
    switch (attribute) {
    case KERNEL_MAX_DYNAMIC_SHARED_BYTES:
        if (value < 0 || (uint32_t)value + kernel->info->shared_bytes > max_block_shared_bytes())
            return STATUS_INVALID_VALUE;
        kernel->max_dynamic_shared_bytes = (uint32_t)value;
        return STATUS_OK;
    case KERNEL_SHARED_CARVEOUT:
        if (value < CARVEOUT_DEFAULT || value > CARVEOUT_MAX)
            return STATUS_INVALID_VALUE;
        kernel->shared_carveout = value;
        return STATUS_OK;
    case KERNEL_CLUSTER_WIDTH:
    case KERNEL_CLUSTER_HEIGHT:
    case KERNEL_CLUSTER_DEPTH:
        return cluster_require(kernel, attribute - KERNEL_CLUSTER_WIDTH, value);
    case KERNEL_LARGE_CLUSTERS_ALLOWED: kernel->allows_large_clusters = value; return STATUS_OK;
    case KERNEL_CLUSTER_SCHEDULING:
        REQUIRE_VALID(value >= 0 && value <= LAST_CLUSTER_SCHEDULING);
        kernel->cluster_scheduling = value;
        return STATUS_OK;
    default: return STATUS_INVALID_VALUE;
    }
}

enum status kernel_parameter(const struct loaded_kernel *kernel, size_t index, size_t *offset,
                             size_t *size)
{
    if (!offset || index >= kernel->info->param_count)
        return STATUS_INVALID_VALUE;
    *offset = kernel->info->params[index].offset;
    if (size)
        *size = kernel->info->params[index].size;
    return STATUS_OK;
}
