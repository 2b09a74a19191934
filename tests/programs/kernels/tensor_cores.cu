/* Tests warp matrix operations (tensor cores) and asynchronous copies, as nvcc emits them. */
// build: -O3 -arch=sm_80
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline_primitives.h>
#include <mma.h>

#include "../harness.cuh"

using namespace nvcuda::wmma;

constexpr int SIZE = 32, ELEMENTS = SIZE * SIZE;

/* One warp copies A to shared memory for all warps, and then each computes a tile of C += A * B. B
 * is stored by columns. */
template <typename In, typename Multiplicand, typename Out, int M, int N, int K>
__global__ void multiply(const In *a, const In *b, Out *c)
{
    __shared__ alignas(32) In staged[ELEMENTS];
    __shared__ __mbarrier_t ready;
    int row = threadIdx.y * M, column = threadIdx.z * N;
    if (threadIdx.x + row + column == 0)
        __mbarrier_init(&ready, blockDim.x * blockDim.y * blockDim.z);
    __syncthreads();
    if (row + M == SIZE && column + N == SIZE) {
        for (int i = threadIdx.x * 16; i < sizeof staged; i += 32 * 16)
            __pipeline_memcpy_async((char *)staged + i, (const char *)a + i, 16);
        __pipeline_arrive_on(&ready);
    }
    for (__mbarrier_token_t token = __mbarrier_arrive(&ready);
         !__mbarrier_test_wait(&ready, token);)
        continue;

    fragment<matrix_a, M, N, K, Multiplicand, row_major> left;
    fragment<matrix_b, M, N, K, Multiplicand, col_major> right;
    fragment<accumulator, M, N, K, Out> sums;
    load_matrix_sync(sums, c + row * SIZE + column, SIZE, mem_row_major);
    for (int k = 0; k < SIZE; k += K) {
        load_matrix_sync(left, staged + row * SIZE + k, SIZE);
        load_matrix_sync(right, b + column * SIZE + k, SIZE);
        mma_sync(sums, left, right, sums);
    }
    store_matrix_sync(c + row * SIZE + column, sums, SIZE, mem_row_major);
}

/* A number small enough for every type's arithmetic to be exact. */
static int small_number(int seed)
{
    return (int)(seed * 2654435761U >> 29) - 4;
}

static int expected_at(int i)
{
    int sum = i;
    for (int k = 0; k < SIZE; k++)
        sum += small_number(i / SIZE * SIZE + k) * small_number(ELEMENTS + i % SIZE * SIZE + k);
    return sum;
}

template <typename In, typename Out, int M, int N, int K, typename Multiplicand = In> void check()
{
    In *inputs;
    Out *c;
    CUDA_OK(cudaMallocManaged(&inputs, 2 * ELEMENTS * sizeof *inputs));
    CUDA_OK(cudaMallocManaged(&c, ELEMENTS * sizeof *c));
    for (int i = 0; i < 2 * ELEMENTS; i++) {
        inputs[i] = (In)(float)small_number(i);
        c[i / 2] = (Out)(float)(i / 2);
    }
    multiply<In, Multiplicand, Out, M, N, K>
        <<<1, dim3(32, SIZE / M, SIZE / N)>>>(inputs, inputs + ELEMENTS, c);
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EACH(i, ELEMENTS, (float)c[i], (float)expected_at(i));
    CUDA_OK(cudaFree(inputs));
    CUDA_OK(cudaFree(c));
}

TEST(floats)
{
    check<half, float, 16, 16, 16>();
    check<half, half, 8, 32, 16>();
    check<__nv_bfloat16, float, 32, 8, 16>();
    check<float, float, 16, 16, 8, precision::tf32>();
    check<double, double, 8, 8, 4>();
}

TEST(integers)
{
    check<signed char, int, 16, 16, 16>();
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
