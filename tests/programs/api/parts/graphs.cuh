/* Helpers for the tests of graphs: a kernel that records the order of nodes, and wrappers for
 * streams and graphs. */
#pragma once

#include "../../kernels.cuh"

#define EXPECT_ERROR(call, error) (EXPECT_EQ(call, error), cudaGetLastError())

/* Appends a decimal digit, so that the number shows which nodes ran, and in what order. */
static __global__ void append_digit(int *number, int digit)
{
    *number = *number * 10 + digit;
}

struct Stream {
    cudaStream_t stream;

    explicit Stream(unsigned flags = cudaStreamNonBlocking)
    {
        CUDA_OK(cudaStreamCreateWithFlags(&stream, flags));
    }
    ~Stream()
    {
        CUDA_OK(cudaStreamDestroy(stream));
    }
    operator cudaStream_t() const
    {
        return stream;
    }
};

struct Append : cudaKernelNodeParams {
    int *number, digit;
    void *arguments[2] = {&number, &digit};

    Append(int *number, int digit)
        : cudaKernelNodeParams{(void *)append_digit, 1, 1, 0, arguments}, number(number),
          digit(digit)
    {
    }
};

inline cudaGraphNode_t add_digit(cudaGraph_t graph, int *number, int digit,
                                 cudaGraphNode_t after = nullptr)
{
    Append append(number, digit);
    cudaGraphNode_t node = nullptr;
    CUDA_OK(cudaGraphAddKernelNode(&node, graph, &after, after ? 1 : 0, &append));
    return node;
}

struct Graph {
    cudaGraph_t graph = nullptr;

    Graph()
    {
        CUDA_OK(cudaGraphCreate(&graph, 0));
    }
    /* Ends a capture. */
    explicit Graph(cudaStream_t stream)
    {
        CUDA_OK(cudaStreamEndCapture(stream, &graph));
    }
    ~Graph()
    {
        CUDA_OK(cudaGraphDestroy(graph));
    }
    operator cudaGraph_t() const
    {
        return graph;
    }
};

struct Exec {
    cudaGraphExec_t exec = nullptr;

    explicit Exec(cudaGraph_t graph, unsigned long long flags = 0)
    {
        CUDA_OK(cudaGraphInstantiate(&exec, graph, flags));
    }
    ~Exec()
    {
        CUDA_OK(cudaGraphExecDestroy(exec));
    }
    operator cudaGraphExec_t() const
    {
        return exec;
    }
    void run() const
    {
        CUDA_OK(cudaGraphLaunch(exec, nullptr));
        CUDA_OK(cudaDeviceSynchronize());
    }
    int digits(int *number) const
    {
        *number = 0;
        run();
        return *number;
    }
};

inline size_t count_nodes(cudaGraph_t graph)
{
    size_t count = 99;
    CUDA_OK(cudaGraphGetNodes(graph, nullptr, &count));
    return count;
}
