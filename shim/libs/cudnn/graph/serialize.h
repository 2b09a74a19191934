/* The JSON form of an execution plan, with which frameworks save a plan and load it later. The form
 * is accel-run's own, and holds only the plan's operation graph. */
#pragma once

#include "shim/libs/cudnn/graph/descriptor.h"

/* Returns a string for the caller to free, or NULL if memory ran out. */
char *serialize_graph(const struct opgraph_descriptor *graph);

/* Rebuilds and finalizes the graph. The caller releases it. */
cudnnStatus_t deserialize_graph(const char *json, struct opgraph_descriptor **graph);
