/* The hook through which --check watches kernels. */
#pragma once

#include "engine/engine.h"

struct launch_observer {
    /* Runs a grid in place of kernel_launch(). `workspace` is memory that the grid may use although
     * it is in no allocation. */
    bool (*run_grid)(struct kernel *kernel, struct launch launch, void *workspace,
                     size_t workspace_bytes, struct fault *fault);
};

/* NULL unless some check is on. */
extern const struct launch_observer *launch_observer;
