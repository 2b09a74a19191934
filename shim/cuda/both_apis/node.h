#pragma once

#include "shim/cuda/both_apis/api.h"
#include "shim/device/graph/graph.h"

/* Each face has its own, for the kinds of node that the two describe differently. */
api_result put_own_kind(struct destination to, api_node_parameters *parameters);
