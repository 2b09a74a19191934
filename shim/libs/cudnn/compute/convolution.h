/* The description of a convolution, or of one of its two gradients, that im2col and oneDNN share.
 */
#pragma once

#include "shim/libs/cudnn/compute/window.h"

/* The three tensors of y = x * w. The axes of X and Y are batch, channel and space. Those of W are
 * output channel, input channel within a group, and space. */
enum convolution_role { ROLE_X, ROLE_W, ROLE_Y, ROLE_COUNT };

struct convolution {
    /* The tensor to compute from the other two. If it is X or W, it and Y are gradients. */
    enum convolution_role result;
    struct tensor tensors[ROLE_COUNT];
    struct blend blend;
    struct window window;
    int64_t groups;
    bool flipped; /* a true convolution, and not a cross-correlation */
};
