/* A stack of recurrent layers. A pseudo-layer is one direction of one layer. */
#pragma once

#include "shim/libs/cudnn/dropout.h"

struct network {
    cudnnRNNMode_t cell;
    cudnnRNNBiasMode_t biases;
    enum element type;
    int layers, directions;                       /* 0 until the descriptor is set */
    int64_t input_size, hidden_size, output_size; /* the last is smaller with a projection */
    bool skips_input;                             /* the first layer adds its input as it is */
    double lowest, highest;                       /* where an LSTM's cell state is clipped */
    bool clips_nan;                               /* to the lowest */
    struct dropout dropout;                       /* between layers */
};

static inline int gate_count(const struct network *net)
{
    return net->cell == CUDNN_LSTM ? 4 : net->cell == CUDNN_GRU ? 3 : 1;
}

static inline bool projects(const struct network *net)
{
    return net->output_size != net->hidden_size;
}

static inline int64_t input_size_of(const struct network *net, int layer)
{
    return layer ? net->directions * net->output_size : net->input_size;
}

/* Those that a pseudo-layer lacks have rank 0. The gates' matrices are stacked, and their biases
 * are one row. */
struct weights {
    struct tensor input, recurrent, projection;
    struct tensor input_bias, recurrent_bias;
};

/* The whole weight space, as a vector with no data. */
struct tensor weight_space_shape(const struct network *net);
struct weights weights_in(const struct network *net, const struct tensor *space, int pseudo_layer);

/* x or y, or a gradient of one. */
struct series {
    void *data;
    cudnnRNNDataLayout_t layout;
    int64_t max_length, width;
    double padding;
};

/* What a call is given. Any of the states may be NULL. */
struct rnn_call {
    struct network network;
    bool training;
    struct series x, y;
    void *first_hidden, *last_hidden, *first_cell, *last_cell;
    void *weights, *reserve;
    size_t reserve_stated, workspace_needed;
    bool adds_gradients;
    int64_t batch;
    int32_t lengths[];
};

size_t reserve_size(const struct network *net, int64_t tokens);

/* Routines. The second has gradients in place of the series and the states, and the third in place
 * of the weights. Both find all else in the reserve. */
void rnn_forward(const void *call);
void rnn_backward_data(const void *call);
void rnn_backward_weights(const void *call);
