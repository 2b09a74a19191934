/* Tests the synchronisation of blocks and grids, directly and through cooperative groups. */
// build: -O3 -arch=sm_80
// build: -G -arch=sm_80
// run:
// run: --check
#include "../kernels.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

/* The sum of scramble(t) over the threads from `first` up to `end` that are `step` apart. */
static uint32_t sum_of(uint32_t first, uint32_t end, uint32_t step = 1)
{
    uint32_t sum = 0;
    for (uint32_t t = first; t < end; t += step)
        sum += scramble(t);
    return sum;
}

__device__ uint32_t tree_sum(uint32_t i)
{
    __shared__ uint32_t partial[1024];
    uint32_t t = threadIdx.x;
    partial[t] = scramble(i);
    for (uint32_t stride = 512; stride > 0; stride /= 2) {
        __syncthreads();
        if (t < stride && t + stride < blockDim.x)
            partial[t] += partial[t + stride];
    }
    __syncthreads();
    return partial[0];
}

TEST(tree_reduction_in_blocks_of_any_size)
{
    const uint32_t sizes[] = {1, 31, 32, 33, 250, 1024};
    for (uint32_t size : sizes)
        expect_threads<tree_sum>(
            6, size, [=](uint32_t i) { return sum_of(i - i % size, i - i % size + size); });
}

/* Branches on each way of comparing a warp's consecutive numbers with a bound. */
HOST_DEVICE void note_relations(uint32_t x, uint32_t bound, volatile uint32_t *holds)
{
    if (x < bound)
        holds[0] = 1;
    if (x > bound)
        holds[1] = 1;
    if ((int32_t)x <= (int32_t)bound)
        holds[2] = 1;
    if ((int32_t)x >= (int32_t)bound)
        holds[3] = 1;
}

__global__ void compare_after_barrier(uint32_t first, uint32_t bound, uint32_t *holds)
{
    __syncthreads();
    note_relations(first + threadIdx.x, bound, holds + 4 * threadIdx.x);
}

TEST(bounds_that_fall_anywhere_in_a_warp_that_wraps)
{
    const uint32_t edges[] = {0, 31, 32, 63, 64, INT32_MAX - 40, 1U << 31, -40U, -32U, -1U};
    for (uint32_t first : edges) {
        for (uint32_t bound : edges) {
            Managed<uint32_t> holds(4 * 64);
            uint32_t expected[4 * 64] = {};
            compare_after_barrier<<<1, 64>>>(first, bound, holds);
            FINISH();
            for (uint32_t t = 0; t < 64; t++)
                note_relations(first + t, bound, expected + 4 * t);
            EXPECT_EACH(i, 4 * 64, holds[i], expected[i]);
        }
    }
}

__global__ void exchange_among_the_rest(uint32_t *out)
{
    __shared__ uint32_t cells[256];
    uint32_t t = threadIdx.x;
    if (t % 5 != 0 || (t >= 64 && t < 192))
        return;
    cells[t] = scramble(t);
    __syncthreads();
    out[t] = cells[255 - t];
}

TEST(barrier_after_most_threads_have_returned)
{
    Managed<uint32_t> out(256);
    exchange_among_the_rest<<<1, 256>>>(out);
    FINISH();
    EXPECT_EACH(t, 256, out[t], t % 5 != 0 || (t >= 64 && t < 192) ? 0 : scramble(255 - t));
}

__device__ uint32_t rotate_then_go_on_alone(uint32_t i)
{
    __shared__ uint32_t cells[2][100];
    uint32_t x = i;
    for (uint32_t round = 0; round < 3 + scramble(i) % 20; round++) {
        if (round < 3) {
            cells[round % 2][i] = x;
            __syncthreads();
            x = cells[round % 2][(i + 37) % 100];
        }
        x += 1000;
    }
    return x;
}

TEST(barrier_in_only_the_first_rounds_of_a_loop)
{
    expect_threads<rotate_then_go_on_alone>(
        1, 100, [](uint32_t i) { return (i + 3 * 37) % 100 + 1000 * (3 + scramble(i) % 20); });
}

__device__ __noinline__ uint32_t rotate_recursively(uint32_t x, int depth)
{
    __shared__ uint32_t cells[100];
    if (depth == 0)
        return x;
    cells[threadIdx.x] = x;
    __syncthreads();
    uint32_t next = cells[(threadIdx.x + 1) % 100];
    __syncthreads();
    return rotate_recursively(next, depth - 1) * 3 + x;
}

__device__ uint32_t rotate_three_deep(uint32_t i)
{
    return rotate_recursively(i, 3);
}

TEST(barriers_in_a_recursive_function)
{
    expect_threads<rotate_three_deep>(1, 100, [](uint32_t i) {
        return (i + 3) % 100 * 27 + (i + 2) % 100 * 9 + (i + 1) % 100 * 3 + i;
    });
}

/* In block b, the predicate is true for the last 35 * b of the 70 threads. */
__device__ int count_and_or(uint32_t)
{
    bool yes = threadIdx.x >= 70 - 35 * blockIdx.x;
    int count = __syncthreads_count(yes);
    int all = __syncthreads_and(yes);
    return count * 100 + !!all * 10 + !!__syncthreads_or(yes);
}

TEST(barriers_that_reduce)
{
    const int expected[] = {0, 3501, 7011};
    expect_threads<count_and_or>(3, 70, [&](int i) { return expected[i / 70]; });
}

/* The second warp passes values to the first through one buffer, while the other two warps take no
 * part. */
__device__ uint32_t produce_and_consume(uint32_t i)
{
#define BARRIER(kind, name) asm volatile("bar." kind " %0, 64;" ::"r"(name) : "memory")
    enum { FULL = 1, EMPTY = 2, OTHERS = 15 };
    __shared__ uint32_t cells[128];
    uint32_t sum = 0;
    for (uint32_t round = 0; round < 10; round++) {
        if (i < 32) {
            BARRIER("sync", FULL);
            sum += cells[i];
            BARRIER("arrive", EMPTY);
        } else if (i < 64) {
            cells[i - 32] = scramble(round * 32 + i - 32);
            BARRIER("arrive", FULL);
            BARRIER("sync", EMPTY);
        } else {
            cells[i] = i + round;
            BARRIER("sync", OTHERS);
            sum += cells[i ^ 32];
            BARRIER("sync", OTHERS);
        }
    }
    return sum;
}

TEST(named_barriers)
{
    expect_threads<produce_and_consume>(1, 128, [](uint32_t i) {
        return i < 32 ? sum_of(i, 320, 32) : i < 64 ? 0 : (i ^ 32) * 10 + 45;
    });
}

__device__ uint32_t meet_from_both_sides_of_a_branch(uint32_t i)
{
    __shared__ uint32_t cells[64];
    if (i % 2) {
        cells[i] = scramble(i);
        asm volatile("barrier.sync 0; // odd" ::: "memory");
    } else {
        cells[i] = i;
        asm volatile("barrier.sync 0; // even" ::: "memory");
    }
    return cells[63 - i];
}

TEST(diverged_lanes_meet_at_different_copies_of_a_barrier)
{
    expect_threads<meet_from_both_sides_of_a_branch>(
        1, 64, [](uint32_t i) { return i % 2 ? 63 - i : scramble(63 - i); });
}

template <uint32_t size> __device__ uint64_t reduce_and_scan_tile(uint32_t i)
{
    auto tile = cg::tiled_partition<size>(cg::this_thread_block());
    uint64_t total = cg::reduce(tile, scramble(i), cg::plus<uint32_t>());
    tile.sync();
    return total << 32 | cg::inclusive_scan(tile, scramble(i));
}

template <uint32_t size> static void expect_tiles()
{
    expect_threads<reduce_and_scan_tile<size>>(2, 256, [](uint32_t i) {
        uint32_t first = i - i % size;
        return (uint64_t)sum_of(first, first + size) << 32 | sum_of(first, i + 1);
    });
}

TEST(tiles_within_a_warp)
{
    expect_tiles<4>();
    expect_tiles<32>();
}

TEST(tiles_of_several_warps)
{
    expect_tiles<128>();
}

__device__ uint32_t reduce_by_label(uint32_t i)
{
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    return cg::reduce(cg::labeled_partition(warp, i % 3), scramble(i), cg::plus<uint32_t>());
}

TEST(partitions_by_label)
{
    expect_threads<reduce_by_label>(1, 32, [](uint32_t i) { return sum_of(i % 3, 32, 3); });
}

__global__ void append_by_warp(int *count, int *visits)
{
    if (threadIdx.x % 3 == 0) {
        cg::coalesced_group active = cg::coalesced_threads();
        int first = active.thread_rank() == 0 ? atomicAdd(count, active.size()) : 0;
        visits[active.shfl(first, 0) + active.thread_rank()]++;
    }
}

TEST(coalesced_threads_share_one_atomic)
{
    Managed<int> count(1), visits(8 * 30);
    append_by_warp<<<8, 90>>>(count, visits);
    FINISH();
    EXPECT_EQ(count[0], 8 * 30);
    EXPECT_EACH(i, 8 * 30, visits[i], 1);
}

__global__ void rotate_across_blocks(uint32_t *cells)
{
    cg::grid_group grid = cg::this_grid();
    uint32_t i = grid.thread_rank();
    cells[i] = i;
    for (int round = 0; round < 3; round++) {
        grid.sync();
        uint32_t next = cells[(i + 100) % grid.size()];
        grid.sync();
        cells[i] = next;
    }
}

TEST(grid_of_more_blocks_than_host_threads_synchronises)
{
    Managed<uint32_t> cells(12 * 64);
    void *arguments[] = {&cells.data};
    CUDA_OK(cudaLaunchCooperativeKernel(rotate_across_blocks, 12, 64, arguments));
    FINISH();
    EXPECT_EACH(i, 12 * 64, cells[i], (i + 300u) % (12 * 64));
}

__global__ void drop_out_one_by_one(int rounds, int *last_rounds, int *survivors)
{
    int t = threadIdx.x;
    for (int round = 0; round < rounds; round++) {
        if (t % 8 == round) {
            last_rounds[t] = round + 1;
            return;
        }
        __syncthreads();
    }
    atomicAdd(survivors, 1);
}

TEST(threads_store_a_result_and_return_from_a_loop_with_a_barrier)
{
    Managed<int> last_rounds(96), survivors(1);
    drop_out_one_by_one<<<1, 96>>>(5, last_rounds, survivors);
    FINISH();
    EXPECT_EACH(t, 96, last_rounds[t], t % 8 < 5 ? t % 8 + 1 : 0);
    EXPECT_EQ(survivors[0], 36);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
