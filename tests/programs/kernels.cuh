/* Additions to the test harness for programs that run kernels: managed arrays, and ways to compare
 * what device code computes with what the host does. */
#pragma once

#include "harness.cuh"

#define HOST_DEVICE __host__ __device__
#define FINISH() (CUDA_OK(cudaGetLastError()) && CUDA_OK(cudaDeviceSynchronize()))

constexpr unsigned ALL_LANES = 0xffffffff;

/* A zeroed array in managed memory, which both the host and the device can use. */
template <typename T> struct Managed {
    T *data = nullptr;

    explicit Managed(size_t count)
    {
        if (!CUDA_OK(cudaMallocManaged(&data, count * sizeof(T))))
            exit(EXIT_FAILURE);
        memset((void *)data, 0, count * sizeof(T));
    }
    Managed(const Managed &) = delete;
    ~Managed()
    {
        cudaFree(data);
    }
    operator T *() const
    {
        return data;
    }
    T *operator->() const
    {
        return data;
    }
};

/* Pseudo-random test data that both the host and the device can compute. */
HOST_DEVICE inline uint32_t scramble(uint32_t x)
{
    x = (x + 1) * 0x9e3779b1;
    x = (x ^ x >> 15) * 0x85ebca77;
    return x ^ x >> 13;
}

template <typename To, typename From> HOST_DEVICE To bit_cast(From from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy((void *)&to, &from, sizeof to);
    return to;
}

template <auto function, typename Result> __global__ void store_results(Result *results)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    results[i] = function(i);
}

/* Calls `on_device(i)` in thread i of a grid, and expects each to give `on_host(i)`. */
template <auto on_device, typename OnHost>
void expect_threads(int blocks, int threads, OnHost on_host)
{
    Managed<decltype(on_host(0))> results(blocks * threads);
    store_results<on_device><<<blocks, threads>>>(results.data);
    FINISH();
    EXPECT_EACH(thread, blocks * threads, results[thread], on_host(thread));
}

/* Defines a test whose body, a function of the thread's number `i`, must give the same result on
 * the host and on the device. Its blocks end in a partial warp. */
#define SAME_AS_HOST(name)                  \
    HOST_DEVICE uint64_t name(uint32_t i);  \
    TEST(name)                              \
    {                                       \
        expect_threads<name>(5, 100, name); \
    }                                       \
    HOST_DEVICE uint64_t name(uint32_t i)

/* Hides a constant from the compiler, which would otherwise do the arithmetic itself. */
template <typename T> __device__ T opaque(T value)
{
    volatile T hidden = value;
    return hidden;
}

/* A test whose body runs in one device thread. Each OBSERVE hands the host two values, which must
 * have the same bits once `expected` has been converted to the type of `actual`. */
#define DEVICE_TEST(name)                     \
    __global__ void name(Observations *seen); \
    TEST(name)                                \
    {                                         \
        expect_observations(__FILE__, name);  \
    }                                         \
    __global__ void name(Observations *seen)
#define OBSERVE(actual, expected) seen->add(__LINE__, actual, expected)

struct Observations {
    int count;
    struct {
        int line;
        uint64_t actual, expected;
    } values[256];

    template <typename T, typename U> __device__ void add(int line, T actual, U unconverted)
    {
        T expected = unconverted;
        auto &value = values[count++];
        value.line = line;
        memcpy(&value.actual, &actual, sizeof actual);
        memcpy(&value.expected, &expected, sizeof expected);
    }
};

inline void expect_observations(const char *file, void (*kernel)(Observations *))
{
    Managed<Observations> seen(1);
    kernel<<<1, 1>>>(seen);
    FINISH();
    EXPECT(seen->count > 0);
    for (auto *value = seen->values; value < seen->values + seen->count; value++)
        expect_equal(file, value->line, "the value", value->actual, value->expected);
}
