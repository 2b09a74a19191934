/* Clusters of blocks, which compute capability 9.0 brought. An extent of zeros means none. */
#pragma once

#include "shim/device/code/loaded_module.h"
#include "shim/device/launch/request.h"

/* Settles the cluster of a launch, between the request and what the kernel demands. */
enum status cluster_choose(const struct loaded_kernel *kernel, const struct launch_request *request,
                           struct extent *cluster);

/* Axis 0 is x. It fails if the kernel was compiled with another size. */
enum status cluster_require(struct loaded_kernel *kernel, unsigned axis, int blocks);
struct extent cluster_required(const struct loaded_kernel *kernel);

/* For the whole device. The request's grid does not matter. */
enum status cluster_largest(const struct loaded_kernel *kernel,
                            const struct launch_request *request, int *blocks);
enum status cluster_occupancy(const struct loaded_kernel *kernel,
                              const struct launch_request *request, int *clusters);
