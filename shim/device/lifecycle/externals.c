/* Defines aligned malloc and cudaGraphSetConditional for kernels, and looks other names up in the
 * device runtime. */
#include "shim/device/lifecycle/externals.h"

#include "shim/device/graph/graph.h"
#include "shim/device/launch/child_grid.h"
#include "shim/device/launch/device_runtime.h"
#include "shim/device/memory_api/heap.h"

static uint64_t wide_argument(const struct external_call *call, size_t word)
{
    return call->arguments[word] | (uint64_t)call->arguments[word + 1] << 32;
}

static bool set_conditional(const struct external_call *call)
{
    return condition_set(wide_argument(call, 0), call->arguments[2]);
}

static bool allocate_aligned(const struct external_call *call)
{
    const struct parent_grid *launch = call->launch;
    void *block =
        heap_allocate_aligned(launch->device, wide_argument(call, 0), wide_argument(call, 2));
    memcpy(call->results, (void *)&block, sizeof block);
    return true;
}

static const struct external_function functions[] = {
    {"__cuda_syscall_aligned_malloc", .argument_words = 4, .result_words = 2,
     .run = allocate_aligned},
    {"cudaGraphSetConditional", .argument_words = 3, .run = set_conditional},
};

const struct external_function *externals_find(void *context, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return device_runtime_function(context, name);
}
