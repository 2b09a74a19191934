/* Tests that a faulty kernel gives CUDA's error and a message, and that the process survives. A
 * fault is sticky, so each case runs in a process of its own. */
// build: -O3
// build: -G
//
// run: -- wild_store
// stderr: ^accel-run: .*store_in_one_thread.*4-byte store.* 0x10; block \(3,1,0\), thread \(17,2,0\)
// run: -- null_load
// stderr: ^accel-run: .*load_from.*load.*illegal address 0x0;
// run: -- non_canonical_address
// stderr: ^accel-run: .*load_from.*illegal address 0xdead000000000000;
// run: -- wild_atomic
// stderr: ^accel-run: .*add_to.*illegal address 0x20;
// run: -- running_off_the_end_of_a_mapping
// stderr: ^accel-run: .*load_from.*illegal address.*thread \(5,0,0\)
// run: -- shared_index_out_of_range
// stderr: ^accel-run: .*index_shared.*thread \(9,0,0\)
// run: -- misaligned_load
// stderr: ^accel-run: .*load_from.*misaligned
// run: -- misaligned_vector
// stderr: ^accel-run: .*store_vector.*16-byte store.*misaligned
// run: -- endless_recursion
// stderr: ^accel-run: .*recurse_from.*stack
// run: -- wild_call
// stderr: ^accel-run: .*call_through
// run: -- trap_while_others_wait
// stderr: ^accel-run: .*trap_in_one_thread.*block \(2,0,0\), thread \(70,0,0\)
// run: -- fault_while_other_blocks_spin
// stderr: ^accel-run: .*fault_before_release
// run: -- effects_before_a_stray_store
// stdout: ^before the fault$
// stderr: ^accel-run: .*change_then_store.*illegal address 0x40; block \(0,0,0\), thread \(37,0,0\)
// run: -- effects_before_a_misaligned_store
// stderr: ^accel-run: .*change_then_store.*misaligned address.*thread \(37,0,0\)
// run: -- fault_through_a_pointer_that_the_block_stored
// stderr: ^accel-run: .*follow_own_store.*illegal address 0x80; block \(0,0,0\), thread \(41,0,0\)
// run: -- effects_without_a_fault
//
// run: -- unread_fault
// status: 99
// stderr: ^accel-run: .*load_from
// run: -- unread_fault exit_at_once
// status: 99
// stderr: ^accel-run: .*load_from
// run: -- unread_fault exit_with_3
// status: 3
// stderr: ^accel-run: .*load_from
//
// run: -- install_handler launch host_fault wild_store host_fault
// stderr: ^accel-run: .*store_in_one_thread
// run: -- launch install_handler host_fault wild_store host_fault
// stderr: ^accel-run: .*store_in_one_thread
// run: -- launch install_handler_with_signal wild_store host_fault
// stderr: ^accel-run: .*store_in_one_thread
// run: -- launch host_fault
// status: -11
#include "../kernels.cuh"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static void expect_sticky(cudaError_t error)
{
    void *memory;
    EXPECT_EQ(cudaDeviceSynchronize(), error);
    EXPECT_EQ(cudaGetLastError(), error);
    EXPECT_EQ(cudaMalloc(&memory, 16), error);
}

__device__ int sink;

__global__ void store_in_one_thread(int *good, int *bad)
{
    bool culprit = blockIdx.x == 3 && blockIdx.y == 1 && threadIdx.x == 17 && threadIdx.y == 2;
    *(culprit ? bad : good) = 1;
}

SCENARIO(wild_store)
{
    Managed<int> good(1);
    store_in_one_thread<<<dim3(20, 20), dim3(24, 8)>>>(good, (int *)0x10);
    expect_sticky(cudaErrorIllegalAddress);
}

__global__ void load_from(const int *address)
{
    sink = address[threadIdx.x];
}

SCENARIO(null_load)
{
    load_from<<<1, 32>>>(nullptr);
    expect_sticky(cudaErrorIllegalAddress);
}

SCENARIO(non_canonical_address)
{
    load_from<<<1, 1>>>((int *)0xdead000000000000);
    expect_sticky(cudaErrorIllegalAddress);
}

SCENARIO(running_off_the_end_of_a_mapping)
{
    size_t page = getpagesize();
    char *pages =
        (char *)mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
    CUDA_OK(cudaHostRegister(pages, page, cudaHostRegisterMapped));
    const int *last_five = (int *)(pages + page) - 5;

    load_from<<<1, 5>>>(last_five);
    FINISH();
    load_from<<<1, 6>>>(last_five);
    expect_sticky(cudaErrorIllegalAddress);
}

__global__ void add_to(int *address)
{
    atomicAdd(address, 1);
}

SCENARIO(wild_atomic)
{
    add_to<<<100, 64>>>((int *)0x20);
    expect_sticky(cudaErrorIllegalAddress);
}

__global__ void index_shared(int far)
{
    __shared__ int cells[32];
    cells[threadIdx.x == 9 ? far : threadIdx.x] = far;
    __syncthreads();
    sink = cells[far % 32];
}

SCENARIO(shared_index_out_of_range)
{
    index_shared<<<1, 32>>>(1 << 20);
    expect_sticky(cudaErrorIllegalAddress);
}

SCENARIO(misaligned_load)
{
    Managed<char> bytes(256);
    load_from<<<1, 32>>>((int *)(bytes + 2));
    expect_sticky(cudaErrorMisalignedAddress);
}

__global__ void store_vector(float4 *address)
{
    __stwb(&address[threadIdx.x], make_float4(1, 2, 3, 4));
}

SCENARIO(misaligned_vector)
{
    Managed<float> floats(256);
    store_vector<<<1, 32>>>((float4 *)(floats + 2));
    expect_sticky(cudaErrorMisalignedAddress);
}

__device__ __noinline__ int recurse(int depth)
{
    volatile int frame[8];
    frame[depth & 7] = depth;
    return depth == 0 ? 0 : recurse(depth - 1) + frame[depth & 7];
}

__global__ void recurse_from(int depth)
{
    sink = recurse(depth);
}

SCENARIO(endless_recursion)
{
    int sum;
    CUDA_OK(cudaDeviceSetLimit(cudaLimitStackSize, 64 << 10));
    recurse_from<<<1, 32>>>(300);
    CUDA_OK(cudaMemcpyFromSymbol(&sum, sink, sizeof sum));
    EXPECT_EQ(sum, 300 * 301 / 2);

    /* CUDA documents no single error code for a stack overflow. */
    recurse_from<<<1, 32>>>(1 << 30);
    cudaError_t error = cudaDeviceSynchronize();
    EXPECT(error == cudaErrorIllegalAddress || error == cudaErrorHardwareStackError ||
           error == cudaErrorLaunchFailure);
}

__device__ int (*known_function)(int) = recurse;

__global__ void call_through(int (*function)(int))
{
    sink = function(0);
}

SCENARIO(wild_call)
{
    call_through<<<1, 32>>>((int (*)(int))0x12345670);
    cudaError_t error = cudaDeviceSynchronize();
    EXPECT(error == cudaErrorInvalidPc || error == cudaErrorIllegalInstruction);
}

__global__ void trap_in_one_thread()
{
    if (blockIdx.x == 2 && threadIdx.x == 70)
        __trap();
    __syncthreads();
    sink = 1;
}

SCENARIO(trap_while_others_wait)
{
    trap_in_one_thread<<<8, 128>>>();
    expect_sticky(cudaErrorLaunchFailure);
}

__global__ void fault_before_release(int *tickets, volatile int *released, volatile int *bad)
{
    if (atomicAdd(tickets, 1) == 0) {
        for (int i = 0; i < 100000; i++)
            *released = 0;
        *released = 1 + *bad;
    }
    while (!*released)
        ;
}

SCENARIO(fault_while_other_blocks_spin)
{
    Managed<int> tickets(1), released(1);
    fault_before_release<<<1000, 1>>>(tickets, released, nullptr);
    expect_sticky(cudaErrorIllegalAddress);
}

constexpr int CHANGING_THREADS = 64;

struct Changes {
    int count, tickets, spare[2];
    float sum;
    char bytes[CHANGING_THREADS];
    int4 vectors[CHANGING_THREADS];
};

/* Makes changes that would show if they were made twice, as they could be when a block is run again
 * to locate a fault. */
__global__ void change_then_store(Changes *changes, int *target)
{
    atomicAdd(&changes->count, 1);
    atomicAdd(&changes->sum, 1);
    sink = atomicAdd(&changes->tickets, 1);
    changes->bytes[threadIdx.x]++;
    int4 old = changes->vectors[threadIdx.x];
    changes->vectors[threadIdx.x] = make_int4(old.w + 1, 0, 0, old.x + 1);
    free(malloc(16));
    if (threadIdx.x == 0)
        printf("before the fault\n");
    __syncthreads();
    if (threadIdx.x == 37)
        *target = 1;
}

/* Pinned memory can still be read after a fault. */
template <typename T> static T *zeroed_pinned()
{
    T *memory;
    CUDA_OK(cudaMallocHost(&memory, sizeof *memory));
    *memory = {};
    return memory;
}

static void expect_changed_once(Changes *changes, int *target, cudaError_t error)
{
    change_then_store<<<1, CHANGING_THREADS>>>(changes, target);
    EXPECT_EQ(cudaDeviceSynchronize(), error);
    EXPECT_EQ(changes->count, CHANGING_THREADS);
    EXPECT_EQ(changes->tickets, CHANGING_THREADS);
    EXPECT_EQ(changes->sum, CHANGING_THREADS);
    EXPECT_EACH(i, CHANGING_THREADS, changes->bytes[i], 1);
    EXPECT_EACH(i, CHANGING_THREADS, changes->vectors[i].w, 1);
}

SCENARIO(effects_before_a_stray_store)
{
    expect_changed_once(zeroed_pinned<Changes>(), (int *)0x40, cudaErrorIllegalAddress);
}

SCENARIO(effects_before_a_misaligned_store)
{
    Changes *changes = zeroed_pinned<Changes>();
    expect_changed_once(changes, (int *)((char *)changes->spare + 2), cudaErrorMisalignedAddress);
}

SCENARIO(effects_without_a_fault)
{
    Changes *changes = zeroed_pinned<Changes>();
    expect_changed_once(changes, changes->spare, cudaSuccess);
}

/* By the time of the fault, the first pointer has been overwritten in memory. */
__global__ void follow_own_store(int *volatile *mailbox, int *bad)
{
    if (threadIdx.x == 0)
        *mailbox = bad;
    __syncthreads();
    int *received = *mailbox;
    __syncthreads();
    *mailbox = &sink;
    __syncthreads();
    if (threadIdx.x == 41)
        *received = 1;
}

SCENARIO(fault_through_a_pointer_that_the_block_stored)
{
    follow_own_store<<<1, 64>>>(zeroed_pinned<int *>(), (int *)0x80);
    expect_sticky(cudaErrorIllegalAddress);
}

SCENARIO(unread_fault)
{
    load_from<<<1, 1>>>(nullptr);
}

SCENARIO(exit_at_once)
{
    _exit(0);
}

SCENARIO(exit_with_3)
{
    exit(3);
}

static sigjmp_buf recovery;
static volatile sig_atomic_t expecting_fault;

static void recover(int)
{
    if (!expecting_fault)
        abort();
    siglongjmp(recovery, 1);
}

SCENARIO(install_handler)
{
    struct sigaction action = {}, installed;
    action.sa_handler = recover;
    EXPECT_EQ(sigaction(SIGSEGV, &action, nullptr), 0);
    EXPECT_EQ(sigaction(SIGSEGV, nullptr, &installed), 0);
    EXPECT(installed.sa_handler == recover);
}

SCENARIO(install_handler_with_signal)
{
    EXPECT(signal(SIGSEGV, recover) != SIG_ERR);
}

SCENARIO(launch)
{
    Managed<int> count(1);
    add_to<<<100, 64>>>(count);
    FINISH();
    EXPECT_EQ(count[0], 100 * 64);
}

SCENARIO(host_fault)
{
    const rlimit no_core_file = {};
    setrlimit(RLIMIT_CORE, &no_core_file);
    volatile int *volatile nowhere = nullptr;

    expecting_fault = true;
    if (sigsetjmp(recovery, true) == 0) {
        *nowhere = 1;
        EXPECT(!"the store went through");
    }
    expecting_fault = false;
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
