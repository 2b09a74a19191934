/* Helpers that read and write device memory from the host. The libraries are tested on such memory,
 * which the host cannot touch directly. */
#pragma once

#include <sys/resource.h>

#include "../../harness.cuh"

inline bool operands_are_managed;

/* Runs every test with its operands in managed memory. Runs under --check or late streams use this,
 * since there a copy of each element would be slow, and would hide a missing wait. */
SCENARIO(all_in_managed_memory)
{
    operands_are_managed = true;
    run_tests(1, nullptr);
}

inline cudaError_t allocate_operand(void **start, size_t size)
{
    return operands_are_managed ? cudaMallocManaged(start, size) : cudaMalloc(start, size);
}

inline bool is_device_memory(const void *start)
{
    cudaPointerAttributes attributes;
    return !cudaPointerGetAttributes(&attributes, start) && attributes.type == cudaMemoryTypeDevice;
}

inline void copy_bytes(void *to, const void *from, size_t size)
{
    if (is_device_memory(to) || is_device_memory(from))
        CUDA_OK(cudaMemcpy(to, from, size, cudaMemcpyDefault));
    else
        memcpy(to, from, size);
}

inline void fill_bytes(void *to, int byte, size_t size)
{
    if (is_device_memory(to))
        CUDA_OK(cudaMemset(to, byte, size));
    else
        memset(to, byte, size);
}

template <typename T> T fetch(const T *from)
{
    T value;
    copy_bytes(&value, from, sizeof value);
    return value;
}

template <typename T, typename Value> void store(T *to, Value given)
{
    const T value = given;
    copy_bytes(to, &value, sizeof value);
}

/* A buffer of exactly the given size, with every byte set to `fill`. It converts to a pointer of
 * any type. */
struct DeviceBuffer {
    void *start = nullptr;
    size_t size;

    explicit DeviceBuffer(size_t size, int fill = 0) : size(size)
    {
        CUDA_OK(cudaMalloc(&start, size));
        CUDA_OK(cudaMemset(start, fill, size));
    }
    DeviceBuffer(const DeviceBuffer &) = delete;
    ~DeviceBuffer()
    {
        cudaFree(start);
    }
    template <typename T> operator T *() const
    {
        return (T *)start;
    }
};

/* Turns off core dumps, for a case that ends in SIGSEGV. */
inline void leave_no_core()
{
    const rlimit none = {};
    setrlimit(RLIMIT_CORE, &none);
}
