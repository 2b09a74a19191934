/* Tests the use of several devices: each thread's current device, peer access, and the memory that
 * devices share. It needs at least two devices. */
// build: -L$BUILD_DIR/interpose -lcuda
// run: --devices 3 --memory 64M
#include "../kernels.cuh"
#include "parts/driver.cuh"

#include <pthread.h>

__device__ int own = 5;
__managed__ int common = 7;

__global__ void add_to_variables(int amount)
{
    own += amount;
    common += amount;
}

static void add_on(int ordinal, int amount)
{
    CUDA_OK(cudaSetDevice(ordinal));
    add_to_variables<<<1, 1>>>(amount);
    FINISH();
}

static int own_on(int ordinal)
{
    int value = -1;
    CUDA_OK(cudaSetDevice(ordinal));
    CUDA_OK(cudaMemcpyFromSymbol(&value, own, sizeof value));
    return value;
}

static int device_of_a_new_thread()
{
    pthread_t thread;
    int ordinal = -1;
    auto ask = [](void *ordinal) { return CUDA_OK(cudaGetDevice((int *)ordinal)), ordinal; };
    pthread_create(&thread, nullptr, ask, &ordinal);
    pthread_join(thread, nullptr);
    return ordinal;
}

static size_t free_on(int ordinal)
{
    size_t free_bytes, total;
    CUDA_OK(cudaSetDevice(ordinal));
    CUDA_OK(cudaMemGetInfo(&free_bytes, &total));
    return free_bytes;
}

TEST(only_managed_variables_are_common_to_all_devices)
{
    add_on(1, 10);
    add_on(0, 100);
    EXPECT_EQ(common, 117);
    EXPECT_EQ(own_on(0), 105);
    EXPECT_EQ(own_on(1), 15);

    CUDA_OK(cudaDeviceReset());
    common = 0;
    add_on(1, 1);
    add_on(0, 2);
    EXPECT_EQ(common, 3);
    EXPECT_EQ(own_on(1), 6);
}

TEST(the_current_device_is_the_threads_own)
{
    CUDA_OK(cudaSetDevice(1));
    EXPECT_EQ(device_of_a_new_thread(), 0);

    int preferred[] = {1, 0}, absent[] = {99};
    CUDA_OK(cudaSetValidDevices(preferred, 2));
    EXPECT_EQ(device_of_a_new_thread(), 1);
    CUDA_OK(cudaSetValidDevices(nullptr, 0));
    EXPECT_EQ(device_of_a_new_thread(), 0);
    EXPECT_EQ(cudaSetValidDevices(absent, 1), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaSetValidDevices(nullptr, 1), cudaErrorInvalidValue);
    cudaGetLastError();
}

TEST(each_device_has_its_own_memory)
{
    size_t on_first = free_on(0), on_second = free_on(1);
    void *most, *more;
    CUDA_OK(cudaMalloc(&most, on_second / 4 * 3));
    EXPECT_EQ(cudaMalloc(&more, on_second / 2), cudaErrorMemoryAllocation);
    EXPECT_EQ(free_on(0), on_first);

    cudaPointerAttributes attributes;
    CUDA_OK(cudaPointerGetAttributes(&attributes, most));
    EXPECT_EQ(attributes.device, 1);
    CUDA_OK(cudaFree(most));
    EXPECT_EQ(free_on(1), on_second);
    cudaGetLastError();
}

__global__ void copy_one(int *to, const int *from)
{
    *to = *from;
}

TEST(peers_copy_and_read_each_others_memory)
{
    int *near, *far, value = 42;
    CUcontext far_context;
    CUDA_OK(cudaSetDevice(1));
    CUDA_OK(cudaMalloc(&far, 8));
    CU_OK(cuCtxGetCurrent(&far_context));
    EXPECT_EQ(cuCtxEnablePeerAccess(far_context, 0), CUDA_ERROR_INVALID_CONTEXT);
    CUDA_OK(cudaSetDevice(0));
    CUDA_OK(cudaMalloc(&near, 4));
    CUDA_OK(cudaMemcpy(near, &value, 4, cudaMemcpyDefault));
    CUDA_OK(cudaMemcpyPeer(far, 1, near, 0, 4));

    CUDA_OK(cudaDeviceEnablePeerAccess(1, 0));
    EXPECT_EQ(cuCtxEnablePeerAccess(far_context, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    copy_one<<<1, 1>>>(far + 1, far);
    value = 0;
    CUDA_OK(cudaMemcpy(&value, far + 1, 4, cudaMemcpyDefault));
    EXPECT_EQ(value, 42);
    CU_OK(cuCtxDisablePeerAccess(far_context));
    EXPECT_EQ(cudaDeviceDisablePeerAccess(1), cudaErrorPeerAccessNotEnabled);
    cudaGetLastError();
}

TEST(a_blocking_copy_is_ordered_with_both_devices)
{
    int *values[2], result = 0;
    cudaStream_t streams[2];
    for (int ordinal = 0; ordinal < 2; ordinal++) {
        CUDA_OK(cudaSetDevice(ordinal));
        CUDA_OK(cudaMalloc(&values[ordinal], 4));
        CUDA_OK(cudaStreamCreateWithFlags(&streams[ordinal], cudaStreamNonBlocking));
        CUDA_OK(cudaMemsetAsync(values[ordinal], 1 + ordinal, 4, streams[ordinal]));
    }
    CUDA_OK(cudaMemcpyPeer(values[1], 1, values[0], 0, 4));
    CUDA_OK(cudaMemcpyAsync(&result, values[1], 4, cudaMemcpyDeviceToHost, streams[1]));
    CUDA_OK(cudaStreamSynchronize(streams[1]));
    EXPECT_EQ(result, 0x01010101);
    for (int *value : values)
        CUDA_OK(cudaFree(value));
    CUDA_OK(cudaSetDevice(0));
}

TEST(links_describe_themselves)
{
    int access = -1, same = -2, native = -1;
    CU_OK(cuDeviceCanAccessPeer(&access, 0, 1));
    CUDA_OK(cudaDeviceGetP2PAttribute(&same, cudaDevP2PAttrAccessSupported, 0, 1));
    CU_OK(cuDeviceGetP2PAttribute(&native, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, 0, 1));
    EXPECT(access == 1 && same == 1);
    EXPECT_EQ(cudaDeviceGetP2PAttribute(&same, cudaDevP2PAttrPerformanceRank, 1, 1),
              cudaErrorInvalidDevice);
    EXPECT_EQ(cudaDeviceGetP2PAttribute(&same, (cudaDeviceP2PAttr)0, 0, 1), cudaErrorInvalidValue);

    cudaAtomicOperation add = cudaAtomicOperationIntegerAdd;
    CUatomicOperation driver_add = CU_ATOMIC_OPERATION_INTEGER_ADD, unknown = (CUatomicOperation)13;
    unsigned forms = 1, driver_forms = 2;
    CUDA_OK(cudaDeviceGetP2PAtomicCapabilities(&forms, &add, 1, 0, 1));
    CU_OK(cuDeviceGetP2PAtomicCapabilities(&driver_forms, &driver_add, 1, 0, 1));
    EXPECT(forms == driver_forms && (!native || forms & cudaAtomicCapabilityScalar64));
    CUDA_OK(cudaDeviceGetHostAtomicCapabilities(&forms, &add, 1, 0));
    CU_OK(cuDeviceGetHostAtomicCapabilities(&driver_forms, &driver_add, 1, 0));
    EXPECT_EQ(forms, driver_forms);
    EXPECT_EQ(cuDeviceGetHostAtomicCapabilities(&forms, &unknown, 1, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cudaDeviceGetP2PAtomicCapabilities(&forms, &add, 0, 0, 1), cudaErrorInvalidValue);
    cudaGetLastError();
}

constexpr size_t PAGE = 64 << 10; /* a multiple of any host's page size */
constexpr cudaMemLocation SECOND = {cudaMemLocationTypeDevice, 1}, HOST = {cudaMemLocationTypeHost};

static int range_attribute(cudaMemRangeAttribute attribute, const char *start, size_t size)
{
    int value = 99;
    CUDA_OK(cudaMemRangeGetAttribute(&value, sizeof value, attribute, start, size));
    return value;
}

TEST(advice_is_kept_for_each_page)
{
    Managed<char> m(4 * PAGE);
    CUDA_OK(cudaMemAdvise(m + 1, 3 * PAGE - 2, cudaMemAdviseSetReadMostly, HOST));
    CU_OK(cuMemAdvise((CUdeviceptr)(m + PAGE), PAGE, CU_MEM_ADVISE_UNSET_READ_MOSTLY,
                      {CU_MEM_LOCATION_TYPE_HOST}));
    EXPECT_EACH(i, 4, range_attribute(cudaMemRangeAttributeReadMostly, m + i * PAGE, PAGE),
                i % 2 == 0);
    EXPECT_EQ(range_attribute(cudaMemRangeAttributeReadMostly, m, 2 * PAGE), 0);

    CUDA_OK(cudaMemAdvise(m, 2 * PAGE, cudaMemAdviseSetPreferredLocation, SECOND));
    CUDA_OK(cudaMemAdvise(m + 3 * PAGE, PAGE, cudaMemAdviseSetPreferredLocation, HOST));
    EXPECT_EQ(range_attribute(cudaMemRangeAttributePreferredLocation, m, 2 * PAGE), 1);
    EXPECT_EQ(range_attribute(cudaMemRangeAttributePreferredLocation, m, 3 * PAGE),
              cudaInvalidDeviceId);
    EXPECT_EQ(range_attribute(cudaMemRangeAttributePreferredLocation, m + 3 * PAGE, 1),
              cudaCpuDeviceId);

    int accessors[2], type;
    void *answers[] = {accessors, &type};
    size_t sizes[] = {sizeof accessors, sizeof type};
    cudaMemRangeAttribute wanted[] = {cudaMemRangeAttributeAccessedBy,
                                      cudaMemRangeAttributePreferredLocationType};
    CUDA_OK(cudaMemAdvise(m, 4 * PAGE, cudaMemAdviseSetAccessedBy, SECOND));
    CUDA_OK(cudaMemAdvise(m, PAGE, cudaMemAdviseSetAccessedBy, HOST));
    CUDA_OK(cudaMemRangeGetAttributes(answers, sizes, wanted, 2, m, 2 * PAGE));
    EXPECT(accessors[0] == 1 && accessors[1] == cudaInvalidDeviceId && type == SECOND.type);
    CU_OK(cuMemRangeGetAttributes(answers, sizes, (CUmem_range_attribute *)wanted, 2,
                                  (CUdeviceptr)(m + 3 * PAGE), PAGE));
    EXPECT_EQ(type, (int)HOST.type);

    EXPECT_EQ(cudaMemRangeGetAttribute(accessors, 8, wanted[1], m, 1), cudaErrorInvalidValue);
    EXPECT_EQ(
        cuMemRangeGetAttribute(&type, 4, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, (CUdeviceptr)&type, 1),
        CUDA_ERROR_INVALID_VALUE);
    cudaGetLastError();
}

TEST(advice_ends_with_its_memory)
{
    for (int round = 0; round < 2; round++) {
        Managed<char> m(PAGE);
        EXPECT_EQ(range_attribute(cudaMemRangeAttributeReadMostly, m, PAGE), 0);
        CUDA_OK(cudaMemAdvise(m, PAGE, cudaMemAdviseSetReadMostly, HOST));
    }
}

TEST(prefetches_are_remembered)
{
    Managed<char> m(3 * PAGE);
    cudaStream_t stream = cudaStreamPerThread;
    auto last = [&](int page) {
        return range_attribute(cudaMemRangeAttributeLastPrefetchLocation, m + page * PAGE, PAGE);
    };
    EXPECT_EQ(last(0), cudaInvalidDeviceId);
    CU_OK(
        cuMemPrefetchAsync((CUdeviceptr)m.data, PAGE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}, 0, stream));
    EXPECT_EQ(last(0), 0);

    void *starts[] = {m, m + PAGE, m + 2 * PAGE};
    size_t sizes[] = {PAGE, PAGE, PAGE}, firsts[] = {0, 2}, unordered[] = {0, 0};
    cudaMemLocation homes[] = {SECOND, HOST};
    CUDA_OK(cudaMemPrefetchBatchAsync(starts, sizes, 3, homes, firsts, 2, 0, stream));
    EXPECT(last(0) == 1 && last(1) == 1 && last(2) == cudaCpuDeviceId);
    CUDA_OK(cudaMemDiscardAndPrefetchBatchAsync(starts, sizes, 1, homes + 1, firsts, 1, 0, stream));
    CU_OK(cuMemDiscardAndPrefetchBatchAsync((CUdeviceptr *)starts + 2, sizes, 1,
                                            (CUmemLocation *)homes, firsts, 1, 0, stream));
    EXPECT(last(0) == cudaCpuDeviceId && last(2) == 1);
    CUDA_OK(cudaMemDiscardBatchAsync(starts, sizes, 3, 0, stream));
    CU_OK(cuStreamAttachMemAsync(stream, (CUdeviceptr)m.data, 0, CU_MEM_ATTACH_SINGLE));

    EXPECT_EQ(cuStreamAttachMemAsync(stream, (CUdeviceptr)m.data, 1, CU_MEM_ATTACH_HOST),
              CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuMemDiscardBatchAsync((CUdeviceptr *)starts, sizes, 3, 1, stream),
              CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuMemPrefetchBatchAsync((CUdeviceptr *)starts, sizes, 3, (CUmemLocation *)homes,
                                      unordered, 2, 0, stream),
              CUDA_ERROR_INVALID_VALUE);
    FINISH();
}

TEST(a_batch_makes_every_copy)
{
    Managed<char> to(16);
    cudaStream_t stream = cudaStreamPerThread;
    void *targets[] = {to, to + 2};
    const void *sources[] = {"ab", "cde"};
    size_t sizes[] = {2, 3}, first = 0;
    cudaMemcpyAttributes any = {cudaMemcpySrcAccessOrderAny}, unset = {};
    CUDA_OK(cudaMemcpyBatchAsync(targets, sources, sizes, 2, &any, &first, 1, stream));
    FINISH();
    EXPECT(!strcmp(to, "abcde"));
    CU_OK(cuMemcpyBatchAsync((CUdeviceptr *)targets, (CUdeviceptr *)sources + 1, sizes, 1,
                             (CUmemcpyAttributes *)&any, &first, 1, stream));
    FINISH();
    EXPECT(!strcmp(to, "cdcde"));

    cudaMemcpy3DBatchOp box = {{cudaMemcpyOperandTypePointer},
                               {cudaMemcpyOperandTypePointer},
                               {2, 2, 2},
                               any.srcAccessOrder};
    box.src.op.ptr = {(void *)"01.23....45.67", 3, 3};
    box.dst.op.ptr = {to};
    CUDA_OK(cudaMemcpy3DBatchAsync(1, &box, 0, stream));
    FINISH();
    EXPECT(!strcmp(to, "01234567"));

    box.src.op.ptr.rowLength = 1;
    EXPECT_EQ(cuMemcpy3DBatchAsync(1, (CUDA_MEMCPY3D_BATCH_OP *)&box, 0, stream),
              CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cudaMemcpyBatchAsync(targets, sources, sizes, 2, &unset, &first, 1, stream),
              cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemcpyBatchAsync(targets, sources, sizes, 2, &any, &first, 1, cudaStreamLegacy),
              cudaErrorInvalidValue);
    cudaGetLastError();
}

TEST(a_batch_counts_in_an_arrays_texels)
{
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    int from[] = {1, 2, -1, 3, 4}, to[4] = {};
    CUDA_OK(cudaMallocArray(&array, &format, 4, 4));
    cudaMemcpy3DBatchOp box = {{cudaMemcpyOperandTypePointer},
                               {cudaMemcpyOperandTypeArray},
                               {2, 2, 1},
                               cudaMemcpySrcAccessOrderStream};
    box.src.op.ptr = {from, 3};
    box.dst.op.array = {array, {2, 1, 0}};
    CUDA_OK(cudaMemcpy3DBatchAsync(1, &box, 0, cudaStreamPerThread));
    CUDA_OK(cudaMemcpy2DFromArray(to, 8, array, 8, 1, 8, 2, cudaMemcpyDeviceToHost));
    EXPECT_EACH(i, 4, to[i], i + 1);

    box.dst.op.array.offset.x = 3;
    EXPECT_EQ(cudaMemcpy3DBatchAsync(1, &box, 0, cudaStreamPerThread), cudaErrorInvalidValue);
    CUDA_OK(cudaFreeArray(array));
    cudaGetLastError();
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
