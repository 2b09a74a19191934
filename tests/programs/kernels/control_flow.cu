/* Tests branches, loops and calls in kernels, with neighbouring threads going different ways. */
// build: -O3
// build: -G
#include "../kernels.cuh"

#include <alloca.h>

SAME_AS_HOST(loop_of_varying_length)
{
    uint64_t steps = 0;
    for (uint64_t n = i + 1; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

SAME_AS_HOST(break_continue_and_return_in_nested_loops)
{
    uint64_t sum = 0;
    for (uint32_t outer = 0; outer < i % 13; outer++) {
        if (scramble(i + outer) % 5 == 0)
            continue;
        for (uint32_t inner = 0;; inner++) {
            uint32_t choice = scramble(i * 977 + outer * 31 + inner);
            if (choice % 61 == 0)
                return ~sum;
            if (choice % 7 == 0)
                break;
            sum = sum * 3 + choice;
        }
    }
    return sum;
}

SAME_AS_HOST(switch_with_fall_through)
{
    uint64_t x = i;
    for (uint32_t round = 0; round < 8; round++) {
        switch (scramble(i + round) % 14) {
        case 0: x += 7; break;
        case 1: x *= 5; [[fallthrough]];
        case 2: x ^= 0x55; break;
        case 3: x = x << 3 | 1; continue;
        case 4: x -= round; break;
        case 5: x = ~x; break;
        case 6: x /= 3; [[fallthrough]];
        case 7: x += x >> 2; break;
        case 8: x %= 1009; break;
        case 9: return x;
        case 11: x *= x; break;
        default: x++;
        }
        x += round;
    }
    return x;
}

SAME_AS_HOST(loop_with_two_entries)
{
    uint32_t x = i, left = i % 11;
    if (scramble(i) & 1)
        goto second;
first:
    x = scramble(x);
    if (x % 5 == 0)
        return x;
second:
    x += left;
    if (left-- > 0)
        goto first;
    return x;
}

HOST_DEVICE __noinline__ uint32_t fibonacci(uint32_t n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

SAME_AS_HOST(recursion)
{
    return fibonacci(i % 10);
}

HOST_DEVICE __noinline__ uint32_t descend_odd(uint32_t depth, uint32_t *above);

HOST_DEVICE __noinline__ uint32_t descend_even(uint32_t depth, uint32_t *above)
{
    uint32_t mine = scramble(*above);
    uint32_t below = depth ? descend_odd(depth - 1, &mine) : 0;
    *above += mine;
    return below * 3 + mine;
}

HOST_DEVICE __noinline__ uint32_t descend_odd(uint32_t depth, uint32_t *above)
{
    uint32_t mine[2] = {*above + 1, depth};
    uint32_t below = depth ? descend_even(depth - 1, &mine[depth / 2 % 2]) : 1;
    return below ^ (mine[0] - mine[1]);
}

SAME_AS_HOST(mutual_recursion_with_pointers_into_callers_frames)
{
    uint32_t top = i;
    uint64_t result = descend_even(i % 7, &top);
    return result << 32 | top;
}

HOST_DEVICE __noinline__ uint32_t with_misalignment(const uint32_t *cell, uint32_t alignment)
{
    return *cell * 1000 + (uintptr_t)cell % alignment;
}

HOST_DEVICE __noinline__ uint32_t descend_aligned(uint32_t depth)
{
    alignas(64) uint32_t mine = depth;
    uint32_t below = depth ? descend_aligned(depth - 1) : 0;
    return below + with_misalignment(&mine, 64);
}

HOST_DEVICE __noinline__ uint32_t hold_aligned(uint32_t i)
{
    alignas(128) uint32_t mine = i;
    return with_misalignment(&mine, 128);
}

SAME_AS_HOST(locals_are_as_aligned_as_they_ask)
{
    uint32_t mine = i;
    return with_misalignment(&mine, 4) + hold_aligned(i) + descend_aligned(i % 3);
}

HOST_DEVICE uint32_t add(uint32_t a, uint32_t b)
{
    return a + b;
}

HOST_DEVICE uint32_t mix(uint32_t a, uint32_t b)
{
    return scramble(a) ^ b;
}

HOST_DEVICE uint32_t add_fibonacci(uint32_t a, uint32_t b)
{
    return a + fibonacci(b % 6);
}

using Operation = uint32_t (*)(uint32_t, uint32_t);

SAME_AS_HOST(function_pointers)
{
    const Operation operations[] = {add, mix, add_fibonacci};
    uint32_t x = i;
    for (uint32_t round = 0; round < 5; round++)
        x = operations[scramble(x) % 3](x, i + round);
    return x;
}

__device__ Operation chosen_operation = mix;

__global__ void call_operation(uint32_t *out, Operation operation)
{
    out[threadIdx.x] = operation(threadIdx.x, 9);
}

TEST(function_pointer_passed_through_the_host)
{
    Operation operation;
    CUDA_OK(cudaMemcpyFromSymbol(&operation, chosen_operation, sizeof operation));
    Managed<uint32_t> out(40);
    call_operation<<<1, 40>>>(out, operation);
    FINISH();
    EXPECT_EACH(i, 40, out[i], mix(i, 9));
}

struct Shape {
    HOST_DEVICE virtual uint32_t area() const = 0;
};

struct Scalable {
    HOST_DEVICE virtual void scale(uint32_t)
    {
    }
};

struct Square : Shape, Scalable {
    uint32_t side;
    HOST_DEVICE explicit Square(uint32_t side) : side(side)
    {
    }
    HOST_DEVICE uint32_t area() const override
    {
        return side * side;
    }
    HOST_DEVICE void scale(uint32_t factor) override
    {
        side *= factor;
    }
};

struct Triangle : Shape, Scalable {
    uint32_t base, height = 6;
    HOST_DEVICE explicit Triangle(uint32_t base) : base(base)
    {
    }
    HOST_DEVICE uint32_t area() const override
    {
        return base * height / 2;
    }
};

SAME_AS_HOST(virtual_calls)
{
    Square square(i);
    Triangle triangle(i + 3);
    Shape *shapes[] = {&square, &triangle};
    Scalable *scalables[] = {&square, &triangle};
    scalables[scramble(i) % 2]->scale(3);
    return shapes[scramble(i + 1) % 2]->area();
}

struct Record {
    int8_t tag;
    double weight;
    int16_t parts[5];
    bool flag;
    float2 point;
};

HOST_DEVICE __noinline__ Record advance(Record record, int8_t step, uint16_t index)
{
    record.tag -= step;
    record.weight *= 2;
    record.parts[index % 5] += step;
    record.flag = !record.flag;
    record.point = make_float2(record.point.y, record.point.x);
    return record;
}

HOST_DEVICE uint64_t digest(const Record &record)
{
    uint64_t sum = record.tag + (int64_t)record.weight + record.flag + (int)record.point.x;
    for (int16_t part : record.parts)
        sum = sum * 31 + part;
    return sum;
}

SAME_AS_HOST(structs_passed_and_returned_by_value)
{
    Record before = {(int8_t)i, i * 0.5, {-1, 2, -3, 4, (int16_t)i}, i % 2 == 0, {1, (float)i}};
    Record after = advance(advance(before, -5, i), (int8_t)i, i / 3);
    return digest(before) * 7 + digest(after);
}

__global__ void take_mixed_parameters(uint64_t *out, char small, Record record, short middle,
                                      double wide)
{
    out[threadIdx.x] = digest(advance(record, small, threadIdx.x)) + middle + (int64_t)wide;
}

TEST(kernel_parameters_of_mixed_alignment)
{
    Record record = {-7, 1e9, {5, -4, 3, -2, 1}, true, {8, 9}};
    Managed<uint64_t> out(10);
    take_mixed_parameters<<<1, 10>>>(out, -3, record, -300, 1e12);
    FINISH();
    EXPECT_EACH(i, 10, out[i], digest(advance(record, -3, i)) - 300 + 1000000000000);
}

SAME_AS_HOST(sorting_a_local_array)
{
    uint16_t keys[40];
    uint32_t count = 1 + i % 40;
    for (uint32_t n = 0; n < count; n++) {
        uint16_t key = scramble(i * 40 + n);
        uint32_t at = n;
        for (; at > 0 && keys[at - 1] > key; at--)
            keys[at] = keys[at - 1];
        keys[at] = key;
    }
    uint64_t sum = 0;
    for (uint32_t n = 0; n < count; n++)
        sum = sum * 33 + keys[n];
    return sum;
}

SAME_AS_HOST(alloca_of_varying_size)
{
    uint32_t count = 1 + i % 20;
    uint32_t *values = (uint32_t *)alloca(count * sizeof *values);
    for (uint32_t n = 0; n < count; n++)
        values[n] = fibonacci(n % 5) + i;
    return values[scramble(i) % count];
}

__global__ void number_threads(uint32_t *visits, uint32_t *lanes)
{
    uint32_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    uint32_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    uint32_t i = block * blockDim.x * blockDim.y * blockDim.z + thread;
    visits[i]++;
    asm("mov.u32 %0, %%laneid;" : "=r"(lanes[i]));
}

TEST(each_thread_of_any_shape_runs_once)
{
    const dim3 shapes[][2] = {
        {{1}, {1}},           {{3, 2, 4}, {5, 3, 7}}, {{2}, {1024}},
        {{1, 5}, {1, 1, 64}}, {{2, 2}, {33, 31}},     {{70000}, {2}},
    };
    for (auto [grid, block] : shapes) {
        uint32_t threads = block.x * block.y * block.z, count = grid.x * grid.y * grid.z * threads;
        Managed<uint32_t> visits(count), lanes(count);
        number_threads<<<grid, block>>>(visits, lanes);
        FINISH();
        EXPECT_EACH(i, count, visits[i], 1u);
        EXPECT_EACH(i, count, lanes[i], i % threads % 32);
    }
}

/* nvcc unrolls this loop, and the lanes leave the part that it peels off in different rounds. */
HOST_DEVICE uint64_t count_through(int first, int end)
{
    uint64_t sum = 0;
    int i = first / 4;
    for (; i < end; i += 5)
        sum = sum * 3 + scramble(i);
    return sum + i;
}

SAME_AS_HOST(counters_outlive_their_loops)
{
    return count_through(i, 130) ^ count_through(i * 7 % 64, 9);
}

/* A named barrier gives the kernel scheduled code, which a warp enters again after it has left. */
template <bool has_named_barrier> __global__ void divide_index(int *results, int first_block)
{
    int index = ((int)blockIdx.x + first_block) * 64 + threadIdx.x, sign = index >> 31;
    if (has_named_barrier)
        asm volatile("bar.sync 1, 64;" : : : "memory");
    results[blockIdx.x * 64 + threadIdx.x] = index / 4 * 1000 + index % 8 * 10 + (sign & 3);
}

TEST(indices_of_either_sign_are_divided_towards_zero)
{
    Managed<int> results(40 * 64);
    for (auto kernel : {divide_index<false>, divide_index<true>})
        for (int first_block : {0, -1, -30, 0}) {
            kernel<<<40, 64>>>(results, first_block);
            FINISH();
            auto expected = [&](int i) { return i / 4 * 1000 + i % 8 * 10 + (i < 0 ? 3 : 0); };
            EXPECT_EACH(i, 40 * 64, results[i], expected(i + first_block * 64));
        }
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
