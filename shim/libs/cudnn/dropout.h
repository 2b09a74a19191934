/* A mask is a function of a 64-bit key and each element's index, so the key is all that a backward
 * pass needs. The masks are not those of NVIDIA's library. */
#pragma once

#include "shim/libs/cudnn/common.h"

struct dropout {
    float probability;
    void *state; /* in device memory, so that each replay of a graph draws a new mask */
    uint64_t seed;
};

/* It is an error if a mask is needed and there is no state to draw it from. */
cudnnStatus_t dropout_read(cudnnDropoutDescriptor_t descriptor, struct dropout *dropout);

/* For a routine. */
uint64_t dropout_draw_key(const struct dropout *dropout);
void dropout_apply(const struct dropout *dropout, uint64_t key, const struct tensor *to,
                   const struct tensor *from);
