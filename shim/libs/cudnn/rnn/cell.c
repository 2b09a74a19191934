/* The gates of LSTM, GRU and plain recurrent cells, and their derivatives, as element-wise maps. */
#include "shim/libs/cudnn/rnn/cell.h"

#include <math.h>

#include "shim/libs/cudnn/compute/elementwise.h"

enum { LSTM_INPUT, LSTM_FORGET, LSTM_NEW, LSTM_OUTPUT, MAX_GATES };
enum { GRU_RESET, GRU_UPDATE, GRU_NEW };

struct gates {
    struct tensor of[MAX_GATES];
};

static struct gates split(const struct rnn_network *net, const struct tensor *all)
{
    struct gates gates = {0};
    for (int i = 0; i < gate_count(net); i++)
        gates.of[i] = tensor_slice(*all, 1, i * net->hidden_size, net->hidden_size);
    return gates;
}

static inline double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

/* This is several times faster than tanh(), which is used only near 0, where it would lose
 * digits. */
static inline double quick_tanh(double x)
{
    return fabs(x) < 0x1p-7 ? tanh(x) : 2 * sigmoid(2 * x) - 1;
}

/* The derivatives, in terms of the functions' values. */
static inline double sigmoid_slope(double y)
{
    return y * (1 - y);
}

static inline double tanh_slope(double y)
{
    return 1 - y * y;
}

static inline double clipped(const struct rnn_network *net, double x)
{
    if (net->clips_nan && isnan(x))
        return net->lowest;
    return x < net->lowest ? net->lowest : x > net->highest ? net->highest : x;
}

static inline bool is_clipped(const struct rnn_network *net, double x)
{
    return isnan(x) ? net->clips_nan : clipped(net, x) != x;
}

/* These store a formula's values in `to`. The formula has the network as its context. */
#define SET(net, to, function, ...) \
    tensor_map(to, OVERWRITE, FORMULA_WITH(net, function, __VA_ARGS__))
#define SET_COSTLY(net, to, function, ...) \
    tensor_map(to, OVERWRITE, costly(FORMULA_WITH(net, function, __VA_ARGS__)))

ROW_FUNCTION(relu_of_sum, IN(in, i, 0) + IN(in, i, 1) < 0 ? 0 : IN(in, i, 0) + IN(in, i, 1))
ROW_FUNCTION(tanh_of_sum, quick_tanh(IN(in, i, 0) + IN(in, i, 1)))
ROW_FUNCTION(sigmoid_of_sum, sigmoid(IN(in, i, 0) + IN(in, i, 1)))
ROW_FUNCTION(product, IN(in, i, 0) * IN(in, i, 1))
ROW_FUNCTION(through_relu, IN(in, i, 1) > 0 ? IN(in, i, 0) : 0)
ROW_FUNCTION(through_tanh, IN(in, i, 0) * tanh_slope(IN(in, i, 1)))
ROW_FUNCTION(product_through_sigmoid, IN(in, i, 0) * IN(in, i, 1) * sigmoid_slope(IN(in, i, 2)))
ROW_FUNCTION(product_through_tanh, IN(in, i, 0) * IN(in, i, 1) * tanh_slope(IN(in, i, 2)))

ROW_FUNCTION(lstm_state, IN(in, i, 0) * IN(in, i, 1) + IN(in, i, 2) * IN(in, i, 3))
ROW_FUNCTION(lstm_clipped, clipped(context, IN(in, i, 0)))
ROW_FUNCTION(lstm_output, IN(in, i, 0) * quick_tanh(IN(in, i, 1)))

static void lstm_forward(const struct rnn_network *net, const struct tensor *fields,
                         const struct gates *recurrent, const struct tensor *output,
                         const struct tensor *cell)
{
    struct gates g = split(net, &fields[TAPE_GATES]);
    for (int i = 0; i < MAX_GATES; i++)
        SET_COSTLY(net, &g.of[i], i == LSTM_NEW ? tanh_of_sum : sigmoid_of_sum, &g.of[i],
                   &recurrent->of[i]);
    SET(net, &fields[TAPE_INNER], lstm_state, &g.of[LSTM_FORGET], &fields[TAPE_CELL_BEFORE],
        &g.of[LSTM_INPUT], &g.of[LSTM_NEW]);
    SET(net, cell, lstm_clipped, &fields[TAPE_INNER]);
    SET_COSTLY(net, output, lstm_output, &g.of[LSTM_OUTPUT], cell);
}

ROW_FUNCTION(lstm_squashed, quick_tanh(clipped(context, IN(in, i, 0))))
ROW_FUNCTION(lstm_d_state,
             is_clipped(context, IN(in, i, 0))
                 ? 0
                 : IN(in, i, 1) + IN(in, i, 2) * IN(in, i, 3) * tanh_slope(IN(in, i, 4)))

static void lstm_backward(const struct rnn_network *net, const struct tensor *fields,
                          const struct tensor *d_output, const struct tensor *d_cell)
{
    struct gates g = split(net, &fields[TAPE_GATES]), d = split(net, &fields[TAPE_D_GATES]);
    /* Scratch space, until the output gate's gradient is written. */
    const struct tensor *squashed = &d.of[LSTM_OUTPUT];
    SET_COSTLY(net, squashed, lstm_squashed, &fields[TAPE_INNER]);
    SET(net, d_cell, lstm_d_state, &fields[TAPE_INNER], d_cell, d_output, &g.of[LSTM_OUTPUT],
        squashed);
    SET(net, &d.of[LSTM_OUTPUT], product_through_sigmoid, d_output, squashed, &g.of[LSTM_OUTPUT]);
    SET(net, &d.of[LSTM_INPUT], product_through_sigmoid, d_cell, &g.of[LSTM_NEW],
        &g.of[LSTM_INPUT]);
    SET(net, &d.of[LSTM_FORGET], product_through_sigmoid, d_cell, &fields[TAPE_CELL_BEFORE],
        &g.of[LSTM_FORGET]);
    SET(net, &d.of[LSTM_NEW], product_through_tanh, d_cell, &g.of[LSTM_INPUT], &g.of[LSTM_NEW]);
    SET(net, d_cell, product, d_cell, &g.of[LSTM_FORGET]);
}

ROW_FUNCTION(gru_new, quick_tanh(IN(in, i, 0) + IN(in, i, 1) * IN(in, i, 2)))
ROW_FUNCTION(gru_output, (1 - IN(in, i, 0)) * IN(in, i, 1) + IN(in, i, 0) * IN(in, i, 2))

static void gru_forward(const struct rnn_network *net, const struct tensor *fields,
                        const struct gates *recurrent, const struct tensor *output)
{
    struct gates g = split(net, &fields[TAPE_GATES]);
    for (int i = GRU_RESET; i <= GRU_UPDATE; i++)
        SET_COSTLY(net, &g.of[i], sigmoid_of_sum, &g.of[i], &recurrent->of[i]);
    tensor_copy(&fields[TAPE_INNER], &recurrent->of[GRU_NEW]);
    SET_COSTLY(net, &g.of[GRU_NEW], gru_new, &g.of[GRU_NEW], &g.of[GRU_RESET], &fields[TAPE_INNER]);
    SET(net, output, gru_output, &g.of[GRU_UPDATE], &g.of[GRU_NEW], &fields[TAPE_HIDDEN_BEFORE]);
}

ROW_FUNCTION(gru_d_new, IN(in, i, 0) * (1 - IN(in, i, 1)) * tanh_slope(IN(in, i, 2)))
ROW_FUNCTION(gru_d_update,
             IN(in, i, 0) * (IN(in, i, 3) - IN(in, i, 2)) * sigmoid_slope(IN(in, i, 1)))

static void gru_backward(const struct rnn_network *net, const struct tensor *fields,
                         const struct tensor *d_output)
{
    struct gates g = split(net, &fields[TAPE_GATES]), d = split(net, &fields[TAPE_D_GATES]);
    SET(net, &d.of[GRU_NEW], gru_d_new, d_output, &g.of[GRU_UPDATE], &g.of[GRU_NEW]);
    SET(net, &d.of[GRU_UPDATE], gru_d_update, d_output, &g.of[GRU_UPDATE], &g.of[GRU_NEW],
        &fields[TAPE_HIDDEN_BEFORE]);
    SET(net, &d.of[GRU_RESET], product_through_sigmoid, &d.of[GRU_NEW], &fields[TAPE_INNER],
        &g.of[GRU_RESET]);

    struct gates d_recurrent = split(net, &fields[TAPE_D_RECURRENT]);
    for (int i = GRU_RESET; i <= GRU_UPDATE; i++)
        tensor_copy(&d_recurrent.of[i], &d.of[i]);
    SET(net, &d_recurrent.of[GRU_NEW], product, &d.of[GRU_NEW], &g.of[GRU_RESET]);
    SET(net, d_output, product, d_output, &g.of[GRU_UPDATE]);
}

void cell_forward(const struct rnn_network *net, const struct rnn_tape *step,
                  const struct tensor *recurrent, const struct tensor *output,
                  const struct tensor *cell)
{
    const struct tensor *gate = &step->fields[TAPE_GATES];
    struct gates shares = split(net, recurrent);
    switch (net->cell) {
    case CUDNN_LSTM: lstm_forward(net, step->fields, &shares, output, cell); return;
    case CUDNN_GRU: gru_forward(net, step->fields, &shares, output); return;
    case CUDNN_RNN_RELU: SET(net, gate, relu_of_sum, gate, recurrent); break;
    case CUDNN_RNN_TANH: SET_COSTLY(net, gate, tanh_of_sum, gate, recurrent); break;
    }
    tensor_copy(output, gate);
}

bool cell_backward(const struct rnn_network *net, const struct rnn_tape *step,
                   const struct tensor *d_output, const struct tensor *d_cell)
{
    const struct tensor *gate = &step->fields[TAPE_GATES], *d_gate = &step->fields[TAPE_D_GATES];
    switch (net->cell) {
    case CUDNN_LSTM: lstm_backward(net, step->fields, d_output, d_cell); break;
    case CUDNN_GRU: gru_backward(net, step->fields, d_output); break;
    case CUDNN_RNN_RELU: SET(net, d_gate, through_relu, d_output, gate); break;
    case CUDNN_RNN_TANH: SET(net, d_gate, through_tanh, d_output, gate); break;
    }
    return net->cell == CUDNN_GRU;
}
