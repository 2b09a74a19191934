/* A stack of recurrent layers, its weights, and the passes over it. As in cuDNN's manual, a
 * pseudo-layer is one direction of one layer. */
#pragma once

#include "shim/libs/cudnn/dropout.h"

struct rnn_network {
    cudnnRNNMode_t cell;
    cudnnRNNBiasMode_t biases;
    enum element type;
    int layers, directions;                       /* 0 until the descriptor is set */
    int64_t input_size, hidden_size, output_size; /* a projection makes the output smaller */
    bool skips_input;                             /* the first layer adds its input as it is */
    double lowest, highest;                       /* where an LSTM's cell state is clipped */
    bool clips_nan;                               /* a NaN is clipped to `lowest` */
    struct dropout dropout;                       /* between layers */
};

static inline int gate_count(const struct rnn_network *net)
{
    return net->cell == CUDNN_LSTM ? 4 : net->cell == CUDNN_GRU ? 3 : 1;
}

static inline bool projects(const struct rnn_network *net)
{
    return net->output_size != net->hidden_size;
}

static inline int64_t input_size_of(const struct rnn_network *net, int layer)
{
    return layer ? net->directions * net->output_size : net->input_size;
}

/* One pseudo-layer's weights. A tensor that it lacks has rank 0. The gates' matrices are stacked,
 * and their biases are one row. */
struct rnn_weights {
    struct tensor input, recurrent, projection;
    struct tensor input_bias, recurrent_bias;
};

/* The whole weight space, as a vector with no data. */
struct tensor weight_space_shape(const struct rnn_network *net);
struct rnn_weights weights_in(const struct rnn_network *net, const struct tensor *space,
                              int pseudo_layer);

/* A batch of sequences in the program's memory: x, y, or the gradient of either. */
struct rnn_data {
    void *data;
    cudnnRNNDataLayout_t layout;
    int64_t max_length, width;
    double padding;
};

/* The arguments of a pass. Any of the states may be NULL. */
struct rnn_call {
    struct rnn_network network;
    bool training;
    struct rnn_data x, y;
    void *first_hidden, *last_hidden, *first_cell, *last_cell;
    void *weights, *reserve;
    size_t reserve_bytes_given, workspace_needed;
    bool adds_gradients;
    int64_t batch;
    int32_t lengths[];
};

size_t reserve_size(const struct rnn_network *net, int64_t tokens);

/* The routines of the three passes. For rnn_backward_data(), the sequences and the states are
 * gradients; for rnn_backward_weights(), the weights are. Both find everything else in the reserve
 * space. */
void rnn_forward(const void *call);
void rnn_backward_data(const void *call);
void rnn_backward_weights(const void *call);
