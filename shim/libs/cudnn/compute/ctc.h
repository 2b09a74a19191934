/* The connectionist temporal classification (CTC) loss and its gradient. Label 0 is the blank. */
#pragma once

#include "shim/libs/cudnn/compute/tensor.h"

struct ctc {
    struct tensor inputs, gradients; /* time, sample, class; the gradients may have no data */
    struct tensor costs;
    bool takes_softmax;    /* otherwise the inputs are probabilities already */
    bool keeps_impossible; /* a sample that cannot be aligned keeps its old gradient */
    const int32_t *labels, *label_lengths, *input_lengths;
};

/* The lengths and labels must be in range. */
void ctc_loss(const struct ctc *ctc);
