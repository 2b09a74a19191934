/* Tests that the host's memory and each device's are kept apart. An access that a GPU refuses fails
 * here too, and the corrected access works. */
// build: -O3 -lineinfo -arch=sm_80 -lcuda
//
// run: -- every_kind_of_cuda_memory_works shared_memory_is_all_there
// run: -- generic_and_shared_addresses_are_aligned_alike a_pointer_may_be_made_of_digits
// run: --devices 2 -- every_kind_of_cuda_memory_works
// run: -- pageable_memory_faults
// stderr: ^accel-run: kernel .*touch.* illegal address 0x.*thread \(0,0,0\), .*memories.cu:\d+
// stderr: ^accel-run: 0x\w+ is pageable host memory, .*--pageable-access
// run: --devices 2 -- pageable_memory_faults
// stderr: is pageable host memory
// run: -- memory_beside_a_registered_page_faults
// stderr: is pageable host memory
// run: --pageable-access -- pageable_memory_works every_kind_of_cuda_memory_works
// run: --pageable-access --devices 2 -- pageable_memory_works
// run: --pageable-access --check -- pageable_memory_works
//
// run: --devices 2 -- peers_need_access
// stderr: is device memory of device 1, to which device 0 has no peer access: .*cudaDeviceEnablePeerAccess
// run: --devices 2 --pageable-access -- peers_need_access
// stderr: no peer access
// run: --devices 2 -- pools_need_their_own_access
// stderr: no peer access: .*cudaMemPoolSetAccess
// run: -- a_hosts_pool_needs_access_too
// stderr: is pinned memory .*no peer access: .*cudaMemPoolSetAccess
// run: --devices 2 -- mappings_have_access_for_each_device
// stderr: no peer access: .*cuMemSetAccess
// stderr: is read-only for device 0
//
// run: -- host_cannot_touch_device_memory
// stderr: ^accel-run: host code reads device memory at 0x\w+, 8 bytes into a 400-byte allocation on device 0
// stderr: ^accel-run: host code writes device memory
// run: -- host_read_ends_the_program
// status: -11
// stderr: ^accel-run: host code reads device memory
// stderr: #0 .*host_read_ends_the_program
// run: --pageable-access -- host_read_ends_the_program
// status: -11
// stderr: ^accel-run: host code reads device memory
// run: --check=memory -- host_carries_on_under_check
// status: 99
// stderr: ^accel-run: host-access: host code reads .*400-byte
// stderr: ^accel-run: host-access: host code writes
// stderr: ^accel-run: host-access: host code reads .*variable
// stdout: ^carried on$
//
// run: -- shared_memory_ends_with_the_launchs
// stderr: illegal shared address 0x0;
// stderr: ^accel-run: that is beyond the block's shared memory: the kernel declares 0 bytes, and the launch asked for 0 dynamic
// stderr: illegal shared address 0x200;.*thread \(128,0,0\)
// stderr: the launch asked for 256 dynamic
// run: -- shared_memory_begins_with_the_launchs
// stderr: illegal (shared )?address
// run: -- wrong_state_spaces
// stderr: an atomic cannot work on a thread's local memory
// stderr: the instruction works only on global memory
// stderr: an mbarrier must be in shared memory
// run: --devices 2 -- wrong_state_spaces
// stderr: an atomic cannot work on a thread's local memory
#include "../kernels.cuh"

#include <cuda.h>
#include <initializer_list>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

constexpr int THREADS = 64, WORDS = 64 * THREADS, BYTES = WORDS * sizeof(int);

/* Each pattern of access takes a different path through the interpreter or the compiled code. */
enum Access {
    UNIFORM_LOAD,
    UNIFORM_STORE,
    CONSECUTIVE_LOAD,
    CONSECUTIVE_STORE,
    BYTE_STORE,
    STRIDED_LOAD,
    STRIDED_STORE,
    COMPUTED_LOAD,
    COMPUTED_STORE,
    INDIRECT_LOAD,
    INDIRECT_STORE,
    UNIFORM_ATOMIC,
    SCATTERED_ATOMIC,
    FLOAT_ATOMIC,
    VOLATILE_VECTOR,
    ASYNCHRONOUS_COPY,
    ACCESSES,
};

__device__ int places[THREADS], loaded[THREADS];

template <Access access> __global__ void touch(int *p, int three)
{
    __shared__ int tile[THREADS];
    int i = threadIdx.x, value = 0;
    switch (access) {
    case UNIFORM_LOAD: value = p[three]; break;
    case UNIFORM_STORE: p[three] = 1; break;
    case CONSECUTIVE_LOAD: value = p[i]; break;
    case CONSECUTIVE_STORE: p[i] = 1; break;
    case BYTE_STORE: ((char *)p)[i] = 1; break;
    case STRIDED_LOAD: value = p[i * 33]; break;
    case STRIDED_STORE: p[i * 33] = 1; break;
    case COMPUTED_LOAD: value = p[i * i / three]; break;
    case COMPUTED_STORE: p[i * i / three] = 1; break;
    case INDIRECT_LOAD: value = p[places[i]]; break;
    case INDIRECT_STORE: p[places[i] + i] = 1; break;
    case UNIFORM_ATOMIC: atomicAdd(p, 1); break;
    case SCATTERED_ATOMIC: atomicAdd(p + i, 1); break;
    case FLOAT_ATOMIC: atomicAdd((float *)p + i, 1.f); break;
    case VOLATILE_VECTOR:
        asm volatile("st.volatile.v2.u32 [%0], {%1, %1};" ::"l"(p + 2 * i), "r"(1) : "memory");
        break;
    default:
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(
                         (unsigned)__cvta_generic_to_shared(tile + i)),
                     "l"(p + i)
                     : "memory");
        value = tile[i];
    }
    loaded[i] = value;
}

template <int access = 0> cudaError_t run(int wanted, int *p)
{
    if constexpr (access < ACCESSES) {
        if (access != wanted)
            return run<access + 1>(wanted, p);
        touch<(Access)access><<<1, THREADS>>>(p, 3);
    }
    return cudaDeviceSynchronize();
}

static bool is_load(int access)
{
    return access == UNIFORM_LOAD || access == CONSECUTIVE_LOAD || access == STRIDED_LOAD ||
           access == COMPUTED_LOAD || access == INDIRECT_LOAD || access == ASYNCHRONOUS_COPY;
}

constexpr int PATTERN = 0x07070707;

static int changed_words(const int *p)
{
    static int copy[WORDS];
    CUDA_OK(cudaMemcpy(copy, p, BYTES, cudaMemcpyDefault));
    int changed = 0;
    for (int word : copy)
        changed += word != PATTERN;
    return changed;
}

static void fill(int *p)
{
    static int pattern[WORDS];
    memset(pattern, 7, BYTES);
    CUDA_OK(cudaMemcpy(p, pattern, BYTES, cudaMemcpyDefault));
}

static void expect_all_work(int *p)
{
    for (int access = 0; access < ACCESSES; access++) {
        int last = 0;
        fill(p);
        CUDA_OK(run(access, p));
        CUDA_OK(cudaMemcpyFromSymbol(&last, loaded, sizeof last, sizeof last * (THREADS - 1)));
        EXPECT_EQ(last, is_load(access) ? PATTERN : 0);
        EXPECT_EQ(changed_words(p) > 0, !is_load(access));
    }
}

/* Expects every pattern of access to fault. Each fault needs a device reset, so `prepare` sets up
 * again what the reset destroys. */
static void expect_all_fault(int *p, void (*prepare)(int *p) = nullptr)
{
    fill(p);
    for (int access = 0; access < ACCESSES; access++) {
        if (prepare)
            prepare(p);
        EXPECT_EQ(run(access, p), cudaErrorIllegalAddress);
        CUDA_OK(cudaDeviceReset());
        EXPECT_EQ(changed_words(p), 0);
    }
}

static int *host_pages(size_t bytes)
{
    return (int *)mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__device__ int variable[WORDS];

TEST(every_kind_of_cuda_memory_works)
{
    expect_all_work(ASK(int *, cudaMalloc(&out, BYTES)));
    expect_all_work(ASK(int *, cudaMallocManaged(&out, BYTES)));
    expect_all_work(ASK(int *, cudaMallocHost(&out, BYTES)));
    expect_all_work(ASK(int *, cudaMallocAsync(&out, BYTES, 0)));
    expect_all_work((int *)ASK(void *, cudaGetSymbolAddress(&out, variable)));
    int *registered = host_pages(BYTES);
    CUDA_OK(cudaHostRegister(registered, BYTES, 0));
    expect_all_work(registered);
    expect_all_work(ASK(int *, cudaMalloc(&out, BYTES)));
    CUDA_OK(cudaHostUnregister(registered));
}

static void expect_pageable_attributes(int expected)
{
    EXPECT_EQ(ASK(int, cudaDeviceGetAttribute(&out, cudaDevAttrPageableMemoryAccess, 0)), expected);
    cudaDeviceProp properties = ASK(cudaDeviceProp, cudaGetDeviceProperties(&out, 0));
    EXPECT_EQ(properties.pageableMemoryAccess, expected);
    EXPECT_EQ(properties.pageableMemoryAccessUsesHostPageTables, expected);
}

static int in_the_program[WORDS];

SCENARIO(pageable_memory_faults)
{
    alignas(16) int on_the_stack[WORDS];
    expect_pageable_attributes(0);
    expect_all_fault((int *)malloc(BYTES));
    expect_all_fault(on_the_stack);
    expect_all_fault(in_the_program);
}

SCENARIO(memory_beside_a_registered_page_faults)
{
    expect_all_fault(host_pages(2 * BYTES) + WORDS, [](int *p) {
        CUDA_OK(cudaHostRegister(p - WORDS, BYTES, 0));
        CUDA_OK(run(CONSECUTIVE_STORE, p - WORDS));
    });
}

SCENARIO(pageable_memory_works)
{
    int *p = (int *)malloc(BYTES);
    expect_pageable_attributes(1);
    CUDA_OK(cudaMemPrefetchAsync(p, BYTES, {cudaMemLocationTypeDevice, 0}, 0));
    for (int access : {CONSECUTIVE_STORE, INDIRECT_STORE, UNIFORM_ATOMIC}) {
        fill(p);
        CUDA_OK(run(access, p));
        EXPECT_EQ(changed_words(p), access == UNIFORM_ATOMIC ? 1 : THREADS);
    }
}

/* Accesses to another device's memory. */

SCENARIO(peers_need_access)
{
    CUDA_OK(cudaSetDevice(1));
    int *theirs = ASK(int *, cudaMalloc(&out, BYTES));
    int *managed = ASK(int *, cudaMallocManaged(&out, BYTES));
    int *pinned = ASK(int *, cudaMallocHost(&out, BYTES));
    CUDA_OK(cudaSetDevice(0));
    expect_all_fault(theirs);
    expect_all_work(managed);
    expect_all_work(pinned);
    CUDA_OK(cudaDeviceEnablePeerAccess(1, 0));
    expect_all_work(theirs);
    CUDA_OK(cudaDeviceDisablePeerAccess(1));
    EXPECT_EQ(run(CONSECUTIVE_LOAD, theirs), cudaErrorIllegalAddress);
}

SCENARIO(pools_need_their_own_access)
{
    CUDA_OK(cudaSetDevice(1));
    int *theirs = ASK(int *, cudaMallocAsync(&out, BYTES, 0));
    CUDA_OK(cudaDeviceSynchronize());
    CUDA_OK(cudaSetDevice(0));
    expect_all_fault(theirs, [](int *) { CUDA_OK(cudaDeviceEnablePeerAccess(1, 0)); });
    cudaMemAccessDesc grant = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
    CUDA_OK(
        cudaMemPoolSetAccess(ASK(cudaMemPool_t, cudaDeviceGetDefaultMemPool(&out, 1)), &grant, 1));
    expect_all_work(theirs);
}

SCENARIO(a_hosts_pool_needs_access_too)
{
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned};
    properties.location = {cudaMemLocationTypeHostNuma, 0};
    cudaMemPool_t pool = ASK(cudaMemPool_t, cudaMemPoolCreate(&out, &properties));
    int *p = ASK(int *, cudaMallocFromPoolAsync(&out, BYTES, pool, 0));
    CUDA_OK(cudaDeviceSynchronize());
    expect_all_fault(p);
    cudaMemAccessDesc grant = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
    CUDA_OK(cudaMemPoolSetAccess(pool, &grant, 1));
    expect_all_work(p);
}

constexpr size_t GRANULE = 2 << 20;

static void grant(CUdeviceptr start, int device, CUmemAccess_flags flags)
{
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, device}, flags};
    EXPECT_EQ(cuMemSetAccess(start, GRANULE, &access, 1), CUDA_SUCCESS);
}

static CUdeviceptr map_granule(int device)
{
    CUDA_OK(cudaFree(nullptr));
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    CUdeviceptr start = ASK(CUdeviceptr, cuMemAddressReserve(&out, GRANULE, 0, 0, 0));
    auto physical = ASK(CUmemGenericAllocationHandle, cuMemCreate(&out, GRANULE, &properties, 0));
    EXPECT_EQ(cuMemMap(start, GRANULE, 0, physical, 0), CUDA_SUCCESS);
    grant(start, device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return start;
}

SCENARIO(mappings_have_access_for_each_device)
{
    CUdeviceptr start = map_granule(1);
    expect_all_fault((int *)start);
    grant(start, 0, CU_MEM_ACCESS_FLAGS_PROT_READ);
    CUDA_OK(run(CONSECUTIVE_LOAD, (int *)start));
    EXPECT_EQ(run(CONSECUTIVE_STORE, (int *)start), cudaErrorIllegalAddress);
    CUDA_OK(cudaDeviceReset());
    grant(start, 0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    expect_all_work((int *)start);
}

/* The host's accesses to device memory. */

static sigjmp_buf caught;

template <typename Action> bool raises_sigsegv(Action action)
{
    if (sigsetjmp(caught, true))
        return true;
    action();
    return false;
}

/* Installs a signal stack as small as Rust's, whose handlers have little more room than the
 * signal's own frame. */
static void use_small_signal_stack()
{
    stack_t stack = {host_pages(2 * SIGSTKSZ), 0, (size_t)SIGSTKSZ};
    EXPECT_EQ(sigaltstack(&stack, nullptr), 0);
}

SCENARIO(host_cannot_touch_device_memory)
{
    use_small_signal_stack();
    signal(SIGSEGV, [](int) { siglongjmp(caught, 1); });
    int *kinds[] = {
        ASK(int *, cudaMalloc(&out, 400)),
        ASK(int *, cudaMalloc(&out, 8 << 20)),
        ASK(int *, cudaMallocAsync(&out, 400, 0)),
        (int *)ASK(void *, cudaGetSymbolAddress(&out, variable)),
        (int *)map_granule(0),
    };
    for (volatile int *p : kinds) {
        EXPECT(raises_sigsegv([=] { (void)+p[2]; }));
        EXPECT(raises_sigsegv([=] { p[3] = 1; }));
    }
    EXPECT(raises_sigsegv([&] { cudaGetDeviceCount(kinds[0]); }));
    for (volatile int *p :
         {ASK(int *, cudaMallocManaged(&out, 400)), ASK(int *, cudaMallocHost(&out, 400))})
        EXPECT(!raises_sigsegv([=] { p[3] = p[2]; }));
}

SCENARIO(host_read_ends_the_program)
{
    EXPECT_EQ(*(volatile int *)ASK(int *, cudaMalloc(&out, 4)), 0);
}

SCENARIO(host_carries_on_under_check)
{
    use_small_signal_stack();
    volatile int *p = ASK(int *, cudaMalloc(&out, 400));
    CUDA_OK(cudaMemset((void *)p, 7, 400));
    EXPECT_EQ(p[5], PATTERN);
    p[6] = 42;
    EXPECT_EQ(ASK(int, cudaMemcpy(&out, (void *)(p + 6), sizeof out, cudaMemcpyDefault)), 42);
    EXPECT_EQ(*(volatile int *)ASK(void *, cudaGetSymbolAddress(&out, variable)), 0);
    if (!TestCase::failures)
        puts("carried on");
}

/* Shared and local memory. */

__global__ void reverse(int *out, int count)
{
    extern __shared__ int dynamic[];
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        dynamic[i] = i;
    __syncthreads();
    *out = dynamic[count - 1];
}

__global__ void after_static(int *out, int count)
{
    __shared__ alignas(1024) volatile char first[1000];
    extern __shared__ int dynamic[];
    first[999] = 1;
    *(volatile int *)&dynamic[count - 1] = count;
    out[0] = dynamic[count - 1] + first[999];
    out[1] = (uintptr_t)first % 1024 + (uintptr_t)dynamic % 16;
}

TEST(shared_memory_is_all_there)
{
    Managed<int> out(2);
    CUDA_OK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 160 << 10));
    for (int count : {1, 63, 64, 65, 1000, 12288, 40960}) {
        reverse<<<3, 256, count * sizeof(int)>>>(out, count);
        FINISH();
        EXPECT_EQ(out[0], count - 1);
    }
    for (int count : {1, 6, 1000}) {
        after_static<<<1, 1, count * sizeof(int)>>>(out, count);
        FINISH();
        EXPECT_EQ(out[0], count + 1);
        EXPECT_EQ(out[1], 0);
    }
}

SCENARIO(shared_memory_ends_with_the_launchs)
{
    for (int bytes : {0, 256}) { /* 256 is a count of elements, wrongly given as bytes. */
        reverse<<<1, 256, bytes>>>(ASK(int *, cudaMalloc(&out, 4)), 256);
        EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
        CUDA_OK(cudaDeviceReset());
    }
}

__global__ void store_at(int index)
{
    __shared__ volatile int tile[64];
    tile[index] = 1;
}

SCENARIO(shared_memory_begins_with_the_launchs)
{
    store_at<<<1, 1>>>(-1000);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

__global__ void align_by_hand(unsigned *out)
{
    extern __shared__ char bytes[];
    uintptr_t aligned = ((uintptr_t)bytes + 1023) / 1024 * 1024;
    *out = __cvta_generic_to_shared((void *)aligned) % 1024;
}

TEST(generic_and_shared_addresses_are_aligned_alike)
{
    Managed<unsigned> out(1);
    for (int bytes : {1100, 2048, 5000}) {
        align_by_hand<<<1, 1, bytes>>>(out);
        FINISH();
        EXPECT_EQ(out[0], 0U);
    }
}

/* The address is computed from digits. `offset` looks like the pointer and `number` like an index,
 * but it is the other way round. */
__global__ void store_through(const int *digits, int count, size_t offset)
{
    size_t number = 0;
    for (int i = 0; i < count; i++)
        number = number * 10 + digits[i];
    *(int *)(number + offset) = 42;
}

TEST(a_pointer_may_be_made_of_digits)
{
    Managed<int> digits(20);
    int *p = ASK(int *, cudaMalloc(&out, 8));
    for (size_t i = 20, rest = (size_t)p; i--; rest /= 10)
        digits[i] = rest % 10;
    store_through<<<1, 1>>>(digits, 20, 4);
    EXPECT_EQ(ASK(int, cudaMemcpy(&out, p + 1, sizeof out, cudaMemcpyDefault)), 42);
}

enum Space { GLOBAL, SHARED, LOCAL };
enum Instruction { GENERIC_LOAD, ATOMIC, GLOBAL_LOAD, MBARRIER };

template <Instruction instruction> __global__ void use_space(uint64_t *global, Space space)
{
    __shared__ uint64_t shared;
    uint64_t local[2] = {0, 0}, value = 0;
    uint64_t *p = space == GLOBAL ? global : space == SHARED ? &shared : local;
    if (instruction == GENERIC_LOAD)
        asm volatile("ld.u64 %0, [%1];" : "=l"(value) : "l"(p) : "memory");
    else if (instruction == ATOMIC)
        asm volatile("atom.add.u64 %0, [%1], 1;" : "=l"(value) : "l"(p) : "memory");
    else if (instruction == GLOBAL_LOAD)
        asm volatile("ld.global.u64 %0, [%1];" : "=l"(value) : "l"(p) : "memory");
    else
        asm volatile("mbarrier.init.b64 [%1], 1; mbarrier.arrive.b64 %0, [%1];"
                     : "=l"(value)
                     : "l"(p)
                     : "memory");
    global[1] = value;
}

template <Instruction instruction> void expect_spaces(bool global, bool shared, bool local)
{
    bool is_accepted[] = {global, shared, local};
    for (Space space : {GLOBAL, SHARED, LOCAL}) {
        use_space<instruction><<<1, 1>>>(ASK(uint64_t *, cudaMalloc(&out, 16)), space);
        EXPECT_EQ(cudaDeviceSynchronize(),
                  is_accepted[space] ? cudaSuccess : cudaErrorInvalidAddressSpace);
        CUDA_OK(cudaDeviceReset());
    }
}

SCENARIO(wrong_state_spaces)
{
    expect_spaces<GENERIC_LOAD>(true, true, true);
    expect_spaces<ATOMIC>(true, true, false);
    expect_spaces<GLOBAL_LOAD>(true, false, false);
    expect_spaces<MBARRIER>(false, true, false);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
