/* Dropout, for cuDNN's dropout layer and its recurrent networks. A mask is a function of a 64-bit
 * key and each element's index, so a backward pass needs only the key. The masks are not those of
 * NVIDIA's library. */
#pragma once

#include "shim/libs/cudnn/common.h"

struct dropout {
    float probability;
    void *state; /* in device memory, so that each replay of a graph draws a new mask */
    uint64_t seed;
};

extern const struct handle_type dropout_type;

/* Copies a descriptor. Fails if its probability is not 0 and it has no state to draw a mask
 * from. */
cudnnStatus_t dropout_read(cudnnDropoutDescriptor_t descriptor, struct dropout *dropout);

/* These two are called by a running routine. The first advances the generator's state. */
uint64_t dropout_draw_key(const struct dropout *dropout);
void dropout_apply(const struct dropout *dropout, uint64_t key, const struct tensor *to,
                   const struct tensor *from);

/* The key of the masks that the graph API draws from a seed and an offset. */
uint64_t dropout_key_of(uint64_t seed, uint64_t offset);

/* Fills `to` with 1 where an element is kept, and with 0 elsewhere. An element's fate depends only
 * on the key and on its number, which is `first` plus its value in `indices`. */
void dropout_fill_mask(const struct tensor *to, double keep_probability, uint64_t key,
                       int64_t first, const struct tensor *indices);
