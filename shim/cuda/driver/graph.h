/* The driver's part of the calls that take a graph node of any type. */
#pragma once

#include "shim/cuda/driver/entry.h"
#include "shim/device/graph/graph.h"

/* Adds or changes a node of a type whose parameters differ between the runtime and the driver:
 * kernel, memcpy, memset and batch memory operation nodes. */
CUresult driver_put_node(struct node_destination to, CUgraphNodeParams *any);
/* Reads the parameters of such a node. `any` holds its type, and zeros. */
CUresult driver_get_node(CUgraphNode node, CUgraphNodeParams *any);
