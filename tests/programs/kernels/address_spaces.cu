/* Tests kernels' use of global, constant, shared, local and parameter memory, by name and by
 * generic address. */
// build: -O3
// build: -G
// build: -O3 -cudart shared --default-stream per-thread
#include "../kernels.cuh"

struct Node {
    int8_t weight;
    const Node *next;
    const char *label;
    double scale;
};

__device__ int primes[] = {2, 3, 5, 7, 11, 13, -17, 19};
__device__ int *third_prime = &primes[2];
__device__ int16_t partly_given[3][4] = {{1, -2}, {}, {3}};
__device__ const Node tail = {-4, nullptr, "tail", 0.5};
__device__ const Node head = {9, &tail, "head", -3.0};
__constant__ float factors[] = {0.25f, -8, 1e10f, 3};
__constant__ const float *last_factor = &factors[3];

__device__ double read_initialised(uint32_t i)
{
    const Node *node = i % 2 ? head.next : &head;
    switch (i / 8) {
    case 0: return primes[i];
    case 1: return third_prime[(int)(i % 8) - 2];
    case 2: return partly_given[i % 8 / 4 * 2][i % 4];
    case 3: return node->weight * node->scale + node->label[i % 8 / 2];
    default: return i % 2 ? factors[i % 8 / 2] : *last_factor;
    }
}

TEST(initialised_variables_and_pointers_to_them)
{
    const double expected[][8] = {
        {2, 3, 5, 7, 11, 13, -17, 19},
        {2, 3, 5, 7, 11, 13, -17, 19},
        {1, -2, 0, 0, 3, 0, 0, 0},
        {'h' - 27, 't' - 2, 'e' - 27, 'a' - 2, 'a' - 27, 'i' - 2, 'd' - 27, 'l' - 2},
        {3, 0.25, 3, -8, 3, 1e10, 3, 3},
    };
    expect_threads<read_initialised>(1, 40, [&](int i) { return expected[i / 8][i % 8]; });
}

__constant__ uint32_t table[300];
__managed__ uint32_t managed_total = 5;

__device__ uint32_t count_calls(uint32_t i)
{
    static uint32_t calls = 100;
    managed_total += table[scramble(calls) % 300];
    return calls++;
}

TEST(variables_keep_their_values_between_launches)
{
    uint32_t values[300], total = 5;
    for (uint32_t launch = 0; launch < 3; launch++) {
        for (uint32_t i = 0; i < 300; i++)
            values[i] = scramble(launch * 300 + i);
        CUDA_OK(cudaMemcpyToSymbol(table, values, sizeof values));
        expect_threads<count_calls>(1, 1, [=](int) { return 100 + launch; });
        total += values[scramble(100 + launch) % 300];
        EXPECT_EQ(managed_total, total);
    }
}

__global__ void reverse_through_shared(uint64_t *out, int dynamic_words)
{
    __shared__ uint8_t bytes[67];
    __shared__ double doubles[67];
    extern __shared__ uint32_t dynamic[];
    extern __shared__ uint32_t dynamic_alias[];

    int t = threadIdx.x, mirror = blockDim.x - 1 - t;
    bytes[t] = t + blockIdx.x;
    doubles[t] = t * 256.0;
    for (int i = t; i < dynamic_words; i += blockDim.x)
        dynamic[i] = scramble(i + blockIdx.x);
    __syncthreads();
    out[blockIdx.x * blockDim.x + t] = (uint64_t)dynamic_alias[dynamic_words - 1 - t] << 32 |
                                       (uint32_t)doubles[mirror] | bytes[mirror];
}

TEST(static_and_dynamic_shared_memory)
{
    CUDA_OK(cudaFuncSetAttribute(reverse_through_shared,
                                 cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    const int sizes[] = {67, 15000};
    for (int words : sizes) {
        Managed<uint64_t> out(9 * 67);
        reverse_through_shared<<<9, 67, words * 4>>>(out, words);
        FINISH();
        auto expected = [=](int block, int t) {
            return (uint64_t)scramble(words - 1 - t + block) << 32 | (66 - t) * 256 |
                   (66 - t + block);
        };
        EXPECT_EACH(i, 9 * 67, out[i], expected(i / 67, i % 67));
    }
}

__device__ uint32_t global_cells[64];

__device__ __noinline__ uint32_t add_through(uint32_t *cell, uint32_t amount)
{
    return *cell += amount;
}

__device__ uint32_t update_one_of_three_spaces(uint32_t i)
{
    __shared__ uint32_t shared_cells[64];
    uint32_t local_cells[2] = {300, 400};
    global_cells[i] = 100;
    shared_cells[i] = 200;
    uint32_t *cells[] = {&global_cells[i], &shared_cells[i], &local_cells[0], &local_cells[1]};
    uint32_t updated = add_through(cells[i % 4], i);
    return updated << 16 | (global_cells[i] + shared_cells[i] + local_cells[0] + local_cells[1]);
}

TEST(one_access_reaches_a_different_space_in_each_lane)
{
    expect_threads<update_one_of_three_spaces>(
        1, 64, [](uint32_t i) { return (100 * (i % 4 + 1) + i) << 16 | (1000 + i); });
}

__device__ __noinline__ uint32_t classify(const void *pointer)
{
    return __isGlobal(pointer) | __isShared(pointer) << 1 | __isLocal(pointer) << 2;
}

__device__ uint32_t classify_one_of_three_spaces(uint32_t i)
{
    __shared__ int shared_cell;
    int local_cell = i;
    const void *pointers[] = {global_cells, &shared_cell, &local_cell};
    return classify(pointers[i % 3]);
}

TEST(generic_addresses_know_their_space)
{
    expect_threads<classify_one_of_three_spaces>(2, 40, [](int i) { return 1u << i % 3; });
}

__device__ uint32_t use_32_bit_shared_address(uint32_t i)
{
    __shared__ uint32_t cells[33];
    uint32_t address = __cvta_generic_to_shared(&cells[i]);
    asm volatile("st.shared.u32 [%0 + 4], %1;" ::"r"(address), "r"(scramble(i)) : "memory");
    return *(uint32_t *)__cvta_shared_to_generic(address + 4);
}

TEST(shared_addresses_fit_32_bits)
{
    expect_threads<use_32_bit_shared_address>(1, 32, scramble);
}

struct Table {
    int16_t entries[1500];
};

__device__ __noinline__ int look_up(const Table &from, uint32_t index)
{
    return from.entries[index % 1500];
}

__global__ void read_parameter_in_place(int *out, const __grid_constant__ Table from)
{
    out[threadIdx.x] = look_up(from, scramble(threadIdx.x));
}

__global__ void change_own_copy_of_parameter(int *out, Table from)
{
    from.entries[threadIdx.x] += 1000;
    __syncthreads();
    out[threadIdx.x] = look_up(from, threadIdx.x) - look_up(from, threadIdx.x + 1);
}

TEST(parameters_have_addresses)
{
    Table from;
    for (int i = 0; i < 1500; i++)
        from.entries[i] = -i;
    Managed<int> out(50);
    read_parameter_in_place<<<1, 50>>>(out, from);
    FINISH();
    EXPECT_EACH(i, 50, out[i], -(int)(scramble(i) % 1500));
    change_own_copy_of_parameter<<<1, 50>>>(out, from);
    FINISH();
    EXPECT_EACH(i, 50, out[i], 1001);
}

template <typename T> __global__ void mirror_through_each_space(T *out, const T *__restrict__ in)
{
    __shared__ T shared[45];
    T local[3];
    int t = threadIdx.x;
    for (int i = 0; i < 3; i++)
        local[(t + i) % 3] = in[(t + i) % 45];
    shared[t] = local[t % 3];
    __syncthreads();
    if (t % 7 != 0)
        out[t] = shared[44 - t];
}

template <typename... Types> void expect_moves()
{
    auto expect_move = [](auto element) {
        using T = decltype(element);
        Managed<uint8_t> in(45 * sizeof(T)), out(45 * sizeof(T));
        for (size_t i = 0; i < 45 * sizeof(T); i++)
            in[i] = scramble(i);
        mirror_through_each_space<<<1, 45>>>((T *)out.data, (const T *)in.data);
        FINISH();
        int size = sizeof(T);
        EXPECT_EACH(i, 45 * size, out[i], i / size % 7 ? in[(44 - i / size) * size + i % size] : 0);
    };
    (expect_move(Types()), ...);
}

TEST(scalars_and_vectors_of_each_width_move_whole)
{
    expect_moves<char, short, int, double, char2, uchar4, short2, ushort4, int2, float3, float4,
                 double2, ulonglong2>();
}

__global__ void widen(int64_t (*out)[6], const void *in)
{
    int t = threadIdx.x;
    out[t][0] = ((const int8_t *)in)[t];
    out[t][1] = __ldg((const uint8_t *)in + t);
    out[t][2] = __ldcg((const int16_t *)in + t);
    out[t][3] = ((const volatile uint16_t *)in)[t];
    out[t][4] = __ldcs((const int32_t *)in + t);
    out[t][5] = ((const char4 *)in)[t].z;
}

TEST(narrow_loads_extend_by_their_type)
{
    Managed<int32_t> in(32);
    Managed<int64_t[6]> out(32);
    for (int i = 0; i < 32; i++)
        in[i] = scramble(i);
    widen<<<1, 32>>>(out, in);
    FINISH();
    auto element = [&](auto type, int i) {
        memcpy(&type, (char *)in.data + i * sizeof type, sizeof type);
        return (int64_t)type;
    };
    EXPECT_EACH(i, 32, out[i][0], element(int8_t(), i));
    EXPECT_EACH(i, 32, out[i][1], element(uint8_t(), i));
    EXPECT_EACH(i, 32, out[i][2], element(int16_t(), i));
    EXPECT_EACH(i, 32, out[i][3], element(uint16_t(), i));
    EXPECT_EACH(i, 32, out[i][4], element(int32_t(), i));
    EXPECT_EACH(i, 32, out[i][5], element(int8_t(), 4 * i + 2));
}

SAME_AS_HOST(memcpy_and_memset_of_varying_length)
{
    uint8_t from[48], to[48];
    for (uint32_t n = 0; n < 48; n++)
        from[n] = scramble(i + n);
    memset(to, i, sizeof to);
    memcpy(to + i % 7, from + i % 5, i % 40);
    uint64_t sum = 0;
    for (uint8_t byte : to)
        sum = sum * 131 + byte;
    return sum;
}

SAME_AS_HOST(list_built_with_new_and_delete)
{
    struct Link {
        Link *next;
        uint32_t value;
    } *list = nullptr;
    for (uint32_t n = 0; n < i % 6; n++)
        list = new Link{list, scramble(i + n)};
    uint64_t sum = 0;
    while (Link *link = list) {
        sum = sum * 5 + link->value;
        list = link->next;
        delete link;
    }
    return sum;
}

/* Each successive block spreads its lanes' addresses further: side by side, within a few cache
 * lines, and then anywhere. */
__global__ void read_fields(const uint32_t *words, int share, uint32_t *sums)
{
    int lane = threadIdx.x, i = lane / share * blockIdx.x + lane % share + 29;
    if (lane % 7 != blockIdx.x % 8)
        sums[blockIdx.x * 32 + lane] =
            words[i] + 3 * ((const int16_t *)words)[i] + 5 * ((const uint8_t *)words)[i];
}

TEST(narrow_fields_at_computed_places)
{
    Managed<uint32_t> words(1024), sums(100 * 32);
    for (int i = 0; i < 1024; i++)
        words[i] = scramble(i);
    read_fields<<<100, 32>>>(words, 4, sums);
    FINISH();
    auto sum = [&](int block, int lane) {
        int i = lane / 4 * block + lane % 4 + 29;
        int16_t half = words[i / 2] >> i % 2 * 16;
        return lane % 7 == block % 8 ? 0
                                     : words[i] + 3 * half + 5 * (words[i / 4] >> i % 4 * 8 & 255);
    };
    EXPECT_EACH(i, 100 * 32, sums[i], sum(i / 32, i % 32));
}

HOST_DEVICE uint64_t look_up(const void *table, int64_t i)
{
    return ((const int8_t *)table)[i] + 3 * ((const uint16_t *)table)[i] +
           5 * ((const uint32_t *)table)[i] + 7 * ((const uint64_t *)table)[i];
}

__global__ void look_up_some(const uint64_t *table, const int64_t *indices, uint64_t *found)
{
    if (int64_t i = indices[threadIdx.x]; i >= 0)
        found[threadIdx.x] = look_up(table, i);
}

TEST(indices_from_memory_are_followed_only_by_active_lanes)
{
    Managed<uint64_t> table(500), found(100);
    Managed<int64_t> indices(100);
    for (int i = 0; i < 500; i++)
        table[i] = scramble(i) * 0x100000001ULL;
    for (int i = 0; i < 100; i++)
        indices[i] = i % 3 || i < 32 ? scramble(i) % 500 : INT64_MIN / 64;
    look_up_some<<<1, 100>>>(table, indices, found);
    FINISH();
    EXPECT_EACH(i, 100, found[i], indices[i] < 0 ? 0 : look_up(table, indices[i]));
}

/* Block by block, a warp's stores move from before the array to beyond it, and so across the ends
 * of pages. Its rows are `pitch` apart. */
constexpr int CELLS = 1100, SWEEP_BLOCKS = 110;

HOST_DEVICE int cell_of(int block, int x, int y, int stride, int pitch)
{
    return block * 13 - 200 + y * pitch + x * stride;
}

template <int stride>
__global__ void store_with_stride(int *direct, int *from_shared, unsigned lanes, int pitch)
{
    __shared__ int cells[CELLS];
    int lane = threadIdx.y * blockDim.x + threadIdx.x;
    int cell = cell_of(blockIdx.x, threadIdx.x, threadIdx.y, stride, pitch);
    for (int i = lane; i < CELLS; i += 32)
        cells[i] = -1;
    __syncthreads();
    if (lanes >> lane & 1 && cell >= 0 && cell < CELLS)
        cells[cell] = direct[blockIdx.x * CELLS + cell] = lane;
    __syncthreads();
    for (int i = lane; i < CELLS; i += 32)
        from_shared[blockIdx.x * CELLS + i] = cells[i];
}

template <int stride> void expect_only_own_cells_to_change(int width, unsigned lanes)
{
    const int count = SWEEP_BLOCKS * CELLS, pitch = 41;
    Managed<int> direct(count), from_shared(count), expected(count);
    for (int i = 0; i < count; i++)
        direct[i] = expected[i] = -1;
    for (int block = 0; block < SWEEP_BLOCKS; block++)
        for (int lane = 0; lane < 32; lane++) {
            int cell = cell_of(block, lane % width, lane / width, stride, pitch);
            if (lanes >> lane & 1 && cell >= 0 && cell < CELLS)
                expected[block * CELLS + cell] = lane;
        }
    store_with_stride<stride>
        <<<SWEEP_BLOCKS, dim3(width, 32 / width)>>>(direct, from_shared, lanes, pitch);
    FINISH();
    EXPECT_EACH(i, count, direct[i], expected[i]);
    EXPECT_EACH(i, count, from_shared[i], expected[i]);
}

TEST(stores_leave_gaps_and_inactive_lanes_alone)
{
    for (unsigned lanes : {ALL_LANES, 0x00ff5a01U, 0x80000000U})
        for (int width : {32, 8}) {
            expect_only_own_cells_to_change<1>(width, lanes);
            expect_only_own_cells_to_change<3>(width, lanes);
        }
}

__device__ uint32_t *heap_blocks[64];

__device__ uint32_t allocate_block(uint32_t i)
{
    heap_blocks[i] = (uint32_t *)malloc(4 * (i + 1));
    heap_blocks[i][i] = scramble(i);
    return (uintptr_t)heap_blocks[i] % 16;
}

__device__ uint32_t release_block(uint32_t i)
{
    uint32_t value = heap_blocks[63 - i][63 - i];
    free(heap_blocks[63 - i]);
    return value;
}

__device__ bool allocate_too_much(uint32_t i)
{
    heap_blocks[i] = (uint32_t *)malloc(1ull << 40);
    return heap_blocks[i] != nullptr;
}

TEST(heap_blocks_are_aligned_and_outlive_their_launch)
{
    expect_threads<allocate_block>(2, 32, [](int) { return 0u; });
    expect_threads<release_block>(2, 32, [](int i) { return scramble(63 - i); });
    expect_threads<allocate_too_much>(1, 2, [](int) { return false; });
}

/* Together the rounds ask for more than the device's heap holds, so freeing must also return the
 * padding that alignment added. */
__device__ bool allocate_aligned(uint32_t i)
{
    bool is_right = !__nv_aligned_device_malloc(8, opaque(48));
    for (int round = 0; round < 300; round++) {
        size_t alignment = 1 << (i + round) % 17;
        char *block = (char *)__nv_aligned_device_malloc(i + 1, alignment);
        is_right &= block && (uintptr_t)opaque(block) % alignment == 0;
        if (block)
            *(volatile char *)&block[i] = 1;
        free(block);
    }
    return is_right;
}

TEST(heap_blocks_can_be_more_strictly_aligned)
{
    expect_threads<allocate_aligned>(1, 32, [](int) { return true; });
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
