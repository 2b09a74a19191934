/* Turns the operations of a cuDNN graph into steps. A compound operation (softmax, a band mask, or
 * the whole of attention) becomes several of the steps that other graphs spell out. */
#pragma once

#include "shim/libs/cudnn/graph/program.h"

/* Starts zeroed. Its owner frees `steps`. */
struct opgraph_builder {
    VEC(struct opgraph_step) steps;
    int64_t internal_tensors;
    cudnnStatus_t status; /* the first failure, after which no step is added */
};

bool is_compound_operation(cudnnBackendDescriptorType_t type);

/* Both check what they read, and return the builder's status. */
cudnnStatus_t append_operation(struct opgraph_builder *builder,
                               const struct opgraph_descriptor *operation);
cudnnStatus_t append_graph(struct opgraph_builder *builder, const struct opgraph_descriptor *graph);
