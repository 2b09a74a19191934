/* Convolution and its two gradients: on oneDNN, or in double by im2col and GEMM. */
#pragma once

#include "shim/libs/cudnn/compute/window.h"

/* X and Y are batch, channel, space; W is output channel, input channel of a group, space. */
enum role { ROLE_X, ROLE_W, ROLE_Y, ROLE_COUNT };

struct convolution {
    /* The one to compute from the other two. For X or W it is a gradient, and so is Y. */
    enum role result;
    struct tensor tensors[ROLE_COUNT];
    struct blend blend;
    struct window window;
    int64_t groups;
    bool flipped; /* a true convolution, and not a cross-correlation */
};

/* False if a back end is missing, which the user has been told. */
bool convolution_load(const struct convolution *convolution);

void convolve(const struct convolution *convolution);
