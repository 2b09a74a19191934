/* Tests the runtime calls that have no test program of their own, including those that came after
 * CUDA 13.0. The program links our stand-in for libcudart, since the toolkit's runtime may lack
 * those. */
// build: -cudart none -L$BUILD_DIR/interpose -l:libcudart.so.13 -Xlinker=-rpath=$BUILD_DIR/interpose -Wno-deprecated-declarations
// run: --devices 2
// run: -- calls_with_nothing_to_do_still_report_a_fault
// stderr: illegal
#include <cuda_profiler_api.h>
#include <unistd.h>

#include "parts/graphs.cuh"
#include "parts/later_runtime.cuh"

#define INVALID(call) EXPECT_ERROR(call, cudaErrorInvalidValue)

__device__ int table[4] = {1, 2, 3, 4};

TEST(devices_are_chosen_and_configured)
{
    cudaDeviceProp wanted = {};
    unsigned flags;
    EXPECT_EQ(ASK(int, cudaChooseDevice(&out, &wanted)), 0);
    CUDA_OK(cudaInitDevice(1, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
    EXPECT_ERROR(cudaInitDevice(2, 0, 0), cudaErrorInvalidDevice);
    EXPECT_EQ(ASK(int, cudaGetDevice(&out)), 0);
    CUDA_OK(cudaSetDevice(1));
    CUDA_OK(cudaGetDeviceFlags(&flags));
    EXPECT_EQ(flags & cudaDeviceScheduleMask, (unsigned)cudaDeviceScheduleYield);
    CUDA_OK(cudaSetDevice(0));

    CUDA_OK(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte));
    INVALID(cudaDeviceSetSharedMemConfig((cudaSharedMemConfig)9));
    EXPECT_EQ(ASK(cudaSharedMemConfig, cudaDeviceGetSharedMemConfig(&out)),
              cudaSharedMemBankSizeFourByte);
    CUDA_OK(cudaProfilerStart());
    CUDA_OK(cudaProfilerStop());
    CUDA_OK(cudaDeviceFlushGPUDirectRDMAWrites(cudaFlushGPUDirectRDMAWritesTargetCurrentDevice,
                                               cudaFlushGPUDirectRDMAWritesToOwner));
    auto count = (int (*)(int *))ASK(void *, cudaGetDriverEntryPoint("cuDeviceGetCount", &out, 0));
    EXPECT_EQ(ASK(int, count(&out)), 2);
}

TEST(a_channel_description_holds_what_it_is_given)
{
    cudaChannelFormatDesc format = cudaCreateChannelDesc(8, 16, 0, 4, cudaChannelFormatKindSigned);
    EXPECT(format.x == 8 && format.y == 16 && !format.z && format.w == 4);
    EXPECT_EQ(format.f, cudaChannelFormatKindSigned);
}

TEST(kernels_are_described)
{
    const void *kernel = (void *)append_digit;
    EXPECT_EQ(ASK(size_t, cudaFuncGetParamCount(kernel, &out)), 2u);
    EXPECT_EQ(
        ASK(int, cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&out, kernel, 1024, 0, 0)),
        2);
    EXPECT_EQ(ASK(int, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&out, kernel, 512, 0)), 4);
    CUDA_OK(cudaFuncSetCacheConfig(kernel, cudaFuncCachePreferL1));
    CUDA_OK(cudaFuncSetSharedMemConfig(kernel, cudaSharedMemBankSizeDefault));
    INVALID(cudaFuncSetCacheConfig(kernel, (cudaFuncCache)9));
}

static const char ptx[] = R"(.version 8.0
.target sm_75
.address_size 64
.visible .global .attribute(.managed) .u32 result;
.visible .global .u32 source = 6;
.visible .entry move() { .reg .b32 %r; ld.global.u32 %r, [source]; st.global.u32 [result], %r; ret; }
)";

TEST(libraries)
{
    char path[] = "/tmp/library-XXXXXX";
    int file = mkstemp(path), value = 8;
    EXPECT(write(file, ptx, strlen(ptx)) > 0);
    cudaLibrary_t libraries[] = {
        ASK(cudaLibrary_t, cudaLibraryLoadData(&out, ptx, 0, 0, 0, 0, 0, 0)),
        ASK(cudaLibrary_t, cudaLibraryLoadFromFile(&out, path, 0, 0, 0, 0, 0, 0)),
    };
    close(file);
    unlink(path);
    for (cudaLibrary_t library : libraries) {
        size_t size;
        void *pointer;
        cudaKernel_t kernel = ASK(cudaKernel_t, cudaLibraryGetKernel(&out, library, "move"));
        EXPECT_EQ(ASK(unsigned, cudaLibraryGetKernelCount(&out, library)), 1u);
        EXPECT(ASK(cudaKernel_t, cudaLibraryEnumerateKernels(&out, 1, library)) == kernel);
        CUDA_OK(cudaLibraryGetGlobal(&pointer, &size, library, "source"));
        CUDA_OK(cudaMemcpy(pointer, &++value, size, cudaMemcpyDefault));
        CUDA_OK(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                64 << 10, 0));
        CUDA_OK(cudaLaunchKernel(kernel, 1, 1, nullptr, 64 << 10));
        FINISH();
        EXPECT_EQ(*(int *)ASK(void *, cudaLibraryGetManaged(&out, &size, library, "result")),
                  value);
        EXPECT_ERROR(cudaLibraryGetKernel(&kernel, library, "none"), cudaErrorSymbolNotFound);
        EXPECT_ERROR(cudaLibraryGetUnifiedFunction(&pointer, library, "move"),
                     cudaErrorSymbolNotFound);
        CUDA_OK(cudaLibraryUnload(library));
        EXPECT_ERROR(cudaLibraryUnload(library), cudaErrorInvalidResourceHandle);
    }
}

/* Describes a copy of words 0 and 2 of `from`, taken as two slices, to consecutive words of
 * `to`. */
template <typename Copy> const Copy *gather(int *to, void *from)
{
    static Copy copy;
    copy.srcPtr = {from, 8, 4, 1};
    copy.dstPtr = {to, 4, 4, 1};
    copy.extent = {4, 1, 2};
    if constexpr (sizeof copy == sizeof(cudaMemcpy3DParms))
        copy.kind = cudaMemcpyDefault;
    return &copy;
}

static cudaMemcpy3DBatchOp *row(int *to, void *from)
{
    static cudaMemcpy3DBatchOp box;
    box.src.type = box.dst.type = cudaMemcpyOperandTypePointer;
    box.src.op.ptr.ptr = from, box.dst.op.ptr.ptr = to;
    box.extent = {12, 1, 1};
    box.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    return &box;
}

/* Clears the words, makes a call that writes them, and expects the given values. The same call must
 * fail on an address beyond the allocation. */
#define EXPECT_WRITES(call, ...)                  \
    do {                                          \
        const int expected[4] = {__VA_ARGS__};    \
        Managed<int> words(4);                    \
        int *to = words;                          \
        CUDA_OK(call);                            \
        FINISH();                                 \
        EXPECT_EACH(i, 4, words[i], expected[i]); \
        to += 4;                                  \
        INVALID(call);                            \
    } while (0)

TEST(copies_and_fills)
{
    Stream stream;
    void *from = ASK(void *, cudaGetSymbolAddress(&out, table));
    cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderStream};
    EXPECT_WRITES(cudaMemcpyFromSymbolAsync(to, table, 8, 4, cudaMemcpyDefault, stream), 2, 3);
    EXPECT_WRITES(cudaMemcpyAsync(to, from, 4, cudaMemcpyDefault, stream), 1);
    EXPECT_WRITES(cudaMemcpy2DAsync(to, 4, from, 8, 4, 2, cudaMemcpyDefault, stream), 1, 3);
    EXPECT_WRITES(cudaMemcpyPeer(to, 1, from, 0, 8), 1, 2);
    EXPECT_WRITES(cudaMemcpyPeerAsync(to, 1, from, 0, 4, stream), 1);
    EXPECT_WRITES(cudaMemcpy3DAsync(gather<cudaMemcpy3DParms>(to, from), stream), 1, 3);
    EXPECT_WRITES(cudaMemcpy3DPeer(gather<cudaMemcpy3DPeerParms>(to, from)), 1, 3);
    EXPECT_WRITES(cudaMemcpy3DPeerAsync(gather<cudaMemcpy3DPeerParms>(to, from), stream), 1, 3);
    EXPECT_WRITES(cudaMemcpyWithAttributesAsync(to, from, 8, &order, stream), 1, 2);
    EXPECT_WRITES(cudaMemcpy3DWithAttributesAsync(row(to, from), 0, stream), 1, 2, 3);
    EXPECT_WRITES(cudaMemsetAsync(to, 7, 2, stream), 0x707);
    EXPECT_WRITES(cudaMemset2D(to, 4, 7, 1, 2), 7, 7);
    EXPECT_WRITES(cudaMemset3D({to, 4, 4, 2}, 7, {1, 1, 2}), 7, 0, 7);
    EXPECT_WRITES(cudaMemset2DAsync(to, 8, 7, 1, 2, stream), 7, 0, 7);
    EXPECT_WRITES(cudaMemset3DAsync({to, 4, 4, 3}, 7, {1, 1, 2}, stream), 7, 0, 0, 7);
}

TEST(streams_and_host_functions)
{
    Stream first, second;
    cudaStreamAttrValue value = {};
    value.priority = -1;
    CUDA_OK(cudaStreamSetAttribute(first, cudaStreamAttributePriority, &value));
    CUDA_OK(cudaStreamCopyAttributes(second, first));
    EXPECT_EQ(ASK(int, cudaStreamGetPriority(second, &out)), -1);

    int calls = 0;
    auto count = [](void *calls) { ++*(int *)calls; };
    CUDA_OK(cudaLaunchHostFunc_v2(first, count, &calls, 1));
    INVALID(cudaLaunchHostFunc_v2(first, count, &calls, 2));
    FINISH();
    EXPECT_EQ(calls, 1);
}

TEST(graphs_and_nodes_have_numbers_and_parameters)
{
    Managed<int> number(1);
    Graph graph;
    cudaGraphNodeParams choice = {cudaGraphNodeTypeConditional}, seen = {};
    choice.conditional.size = 1;
    CUDA_OK(cudaGraphConditionalHandleCreate_v2(&choice.conditional.handle, graph, nullptr, 1,
                                                cudaGraphCondAssignDefault));
    cudaGraphNode_t first = add_digit(graph, number, 1);
    cudaGraphNode_t second =
        ASK(cudaGraphNode_t, cudaGraphAddNode(&out, graph, &first, nullptr, 1, &choice));
    cudaGraph_t body = choice.conditional.phGraph_out[0];
    cudaGraphNode_t inner = add_digit(body, number, 2);
    EXPECT(ASK(cudaGraph_t, cudaGraphNodeGetContainingGraph(inner, &out)) == body);
    EXPECT(ASK(unsigned, cudaGraphNodeGetLocalId(first, &out)) !=
           ASK(unsigned, cudaGraphNodeGetLocalId(second, &out)));
    EXPECT(ASK(unsigned long long, cudaGraphNodeGetToolsId(first, &out)) !=
           ASK(unsigned long long, cudaGraphNodeGetToolsId(inner, &out)));

    CUDA_OK(cudaGraphNodeGetParams(second, &seen));
    EXPECT(seen.type == choice.type && seen.conditional.handle == choice.conditional.handle);
    EXPECT(seen.conditional.size == 1 && seen.conditional.phGraph_out[0] == body);
    CUDA_OK(cudaGraphNodeGetParams(inner, &seen));
    EXPECT(seen.type == cudaGraphNodeTypeKernel && seen.kernel.func == (void *)append_digit);
    CUDA_OK(cudaGraphNodeSetParams(first, &seen));

    cudaGraphExec_t exec = ASK(cudaGraphExec_t, cudaGraphInstantiateWithFlags(&out, graph, 0));
    unsigned id = ASK(unsigned, cudaGraphGetId(graph, &out));
    EXPECT(id != ASK(unsigned, cudaGraphGetId(body, &out)) &&
           id != ASK(unsigned, cudaGraphExecGetId(exec, &out)));
    CUDA_OK(cudaGraphLaunch(exec, nullptr));
    FINISH();
    EXPECT_EQ(*number, 22);
    CUDA_OK(cudaGraphExecDestroy(exec));
    INVALID(cudaGraphExecGetId(exec, &id));
}

TEST(an_uploaded_graph_copies_from_where_it_is_told)
{
    Graph graph;
    int *word = ASK(int *, cudaMallocHost((void **)&out, 8));
    char *from = (char *)ASK(void *, cudaGetSymbolAddress(&out, table));
    auto *copy = gather<cudaMemcpy3DParms>(word, from);
    cudaGraphNode_t node = ASK(cudaGraphNode_t, cudaGraphAddMemcpyNode(&out, graph, 0, 0, copy));
    cudaGraphInstantiateParams how = {cudaGraphInstantiateFlagUpload};
    cudaGraphExec_t exec = ASK(cudaGraphExec_t, cudaGraphInstantiateWithParams(&out, graph, &how));
    CUDA_OK(
        cudaGraphExecMemcpyNodeSetParams(exec, node, gather<cudaMemcpy3DParms>(word, from + 4)));
    CUDA_OK(cudaGraphLaunch(exec, nullptr));
    FINISH();
    EXPECT(word[0] == 2 && word[1] == 4);
    INVALID(cudaFreeAsync(word, nullptr));
    CUDA_OK(cudaFreeHost(word));
}

TEST(bad_handles_and_settings_are_rejected)
{
    EXPECT_ERROR(cudaStreamCopyAttributes(nullptr, (cudaStream_t)64),
                 cudaErrorInvalidResourceHandle);
    EXPECT_ERROR(cudaFreeMipmappedArray((cudaMipmappedArray_t)64), cudaErrorInvalidResourceHandle);
    EXPECT_ERROR(cudaDeviceGraphMemTrim(2), cudaErrorInvalidDevice);
    EXPECT(cudaDestroyTextureObject(12345) && cudaDestroySurfaceObject(12345));
    INVALID(cudaDeviceSetCacheConfig((cudaFuncCache)9));
}

__global__ void note_multiprocessor(unsigned *mask)
{
    unsigned id;
    asm("mov.u32 %0, %%smid;" : "=r"(id));
    atomicOr(mask, 1 << id);
}

TEST(execution_contexts)
{
    constexpr auto SM = cudaDevResourceTypeSm;
    constexpr auto MISMATCH = cudaErrorInvalidResourceConfiguration;
    cudaDevResource whole = ASK(cudaDevResource, cudaDeviceGetDevResource(1, &out, SM)), parts[2],
                    rest;
    cudaDevSmResourceGroupParams requests[2] = {{6}, {0}};
    EXPECT_EQ(ASK(unsigned, cudaDevSmResourceSplitByCount(nullptr, &out, &whole, nullptr, 0, 5)),
              whole.sm.smCount / 6);
    CUDA_OK(cudaDevSmResourceSplit(parts, 2, &whole, &rest, 0, requests));
    EXPECT(parts[0].sm.smCount == 6 && requests[1].smCount == whole.sm.smCount - 6 && !rest.type);
    requests[0].smCount = 8;
    EXPECT_ERROR(cudaDevSmResourceSplit(nullptr, 2, &whole, nullptr, 0, requests), MISMATCH);
    requests[0].smCount = 3;
    INVALID(cudaDevSmResourceSplit(nullptr, 1, &whole, nullptr, 0, requests));

    auto description = ASK(cudaDevResourceDesc_t, cudaDevResourceGenerateDesc(&out, parts, 1));
    auto green = ASK(cudaExecutionContext_t, cudaGreenCtxCreate(&out, description, 1, 0));
    auto primary = ASK(cudaExecutionContext_t, cudaDeviceGetExecutionCtx(&out, 1));
    EXPECT_EQ(ASK(int, cudaExecutionCtxGetDevice(&out, green)), 1);
    EXPECT(ASK(unsigned long long, cudaExecutionCtxGetId(green, &out)) !=
           ASK(unsigned long long, cudaExecutionCtxGetId(primary, &out)));
    EXPECT_EQ(ASK(cudaDevResource, cudaExecutionCtxGetDevResource(green, &out, SM)).sm.smCount, 6u);
    cudaStream_t stream = ASK(cudaStream_t, cudaExecutionCtxStreamCreate(&out, green, 0, 0));
    EXPECT_EQ(ASK(cudaDevResource, cudaStreamGetDevResource(stream, &out, SM)).sm.smCount, 6u);
    EXPECT_EQ(ASK(unsigned, cudaStreamGetFlags(stream, &out)), (unsigned)cudaStreamNonBlocking);

    Managed<unsigned> mask(1);
    cudaEvent_t near = ASK(cudaEvent_t, cudaEventCreate(&out));
    EXPECT_ERROR(cudaExecutionCtxRecordEvent(green, near), cudaErrorInvalidResourceHandle);
    CUDA_OK(cudaSetDevice(1));
    cudaEvent_t event = ASK(cudaEvent_t, cudaEventCreate(&out));
    note_multiprocessor<<<64, 1, 0, stream>>>(mask);
    CUDA_OK(cudaExecutionCtxRecordEvent(green, event));
    CUDA_OK(cudaExecutionCtxWaitEvent(primary, event));
    CUDA_OK(cudaExecutionCtxSynchronize(primary));
    EXPECT_EQ(__builtin_popcount(*mask), 6);

    INVALID(cudaExecutionCtxDestroy(primary));
    CUDA_OK(cudaExecutionCtxDestroy(green));
    EXPECT_ERROR(cudaStreamQuery(stream), cudaErrorStreamDetached);
    CUDA_OK(cudaStreamDestroy(stream));
    CUDA_OK(cudaSetDevice(0));
}

TEST(reports)
{
    char text[512] = "", path[] = "/tmp/log-XXXXXX";
    int file = mkstemp(path), heard = 0;
    auto listener = [](void *heard, cudaLogLevel, char *, size_t) { ++*(int *)heard; };
    auto handle = ASK(cudaLogsCallbackHandle, cudaLogsRegisterCallback(listener, &heard, &out));
    cudaLogIterator position = ASK(cudaLogIterator, cudaLogsCurrent(&out, 0)), start = position;
    setenv("CUDA_LOG_FILE", path, true);
    EXPECT_ERROR(cudaSetDevice(9), cudaErrorInvalidDevice);
    unsetenv("CUDA_LOG_FILE");
    CUDA_OK(cudaLogsUnregisterCallback(handle));
    size_t size = sizeof text;
    CUDA_OK(cudaLogsDumpToMemory(&position, text, &size, 0));
    EXPECT(heard == 1 && strstr(text, "(cudaErrorInvalidDevice) from cudaSetDevice\n"));
    EXPECT_EQ(lseek(file, 0, SEEK_END), (off_t)size);
    EXPECT_ERROR(cudaSetDevice(9), cudaErrorInvalidDevice);
    CUDA_OK(cudaLogsDumpToFile(&start, path, 0));
    EXPECT(heard == 1 && lseek(file, 0, SEEK_END) == 2 * (off_t)size);
    close(file);
    unlink(path);

    auto never = [](cudaAsyncNotificationInfo_t *, void *, cudaAsyncCallbackHandle_t) { abort(); };
    auto subscription = ASK(cudaAsyncCallbackHandle_t,
                            cudaDeviceRegisterAsyncNotification(0, never, nullptr, &out));
    CUDA_OK(cudaDeviceUnregisterAsyncNotification(0, subscription));
    INVALID(cudaDeviceUnregisterAsyncNotification(0, subscription));
}

SCENARIO(calls_with_nothing_to_do_still_report_a_fault)
{
    append_digit<<<1, 1>>>(nullptr, 1);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(cudaProfilerStart(), cudaErrorIllegalAddress);
    EXPECT_EQ(cudaProfilerStop(), cudaErrorIllegalAddress);
    EXPECT_EQ(cudaCtxResetPersistingL2Cache(), cudaErrorIllegalAddress);
    EXPECT_EQ(cudaMemGetInfo(nullptr, nullptr), cudaErrorIllegalAddress);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
