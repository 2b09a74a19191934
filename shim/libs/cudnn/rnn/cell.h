/* The element-wise part of a recurrent cell (LSTM, GRU, ReLU or tanh), between its matrix
 * products. */
#pragma once

#include "shim/libs/cudnn/rnn/network.h"

/* A tape is what a pseudo-layer saves for the backward passes. Each field is a matrix with a row
 * for each token, and has no columns if the cell does not need it. */
enum rnn_tape_field {
    TAPE_INPUT,
    TAPE_HIDDEN_BEFORE,
    TAPE_CELL_BEFORE,
    TAPE_GATES, /* the input's contribution to each gate, and after the step the gate's value */
    /* An LSTM's state before clipping, or the recurrent contribution to a GRU's last gate. */
    TAPE_INNER,
    TAPE_UNPROJECTED, /* the output, before the projection */
    /* The gradients of the gates' input and recurrent contributions, and of the projected
     * output. */
    TAPE_D_GATES,
    TAPE_D_RECURRENT,
    TAPE_D_PROJECTED,
    TAPE_FIELD_COUNT,
};

struct rnn_tape {
    struct tensor fields[TAPE_FIELD_COUNT];
};

/* `step` is the tape's rows for one step. Writes `output` and an LSTM's `cell`. */
void cell_forward(const struct rnn_network *net, const struct rnn_tape *step,
                  const struct tensor *recurrent, const struct tensor *output,
                  const struct tensor *cell);

/* Writes the gates' gradients, and takes `d_cell` back a step. If part of `d_output` bypasses the
 * recurrent matrix, it leaves that part in `d_output` and returns true. */
bool cell_backward(const struct rnn_network *net, const struct rnn_tape *step,
                   const struct tensor *d_output, const struct tensor *d_cell);
