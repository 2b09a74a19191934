/* Inside, a series is a matrix with a row for each token: step by step, and in each step the
 * longest sequence first. So the sequences that are active at a step are always the first few. */
#pragma once

#include "shim/libs/cudnn/rnn/network.h"

struct packing {
    int64_t batch, steps, tokens;
    int64_t *order;  /* the sequences, longest first */
    int64_t *starts; /* the first row of each step, and then the end */
};

struct packing packing_of(const struct rnn_call *call);

/* The program's data has the network's `type`. */
void pack_series(const struct packing *packing, const struct tensor *to, const struct series *from,
                 enum element type);
void unpack_series(const struct packing *packing, const struct series *to, enum element type,
                   const struct tensor *from);

/* One pseudo-layer's part of the program's states. NULL reads as zeros, and is not written. */
void pack_state(const struct packing *packing, const struct tensor *to, const void *from,
                enum element type, int pseudo_layer);
void unpack_state(const struct packing *packing, void *to, enum element type, int pseudo_layer,
                  const struct tensor *from);
