/* Tests the driver calls that have no test program of their own: what each does, and what it
 * rejects. */
// build: -L$BUILD_DIR/interpose -lcuda -Wno-deprecated-declarations
// run: --devices 2 --arch sm_90
#include <cudaProfiler.h>
#include <unistd.h>

#include "parts/driver.cuh"

static const char ptx[] = R"(.version 8.0
.target sm_75
.address_size 64
.visible .global .attribute(.managed) .u32 shared_word = 5;
.visible .global .u32 own_word = 6;
.visible .entry note_multiprocessor(.param .u64 out) {
    .reg .b32 %r<2>; .reg .b64 %rd;
    ld.param.u64 %rd, [out]; mov.u32 %r0, %smid; shl.b32 %r1, 1, %r0; red.or.b32 [%rd], %r1;
    ret;
})";
static const char name[] = "note_multiprocessor";

static CUcontext context;
static CUmodule module;
static CUfunction function;
static unsigned *words; /* in managed memory */
static CUdeviceptr address;

struct File {
    char path[32] = "/tmp/driver-XXXXXX";
    int fd = mkstemp(path);

    explicit File(const char *text = "")
    {
        EXPECT_EQ(pwrite(fd, text, strlen(text), 0), (ssize_t)strlen(text));
    }
    ~File()
    {
        close(fd);
        unlink(path);
    }
};

TEST(devices_are_as_the_runtime_says)
{
    cudaDeviceProp p;
    char text[256];
    int minor;
    CUDA_OK(cudaGetDeviceProperties(&p, 1));
    CU_OK(cuDeviceGetName(text, sizeof text, 1));
    EXPECT(strcmp(text, p.name) == 0);
    EXPECT_EQ(ASK(CUdevice, cuDeviceGet(&out, 1)), 1);
    EXPECT_EQ(ASK(size_t, cuDeviceTotalMem(&out, 1)), p.totalGlobalMem);
    EXPECT_EQ(ASK(int, cuDeviceGetAttribute(&out, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 1)), p.pciBusID);
    CUuuid uuid = ASK(CUuuid, cuDeviceGetUuid(&out, 1));
    EXPECT(memcmp(&uuid, &p.uuid, sizeof uuid) == 0);
    EXPECT(ASK(int, cuDeviceComputeCapability(&out, &minor, 1)) == 9 && minor == 0);
    CUdevprop old = ASK(CUdevprop, cuDeviceGetProperties(&out, 1));
    EXPECT(old.maxGridSize[1] == p.maxGridSize[1] && old.SIMDWidth == p.warpSize);
    CU_OK(cuDeviceGetPCIBusId(text, sizeof text, 1));
    EXPECT_EQ(ASK(int, cuDeviceGetByPCIBusId(&out, text)), 1);
    EXPECT(!ASK(int, cuDeviceGetExecAffinitySupport(&out, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 1)));
    CU_INVALID(cuDeviceGetAttribute(&minor, (CUdevice_attribute)9999, 0));
    CU_INVALID(cuDeviceGetByPCIBusId(&minor, "nonsense"));
    EXPECT_EQ(cuDeviceGetName(text, sizeof text, 2), CUDA_ERROR_INVALID_DEVICE);
}

TEST(errors_have_names)
{
    const char *text;
    CU_OK(cuGetErrorName(CUDA_ERROR_OUT_OF_MEMORY, &text));
    EXPECT(strcmp(text, "CUDA_ERROR_OUT_OF_MEMORY") == 0);
    CU_OK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
    EXPECT(strcmp(text, "out of memory") == 0);
    CU_INVALID(cuGetErrorString((CUresult)998, &text));
    EXPECT(!text);
}

TEST(contexts_keep_their_settings)
{
    CUcontext other = ASK(CUcontext, cuCtxCreate(&out, nullptr, 0, 1));
    EXPECT_EQ(ASK(int, cuCtxGetDevice(&out)), 1);
    EXPECT(ASK(unsigned long long, cuCtxGetId(other, &out)) !=
           ASK(unsigned long long, cuCtxGetId(context, &out)));
    EXPECT(ASK(unsigned, cuCtxGetApiVersion(other, &out)) >= 3020);
    CU_OK(cuCtxSetFlags(CU_CTX_SCHED_YIELD));
    CU_INVALID(cuCtxSetFlags(CU_CTX_SCHED_YIELD | CU_CTX_SCHED_SPIN));
    EXPECT_EQ(ASK(unsigned, cuCtxGetFlags(&out)), CU_CTX_SCHED_YIELD);
    CU_OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096));
    EXPECT_EQ(cuCtxSetLimit((CUlimit)99, 1), CUDA_ERROR_UNSUPPORTED_LIMIT);
    EXPECT_EQ(ASK(size_t, cuCtxGetLimit(&out, CU_LIMIT_STACK_SIZE)), 4096u);
    CU_OK(cuCtxSetCacheConfig(CU_FUNC_CACHE_PREFER_L1));
    CU_INVALID(cuCtxSetCacheConfig((CUfunc_cache)9));
    EXPECT_EQ(ASK(CUfunc_cache, cuCtxGetCacheConfig(&out)), CU_FUNC_CACHE_PREFER_L1);
    CU_OK(cuCtxSetSharedMemConfig(CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE));
    CU_INVALID(cuCtxSetSharedMemConfig((CUsharedconfig)9));
    EXPECT_EQ(ASK(CUsharedconfig, cuCtxGetSharedMemConfig(&out)),
              CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
    CU_OK(cuCtxDestroy(other));
    EXPECT_EQ(cuCtxSetCurrent(other), CUDA_ERROR_INVALID_CONTEXT);
}

TEST(a_context_ends_with_its_last_attachment)
{
    CUcontext created = ASK(CUcontext, cuCtxCreate(&out, nullptr, 0, 0));
    EXPECT(ASK(CUcontext, cuCtxAttach(&out, 0)) == created);
    EXPECT_EQ(cuCtxDetach(context), CUDA_ERROR_INVALID_CONTEXT);
    CU_OK(cuCtxDetach(created));
    EXPECT(ASK(CUcontext, cuCtxGetCurrent(&out)) == created);
    CU_OK(cuCtxDetach(created));
    EXPECT(ASK(CUcontext, cuCtxGetCurrent(&out)) == context);
}

static void expect_of_idle_calls(CUresult expected)
{
    EXPECT_EQ(cuProfilerStart(), expected);
    EXPECT_EQ(cuProfilerStop(), expected);
    EXPECT_EQ(cuMemGetInfo(nullptr, nullptr), expected);
    EXPECT_EQ(cuCtxResetPersistingL2Cache(), expected);
    EXPECT_EQ(cuFlushGPUDirectRDMAWrites(CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX,
                                         CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER),
              expected);
}

TEST(some_calls_need_only_a_context)
{
    expect_of_idle_calls(CUDA_SUCCESS);
    CU_OK(cuCtxSetCurrent(nullptr));
    expect_of_idle_calls(CUDA_ERROR_INVALID_CONTEXT);
    CU_OK(cuCtxSetCurrent(context));
}

TEST(resetting_a_primary_context_frees_its_memory)
{
    CU_OK(cuCtxPushCurrent(ASK(CUcontext, cuDevicePrimaryCtxRetain(&out, 1))));
    size_t total, before = ASK(size_t, cuMemGetInfo(&out, &total));
    ASK(CUdeviceptr, cuMemAlloc(&out, 1 << 20));
    EXPECT_EQ(ASK(size_t, cuMemGetInfo(&out, &total)), before - (1 << 20));
    CU_OK(cuDevicePrimaryCtxReset(1));
    EXPECT_EQ(ASK(size_t, cuMemGetInfo(&out, &total)), before);
    CU_INVALID(cuDevicePrimaryCtxSetFlags(1, ~0u));
    EXPECT_EQ(cuDevicePrimaryCtxReset(2), CUDA_ERROR_INVALID_DEVICE);
    CU_OK(cuCtxPopCurrent(nullptr));
    CU_OK(cuDevicePrimaryCtxRelease(1));
}

TEST(allocations_are_described)
{
    size_t pitch, size;
    CUdeviceptr rows = ASK(CUdeviceptr, cuMemAllocPitch(&out, &pitch, 100, 3, 4));
    EXPECT(ASK(CUdeviceptr, cuMemGetAddressRange(&out, &size, rows + 200)) == rows);
    EXPECT(pitch >= 100 && size == 3 * pitch);
    CU_INVALID(cuMemAllocPitch(&rows, &pitch, 100, 3, 5));

    unsigned type, managed, synchronous = 1;
    CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                       CU_POINTER_ATTRIBUTE_IS_MANAGED};
    void *answers[] = {&type, &managed};
    CU_OK(cuPointerGetAttributes(2, questions, answers, address));
    EXPECT(type == CU_MEMORYTYPE_DEVICE && managed);
    CU_OK(cuPointerSetAttribute(&synchronous, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, rows));
    EXPECT(ASK(unsigned, cuPointerGetAttribute(&out, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, rows)));
    CU_OK(cuMemFree(rows));
    CU_OK(cuPointerGetAttributes(2, questions, answers, rows));
    EXPECT(!type && !managed);

    void *pinned = ASK(void *, cuMemHostAlloc(&out, 64, CU_MEMHOSTALLOC_PORTABLE));
    EXPECT(ASK(unsigned, cuMemHostGetFlags(&out, pinned)) & CU_MEMHOSTALLOC_PORTABLE);
    CU_INVALID(cuMemHostUnregister(pinned));
    CU_OK(cuMemFreeHost(pinned));
    CU_INVALID(cuMemFreeHost(pinned));

    static unsigned own[16];
    CU_OK(cuMemHostRegister(own, sizeof own, CU_MEMHOSTREGISTER_DEVICEMAP));
    EXPECT_EQ(cuMemHostRegister(own, 4, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    CU_OK(cuMemsetD32(ASK(CUdeviceptr, cuMemHostGetDevicePointer(&out, own + 1, 0)), 8, 1));
    CU_OK(cuMemHostUnregister(own));
    EXPECT_EQ(own[1], 8u);
    CU_INVALID(cuMemHostGetDevicePointer(&rows, own, 0));
}

TEST(batches_of_managed_ranges)
{
    size_t size = 4096, first = 0;
    CUmemLocation far = {CU_MEM_LOCATION_TYPE_DEVICE, 1};
    CU_OK(cuMemDiscardBatchAsync(&address, &size, 1, 0, CU_STREAM_PER_THREAD));
    CU_OK(cuMemPrefetchBatchAsync(&address, &size, 1, &far, &first, 1, 0, CU_STREAM_PER_THREAD));
    EXPECT_EQ(ASK(int, cuMemRangeGetAttribute(
                           &out, 4, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, address, size)),
              1);
}

TEST(destroying_what_was_never_made_fails)
{
    EXPECT(cuTexObjectDestroy(12345) != CUDA_SUCCESS);
    EXPECT(cuSurfObjectDestroy(12345) != CUDA_SUCCESS);
}

/* Clears the words, makes a call that writes them, and expects the first four to have the given
 * values. The same call must fail on an address beyond the allocation. */
#define EXPECT_WRITES(call, ...)                    \
    do {                                            \
        const unsigned expected[4] = {__VA_ARGS__}; \
        CUdeviceptr to = address;                   \
        memset(words, 0, sizeof expected);          \
        CU_OK(call);                                \
        CU_OK(cuCtxSynchronize());                  \
        EXPECT_EACH(i, 4, words[i], expected[i]);   \
        to += 4096;                                 \
        CU_INVALID(call);                           \
    } while (0)

TEST(every_fill)
{
    EXPECT_WRITES(cuMemsetD8(to, 1, 3), 0x010101);
    EXPECT_WRITES(cuMemsetD8Async(to, 2, 5, 0), 0x2020202, 2);
    EXPECT_WRITES(cuMemsetD2D16Async(to, 4, 0x102, 1, 2, 0), 0x102, 0x102);
    EXPECT_WRITES(cuMemsetD16(to, 0x102, 3), 0x1020102, 0x102);
    EXPECT_WRITES(cuMemsetD16Async(to, 0x102, 1, 0), 0x102);
    EXPECT_WRITES(cuMemsetD32Async(to, 0x1020304, 2, 0), 0x1020304, 0x1020304);
    EXPECT_WRITES(cuMemsetD2D8(to, 8, 1, 2, 2), 0x101, 0, 0x101);
    EXPECT_WRITES(cuMemsetD2D8Async(to, 4, 1, 1, 3, 0), 1, 1, 1);
    EXPECT_WRITES(cuMemsetD2D16(to, 12, 0x102, 1, 2), 0x102, 0, 0, 0x102);
    EXPECT_WRITES(cuMemsetD2D32(to, 8, 7, 1, 2), 7, 0, 7);
    EXPECT_WRITES(cuMemsetD2D32Async(to, 12, 7, 1, 2, 0), 7, 0, 0, 7);
}

/* Describes a copy of words 1 and 3 of `from`, taken as two rows or slices, to consecutive words of
 * `to`. */
template <typename Copy> const Copy *gather(CUdeviceptr to, CUdeviceptr from)
{
    static Copy copy;
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = from, copy.srcXInBytes = 4, copy.srcPitch = 8;
    copy.dstDevice = to, copy.dstPitch = copy.WidthInBytes = 4;
    if constexpr (sizeof copy == sizeof(CUDA_MEMCPY2D))
        copy.Height = 2;
    else
        copy.Height = copy.srcHeight = copy.dstHeight = 1, copy.Depth = 2;
    return &copy;
}

static CUDA_MEMCPY3D_BATCH_OP *row(CUdeviceptr to, CUdeviceptr from)
{
    static CUDA_MEMCPY3D_BATCH_OP box;
    box.src.type = box.dst.type = CU_MEMCPY_OPERAND_TYPE_POINTER;
    box.src.op.ptr.ptr = from, box.dst.op.ptr.ptr = to;
    box.extent = {12, 1, 1};
    box.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
    return &box;
}

TEST(every_copy)
{
    static const unsigned values[] = {1, 2, 3, 4};
    CUcontext far = ASK(CUcontext, cuCtxCreate(&out, nullptr, 0, 1));
    CUdeviceptr from = ASK(CUdeviceptr, cuMemAlloc(&out, sizeof values));
    CU_OK(cuMemcpyHtoD(from, values, sizeof values));
    CU_OK(cuCtxPopCurrent(nullptr));
    EXPECT_WRITES(cuMemcpyHtoD(to, values, 8), 1, 2);
    EXPECT_WRITES(cuMemcpyHtoDAsync(to, values + 1, 8, 0), 2, 3);
    EXPECT_WRITES(cuMemcpyDtoHAsync((void *)to, from, 12, 0), 1, 2, 3);
    EXPECT_WRITES(cuMemcpyDtoH((void *)to, from + 8, 4), 3);
    EXPECT_WRITES(cuMemcpyDtoD(to, from + 4, 4), 2);
    EXPECT_WRITES(cuMemcpyDtoDAsync(to + 4, from, 4, 0), 0, 1);
    EXPECT_WRITES(cuMemcpy(to, from + 12, 4), 4);
    EXPECT_WRITES(cuMemcpyAsync(to, (CUdeviceptr)values, 16, 0), 1, 2, 3, 4);
    EXPECT_WRITES(cuMemcpyPeer(to, context, from, far, 8), 1, 2);
    EXPECT_WRITES(cuMemcpyPeerAsync(to, context, from + 8, far, 8, 0), 3, 4);
    EXPECT_WRITES(cuMemcpy2DUnaligned(gather<CUDA_MEMCPY2D>(to, from)), 2, 4);
    EXPECT_WRITES(cuMemcpy3DAsync(gather<CUDA_MEMCPY3D>(to, from), 0), 2, 4);
    EXPECT_WRITES(cuMemcpy3DPeer(gather<CUDA_MEMCPY3D_PEER>(to, from)), 2, 4);
    EXPECT_WRITES(cuMemcpy3DPeerAsync(gather<CUDA_MEMCPY3D_PEER>(to, from), 0), 2, 4);
    EXPECT_WRITES(cuMemcpy3DBatchAsync(1, row(to, from), 0, CU_STREAM_PER_THREAD), 1, 2, 3);
    CU_OK(cuCtxEnablePeerAccess(far, 0));
    EXPECT_EQ(cuCtxEnablePeerAccess(far, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    CUDA_OK(cudaDeviceDisablePeerAccess(1));
    EXPECT_EQ(cuCtxDisablePeerAccess(far), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
    CU_OK(cuCtxDestroy(far));
    EXPECT_EQ(cuMemcpyPeer(address, context, from, far, 8), CUDA_ERROR_INVALID_CONTEXT);
}

TEST(streams_keep_their_settings)
{
    int least, greatest = ASK(int, cuCtxGetStreamPriorityRange(&least, &out));
    CUstream stream = ASK(CUstream, cuStreamCreateWithPriority(&out, CU_STREAM_NON_BLOCKING, -99));
    CUstream other = ASK(CUstream, cuStreamCreate(&out, 0));
    EXPECT(greatest < least && ASK(int, cuStreamGetPriority(stream, &out)) == greatest);
    EXPECT_EQ(ASK(unsigned, cuStreamGetFlags(stream, &out)), CU_STREAM_NON_BLOCKING);
    EXPECT_EQ(ASK(int, cuStreamGetDevice(stream, &out)), 0);
    EXPECT(ASK(unsigned long long, cuStreamGetId(stream, &out)) !=
           ASK(unsigned long long, cuStreamGetId(other, &out)));
    EXPECT(!ASK(CUgreenCtx, cuStreamGetGreenCtx(stream, &out)));

    constexpr CUstreamAttrID policy = CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY;
    CUstreamAttrValue value = {};
    CU_INVALID(cuStreamSetAttribute(stream, policy, &value));
    value.syncPolicy = CU_SYNC_POLICY_YIELD;
    CU_OK(cuStreamSetAttribute(stream, policy, &value));
    CU_OK(cuStreamCopyAttributes(other, stream));
    EXPECT_EQ(ASK(CUstreamAttrValue, cuStreamGetAttribute(other, policy, &out)).syncPolicy,
              value.syncPolicy);
    CU_OK(cuStreamDestroy(stream));
    EXPECT_EQ(cuStreamQuery(stream), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuStreamCopyAttributes(other, stream), CUDA_ERROR_INVALID_HANDLE);
    CU_OK(cuStreamDestroy(other));
}

TEST(a_query_does_not_wait)
{
    static volatile bool released;
    CUstream stream = ASK(CUstream, cuStreamCreate(&out, CU_STREAM_NON_BLOCKING));
    auto hold = [](void *) {
        while (!released)
            continue;
    };
    bool is_synchronous = strcmp(getenv("ACCEL_STREAMS") ?: "sync", "sync") == 0;
    released = is_synchronous;
    CU_OK(cuLaunchHostFunc(stream, hold, nullptr));
    EXPECT_EQ(cuStreamQuery(stream), is_synchronous ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY);
    released = true;
    CU_OK(cuStreamSynchronize(stream));
    CU_OK(cuStreamDestroy(stream));
}

TEST(events_order_host_functions)
{
    CUstream first = ASK(CUstream, cuStreamCreate(&out, CU_STREAM_NON_BLOCKING));
    CUstream second = ASK(CUstream, cuStreamCreate(&out, CU_STREAM_NON_BLOCKING));
    CUevent event = ASK(CUevent, cuEventCreate(&out, 0));
    auto add_one = [](void *word) { ++*(unsigned *)word; };
    auto triple = [](CUstream, CUresult error, void *word) { *(unsigned *)word *= 3 + error; };
    *words = 1;
    CU_OK(cuLaunchHostFunc(first, add_one, words));
    CU_OK(cuEventRecordWithFlags(event, first, 0));
    CU_OK(cuStreamWaitEvent(second, event, 0));
    CU_OK(cuStreamAddCallback(second, triple, words, 0));
    CU_OK(cuCtxRecordEvent(context, event));
    CU_OK(cuCtxWaitEvent(context, event));
    CU_OK(cuLaunchHostFunc(first, add_one, words));
    CU_OK(cuEventRecord(event, first));
    CU_OK(cuEventSynchronize(event));
    EXPECT_EQ(*words, 7u);
    CU_OK(cuEventQuery(event));
    CU_OK(cuStreamQuery(first));
    CU_INVALID(cuEventRecordWithFlags(event, first, 2));

    CUgraph graph;
    CU_OK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_RELAXED));
    EXPECT_EQ(cuCtxRecordEvent(context, event), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT_EQ(cuStreamEndCapture(first, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    CU_OK(cuEventDestroy(event));
    EXPECT_EQ(cuEventQuery(event), CUDA_ERROR_INVALID_HANDLE);
}

TEST(functions_are_described_and_tuned)
{
    constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    void *arguments[] = {&words};
    EXPECT(ASK(CUfunction, cuModuleEnumerateFunctions(&out, 1, module)) == function);
    EXPECT(strcmp(ASK(const char *, cuFuncGetName(&out, function)), name) == 0);
    EXPECT(ASK(CUmoduleLoadingMode, cuModuleGetLoadingMode(&out)) == CU_MODULE_LAZY_LOADING);
    CU_OK(cuFuncLoad(function));
    EXPECT(ASK(CUfunctionLoadingState, cuFuncIsLoaded(&out, function)) ==
           CU_FUNCTION_LOADING_STATE_LOADED);
    CU_INVALID(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 64 << 10, 0, arguments, nullptr));
    CU_OK(cuFuncSetAttribute(function, limit, 64 << 10));
    CU_INVALID(cuFuncSetAttribute(function, limit, 1 << 20));
    EXPECT_EQ(ASK(int, cuFuncGetAttribute(&out, limit, function)), 64 << 10);
    CU_OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 64 << 10, 0, arguments, nullptr));
    CU_OK(cuCtxSynchronize());
    CU_OK(cuFuncSetCacheConfig(function, CU_FUNC_CACHE_PREFER_L1));
    CU_OK(cuFuncSetSharedMemConfig(function, CU_SHARED_MEM_CONFIG_DEFAULT_BANK_SIZE));
    CU_INVALID(cuFuncSetCacheConfig(function, (CUfunc_cache)9));

    EXPECT_EQ(ASK(int, cuOccupancyMaxActiveBlocksPerMultiprocessor(&out, function, 1024, 0)), 2);
    size_t room = ASK(size_t, cuOccupancyAvailableDynamicSMemPerBlock(&out, function, 8, 32));
    EXPECT_EQ(
        ASK(int, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&out, function, 32, room, 0)),
        8);
    int grid;
    EXPECT_EQ(ASK(int, cuOccupancyMaxPotentialBlockSizeWithFlags(&grid, &out, function, nullptr, 0,
                                                                 0, 0)),
              1024);
    CUlaunchAttribute pairs = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    pairs.value.clusterDim = {2, 1, 1};
    CUlaunchConfig config = {2, 1, 1, 1024, 1, 1, 0, nullptr, &pairs, 1};
    EXPECT_EQ(ASK(int, cuOccupancyMaxActiveClusters(&out, function, &config)), grid / 2);
    EXPECT_EQ(ASK(int, cuOccupancyMaxPotentialClusterSize(&out, function, &config)), 8);
}

__global__ void accumulate(float *sum, int count, float amount)
{
    atomicAdd(sum, count * amount);
}

TEST(launches_that_are_set_up_piece_by_piece)
{
    CUfunction kernel = ASK(cudaFunction_t, cudaGetFuncBySymbol(&out, (void *)accumulate));
    *words = 0;
    CU_OK(cuFuncSetBlockShape(kernel, 2, 5, 1));
    CU_OK(cuParamSetv(kernel, 0, &words, sizeof words));
    CU_OK(cuParamSeti(kernel, 8, 4));
    CU_OK(cuParamSetf(kernel, 12, 0.25));
    CU_OK(cuParamSetSize(kernel, 16));
    CU_OK(cuLaunch(kernel));
    CU_OK(cuLaunchGrid(kernel, 5, 2));
    CU_OK(cuLaunchGridAsync(kernel, 1, 100, nullptr));
    CU_OK(cuCtxSynchronize());
    EXPECT_EQ(*(float *)words, 1110);
    CU_INVALID(cuFuncSetBlockShape(kernel, 64, 64, 1));
    CU_INVALID(cuParamSeti(kernel, -4, 0));
    CU_OK(cuFuncSetSharedSize(kernel, 1 << 20));
    CU_INVALID(cuLaunch(kernel));
}

TEST(libraries_and_links_from_files)
{
    constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    File file(ptx);
    size_t size;
    CUlibrary library = ASK(CUlibrary, cuLibraryLoadFromFile(&out, file.path, 0, 0, 0, 0, 0, 0));
    EXPECT_EQ(ASK(unsigned, cuLibraryGetKernelCount(&out, library)), 1u);
    CUkernel kernel = ASK(CUkernel, cuLibraryEnumerateKernels(&out, 1, library));
    EXPECT(strcmp(ASK(const char *, cuKernelGetName(&out, kernel)), name) == 0);
    EXPECT(ASK(CUlibrary, cuKernelGetLibrary(&out, kernel)) == library);
    EXPECT(ASK(size_t, cuKernelGetParamInfo(kernel, 0, &out, &size)) == 0 && size == 8);
    CU_INVALID(cuKernelGetParamInfo(kernel, 1, &size, &size));
    CU_OK(cuKernelSetCacheConfig(kernel, CU_FUNC_CACHE_PREFER_L1, 1));
    CU_OK(cuKernelSetAttribute(limit, 64 << 10, kernel, 1));
    EXPECT_EQ(ASK(int, cuKernelGetAttribute(&out, limit, kernel, 1)), 64 << 10);
    CUfunction here = ASK(CUfunction, cuKernelGetFunction(&out, kernel));
    EXPECT_EQ(ASK(int, cuFuncGetAttribute(&out, limit, here)), 48 << 10);
    EXPECT_EQ(*(int *)ASK(CUdeviceptr, cuLibraryGetManaged(&out, &size, library, "shared_word")),
              5);
    void *pointer;
    EXPECT_EQ(cuLibraryGetManaged(nullptr, &size, library, "own_word"), CUDA_ERROR_NOT_FOUND);
    EXPECT_EQ(cuLibraryGetUnifiedFunction(&pointer, library, name), CUDA_ERROR_NOT_FOUND);
    CU_OK(cuLibraryUnload(library));

    CUlinkState link = ASK(CUlinkState, cuLinkCreate(0, 0, 0, &out));
    EXPECT_EQ(cuLinkAddFile(link, CU_JIT_INPUT_PTX, "/nonexistent", 0, 0, 0),
              CUDA_ERROR_FILE_NOT_FOUND);
    CU_OK(cuLinkAddFile(link, CU_JIT_INPUT_PTX, file.path, 0, 0, 0));
    void *image = ASK(void *, cuLinkComplete(link, &out, nullptr));
    CUmodule linked = ASK(CUmodule, cuModuleLoadFatBinary(&out, image));
    EXPECT_EQ(ASK(unsigned, cuModuleGetFunctionCount(&out, linked)), 1u);
    CU_OK(cuLinkDestroy(link));

    CUmodule modules[2];
    CU_OK(cuModuleLoad(&modules[0], file.path));
    CU_OK(cuModuleLoadDataEx(&modules[1], ptx, 0, 0, 0));
    for (CUmodule each : modules) {
        CUdeviceptr word = ASK(CUdeviceptr, cuModuleGetGlobal(&out, &size, each, "own_word"));
        EXPECT_EQ(ASK(int, cuMemcpyDtoH(&out, word, size)), 6);
    }
}

/* Green contexts. */

constexpr CUdevResourceType MULTIPROCESSORS = CU_DEV_RESOURCE_TYPE_SM;
constexpr CUresult MISMATCH = CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;

TEST(multiprocessors_are_split_into_disjoint_parts)
{
    CUdevResource whole = ASK(CUdevResource, cuDeviceGetDevResource(0, &out, MULTIPROCESSORS));
    CUdevResource parts[3], rest;
    CUdevResourceDesc description;
    unsigned count = 3, total = whole.sm.smCount;
    EXPECT_EQ(ASK(int, cuDeviceGetAttribute(&out, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0)),
              (int)total);
    EXPECT_EQ(ASK(unsigned, cuDevSmResourceSplitByCount(nullptr, &out, &whole, nullptr, 0, 1)),
              total / whole.sm.minSmPartitionSize);
    CU_OK(cuDevSmResourceSplitByCount(parts, &count, &whole, &rest,
                                      CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING, 3));
    EXPECT(count == 3 && parts[2].sm.smCount == 4 && rest.sm.smCount == total - 12);
    CU_OK(cuDevResourceGenerateDesc(&description, parts, 3));

    EXPECT_EQ(cuDevSmResourceSplitByCount(nullptr, &count, parts, nullptr, 0, 1), MISMATCH);
    CU_INVALID(cuDevSmResourceSplitByCount(nullptr, &count, &whole, nullptr, 0, total + 1));
    parts[1] = parts[0];
    EXPECT_EQ(cuDevResourceGenerateDesc(&description, parts, 2), MISMATCH);
    count = 1;
    CU_OK(cuDevSmResourceSplitByCount(parts + 1, &count, &whole, &rest, 0, total));
    EXPECT_EQ(cuDevResourceGenerateDesc(&description, parts, 2), MISMATCH);
    EXPECT_EQ(cuDevResourceGenerateDesc(&description, &rest, 1), CUDA_ERROR_INVALID_RESOURCE_TYPE);
    CUgreenCtx green;
    CU_INVALID(cuGreenCtxCreate(&green, description, 1, CU_GREEN_CTX_DEFAULT_STREAM));
}

static int multiprocessors_used_by(CUstream stream)
{
    void *arguments[] = {&words};
    *words = 0;
    CU_OK(cuLaunchKernel(function, 64, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
    CU_OK(cuStreamSynchronize(stream));
    return __builtin_popcount(*words);
}

TEST(a_green_context_confines_its_work)
{
    CUdevResource whole = ASK(CUdevResource, cuCtxGetDevResource(context, &out, MULTIPROCESSORS));
    unsigned count = 1;
    CUdevResource part =
        ASK(CUdevResource, cuDevSmResourceSplitByCount(&out, &count, &whole, nullptr, 0, 8));
    CUdevResourceDesc description =
        ASK(CUdevResourceDesc, cuDevResourceGenerateDesc(&out, &part, 1));
    CUgreenCtx green = ASK(CUgreenCtx,
                           cuGreenCtxCreate(&out, description, 0, CU_GREEN_CTX_DEFAULT_STREAM)),
               owner;
    EXPECT_EQ(ASK(CUdevResource, cuGreenCtxGetDevResource(green, &out, MULTIPROCESSORS)).sm.smCount,
              8u);
    CUstream stream;
    CU_INVALID(cuGreenCtxStreamCreate(&stream, green, 0, 0));
    CU_OK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    EXPECT(ASK(CUcontext, cuStreamGetCtx_v2(stream, &out, &owner)) == context && owner == green);
    EXPECT_EQ(multiprocessors_used_by(stream), 8);
    EXPECT_EQ(multiprocessors_used_by(nullptr), (int)whole.sm.smCount);
    void *arguments[] = {&words};
    EXPECT_EQ(cuLaunchCooperativeKernel(function, 17, 1, 1, 1024, 1, 1, 0, stream, arguments),
              CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);

    CUevent event = ASK(CUevent, cuEventCreate(&out, 0));
    CU_OK(cuMemsetD32Async(address, 77, 1, stream));
    CU_OK(cuGreenCtxRecordEvent(green, event));
    CU_OK(cuGreenCtxWaitEvent(green, event));
    CU_OK(cuEventSynchronize(event));
    EXPECT_EQ(*words, 77u);

    unsigned long long id;
    EXPECT_EQ(cuGreenCtxGetId(nullptr, &id), CUDA_ERROR_INVALID_CONTEXT);
    CU_OK(cuGreenCtxGetId(green, &id));
    CU_OK(cuCtxPushCurrent(ASK(CUcontext, cuCtxFromGreenCtx(&out, green))));
    EXPECT_EQ(ASK(unsigned long long, cuGreenCtxGetId(nullptr, &out)), id);
    EXPECT_EQ(ASK(CUexecAffinityParam, cuCtxGetExecAffinity(&out, CU_EXEC_AFFINITY_TYPE_SM_COUNT))
                  .param.smCount.val,
              8u);
    EXPECT_EQ(multiprocessors_used_by(nullptr), 8);
    CUdeviceptr memory = ASK(CUdeviceptr, cuMemAlloc(&out, 4));
    CU_OK(cuCtxPopCurrent(nullptr));

    CU_OK(cuGreenCtxDestroy(green));
    EXPECT_EQ(cuGreenCtxDestroy(green), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    CU_OK(cuMemFree(memory));
}

/* The error log and notifications. */

TEST(failures_are_logged)
{
    static char text[25600], heard[256];
    auto listener = [](void *to, CUlogLevel, char *message, size_t length) {
        memcpy(to, message, length + 1);
        cuMemFreeHost(to);
    };
    CUlogIterator position = ASK(CUlogIterator, cuLogsCurrent(&out, 0)), start = position;
    CUlogsCallbackHandle handle =
        ASK(CUlogsCallbackHandle, cuLogsRegisterCallback(listener, heard, &out));
    CU_INVALID(cuMemFree(1));
    CU_OK(cuLogsUnregisterCallback(handle));
    CU_INVALID(cuLogsUnregisterCallback(handle));
    EXPECT(strstr(heard, "CUDA_ERROR_INVALID_VALUE") && strstr(heard, "cuMemFree_v2"));

    size_t size = sizeof text;
    CU_OK(cuLogsDumpToMemory(&position, text, &size, 0));
    EXPECT(size == strlen(text) && strstr(text, heard) &&
           strstr(text, "cuLogsUnregisterCallback\n"));
    size_t whole = size;
    CU_OK(cuLogsDumpToMemory(&position, text, &size, 0));
    EXPECT_EQ(size, 0u);
    File file;
    CU_OK(cuLogsDumpToFile(&start, file.path, 0));
    EXPECT(start == position && read(file.fd, text, sizeof text) == (ssize_t)whole);

    for (int i = 0; i < 300; i++)
        cuEventDestroy(nullptr);
    cuStreamDestroy(nullptr);
    size = 400;
    CU_OK(cuLogsDumpToMemory(nullptr, text, &size, 0));
    EXPECT(size < 400 && *text != '[' && strstr(text, "cuStreamDestroy"));
    size = 8;
    CU_INVALID(cuLogsDumpToMemory(nullptr, text, &size, 0));
    EXPECT_EQ(size, 0u);
}

TEST(a_notification_is_unregistered_once_from_its_device)
{
    auto never = [](CUasyncNotificationInfo *, void *, CUasyncCallbackHandle) { abort(); };
    CUasyncCallbackHandle handle;
    CU_OK(cuDeviceRegisterAsyncNotification(1, never, nullptr, &handle));
    CU_INVALID(cuDeviceUnregisterAsyncNotification(0, handle));
    CU_OK(cuDeviceUnregisterAsyncNotification(1, handle));
    CU_INVALID(cuDeviceUnregisterAsyncNotification(1, handle));
}

int main(int argc, char **argv)
{
    CU_OK(cuInit(0));
    CU_OK(cuDevicePrimaryCtxRetain(&context, 0));
    CU_OK(cuCtxSetCurrent(context));
    CU_OK(cuModuleLoadData(&module, ptx));
    CU_OK(cuModuleGetFunction(&function, module, name));
    CU_OK(cuMemAllocManaged(&address, 4096, CU_MEM_ATTACH_GLOBAL));
    words = (unsigned *)address;
    return run_tests(argc, argv);
}
