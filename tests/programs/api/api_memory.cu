/* Tests the runtime's memory calls: allocation, copies, fills and device variables. */
// build:
// build: -cudart shared --default-stream per-thread
#include "../harness.cuh"

__device__ int counters[4] = {1, 2, 3, 4};
__constant__ int step;
__managed__ int total = 100;

__global__ void advance()
{
    counters[threadIdx.x] += step;
    atomicAdd(&total, counters[threadIdx.x]);
}

__global__ void increment(int *value)
{
    ++*value;
}

static cudaPointerAttributes attributes_of(const void *pointer)
{
    cudaPointerAttributes attributes = {};
    CUDA_OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes;
}

TEST(sizes_at_both_extremes)
{
    void *pointer = &pointer;
    CUDA_OK(cudaMalloc(&pointer, 0));
    EXPECT(!pointer);
    CUDA_OK(cudaFree(nullptr));
    CUDA_OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    EXPECT_EQ(cudaMalloc(&pointer, 1ul << 50), cudaErrorMemoryAllocation);
    EXPECT_EQ(cudaMalloc(&pointer, SIZE_MAX), cudaErrorMemoryAllocation);
    EXPECT_EQ(cudaMallocHost(&pointer, 1ul << 50), cudaErrorMemoryAllocation);
    EXPECT_EQ(cudaMalloc(nullptr, 1), cudaErrorInvalidValue);
    CUDA_OK(cudaDeviceSynchronize());
}

TEST(free_memory_follows_allocations)
{
    size_t before, during, after, all, size = 64 << 20;
    char *pointer;
    CUDA_OK(cudaMemGetInfo(&before, &all));
    CUDA_OK(cudaMalloc(&pointer, size));
    CUDA_OK(cudaMemGetInfo(&during, &all));
    EXPECT_EQ((uintptr_t)pointer % 256, 0u);
    EXPECT_EQ(cudaFree(pointer + 256), cudaErrorInvalidValue);
    EXPECT_EQ(cudaFreeHost(pointer), cudaErrorInvalidValue);
    CUDA_OK(cudaFree(pointer));
    EXPECT_EQ(cudaFree(pointer), cudaErrorInvalidValue);
    CUDA_OK(cudaMemGetInfo(&after, &all));
    EXPECT(before - during >= size && after - during >= size);
}

TEST(every_kind_is_recognised_and_reaches_kernels)
{
    alignas(4096) static int registered[1024];
    int *device, *managed, *pinned, *pooled, pageable = 41;
    CUDA_OK(cudaMalloc(&device, 8));
    CUDA_OK(cudaMallocManaged(&managed, 8));
    CUDA_OK(cudaHostAlloc(&pinned, 8, cudaHostAllocPortable));
    CUDA_OK(cudaMallocAsync(&pooled, 8, 0));
    CUDA_OK(cudaHostRegister(registered, sizeof registered, cudaHostRegisterMapped));

    int *pointers[] = {device, pooled, managed, pinned, registered};
    cudaMemoryType types[] = {cudaMemoryTypeDevice, cudaMemoryTypeDevice, cudaMemoryTypeManaged,
                              cudaMemoryTypeHost, cudaMemoryTypeHost};
    for (int i = 0; i < 5; i++) {
        int *inner = pointers[i] + 1, result = 0;
        cudaPointerAttributes attributes = attributes_of(inner);
        EXPECT_EQ(attributes.type, types[i]);
        EXPECT(attributes.hostPointer == (types[i] == cudaMemoryTypeDevice ? nullptr : inner));
        CUDA_OK(cudaMemcpy(inner, &pageable, 4, cudaMemcpyDefault));
        increment<<<1, 1>>>((int *)attributes.devicePointer);
        CUDA_OK(cudaDeviceSynchronize());
        CUDA_OK(cudaMemcpy(&result, inner, 4, cudaMemcpyDefault));
        EXPECT_EQ(result, 42);
    }
    EXPECT_EQ(attributes_of(&pageable).type, cudaMemoryTypeUnregistered);

    unsigned flags;
    void *mapped;
    CUDA_OK(cudaHostGetFlags(&flags, pinned));
    EXPECT(flags & cudaHostAllocPortable);
    CUDA_OK(cudaHostGetDevicePointer(&mapped, pinned + 1, 0));
    EXPECT(mapped == pinned + 1);
    EXPECT_EQ(cudaHostGetDevicePointer(&mapped, &pageable, 0), cudaErrorInvalidValue);
    EXPECT_EQ(cudaHostRegister(registered + 1, 4, 0), cudaErrorHostMemoryAlreadyRegistered);
    CUDA_OK(cudaHostUnregister(registered));
    EXPECT_EQ(cudaHostUnregister(registered), cudaErrorHostMemoryNotRegistered);
    CUDA_OK(cudaFreeAsync(pooled, 0));
    CUDA_OK(cudaFreeHost(pinned));
    CUDA_OK(cudaFree(managed));
}

TEST(a_bad_copy_moves_nothing)
{
    char *device, host[1024] = "host", other[8] = "other";
    CUDA_OK(cudaMalloc(&device, 512));
    CUDA_OK(cudaMemset(device, 0x100 + 'x', 512));
    EXPECT_EQ(cudaMemcpy(host, device, 513, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpy(host, other, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpy(host, device, 4, (cudaMemcpyKind)7), cudaErrorInvalidMemcpyDirection);
    EXPECT_EQ(cudaMemcpy(device, nullptr, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemset(device + 1, 0, 512), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemset(host, 0, 4), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpy2D(host, 4, device, 8, 8, 2, cudaMemcpyDefault),
              cudaErrorInvalidPitchValue);
    EXPECT(!strcmp(host, "host"));
    CUDA_OK(cudaMemcpyPeer(device, 0, device + 256, 0, 256));
    CUDA_OK(cudaMemcpy(host, device, 512, cudaMemcpyDeviceToHost));
    EXPECT_EACH(i, 512, host[i], 'x');
}

TEST(rectangles_leave_their_surroundings_alone)
{
    char *device, rows[3][4] = {"abc", "def", "ghi"}, result[4][6];
    size_t pitch;
    CUDA_OK(cudaMallocPitch(&device, &pitch, 5, 4));
    EXPECT(pitch >= 5 && pitch % 32 == 0);
    CUDA_OK(cudaMemset2D(device, pitch, '.', 5, 4));
    CUDA_OK(cudaMemcpy2D(device + pitch + 1, pitch, rows, 4, 2, 3, cudaMemcpyHostToDevice));
    memset(result, '|', sizeof result);
    CUDA_OK(cudaMemcpy2D(result, 6, device, pitch, 5, 4, cudaMemcpyDeviceToHost));
    EXPECT(!memcmp(result, ".....|.ab..|.de..|.gh..|", sizeof result));
}

TEST(boxes_are_copied_between_positions)
{
    char source[3][3][3], result[4][4][4];
    for (int i = 0; i < 27; i++)
        ((char *)source)[i] = i;
    cudaExtent whole = make_cudaExtent(4, 4, 4);
    cudaMemcpy3DParms in = {}, out = {};
    CUDA_OK(cudaMalloc3D(&in.dstPtr, whole));
    CUDA_OK(cudaMemset3D(in.dstPtr, 99, whole));
    in.srcPtr = make_cudaPitchedPtr(source, 3, 3, 3);
    in.srcPos = make_cudaPos(1, 0, 1);
    in.dstPos = make_cudaPos(0, 2, 2);
    in.extent = make_cudaExtent(2, 2, 2);
    in.kind = cudaMemcpyHostToDevice;
    CUDA_OK(cudaMemcpy3D(&in));
    in.dstPos.y = 3;
    EXPECT_EQ(cudaMemcpy3D(&in), cudaErrorInvalidValue);

    out.srcPtr = in.dstPtr;
    out.dstPtr = make_cudaPitchedPtr(result, 4, 4, 4);
    out.extent = whole;
    out.kind = cudaMemcpyDeviceToHost;
    CUDA_OK(cudaMemcpy3D(&out));
    for (int i = 0; i < 64; i++) {
        int x = i % 4, y = i / 4 % 4, z = i / 16;
        EXPECT_EQ(result[z][y][x], x < 2 && y >= 2 && z >= 2 ? source[z - 1][y - 2][x + 1] : 99);
    }
}

TEST(variables_are_shared_with_kernels)
{
    int ten = 10, values[4], *address;
    size_t size;
    EXPECT_EQ(total, 100);
    CUDA_OK(cudaMemcpyToSymbol(step, &ten, sizeof ten));
    CUDA_OK(cudaMemcpyToSymbolAsync(counters, &ten, sizeof ten, 3 * sizeof ten));
    advance<<<1, 4>>>();
    CUDA_OK(cudaMemcpyFromSymbol(values, counters, sizeof values));
    EXPECT(values[0] == 11 && values[2] == 13 && values[3] == 20);
    EXPECT_EQ(total, 156);
    CUDA_OK(cudaMemcpyFromSymbol(values, total, sizeof total));
    EXPECT_EQ(values[0], 156);

    CUDA_OK(cudaGetSymbolSize(&size, counters));
    CUDA_OK(cudaGetSymbolAddress((void **)&address, counters));
    CUDA_OK(cudaMemcpy(values, address + 1, 4, cudaMemcpyDeviceToHost));
    EXPECT(size == sizeof values && values[0] == 12);
    EXPECT_EQ(cudaFree(address), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpyToSymbol(counters, values, 8, 12), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpyToSymbol(ten, values, 4), cudaErrorInvalidSymbol);
    EXPECT_EQ(cudaMemcpyToSymbol(step, values, 4, 0, cudaMemcpyDeviceToHost),
              cudaErrorInvalidMemcpyDirection);
}

TEST(a_reset_frees_memory_and_restores_variables)
{
    int *pointer, zero = 0, first;
    CUDA_OK(cudaMalloc(&pointer, 16 << 20));
    CUDA_OK(cudaMemcpyToSymbol(counters, &zero, sizeof zero));
    CUDA_OK(cudaDeviceReset());
    EXPECT_EQ(attributes_of(pointer).type, cudaMemoryTypeUnregistered);
    CUDA_OK(cudaMemcpyFromSymbol(&first, counters, sizeof first));
    EXPECT_EQ(first, 1);
    EXPECT_EQ(total, 100);
}

TEST(even_one_row_must_fit_in_its_pitch)
{
    char host[64] = {};
    void *device = ASK(void *, cudaMalloc(&out, sizeof host));
    CUDA_OK(cudaMemcpy2D(device, 16, host, 16, 16, 1, cudaMemcpyDefault));
    EXPECT_EQ(cudaMemcpy2D(device, 8, host, 16, 16, 1, cudaMemcpyDefault),
              cudaErrorInvalidPitchValue);
    EXPECT_EQ(cudaMemcpy2DAsync(device, 16, host, 8, 16, 1, cudaMemcpyDefault),
              cudaErrorInvalidPitchValue);
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {host, 8, 8, 1};
    copy.dstPtr = {device, 16, 16, 1};
    copy.extent = {16, 1, 1};
    copy.kind = cudaMemcpyDefault;
    EXPECT_EQ(cudaMemcpy3D(&copy), cudaErrorInvalidPitchValue);
    /* CUDA's reference says that the pitch of a single row is unused. */
    CUDA_OK(cudaMemset2D(device, 0, 1, 16, 1));
    cudaGetLastError();
    CUDA_OK(cudaFree(device));
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
