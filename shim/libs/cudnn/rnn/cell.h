/* What a recurrent cell does between its matrix products. */
#pragma once

#include "shim/libs/cudnn/rnn/network.h"

/* What a pseudo-layer keeps for the backward passes: matrices with a row for each token. Those that
 * its cell does not need have no columns. */
enum track {
    TRACK_INPUT,
    TRACK_HIDDEN_BEFORE,
    TRACK_CELL_BEFORE,
    TRACK_GATES, /* the input's share of each, and after the step their values */
    TRACK_INNER, /* an LSTM's state before clipping; the recurrent share of a GRU's last gate */
    TRACK_UNPROJECTED, /* the output, before the projection */
    /* The gradients of the input's share of the gates, of the recurrent share, and of the output */
    TRACK_D_GATES,
    TRACK_D_RECURRENT,
    TRACK_D_PROJECTED,
    TRACK_COUNT,
};

struct tape {
    struct tensor tracks[TRACK_COUNT];
};

/* `step` is the tape's rows for one step. Writes `output` and an LSTM's `cell`. */
void cell_forward(const struct network *net, const struct tape *step,
                  const struct tensor *recurrent, const struct tensor *output,
                  const struct tensor *cell);

/* Writes the gates' gradients, and takes `d_cell` back a step. It does so with `d_output` too, for
 * the part that bypasses the recurrent matrix, and says whether there is such a part. */
bool cell_backward(const struct network *net, const struct tape *step,
                   const struct tensor *d_output, const struct tensor *d_cell);
