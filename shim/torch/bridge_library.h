/* Finds the bridge's compiled library in the user's cache, or builds it there, and loads it. */
#pragma once

#include "base/diag.h"
#include "shim/torch/bridge/common/interface.h"

#define TORCH_CUDA_LIBRARY "libtorch_cuda.so"

struct bridge_library {
    const struct torch_bridge *bridge;
    struct torch_folders folders;
};

/* For the PyTorch that this process has loaded. The library is never unloaded. */
bool bridge_library_load(struct bridge_library *library, struct diag *diag);
