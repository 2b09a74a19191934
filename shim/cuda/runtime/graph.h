/* The runtime's part of the calls that take a graph node of any type. */
#pragma once

#include "shim/cuda/runtime/entry.h"
#include "shim/device/graph/graph.h"

/* Adds or changes a node of a type whose parameters differ between the runtime and the driver:
 * kernel, memcpy and memset nodes. */
cudaError_t runtime_put_node(struct node_destination to, struct cudaGraphNodeParams *any);
/* Reads the parameters of such a node. `any` holds its type, and zeros. */
cudaError_t runtime_get_node(cudaGraphNode_t node, struct cudaGraphNodeParams *any);
