/* The attributes of a kernel that a program can read and set (cudaFuncGetAttributes), and the
 * layout of its parameters. */
#pragma once

#include "shim/device/code/module.h"

static inline void release_at_scope_end(struct loaded_kernel *const *kernel)
{
    if (*kernel)
        function_release(*kernel);
}

/* Declares a kernel, or NULL, that is released at the end of its scope. */
#define SCOPED_KERNEL __attribute__((cleanup(release_at_scope_end))) struct loaded_kernel *

/* Numbered as in both of CUDA's APIs. */
enum kernel_attribute {
    KERNEL_MAX_THREADS,
    KERNEL_SHARED_BYTES,
    KERNEL_CONSTANT_BYTES,
    KERNEL_LOCAL_BYTES,
    KERNEL_REGISTERS,
    KERNEL_PTX_VERSION,
    KERNEL_BINARY_VERSION,
    KERNEL_CACHE_MODE,
    KERNEL_MAX_DYNAMIC_SHARED_BYTES,
    KERNEL_SHARED_CARVEOUT,
    KERNEL_CLUSTER_MUST_BE_SET,
    KERNEL_CLUSTER_WIDTH,
    KERNEL_CLUSTER_HEIGHT,
    KERNEL_CLUSTER_DEPTH,
    KERNEL_LARGE_CLUSTERS_ALLOWED,
    KERNEL_CLUSTER_SCHEDULING,
    KERNEL_ATTRIBUTE_COUNT,
};

int kernel_attribute(const struct loaded_kernel *kernel, enum kernel_attribute attribute);
enum status kernel_set_attribute(struct loaded_kernel *kernel, enum kernel_attribute attribute,
                                 int value);

/* `size` may be NULL. */
enum status kernel_parameter(const struct loaded_kernel *kernel, size_t index, size_t *offset,
                             size_t *size);
