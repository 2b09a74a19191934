/* Tests every atomic operation, contended by whole grids, on global and shared memory. */
// build: -O3 -arch=sm_80
// build: -G -arch=sm_80
#include "../kernels.cuh"

#include <cuda/atomic>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int BLOCKS = 40, THREADS = 150, COUNT = BLOCKS * THREADS;

using u64 = unsigned long long;

/* Operands whose result does not depend on the order in which they arrive. */
template <typename T> HOST_DEVICE T any(int i)
{
    return (T)((u64)scramble(i) << 32 | scramble(~i));
}

template <typename T> HOST_DEVICE T one_bit(int i)
{
    return (T)1 << scramble(i) % (4 * sizeof(T)) * 2;
}

HOST_DEVICE float sparse_quarters(int i)
{
    return i % 97 == 0 ? 0.25f * (i % 3) : 0;
}

/* In the expressions `on_device` and `on_host`, `x` is the memory cell and `i` is the thread's
 * number. */
#define ATOMIC_TEST(name, type, initial, on_device, on_host) \
    struct name {                                            \
        using T = type;                                      \
        static __device__ void atomically(T *x, int i)       \
        {                                                    \
            on_device;                                       \
        }                                                    \
        static T serially(T x, int i)                        \
        {                                                    \
            return on_host;                                  \
        }                                                    \
    };                                                       \
    TEST(name)                                               \
    {                                                        \
        expect_as_serial<name>(initial);                     \
    }

template <typename Atomic, typename T> __global__ void contend(T *total, T *of_block, T initial)
{
    __shared__ T shared;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0)
        shared = initial;
    __syncthreads();
    Atomic::atomically(total, i);
    Atomic::atomically(&shared, i);
    __syncthreads();
    if (threadIdx.x == 0)
        of_block[blockIdx.x] = shared;
}

template <typename Atomic, typename T = typename Atomic::T>
void expect_as_serial(typename Atomic::T initial)
{
    auto serial = [=](int first, int count) {
        T x = initial;
        for (int i = first; i < first + count; i++)
            x = Atomic::serially(x, i);
        return x;
    };
    Managed<T> total(1), of_block(BLOCKS);
    total[0] = initial;
    contend<Atomic><<<BLOCKS, THREADS>>>(total.data, of_block.data, initial);
    FINISH();
    EXPECT_EQ(total[0], serial(0, COUNT));
    EXPECT_EACH(block, BLOCKS, of_block[block], serial(block * THREADS, THREADS));
}

template <typename T> __device__ void multiply_by_swapping(T *x, T factor)
{
    T seen = 1, assumed;
    do {
        assumed = seen;
        seen = atomicCAS(x, assumed, (T)((u64)assumed * factor));
    } while (seen != assumed);
}

ATOMIC_TEST(add_u32, unsigned, 7, atomicAdd(x, any<T>(i)), x + any<T>(i))
ATOMIC_TEST(add_u64, u64, 7, atomicAdd(x, any<T>(i)), x + any<T>(i))
ATOMIC_TEST(sub_s32, int, 7, atomicSub(x, i), x - i)
ATOMIC_TEST(add_f32, float, 1, atomicAdd(x, i % 9 - 2.5f), x + (i % 9 - 2.5f))
ATOMIC_TEST(add_f64, double, 1, atomicAdd(x, i * 0x1p-30), x + i * 0x1p-30)
ATOMIC_TEST(min_s32, int, 0, atomicMin(x, any<T>(i)), min(x, any<T>(i)))
ATOMIC_TEST(max_s32, int, 0, atomicMax(x, any<T>(i)), max(x, any<T>(i)))
ATOMIC_TEST(min_u32, unsigned, ~0u, atomicMin(x, any<T>(i)), min(x, any<T>(i)))
ATOMIC_TEST(max_u32, unsigned, 0, atomicMax(x, any<T>(i)), max(x, any<T>(i)))
ATOMIC_TEST(min_s64, long long, 0, atomicMin(x, any<T>(i)), min(x, any<T>(i)))
ATOMIC_TEST(max_s64, long long, 0, atomicMax(x, any<T>(i)), max(x, any<T>(i)))
ATOMIC_TEST(min_u64, u64, ~0ull, atomicMin(x, any<T>(i)), min(x, any<T>(i)))
ATOMIC_TEST(max_u64, u64, 0, atomicMax(x, any<T>(i)), max(x, any<T>(i)))
ATOMIC_TEST(and_b32, unsigned, ~0u, atomicAnd(x, ~one_bit<T>(i)), ~one_bit<T>(i) & x)
ATOMIC_TEST(and_b64, u64, ~0ull, atomicAnd(x, ~one_bit<T>(i)), ~one_bit<T>(i) & x)
ATOMIC_TEST(or_b32, unsigned, 2, atomicOr(x, one_bit<T>(i)), x | one_bit<T>(i))
ATOMIC_TEST(or_b64, u64, 2, atomicOr(x, one_bit<T>(i)), x | one_bit<T>(i))
ATOMIC_TEST(xor_b32, unsigned, 2, atomicXor(x, any<T>(i)), x ^ any<T>(i))
ATOMIC_TEST(xor_b64, u64, 2, atomicXor(x, any<T>(i)), x ^ any<T>(i))
ATOMIC_TEST(increment_wraps, unsigned, 500, atomicInc(x, 36), x >= 36 ? 0 : x + 1)
ATOMIC_TEST(decrement_wraps, unsigned, 500, atomicDec(x, 36), x == 0 || x > 36 ? 36 : x - 1)
ATOMIC_TEST(swap_b16, unsigned short, 3, multiply_by_swapping<T>(x, i | 1), (i | 1u) * x)
ATOMIC_TEST(swap_b32, unsigned, 3, multiply_by_swapping<T>(x, i | 1), (i | 1) * x)
ATOMIC_TEST(swap_b64, u64, 3, multiply_by_swapping<T>(x, i | 1), (i | 1) * x)
ATOMIC_TEST(system_scope, int, 0, atomicAdd_system(x, i), x + i)
ATOMIC_TEST(reduction, int, 0,
            asm volatile("red.add.s32 [%0], %1;" ::"l"(x), "r"(i)
                         : "memory"),
            x + i)
ATOMIC_TEST(atomic_ref, int, 0, cuda::atomic_ref<T>(*x).fetch_add(i, cuda::memory_order_acq_rel),
            x + i)

struct Halves {
    __half single[2];
    __half2 pair;
    __nv_bfloat16 brain_single[2];
    __nv_bfloat162 brain_pair;
};

__global__ void add_halves(Halves *sums)
{
    float amount = sparse_quarters(blockIdx.x * blockDim.x + threadIdx.x);
    atomicAdd(&sums->single[1], __float2half(amount));
    atomicAdd(&sums->pair, __floats2half2_rn(amount, -amount));
    atomicAdd(&sums->brain_single[0], __float2bfloat16(amount));
    atomicAdd(&sums->brain_pair, __floats2bfloat162_rn(amount, -amount));
}

TEST(add_half_and_bfloat16)
{
    Managed<Halves> sums(1);
    add_halves<<<BLOCKS, THREADS>>>(sums);
    FINISH();
    float sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += sparse_quarters(i);
    const float actual[] = {
        sums->single[0],       sums->single[1],       sums->pair.x,       sums->pair.y,
        sums->brain_single[0], sums->brain_single[1], sums->brain_pair.x, sums->brain_pair.y,
    };
    const float expected[] = {0, sum, sum, -sum, sum, 0, sum, -sum};
    EXPECT_EACH(i, 8, actual[i], expected[i]);
}

template <typename T> __global__ void take_tickets(T *cells, int *added, int *exchanged)
{
    T ticket = atomicAdd(&cells[0], (T)1);
    added[(int)ticket]++;
    exchanged[(int)atomicExch(&cells[1], ticket + 1)]++;
}

template <typename T> void expect_each_old_value_once()
{
    Managed<T> cells(2);
    Managed<int> added(COUNT), exchanged(COUNT + 1);
    take_tickets<<<BLOCKS, THREADS>>>(cells.data, added, exchanged);
    FINISH();
    exchanged[(int)cells[1]]++;
    EXPECT_EACH(i, COUNT, added[i], 1);
    EXPECT_EACH(i, COUNT + 1, exchanged[i], 1);
}

TEST(each_old_value_is_returned_once)
{
    expect_each_old_value_once<int>();
    expect_each_old_value_once<u64>();
    expect_each_old_value_once<float>();
}

template <bool sleeps> __global__ void count_under_lock(int *lock, volatile int *count)
{
    while (atomicCAS(lock, 0, 1) != 0)
        if (sleeps)
            __nanosleep(20);
    __threadfence();
    *count = *count + 1;
    __threadfence();
    atomicExch(lock, 0);
}

TEST(lanes_of_one_warp_take_a_lock_in_turn)
{
    Managed<int> lock(1), count(1);
    count_under_lock<false><<<4, 70>>>(lock, count);
    count_under_lock<true><<<4, 70>>>(lock, count);
    FINISH();
    EXPECT_EQ(count[0], 2 * 4 * 70);
}

__device__ uint32_t wait_for_later_thread(uint32_t i)
{
    __shared__ volatile uint32_t turn, chain;
    if (i == 0) {
        turn = blockDim.x - 1;
        chain = 0;
    }
    __syncthreads();
    while (turn != i)
        ;
    __threadfence_block();
    uint32_t mine = chain + i;
    chain = mine;
    __threadfence_block();
    turn = i - 1;
    return mine;
}

TEST(threads_spin_on_a_flag_that_a_later_one_sets)
{
    expect_threads<wait_for_later_thread>(1, 80,
                                          [](uint32_t i) { return (79 + i) * (80 - i) / 2; });
}

__global__ void sum_along_blocks(unsigned *next_ticket, unsigned *sums)
{
    using Cell = cuda::atomic_ref<unsigned, cuda::thread_scope_device>;
    unsigned ticket = atomicAdd(next_ticket, 1), before = 0;
    while (ticket > 0 && !(before = Cell(sums[ticket - 1]).load(cuda::memory_order_acquire)))
        ;
    Cell(sums[ticket]).store(before + ticket + 1, cuda::memory_order_release);
}

TEST(blocks_wait_for_earlier_blocks)
{
    Managed<unsigned> next_ticket(1), sums(500);
    sum_along_blocks<<<500, 1>>>(next_ticket, sums);
    FINISH();
    EXPECT_EACH(i, 500, sums[i], (i + 1u) * (i + 2) / 2);
}

template <bool WHOLE_DEVICE> __global__ void wait_with_fence(int *flag, int *seen)
{
    if (threadIdx.x == 0) {
        while (!*flag)
            WHOLE_DEVICE ? __threadfence() : __threadfence_block();
        *seen = *flag;
    } else if (threadIdx.x == 32) {
        *flag = 7;
    }
}

TEST(threads_wait_with_a_plain_load_and_a_fence)
{
    Managed<int> flags(2), seen(2);
    wait_with_fence<false><<<1, 64>>>(&flags[0], &seen[0]);
    wait_with_fence<true><<<1, 64>>>(&flags[1], &seen[1]);
    FINISH();
    EXPECT_EACH(i, 2, seen[i], 7);
}

__global__ void wait_with_barrier(unsigned *arrived, unsigned *seen, bool sleeps)
{
    unsigned count = threadIdx.x == 0 ? atomicAdd(arrived, 1) : 0;
    while (__syncthreads_and(count != gridDim.x)) {
        if (threadIdx.x == 0)
            count = atomicAdd(arrived, 0);
        if (threadIdx.x == 0 && sleeps)
            __nanosleep(10);
    }
    if (threadIdx.x == 0)
        seen[blockIdx.x] = count;
}

TEST(blocks_wait_for_later_blocks_in_a_loop_with_a_barrier)
{
    for (int sleeps = 0; sleeps < 2; sleeps++) {
        Managed<unsigned> arrived(1), seen(8);
        wait_with_barrier<<<8, 64>>>(arrived, seen, sleeps);
        FINISH();
        EXPECT_EACH(i, 8, seen[i], 8u);
    }
}

/* nvcc puts each atomic's result in the register that held its operand. */
__global__ void feed_results_back(int *cells, int count, int *sums)
{
    __shared__ int total;
    int carried = 100, amount = 2;
    total = 1;
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        carried = atomicExch(&cells[i], carried);
        amount = atomicAdd(&total, amount);
    }
    cells[count] = carried;
    sums[0] = amount;
    sums[1] = total;
}

TEST(a_result_becomes_the_next_operand)
{
    Managed<int> cells(4), sums(2);
    for (int i = 0; i < 3; i++)
        cells[i] = i + 1;
    feed_results_back<<<1, 1>>>(cells, 3, sums);
    FINISH();
    EXPECT_EACH(i, 4, cells[i], i ? i : 100);
    EXPECT_EQ(sums[0], 4);
    EXPECT_EQ(sums[1], 7);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
