/* Checks cluster sizes against the kernel and the device, and counts how many clusters fit. */
#include "shim/device/launch/cluster.h"

#include "engine/extent.h"
#include "shim/device/launch/occupancy.h"
#include "shim/device/properties.h"

enum { PORTABLE_CLUSTER_BLOCKS = 8 };

static uint32_t most_blocks(const struct loaded_kernel *kernel)
{
    if (compute_capability() < CLUSTER_CAPABILITY)
        return 1;
    uint32_t most = kernel->allows_large_clusters ? MAX_CLUSTER_BLOCKS : PORTABLE_CLUSTER_BLOCKS;
    return MIN(most, kernel->info->max_cluster_blocks ?: most);
}

enum status cluster_require(struct loaded_kernel *kernel, unsigned axis, int blocks)
{
    if (blocks < 0 || compute_capability() < CLUSTER_CAPABILITY)
        return STATUS_INVALID_VALUE;
    if (kernel->info->required_cluster.x)
        return STATUS_NOT_PERMITTED;
    kernel->required_cluster[axis] = (uint32_t)blocks;
    return STATUS_OK;
}

struct extent cluster_required(const struct loaded_kernel *kernel)
{
    const _Atomic uint32_t *set = kernel->required_cluster;
    return kernel->info->required_cluster.x ? kernel->info->required_cluster
                                            : (struct extent){set[0], set[1], set[2]};
}

static bool is_given(struct extent cluster)
{
    return cluster.x || cluster.y || cluster.z;
}

static enum status resolve_cluster(const struct loaded_kernel *kernel, struct extent asked,
                                   struct extent *cluster)
{
    struct extent required = cluster_required(kernel);
    *cluster = is_given(asked) ? asked : required;
    if (!is_given(*cluster))
        return kernel->info->needs_cluster ? STATUS_INVALID_CLUSTER_SIZE : STATUS_OK;
    uint32_t most = most_blocks(kernel);
    bool fits = MAX(cluster->x, MAX(cluster->y, cluster->z)) <= most && extent_volume(*cluster) &&
                extent_volume(*cluster) <= most;
    bool agrees = !is_given(required) || memcmp(cluster, &required, sizeof required) == 0;
    return fits && agrees ? STATUS_OK : STATUS_INVALID_CLUSTER_SIZE;
}

enum status cluster_choose(const struct loaded_kernel *kernel, const struct launch_request *request,
                           struct extent *cluster)
{
    TRY(resolve_cluster(kernel, request->cluster, cluster));
    struct extent grid = request->grid;
    if (cluster->x && (grid.x % cluster->x || grid.y % cluster->y || grid.z % cluster->z))
        return STATUS_INVALID_CLUSTER_SIZE;
    return STATUS_OK;
}

static enum status count_resident(const struct loaded_kernel *kernel,
                                  const struct launch_request *request, uint32_t *blocks)
{
    uint64_t threads = extent_volume(request->block);
    if (!threads || threads > MAX_BLOCK_THREADS)
        return STATUS_INVALID_VALUE;
    *blocks = MULTIPROCESSORS *
              occupancy_blocks(kernel, (uint32_t)threads, request->dynamic_shared_bytes);
    return STATUS_OK;
}

enum status cluster_largest(const struct loaded_kernel *kernel,
                            const struct launch_request *request, int *blocks)
{
    uint32_t resident;
    TRY(count_resident(kernel, request, &resident));
    *blocks = (int)MIN(resident, extent_volume(cluster_required(kernel)) ?: most_blocks(kernel));
    return STATUS_OK;
}

enum status cluster_occupancy(const struct loaded_kernel *kernel,
                              const struct launch_request *request, int *clusters)
{
    struct extent cluster;
    uint32_t resident;
    TRY(resolve_cluster(kernel, request->cluster, &cluster));
    TRY(count_resident(kernel, request, &resident));
    if (!cluster.x)
        return STATUS_INVALID_CLUSTER_SIZE;
    *clusters = (int)(resident / extent_volume(cluster));
    return STATUS_OK;
}
