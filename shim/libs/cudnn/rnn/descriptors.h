#pragma once

#include "shim/libs/cudnn/rnn/network.h"

struct rnn_data_descriptor {
    struct series series; /* with no data */
    enum element type;
    int64_t batch, tokens; /* the batch is 0 until it is set */
    int32_t *lengths;
};

/* Of a descriptor that has been set, with its dropout as that is now. */
cudnnStatus_t network_read(cudnnRNNDescriptor_t descriptor, struct network *network);
