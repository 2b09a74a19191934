/* The layout of a recurrent network's weight space: the matrices of every pseudo-layer, and then
 * their biases, with no gaps. */
#include "shim/libs/cudnn/rnn/network.h"

static bool has_bias(const struct rnn_network *net, cudnnRNNBiasMode_t single)
{
    return net->biases == single || net->biases == CUDNN_RNN_DOUBLE_BIAS;
}

static int64_t gate_rows(const struct rnn_network *net)
{
    return gate_count(net) * net->hidden_size;
}

static int64_t input_columns(const struct rnn_network *net, int layer)
{
    return layer == 0 && net->skips_input ? 0 : input_size_of(net, layer);
}

static int64_t matrix_elements(const struct rnn_network *net, int layer)
{
    return gate_rows(net) * (input_columns(net, layer) + net->output_size) +
           projects(net) * net->output_size * net->hidden_size;
}

static int64_t matrices_before(const struct rnn_network *net, int pseudo_layer)
{
    int first = MIN(pseudo_layer, net->directions);
    return first * matrix_elements(net, 0) + (pseudo_layer - first) * matrix_elements(net, 1);
}

static int64_t biases_before(const struct rnn_network *net, int pseudo_layer)
{
    int kinds = has_bias(net, CUDNN_RNN_SINGLE_INP_BIAS) + has_bias(net, CUDNN_RNN_SINGLE_REC_BIAS);
    return matrices_before(net, net->layers * net->directions) +
           pseudo_layer * gate_rows(net) * kinds;
}

struct tensor weight_space_shape(const struct rnn_network *net)
{
    return TENSOR_OF(net->type, biases_before(net, net->layers * net->directions));
}

static struct tensor take(const struct tensor *space, int64_t *offset, int64_t rows,
                          int64_t columns)
{
    if (!rows || !columns)
        return (struct tensor){0};
    struct tensor part = TENSOR_OF(space->type, rows, columns);
    part.data = element_at(space->type, space->data, *offset);
    part.on_device = space->on_device;
    *offset += rows * columns;
    return part;
}

struct rnn_weights weights_in(const struct rnn_network *net, const struct tensor *space,
                              int pseudo_layer)
{
    struct rnn_weights w;
    int64_t rows = gate_rows(net), offset = matrices_before(net, pseudo_layer);
    w.input = take(space, &offset, rows, input_columns(net, pseudo_layer / net->directions));
    w.recurrent = take(space, &offset, rows, net->output_size);
    w.projection = take(space, &offset, projects(net) * net->output_size, net->hidden_size);
    offset = biases_before(net, pseudo_layer);
    w.input_bias = take(space, &offset, has_bias(net, CUDNN_RNN_SINGLE_INP_BIAS), rows);
    w.recurrent_bias = take(space, &offset, has_bias(net, CUDNN_RNN_SINGLE_REC_BIAS), rows);
    return w;
}
