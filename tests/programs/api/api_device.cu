/* Tests the runtime's calls on devices, errors and limits. The program has no kernels, so it can be
 * built against CUDA 12's headers too. */
// build:
// build: -x c++ -nodlink -I$CUDA_12/include -cudart none -L$CUDA_12/lib -l:libcudart.so.12
#include "../harness.cuh"

#include <pthread.h>

static int attribute(cudaDeviceAttr which)
{
    int value = -1;
    CUDA_OK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

TEST(versions)
{
    int runtime, driver;
    CUDA_OK(cudaRuntimeGetVersion(&runtime));
    CUDA_OK(cudaDriverGetVersion(&driver));
    EXPECT_EQ(runtime / 1000, CUDART_VERSION / 1000);
    EXPECT(driver / 1000 >= runtime / 1000);
}

TEST(a_bad_ordinal_leaves_the_device_as_it_was)
{
    int count = 0, current = -1;
    cudaDeviceProp properties;
    CUDA_OK(cudaGetDeviceCount(&count));
    CUDA_OK(cudaSetDevice(count - 1));
    EXPECT_EQ(cudaSetDevice(count), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaGetDeviceProperties(&properties, -1), cudaErrorInvalidDevice);
    CUDA_OK(cudaGetDevice(&current));
    EXPECT_EQ(current, count - 1);
    CUDA_OK(cudaSetDevice(0));
}

TEST(the_last_error_stays_until_it_is_read)
{
    EXPECT_EQ(cudaSetDevice(-1), cudaErrorInvalidDevice);
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(cudaPeekAtLastError(), cudaErrorInvalidDevice);

    pthread_t thread;
    auto sees_none = [](void *) { return CUDA_OK(cudaGetLastError()), (void *)nullptr; };
    pthread_create(&thread, nullptr, sees_none, nullptr);
    pthread_join(thread, nullptr);

    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
    CUDA_OK(cudaGetLastError());
}

TEST(errors_have_names_and_strings)
{
    EXPECT(!strcmp(cudaGetErrorName(cudaErrorECCUncorrectable), "cudaErrorECCUncorrectable"));
    EXPECT(!strcmp(cudaGetErrorName((cudaError_t)12345), "unrecognized error code"));
    EXPECT(!strcmp(cudaGetErrorString(cudaSuccess), "no error"));
    EXPECT(!strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));
    EXPECT(!strcmp(cudaGetErrorString(cudaErrorInvalidResourceHandle), "invalid resource handle"));
}

TEST(properties_agree_with_attributes)
{
    struct {
        cudaDeviceProp properties;
        int after = 7;
    } guarded;
    const cudaDeviceProp &p = guarded.properties;
    CUDA_OK(cudaGetDeviceProperties(&guarded.properties, 0));
    EXPECT_EQ(guarded.after, 7);
    EXPECT(p.name[0] && p.major >= 7 && p.multiProcessorCount > 0);
    EXPECT(p.warpSize == 32 && p.maxThreadsPerBlock == 1024 && p.maxThreadsDim[2] == 64);
    EXPECT(p.maxGridSize[0] == INT32_MAX && p.maxGridSize[1] == 65535);
    EXPECT(p.sharedMemPerBlock == 48 << 10 && p.totalConstMem == 64 << 10);
    EXPECT(p.unifiedAddressing && p.managedMemory && p.cooperativeLaunch && p.canMapHostMemory);
    EXPECT_EQ(p.sharedMemPerBlockOptin + p.reservedSharedMemPerBlock, p.sharedMemPerMultiprocessor);
    EXPECT_EQ(p.major, attribute(cudaDevAttrComputeCapabilityMajor));
    EXPECT_EQ(p.maxBlocksPerMultiProcessor, attribute(cudaDevAttrMaxBlocksPerMultiprocessor));
    EXPECT_EQ(p.memoryPoolSupportedHandleTypes, cudaMemHandleTypePosixFileDescriptor);
    EXPECT(p.deferredMappingCudaArraySupported);
    EXPECT(attribute(cudaDevAttrClockRate) > 0);
#if CUDART_VERSION < 13000
    EXPECT_EQ(p.clockRate, attribute(cudaDevAttrClockRate));
#endif

    size_t free_bytes, total;
    CUDA_OK(cudaMemGetInfo(&free_bytes, &total));
    EXPECT_EQ(total, p.totalGlobalMem);
    int value;
    EXPECT_EQ(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)0, 0), cudaErrorInvalidValue);
}

TEST(a_bus_id_leads_back_to_its_device)
{
    char id[16];
    int ordinal = -1;
    CUDA_OK(cudaDeviceGetPCIBusId(id, sizeof id, 0));
    CUDA_OK(cudaDeviceGetByPCIBusId(&ordinal, id));
    EXPECT_EQ(ordinal, 0);
    EXPECT_EQ(cudaDeviceGetByPCIBusId(&ordinal, "ffff:ff:1f.7"), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaDeviceGetByPCIBusId(&ordinal, "x"), cudaErrorInvalidValue);
}

TEST(a_device_is_not_its_own_peer)
{
    int can_access = -1;
    CUDA_OK(cudaDeviceCanAccessPeer(&can_access, 0, 0));
    EXPECT_EQ(can_access, 0);
    EXPECT_EQ(cudaDeviceEnablePeerAccess(0, 0), cudaErrorInvalidDevice);
}

TEST(settings_last_until_a_reset)
{
    size_t stack;
    unsigned flags;
    cudaFuncCache cache;
    CUDA_OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    CUDA_OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    CUDA_OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
    CUDA_OK(cudaGetDeviceFlags(&flags));
    CUDA_OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
    CUDA_OK(cudaDeviceGetCacheConfig(&cache));
    EXPECT_EQ(flags & cudaDeviceScheduleMask, (unsigned)cudaDeviceScheduleBlockingSync);
    EXPECT(stack == 4096 && cache == cudaFuncCachePreferL1);
    EXPECT_EQ(cudaSetDeviceFlags(0x10000), cudaErrorInvalidValue);
    EXPECT_EQ(cudaDeviceGetLimit(&stack, (cudaLimit)7), cudaErrorUnsupportedLimit);

    CUDA_OK(cudaDeviceReset());
    CUDA_OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
    EXPECT_EQ(stack, 1024u);
}

TEST(hints_are_only_for_managed_memory)
{
#if CUDART_VERSION >= 13000
    cudaMemLocation home = {cudaMemLocationTypeDevice, 0};
    auto prefetch = [&](void *start) { return cudaMemPrefetchAsync(start, 4096, home, 0); };
#else
    int home = 0;
    auto prefetch = [&](void *start) { return cudaMemPrefetchAsync(start, 4096, home); };
#endif
    void *managed, *plain;
    CUDA_OK(cudaMallocManaged(&managed, 4096));
    CUDA_OK(cudaMalloc(&plain, 4096));
    CUDA_OK(prefetch(managed));
    CUDA_OK(cudaMemAdvise(managed, 4096, cudaMemAdviseSetPreferredLocation, home));
    CUDA_OK(cudaStreamAttachMemAsync(cudaStreamPerThread, managed));
    EXPECT_EQ(prefetch(plain), cudaErrorInvalidValue);
    EXPECT_EQ(cudaMemAdvise(plain, 4096, cudaMemAdviseSetReadMostly, home), cudaErrorInvalidValue);
}

TEST(calls_with_nothing_to_do_succeed)
{
    CUDA_OK(cudaDestroyTextureObject(0));
    CUDA_OK(cudaDestroySurfaceObject(0));
    CUDA_OK(cudaCtxResetPersistingL2Cache());
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
