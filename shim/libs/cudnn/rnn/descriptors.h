/* What the calls that run a recurrent network read from cuDNN's RNN and RNN data descriptors. */
#pragma once

#include "shim/libs/cudnn/rnn/network.h"

struct rnn_data_descriptor {
    struct rnn_data sequences; /* with no data */
    enum element type;
    int64_t batch, tokens; /* the batch is 0 until the descriptor is set */
    int32_t *lengths;
};

extern const struct handle_type rnn_data_descriptor_type;

/* Reads a descriptor that has been set, with the current settings of its dropout descriptor. */
cudnnStatus_t network_read(cudnnRNNDescriptor_t descriptor, struct rnn_network *network);
