/* The entry point cudnnFoo is implemented by dnn_cudnnFoo, and named in implemented.list. */
#pragma once

#include <stdbool.h>

#include "shim/libs/cudnn/toolkit.h"

#include "shim/cudnn_13_prototypes.h"

cudnnStatus_t dnn_dropout(const char *name, bool forward, cudnnHandle_t handle,
                          cudnnDropoutDescriptor_t descriptor, cudnnTensorDescriptor_t from_desc,
                          const void *from, cudnnTensorDescriptor_t to_desc, void *to,
                          void *reserve, size_t reserve_size);
