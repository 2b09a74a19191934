/* Tests the runtime's stream capture, and stream-ordered allocation from memory pools and in
 * graphs. */
#include <pthread.h>

#include "parts/graphs.cuh"

constexpr size_t MIB = 1 << 20;

struct Event {
    cudaEvent_t event;

    Event()
    {
        CUDA_OK(cudaEventCreate(&event));
    }
    ~Event()
    {
        CUDA_OK(cudaEventDestroy(event));
    }
    operator cudaEvent_t() const
    {
        return event;
    }
};

static void begin(cudaStream_t stream, cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal)
{
    CUDA_OK(cudaStreamBeginCapture(stream, mode));
}

static cudaStreamCaptureStatus state_of(cudaStream_t stream)
{
    cudaStreamCaptureStatus state;
    CUDA_OK(cudaStreamIsCapturing(stream, &state));
    return state;
}

static void follow(cudaStream_t follower, cudaStream_t leader, cudaEvent_t event)
{
    CUDA_OK(cudaEventRecord(event, leader));
    CUDA_OK(cudaStreamWaitEvent(follower, event));
}

static void expect_end(cudaStream_t stream, cudaError_t error)
{
    cudaGraph_t graph = nullptr;
    EXPECT_ERROR(cudaStreamEndCapture(stream, &graph), error);
    EXPECT_EQ(graph != nullptr, error == cudaSuccess);
    if (graph)
        CUDA_OK(cudaGraphDestroy(graph));
}

TEST(captured_work_runs_only_when_launched)
{
    Managed<int> number(1);
    Stream stream;
    int result = 0;
    begin(stream);
    CUDA_OK(cudaMemsetAsync(number, 0, 4, stream));
    for (int digit = 1; digit <= 3; digit++)
        append_digit<<<1, 1, 0, stream>>>(number, digit);
    CUDA_OK(cudaMemcpyAsync(&result, number, 4, cudaMemcpyDefault, stream));
    CUDA_OK(cudaLaunchHostFunc(
        stream, [](void *result) { *(int *)result *= 2; }, &result));
    EXPECT_EQ(state_of(stream), cudaStreamCaptureStatusActive);
    Graph graph(stream);
    EXPECT(number[0] == 0 && result == 0 && count_nodes(graph) == 6);
    Exec(graph).run();
    EXPECT_EQ(result, 246);
}

TEST(events_fork_and_join)
{
    Managed<int> number(1);
    Stream origin, side;
    Event event, external;
    begin(origin);
    append_digit<<<1, 1, 0, origin>>>(number, 1);
    follow(side, origin, event);
    EXPECT_EQ(state_of(side), cudaStreamCaptureStatusActive);
    append_digit<<<1, 1, 0, side>>>(number, 2);
    follow(origin, side, event);
    append_digit<<<1, 1, 0, origin>>>(number, 3);
    CUDA_OK(cudaEventRecordWithFlags(external, origin, cudaEventRecordExternal));
    Graph graph(origin);
    EXPECT_EQ(state_of(side), cudaStreamCaptureStatusNone);
    EXPECT_EQ(count_nodes(graph), 4u);
    EXPECT_EQ(Exec(graph).digits(number), 123);

    begin(origin);
    follow(side, origin, event);
    append_digit<<<1, 1, 0, side>>>(number, 2);
    expect_end(origin, cudaErrorStreamCaptureUnjoined);
}

TEST(nodes_can_be_spliced_in)
{
    Managed<int> number(1);
    Stream stream;
    cudaStreamCaptureStatus state;
    unsigned long long id = 0;
    cudaGraph_t growing;
    const cudaGraphNode_t *last;
    size_t count;
    EXPECT_ERROR(cudaStreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0),
                 cudaErrorIllegalState);
    begin(stream);
    append_digit<<<1, 1, 0, stream>>>(number, 1);
    CUDA_OK(cudaStreamGetCaptureInfo(stream, &state, &id, &growing, &last, nullptr, &count));
    EXPECT(id && count == 1);
    cudaGraphNode_t spliced = add_digit(growing, number, 2, last[0]);
    CUDA_OK(cudaStreamUpdateCaptureDependencies(stream, &spliced, nullptr, 1,
                                                cudaStreamSetCaptureDependencies));
    append_digit<<<1, 1, 0, stream>>>(number, 3);
    Graph graph(stream);
    EXPECT(graph == growing);
    EXPECT_EQ(Exec(graph).digits(number), 123);
}

template <typename Call>
static void expect_spoils(cudaStream_t stream, cudaError_t error, Call call)
{
    begin(stream);
    EXPECT_ERROR(call(), error);
    EXPECT_EQ(state_of(stream), cudaStreamCaptureStatusInvalidated);
    EXPECT_ERROR(cudaLaunchHostFunc(
                     stream, [](void *) {}, nullptr),
                 cudaErrorStreamCaptureInvalidated);
    expect_end(stream, cudaErrorStreamCaptureInvalidated);
}

TEST(breaking_a_rule_spoils_the_capture)
{
    Managed<int> number(1);
    Stream stream, blocking(cudaStreamDefault);
    Event event, earlier;
    void *memory;
    const cudaError_t unsupported = cudaErrorStreamCaptureUnsupported;
    CUDA_OK(cudaEventRecord(earlier, blocking));
    expect_spoils(stream, unsupported, [&] { return cudaStreamSynchronize(stream); });
    expect_spoils(stream, unsupported, [&] { return cudaStreamQuery(stream); });
    expect_spoils(stream, unsupported, [&] { return cudaDeviceSynchronize(); });
    expect_spoils(stream, unsupported, [&] { return cudaMalloc(&memory, 1); });
    expect_spoils(stream, unsupported, [&] {
        return cudaStreamAddCallback(
            stream, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0);
    });
    expect_spoils(blocking, cudaErrorStreamCaptureImplicit,
                  [&] { return cudaMemset(number, 0, 4); });
    expect_spoils(stream, cudaErrorStreamCaptureIsolation,
                  [&] { return cudaStreamWaitEvent(stream, earlier); });
    expect_spoils(stream, cudaErrorCapturedEvent, [&] {
        CUDA_OK(cudaEventRecord(event, stream));
        return cudaEventQuery(event);
    });
}

TEST(captures_begin_and_end_in_pairs)
{
    Stream stream, other;
    Event event;
    expect_end(stream, cudaErrorIllegalState);
    EXPECT_ERROR(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal),
                 cudaErrorStreamCaptureUnsupported);
    begin(stream);
    EXPECT_ERROR(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal),
                 cudaErrorIllegalState);
    follow(other, stream, event);
    expect_end(other, cudaErrorStreamCaptureUnmatched);
    expect_end(stream, cudaErrorStreamCaptureInvalidated);

    begin(stream);
    begin(other);
    CUDA_OK(cudaEventRecord(event, stream));
    EXPECT_ERROR(cudaStreamWaitEvent(other, event), cudaErrorStreamCaptureMerge);
    expect_end(stream, cudaErrorStreamCaptureInvalidated);
    expect_end(other, cudaErrorStreamCaptureInvalidated);
}

static void *try_allocating(void *)
{
    void *memory = nullptr;
    if (cudaMalloc(&memory, 1) == cudaSuccess)
        CUDA_OK(cudaFree(memory));
    return memory;
}

static bool another_thread_can_allocate()
{
    pthread_t thread;
    void *memory;
    pthread_create(&thread, nullptr, try_allocating, nullptr);
    pthread_join(thread, &memory);
    return memory;
}

TEST(modes_decide_who_may_allocate)
{
    Stream stream;
    begin(stream, cudaStreamCaptureModeRelaxed);
    EXPECT(try_allocating(nullptr));
    expect_end(stream, cudaSuccess);
    begin(stream, cudaStreamCaptureModeThreadLocal);
    EXPECT(another_thread_can_allocate());
    expect_end(stream, cudaSuccess);

    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    begin(stream);
    CUDA_OK(cudaThreadExchangeStreamCaptureMode(&mode));
    EXPECT(mode == cudaStreamCaptureModeGlobal && try_allocating(nullptr));
    CUDA_OK(cudaThreadExchangeStreamCaptureMode(&mode));
    EXPECT(!another_thread_can_allocate());
    expect_end(stream, cudaErrorStreamCaptureInvalidated);
}

/* Memory nodes. */

static cudaMemPoolProps on_first_device()
{
    return {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 0}};
}

static uint64_t graph_bytes(cudaGraphMemAttributeType attribute)
{
    uint64_t bytes = 1;
    CUDA_OK(cudaDeviceGetGraphMemAttribute(0, attribute, &bytes));
    return bytes;
}

TEST(captured_allocations_become_nodes)
{
    Managed<int> number(1);
    Stream stream;
    int *scratch;
    begin(stream);
    CUDA_OK(cudaMallocAsync(&scratch, 4 * MIB, stream));
    CUDA_OK(cudaMemsetAsync(scratch, 0, 4, stream));
    append_digit<<<1, 1, 0, stream>>>(scratch, 6);
    CUDA_OK(cudaMemcpyAsync(number, scratch, 4, cudaMemcpyDefault, stream));
    CUDA_OK(cudaFreeAsync(scratch, stream));
    Graph graph(stream);
    Exec exec(graph);
    EXPECT_EQ(graph_bytes(cudaGraphMemAttrReservedMemCurrent), 0u);
    CUDA_OK(cudaGraphUpload(exec, stream));
    CUDA_OK(cudaStreamSynchronize(stream));
    EXPECT(graph_bytes(cudaGraphMemAttrReservedMemCurrent) >= 4 * MIB);
    EXPECT_EQ(exec.digits(number), 6);
    CUDA_OK(cudaDeviceGraphMemTrim(0));
    EXPECT_EQ(graph_bytes(cudaGraphMemAttrUsedMemCurrent), 0u);
    EXPECT(graph_bytes(cudaGraphMemAttrUsedMemHigh) >= 4 * MIB);

    uint64_t zero = 0, one = 1;
    EXPECT_ERROR(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &one),
                 cudaErrorInvalidValue);
    CUDA_OK(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &zero));
    EXPECT_EQ(graph_bytes(cudaGraphMemAttrUsedMemHigh), 0u);
    EXPECT_EQ(exec.digits(number), 6);

    cudaGraphExec_t second;
    cudaGraph_t clone;
    EXPECT_ERROR(cudaGraphInstantiate(&second, graph), cudaErrorNotSupported);
    EXPECT_ERROR(cudaGraphClone(&clone, graph), cudaErrorNotSupported);
}

TEST(allocations_outlast_a_launch)
{
    Graph allocating, freeing;
    cudaGraphNode_t allocator, freer;
    cudaMemAllocNodeParams allocation = {on_first_device(), nullptr, 0, 100}, read;
    void *freed;
    CUDA_OK(cudaGraphAddMemAllocNode(&allocator, allocating, nullptr, 0, &allocation));
    CUDA_OK(cudaGraphAddMemFreeNode(&freer, freeing, nullptr, 0, allocation.dptr));
    CUDA_OK(cudaGraphMemAllocNodeGetParams(allocator, &read));
    CUDA_OK(cudaGraphMemFreeNodeGetParams(freer, &freed));
    EXPECT(read.dptr == allocation.dptr && read.bytesize == 100 && freed == read.dptr);
    EXPECT_ERROR(cudaGraphAddMemFreeNode(&freer, freeing, nullptr, 0, freed),
                 cudaErrorInvalidValue);
    EXPECT_ERROR(cudaGraphAddMemFreeNode(&freer, allocating, &allocator, 1, freed),
                 cudaErrorInvalidValue);
    {
        Exec exec(allocating);
        exec.run();
        EXPECT_ERROR(cudaGraphLaunch(exec, nullptr), cudaErrorInvalidValue);
        Exec(freeing).run();
        exec.run();
        CUDA_OK(cudaFreeAsync(freed, nullptr));
    }
    {
        Exec exec(allocating, cudaGraphInstantiateFlagAutoFreeOnLaunch);
        unsigned long long flags;
        CUDA_OK(cudaGraphExecGetFlags(exec, &flags));
        EXPECT(flags == cudaGraphInstantiateFlagAutoFreeOnLaunch);
        exec.run();
        exec.run();
    }
    CUDA_OK(cudaMemset(freed, 0, 100));
    CUDA_OK(cudaFree(freed));
}

/* Pools. */

static uint64_t figure(cudaMemPool_t pool, cudaMemPoolAttr attribute)
{
    uint64_t value = 1;
    CUDA_OK(cudaMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

TEST(pools_count_and_keep_memory)
{
    cudaMemPoolProps properties = on_first_device();
    cudaMemPool_t pool;
    void *small, *large;
    uint64_t everything = UINT64_MAX, zero = 0;
    CUDA_OK(cudaMemPoolCreate(&pool, &properties));
    CUDA_OK(cudaMallocFromPoolAsync(&small, MIB, pool, nullptr));
    CUDA_OK(cudaMallocFromPoolAsync(&large, 64 * MIB, pool, nullptr));
    CUDA_OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything));
    CUDA_OK(cudaFreeAsync(large, nullptr));
    CUDA_OK(cudaStreamSynchronize(nullptr));
    EXPECT_EQ(figure(pool, cudaMemPoolAttrUsedMemCurrent), MIB);
    EXPECT_EQ(figure(pool, cudaMemPoolAttrUsedMemHigh), 65 * MIB);
    EXPECT(figure(pool, cudaMemPoolAttrReservedMemCurrent) >= 65 * MIB);
    CUDA_OK(cudaMemPoolTrimTo(pool, 0));
    EXPECT(figure(pool, cudaMemPoolAttrReservedMemCurrent) < 64 * MIB);
    EXPECT(figure(pool, cudaMemPoolAttrReservedMemHigh) >= 65 * MIB);

    CUDA_OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &zero));
    CUDA_OK(cudaFree(small));
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(figure(pool, cudaMemPoolAttrReservedMemCurrent), 0u);
    EXPECT_ERROR(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &everything),
                 cudaErrorInvalidValue);
    CUDA_OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &zero));
    EXPECT_EQ(figure(pool, cudaMemPoolAttrUsedMemHigh), 0u);
    CUDA_OK(cudaMemPoolDestroy(pool));
}

TEST(the_current_pool_serves_until_destroyed)
{
    cudaMemPoolProps properties = on_first_device();
    properties.maxSize = 64 * MIB;
    cudaMemPool_t standard, pool, current;
    void *memory, *excess;
    CUDA_OK(cudaDeviceGetDefaultMemPool(&standard, 0));
    EXPECT_ERROR(cudaMemPoolDestroy(standard), cudaErrorInvalidValue);
    CUDA_OK(cudaMemPoolCreate(&pool, &properties));
    CUDA_OK(cudaDeviceSetMemPool(0, pool));
    CUDA_OK(cudaMemGetMemPool(&current, &properties.location, properties.allocType));
    EXPECT(current == pool);
    CUDA_OK(cudaMallocAsync(&memory, MIB, nullptr));
    EXPECT_ERROR(cudaMallocAsync(&excess, 128 * MIB, nullptr), cudaErrorMemoryAllocation);
    EXPECT_EQ(figure(pool, cudaMemPoolAttrUsedMemCurrent), MIB);
    CUDA_OK(cudaMemPoolDestroy(pool));
    CUDA_OK(cudaDeviceGetMemPool(&current, 0));
    EXPECT(current == standard);
    CUDA_OK(cudaMemset(memory, 1, MIB));
    CUDA_OK(cudaFreeAsync(memory, nullptr));
}

TEST(host_pools_and_access)
{
    cudaMemLocation host = {cudaMemLocationTypeHost}, device = {cudaMemLocationTypeDevice, 0};
    cudaMemAccessDesc grant = {device, cudaMemAccessFlagsProtReadWrite};
    cudaMemAccessFlags flags;
    cudaMemPool_t pool;
    int *number;
    CUDA_OK(cudaMemGetDefaultMemPool(&pool, &host, cudaMemAllocationTypePinned));
    CUDA_OK(cudaMemSetMemPool(&host, cudaMemAllocationTypePinned, pool));
    EXPECT_ERROR(cudaMemSetMemPool(&device, cudaMemAllocationTypePinned, pool),
                 cudaErrorInvalidValue);
    CUDA_OK(cudaMemPoolGetAccess(&flags, pool, &device));
    EXPECT_EQ(flags, cudaMemAccessFlagsProtNone);
    CUDA_OK(cudaMemPoolSetAccess(pool, &grant, 1));
    CUDA_OK(cudaMemPoolGetAccess(&flags, pool, &device));
    EXPECT_EQ(flags, cudaMemAccessFlagsProtReadWrite);
    CUDA_OK(cudaMallocFromPoolAsync(&number, 4, pool, nullptr));
    FINISH();
    *number = 4;
    append_digit<<<1, 1>>>(number, 2);
    FINISH();
    EXPECT_EQ(*number, 42);
    CUDA_OK(cudaFreeAsync(number, nullptr));
}

TEST(external_flags_need_a_capture)
{
    Stream stream;
    Event event;
    EXPECT_ERROR(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal),
                 cudaErrorIllegalState);
    EXPECT_ERROR(cudaStreamWaitEvent(stream, event, cudaEventWaitExternal), cudaErrorIllegalState);
    begin(stream);
    CUDA_OK(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
    CUDA_OK(cudaStreamWaitEvent(stream, event, cudaEventWaitExternal));
    Exec(Graph(stream)).run();
    EXPECT_EQ(ASK(float, cudaEventElapsedTime(&out, event, event)), 0.0f);
}

TEST(a_captured_event_stands_for_no_work_until_it_is_recorded_again)
{
    Stream stream;
    Event event;
    float milliseconds;
    CUDA_OK(cudaEventRecord(event, stream));
    begin(stream);
    CUDA_OK(cudaEventRecord(event, stream));
    EXPECT_ERROR(cudaEventElapsedTime(&milliseconds, event, event), cudaErrorCapturedEvent);
    expect_end(stream, cudaErrorStreamCaptureInvalidated);
    EXPECT_ERROR(cudaEventElapsedTime(&milliseconds, event, event), cudaErrorCapturedEvent);
    EXPECT_ERROR(cudaEventSynchronize(event), cudaErrorCapturedEvent);
    CUDA_OK(cudaEventRecord(event, stream));
    CUDA_OK(cudaEventSynchronize(event));
    CUDA_OK(cudaEventElapsedTime(&milliseconds, event, event));
}

TEST(arrays_and_registering_are_unsafe_unless_the_capture_is_relaxed)
{
    static const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    static cudaArray_t array;
    static cudaMipmappedArray_t mipmap;
    static char bytes[64];
    cudaError_t (*const calls[])() = {
        [] { return cudaMallocArray(&array, &channels, 4, 4); },
        [] { return cudaFreeArray(array); },
        [] {
            return cudaMallocMipmappedArray(&mipmap, &channels, {4, 4, 0}, 2);
        },
        [] { return cudaFreeMipmappedArray(mipmap); },
        [] { return cudaHostRegister(bytes, sizeof bytes, 0); },
        [] { return cudaHostUnregister(bytes); },
    };
    Stream stream;
    for (auto call : calls) {
        begin(stream);
        EXPECT_ERROR(call(), cudaErrorStreamCaptureUnsupported);
        expect_end(stream, cudaErrorStreamCaptureInvalidated);
        begin(stream, cudaStreamCaptureModeRelaxed);
        CUDA_OK(call());
        expect_end(stream, cudaSuccess);
    }
}

TEST(attaching_memory_cannot_be_captured)
{
    Managed<int> number(1);
    Stream stream;
    begin(stream, cudaStreamCaptureModeRelaxed);
    EXPECT_ERROR(cudaStreamAttachMemAsync(stream, (int *)number),
                 cudaErrorStreamCaptureUnsupported);
    expect_end(stream, cudaErrorStreamCaptureInvalidated);
}

TEST(a_graph_that_is_captured_into_keeps_its_nodes_and_has_no_instance)
{
    Managed<int> number(1);
    Stream stream;
    Graph graph;
    cudaGraphExec_t exec;
    cudaGraphNode_t node = add_digit(graph, number, 1);
    CUDA_OK(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0,
                                          cudaStreamCaptureModeGlobal));
    append_digit<<<1, 1, 0, stream>>>(number, 2);
    EXPECT_ERROR(cudaGraphDestroyNode(node), cudaErrorIllegalState);
    EXPECT_ERROR(cudaGraphInstantiate(&exec, graph), cudaErrorIllegalState);
    EXPECT(ASK(cudaGraph_t, cudaStreamEndCapture(stream, &out)) == graph);
    CUDA_OK(cudaGraphDestroyNode(node));
    EXPECT_EQ(Exec(graph).digits(number), 2);
}

TEST(a_captured_kernel_keeps_the_attributes_of_its_stream_and_its_launch)
{
    Managed<int> number(1);
    Stream stream;
    cudaLaunchAttributeValue urgent = {};
    urgent.priority = -2;
    CUDA_OK(cudaStreamSetAttribute(stream, cudaStreamAttributePriority, &urgent));
    cudaLaunchAttribute attributes[] = {{cudaLaunchAttributeDeviceUpdatableKernelNode},
                                        {cudaLaunchAttributeMemSyncDomain}};
    attributes[0].val.deviceUpdatableKernelNode.deviceUpdatable = 1;
    attributes[1].val.memSyncDomain = cudaLaunchMemSyncDomainRemote;
    cudaLaunchConfig_t config = {1, 1, 0, stream, attributes, 2};
    EXPECT_ERROR(cudaLaunchKernelEx(&config, append_digit, number, 7), cudaErrorInvalidValue);
    begin(stream);
    CUDA_OK(cudaLaunchKernelEx(&config, append_digit, number, 7));
    Graph graph(stream);
    EXPECT(attributes[0].val.deviceUpdatableKernelNode.devNode);

    size_t count = 1;
    cudaGraphNode_t node = ASK(cudaGraphNode_t, cudaGraphGetNodes(graph, &out, &count));
    auto attribute = [&](cudaLaunchAttributeID id) {
        return ASK(cudaLaunchAttributeValue, cudaGraphKernelNodeGetAttribute(node, id, &out));
    };
    EXPECT_EQ(attribute(cudaLaunchAttributePriority).priority, -2);
    EXPECT_EQ(attribute(cudaLaunchAttributeMemSyncDomain).memSyncDomain,
              cudaLaunchMemSyncDomainRemote);
    Exec exec(graph);
    EXPECT_EQ(exec.digits(number), 7);

    cudaLaunchAttributeValue off = {};
    cudaGraphExec_t second;
    cudaGraphExecUpdateResultInfo report;
    EXPECT_ERROR(cudaGraphKernelNodeSetAttribute(node, attributes[0].id, &off),
                 cudaErrorInvalidValue);
    EXPECT_ERROR(cudaGraphDestroyNode(node), cudaErrorInvalidValue);
    EXPECT_ERROR(cudaGraphInstantiate(&second, graph), cudaErrorNotSupported);
    EXPECT_ERROR(cudaGraphExecUpdate(exec, graph, &report), cudaErrorGraphExecUpdateFailure);
}

TEST(pools_of_host_memory_are_claimed_and_work)
{
    for (bool numa : {false, true}) {
        cudaMemPoolProps properties = {cudaMemAllocationTypePinned};
        properties.location = {numa ? cudaMemLocationTypeHostNuma : cudaMemLocationTypeHost,
                               ASK(int, cudaDeviceGetAttribute(&out, cudaDevAttrHostNumaId, 0))};
        cudaDeviceAttr claim =
            numa ? cudaDevAttrHostNumaMemoryPoolsSupported : cudaDevAttrHostMemoryPoolsSupported;
        EXPECT_EQ(ASK(int, cudaDeviceGetAttribute(&out, claim, 0)), 1);
        CUDA_OK(cudaMemPoolDestroy(ASK(cudaMemPool_t, cudaMemPoolCreate(&out, &properties))));
    }
}

/* There are enough streams for capture to index its set of latest nodes, and enough commands for
 * --streams late to have to order them. */
TEST(many_streams_fork_and_join)
{
    constexpr int COUNT = 40;
    Managed<int> numbers(COUNT);
    Stream origin, sides[COUNT];
    Event fork, join;
    auto enqueue = [&] {
        CUDA_OK(cudaMemsetAsync(numbers, 0, COUNT * sizeof(int), origin));
        for (int i = 0; i < COUNT; i++) {
            follow(sides[i], origin, fork);
            append_digit<<<1, 1, 0, sides[i]>>>(&numbers[i], 1);
        }
        for (int i = 0; i < 2 * COUNT; i++)
            follow(origin, sides[i % COUNT], join);
        for (int i = 0; i < COUNT; i++)
            append_digit<<<1, 1, 0, origin>>>(&numbers[i], 2);
    };
    enqueue();
    CUDA_OK(cudaStreamSynchronize(origin));
    EXPECT_EACH(i, COUNT, numbers[i], 12);

    begin(origin);
    enqueue();
    Graph graph(origin);
    EXPECT_EQ(ASK(size_t, cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &out)), 3u * COUNT);
    numbers[0] = 0;
    Exec(graph).run();
    EXPECT_EACH(i, COUNT, numbers[i], 12);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
