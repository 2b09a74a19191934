/* Declares the C functions that serve cuDNN's entry points. cudnnFoo is served by dnn_cudnnFoo,
 * unless implemented.list names another function. */
#pragma once

#include <stdbool.h>

#include "shim/libs/cudnn/toolkit.h"

#include "shim/cudnn_13_prototypes.h"

/* Keeps the text for cudnnGetLastErrorString. */
void dnn_keep_reason(int status, const char *reason);

/* Which entry point a shared function is serving, as implemented.list says. */
struct dnn_overload {
    const char *name;
    bool forward; /* the forward pass, not the backward one */
};

cudnnStatus_t dnn_dropout(const struct dnn_overload *overload, cudnnHandle_t handle,
                          cudnnDropoutDescriptor_t descriptor, cudnnTensorDescriptor_t from_desc,
                          const void *from, cudnnTensorDescriptor_t to_desc, void *to,
                          void *reserve, size_t reserve_size);
