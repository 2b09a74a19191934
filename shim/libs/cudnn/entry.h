/* The entry point cudnnFoo is implemented by dnn_cudnnFoo, and named in implemented.list. */
#pragma once

#include <stdbool.h>

#include "shim/libs/cudnn/toolkit.h"

#include "shim/cudnn_13_prototypes.h"

/* Which entry point a shared function is serving, as implemented.list says. */
struct dnn_variant {
    const char *name;
    bool forward; /* the forward pass, not the backward one */
};

cudnnStatus_t dnn_dropout(const struct dnn_variant *variant, cudnnHandle_t handle,
                          cudnnDropoutDescriptor_t descriptor, cudnnTensorDescriptor_t from_desc,
                          const void *from, cudnnTensorDescriptor_t to_desc, void *to,
                          void *reserve, size_t reserve_size);
