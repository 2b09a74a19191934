/* Thread block clusters, which came with compute capability 9.0. An extent of zeros means no
 * cluster. */
#pragma once

#include "shim/device/code/loaded_module.h"
#include "shim/device/launch/request.h"

/* Decides the cluster size of a launch, from the request and from what the kernel requires. */
enum status cluster_choose(const struct loaded_kernel *kernel, const struct launch_request *request,
                           struct extent *cluster);

/* Sets the required cluster size along one axis, where 0 is x. Fails if the kernel was compiled
 * with a size. */
enum status cluster_require(struct loaded_kernel *kernel, unsigned axis, int blocks);
struct extent cluster_required(const struct loaded_kernel *kernel);

/* These two answer occupancy queries for the whole device. The request's grid does not matter. */
enum status cluster_largest(const struct loaded_kernel *kernel,
                            const struct launch_request *request, int *blocks);
enum status cluster_occupancy(const struct loaded_kernel *kernel,
                              const struct launch_request *request, int *clusters);
