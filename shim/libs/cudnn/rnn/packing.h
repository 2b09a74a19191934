/* Converts between the program's layouts of sequences and the packed one that recurrent passes use:
 * a matrix with a row for each token, step by step, with the longest sequence first in each step.
 * So the sequences that are active at a step are always the first few. */
#pragma once

#include "shim/libs/cudnn/rnn/network.h"

struct rnn_packing {
    int64_t batch, steps, tokens;
    int64_t *order;  /* the sequences, longest first */
    int64_t *starts; /* the first row of each step, and then the end */
};

struct rnn_packing packing_of(const struct rnn_call *call);

/* The program's data has the network's `type`. */
void pack_sequences(const struct rnn_packing *packing, const struct tensor *to,
                    const struct rnn_data *from, enum element type);
void unpack_sequences(const struct rnn_packing *packing, const struct rnn_data *to,
                      enum element type, const struct tensor *from);

/* These copy one pseudo-layer's part of the program's states. NULL reads as zeros, and is not
 * written. */
void pack_state(const struct rnn_packing *packing, const struct tensor *to, const void *from,
                enum element type, int pseudo_layer);
void unpack_state(const struct rnn_packing *packing, void *to, enum element type, int pseudo_layer,
                  const struct tensor *from);
