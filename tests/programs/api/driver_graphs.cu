/* Tests the driver's graphs, stream capture, memory pools and stream memory operations. The rules
 * that the driver shares with the runtime are tested in api_graphs.cu and api_capture.cu. */
// build: -L$BUILD_DIR/interpose -lcuda
// run:
// run: -- an_operation_on_freed_memory_faults
// stderr: ^accel-run: a stream memory operation uses .*not allocated
#include <cudaTypedefs.h>
#include <pthread.h>
#include <unistd.h>

#include "parts/driver.cuh"
#include "parts/graphs.cuh"

static CUcontext context;
static CUfunction append;
static int *number; /* in pinned memory, with room for more */
static CUdeviceptr address;

struct Digit : CUDA_KERNEL_NODE_PARAMS {
    int digit;
    void *arguments[2] = {&number, &digit};

    explicit Digit(int digit)
        : CUDA_KERNEL_NODE_PARAMS{append, 1, 1, 1, 1, 1, 1, 0, arguments}, digit(digit)
    {
    }
    const CUDA_KERNEL_NODE_PARAMS *get() const
    {
        return this;
    }
    void launch(CUstream stream)
    {
        CU_OK(cuLaunchKernel(append, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
    }
};

static int digits(CUgraphExec exec)
{
    *number = 0;
    CU_OK(cuGraphLaunch(exec, nullptr));
    CU_OK(cuCtxSynchronize());
    return *number;
}

struct Plan {
    CUgraph graph = nullptr;
    CUgraphExec exec = nullptr;

    Plan()
    {
        CU_OK(cuGraphCreate(&graph, 0));
    }
    ~Plan()
    {
        if (exec)
            CU_OK(cuGraphExecDestroy(exec));
        CU_OK(cuGraphDestroy(graph));
    }
    operator CUgraph() const
    {
        return graph;
    }
    CUgraphNode add(int digit, CUgraphNode after = nullptr)
    {
        CUgraphNode node = nullptr;
        CU_OK(cuGraphAddKernelNode(&node, graph, &after, !!after, Digit(digit).get()));
        return node;
    }
    /* Instantiates the graph anew, and runs it. */
    int run()
    {
        if (exec)
            CU_OK(cuGraphExecDestroy(exec));
        CU_OK(cuGraphInstantiateWithFlags(&exec, graph, 0));
        return digits(exec);
    }
};

template <typename Function> Function form_of(const char *name, int version)
{
    void *function = nullptr;
    CU_OK(cuGetProcAddress(name, &function, version, 0, nullptr));
    return (Function)function;
}
#define FORM(name, version) form_of<PFN_##name##_v##version>(#name, version)

TEST(structure)
{
    Plan plan;
    CUgraphNode one = plan.add(1), two = plan.add(2), empty, from, to, nodes[4];
    size_t count = 4;
    CU_OK(cuGraphAddEmptyNode(&empty, plan, &one, 1));
    CU_OK(cuGraphAddDependencies(plan, &two, &one, nullptr, 1));
    CU_INVALID(cuGraphAddDependencies(plan, &two, &one, nullptr, 1));
    EXPECT_EQ(plan.run(), 21);
    CU_OK(cuGraphGetNodes(plan, nodes, &count));
    EXPECT(count == 3 && nodes[2] == empty && !nodes[3]);
    CU_OK(cuGraphGetRootNodes(plan, nodes, &count));
    EXPECT(count == 1 && nodes[0] == two);
    CU_OK(cuGraphGetEdges(plan, &from, &to, nullptr, &count));
    EXPECT(from == two && to == one);
    CU_OK(cuGraphNodeGetDependencies(empty, &from, nullptr, &count));
    CU_OK(cuGraphNodeGetDependentNodes(one, &to, nullptr, &count));
    EXPECT(from == one && to == empty);

    CUgraph clone;
    CUgraphNodeType type;
    CU_OK(cuGraphClone(&clone, plan));
    CU_OK(cuGraphNodeFindInClone(&to, empty, clone));
    CU_OK(cuGraphNodeGetType(to, &type));
    EXPECT(to != empty && type == CU_GRAPH_NODE_TYPE_EMPTY);
    CU_OK(cuGraphDestroy(clone));
    CU_INVALID(cuGraphNodeGetType(to, &type));

    CU_OK(cuGraphRemoveDependencies(plan, &two, &one, nullptr, 1));
    CU_INVALID(cuGraphRemoveDependencies(plan, &two, &one, nullptr, 1));
    EXPECT_EQ(plan.run(), 12);
    CU_OK(cuGraphDestroyNode(one));
    EXPECT_EQ(plan.run(), 2);

    char path[] = "/tmp/graph-XXXXXX", text[1024] = "";
    int file = mkstemp(path);
    CU_OK(cuGraphDebugDotPrint(plan, path, 0));
    EXPECT(read(file, text, sizeof text - 1) > 0 && strstr(text, "append_digit"));
    close(file);
    unlink(path);
}

TEST(kernel_nodes_and_updates)
{
    Plan plan, other;
    CUgraphNode node = plan.add(1), second = plan.add(2, node);
    CUDA_KERNEL_NODE_PARAMS seen;
    CU_OK(cuGraphKernelNodeSetParams(node, Digit(3).get()));
    CU_OK(cuGraphKernelNodeGetParams(node, &seen));
    EXPECT(seen.func == append && seen.ctx == context && *(int *)seen.kernelParams[1] == 3);
    EXPECT_EQ(plan.run(), 32);

    struct {
        int *number, digit;
    } packed = {number, 4};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    seen.extra = extra;
    CU_INVALID(cuGraphExecKernelNodeSetParams(plan.exec, node, &seen));
    seen.kernelParams = nullptr, seen.func = nullptr;
    CU_OK(cuGraphExecKernelNodeSetParams(plan.exec, node, &seen));
    packed.digit = 5;
    cudaKernelNodeParams runtimes = {(void *)append_digit, 1, 1, 0, nullptr, extra};
    CUDA_OK(cudaGraphExecKernelNodeSetParams(plan.exec, second, &runtimes));
    EXPECT_EQ(digits(plan.exec), 45);

    unsigned enabled = 1;
    CU_OK(cuGraphNodeSetEnabled(plan.exec, second, false));
    CU_OK(cuGraphNodeGetEnabled(plan.exec, second, &enabled));
    EXPECT(!enabled && digits(plan.exec) == 4);

    CUgraphExecUpdateResultInfo report;
    CUgraphNode first = other.add(7);
    EXPECT_EQ(cuGraphExecUpdate(plan.exec, other, &report), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    EXPECT_EQ(report.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
    other.add(8, first);
    CU_OK(cuGraphExecUpdate(plan.exec, other, &report));
    EXPECT_EQ(digits(plan.exec), 7);

    CUkernelNodeAttrValue value = {};
    value.priority = -2;
    CU_OK(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
    CU_OK(cuGraphKernelNodeCopyAttributes(second, node));
    value.priority = 0;
    CU_OK(cuGraphKernelNodeGetAttribute(second, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
    EXPECT_EQ(value.priority, -2);
}

TEST(instantiation_reports_a_cycle)
{
    Plan plan;
    CUgraphNode one = plan.add(1), two = plan.add(2, one);
    CUDA_GRAPH_INSTANTIATE_PARAMS how = {CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD |
                                         CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY};
    cuuint64_t flags;
    CU_OK(cuGraphInstantiateWithParams(&plan.exec, plan, &how));
    CU_OK(cuGraphExecGetFlags(plan.exec, &flags));
    CU_OK(cuGraphUpload(plan.exec, nullptr));
    EXPECT(flags == CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY && digits(plan.exec) == 12);
    CU_OK(cuGraphAddDependencies(plan, &two, &one, nullptr, 1));
    CUgraphExec never;
    CU_INVALID(cuGraphInstantiateWithParams(&never, plan, &how));
    EXPECT(how.result_out == CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE && how.hErrNode_out);
    CU_INVALID(cuGraphInstantiate(&never, plan, 0));
}

TEST(the_forms_of_earlier_releases)
{
    Plan plan;
    CUgraphNode one, two = plan.add(2), found = nullptr;
    CUDA_KERNEL_NODE_PARAMS_v1 first[2] = {};
    size_t count = 1;
    Digit digit(1);
    memcpy(first, digit.get(), sizeof *first);
    CU_OK(FORM(cuGraphAddKernelNode, 10000)(&one, plan, nullptr, 0, first));
    CU_OK(FORM(cuGraphAddDependencies, 10000)(plan, &one, &two, 1));
    CU_OK(FORM(cuGraphNodeGetDependencies, 10000)(two, &found, &count));
    CU_OK(FORM(cuGraphKernelNodeGetParams, 10000)(two, first));
    EXPECT(found == one && *(int *)first->kernelParams[1] == 2 && !first[1].func);

    typedef CUresult (*Instantiate)(CUgraphExec *, CUgraph, CUgraphNode *, char *, size_t);
    typedef CUresult (*Update)(CUgraphExec, CUgraph, CUgraphNode *, CUgraphExecUpdateResult *);
    char log[] = "stale";
    CUgraphExecUpdateResult result;
    CU_OK(form_of<Instantiate>("cuGraphInstantiate", 11000)(&plan.exec, plan, &found, log,
                                                            sizeof log));
    EXPECT(!found && !*log && digits(plan.exec) == 12);
    CU_OK(FORM(cuGraphKernelNodeSetParams, 10000)(one, first));
    CU_OK(form_of<Update>("cuGraphExecUpdate", 11000)(plan.exec, plan, &found, &result));
    EXPECT(result == CU_GRAPH_EXEC_UPDATE_SUCCESS && digits(plan.exec) == 22);
}

static CUDA_MEMCPY3D copy_of_word(int index)
{
    CUDA_MEMCPY3D copy = {};
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = copy.dstHost = number;
    copy.srcXInBytes = 4 * index;
    copy.WidthInBytes = 4, copy.Height = copy.Depth = 1;
    return copy;
}

TEST(copy_and_fill_nodes)
{
    Plan plan;
    CUgraphNode fill, copy;
    CUDA_MEMSET_NODE_PARAMS word = {address + 4, 0, 5, 4, 1, 1}, seen_word;
    CUDA_MEMCPY3D box = copy_of_word(1), seen_box;
    CU_OK(cuGraphAddMemsetNode(&fill, plan, nullptr, 0, &word, context));
    CU_OK(cuGraphAddMemcpyNode(&copy, plan, &fill, 1, &box, context));
    EXPECT_EQ(plan.run(), 5);
    word.dst = address + 8, word.value = 6, box = copy_of_word(2);
    CU_OK(cuGraphExecMemsetNodeSetParams(plan.exec, fill, &word, context));
    CU_OK(cuGraphExecMemcpyNodeSetParams(plan.exec, copy, &box, context));
    EXPECT_EQ(digits(plan.exec), 6);
    word.value = 7;
    CU_OK(cuGraphMemsetNodeSetParams(fill, &word));
    CU_OK(cuGraphMemcpyNodeSetParams(copy, &box));
    CU_OK(cuGraphMemsetNodeGetParams(fill, &seen_word));
    CU_OK(cuGraphMemcpyNodeGetParams(copy, &seen_box));
    EXPECT(seen_word.value == 7 && seen_box.srcXInBytes == 8 && plan.run() == 7);

    CU_INVALID(cuGraphMemcpyNodeGetParams(fill, &seen_box));
    EXPECT_EQ(cuGraphAddMemsetNode(&fill, plan, nullptr, 0, &word, (CUcontext)8),
              CUDA_ERROR_INVALID_CONTEXT);
    word.elementSize = 3;
    CU_INVALID(cuGraphMemsetNodeSetParams(fill, &word));
}

static void append_on_host(void *digit)
{
    *number = *number * 10 + (int)(intptr_t)digit;
}

TEST(host_child_and_event_nodes)
{
    Plan plan, child;
    CUgraphNode host, nested, record, wait, inner = child.add(2);
    CUDA_HOST_NODE_PARAMS call = {append_on_host, (void *)1}, seen;
    CUevent events[3], event;
    for (CUevent &each : events)
        CU_OK(cuEventCreate(&each, 0));
    CU_OK(cuGraphAddHostNode(&host, plan, nullptr, 0, &call));
    CU_OK(cuGraphAddChildGraphNode(&nested, plan, &host, 1, child));
    CU_OK(cuGraphAddEventRecordNode(&record, plan, &nested, 1, events[0]));
    CU_OK(cuGraphAddEventWaitNode(&wait, plan, &record, 1, events[0]));
    call.userData = (void *)3;
    CU_OK(cuGraphHostNodeSetParams(host, &call));
    CU_OK(cuGraphHostNodeGetParams(host, &seen));
    CU_OK(cuGraphEventRecordNodeSetEvent(record, events[1]));
    CU_OK(cuGraphEventWaitNodeSetEvent(wait, events[1]));
    CU_OK(cuGraphEventRecordNodeGetEvent(record, &event));
    EXPECT(seen.userData == call.userData && event == events[1]);
    CU_OK(cuGraphEventWaitNodeGetEvent(wait, &event));
    EXPECT(event == events[1] && plan.run() == 32);

    call.userData = (void *)4;
    CU_OK(cuGraphKernelNodeSetParams(inner, Digit(5).get()));
    CU_OK(cuGraphExecHostNodeSetParams(plan.exec, host, &call));
    CU_OK(cuGraphExecChildGraphNodeSetParams(plan.exec, nested, child));
    CU_OK(cuGraphExecEventRecordNodeSetEvent(plan.exec, record, events[2]));
    CU_OK(cuGraphExecEventWaitNodeSetEvent(plan.exec, wait, events[2]));
    EXPECT_EQ(digits(plan.exec), 45);
    float elapsed;
    CU_OK(cuEventElapsedTime(&elapsed, events[1], events[2]));
    EXPECT_EQ(cuEventElapsedTime(&elapsed, events[0], events[2]), CUDA_ERROR_INVALID_HANDLE);

    CUgraph embedded;
    CU_OK(cuGraphChildGraphNodeGetGraph(nested, &embedded));
    EXPECT(embedded != child.graph && count_nodes(embedded) == 1);
    CU_INVALID(cuGraphDestroy(embedded));
    CU_INVALID(cuGraphEventWaitNodeGetEvent(record, &event));
}

__global__ void continue_below(cudaGraphConditionalHandle condition, const int *number, int limit)
{
    cudaGraphSetConditional(condition, *number < limit);
}

TEST(conditional_nodes_and_those_of_any_kind)
{
    Plan plan;
    Stream stream;
    CUgraphNodeParams loop = {CU_GRAPH_NODE_TYPE_CONDITIONAL}, fill = {CU_GRAPH_NODE_TYPE_MEMSET};
    CUgraphNode start, node;
    fill.memset = {address, 0, 1, 4, 1, 1, context};
    CU_OK(cuGraphAddNode(&start, plan, nullptr, nullptr, 0, &fill));
    loop.conditional = {0, CU_GRAPH_COND_TYPE_WHILE, 1, nullptr, context};
    CU_INVALID(cuGraphAddNode(&node, plan, &start, nullptr, 1, &loop));
    CU_OK(cuGraphConditionalHandleCreate(&loop.conditional.handle, plan, context, 1,
                                         CU_GRAPH_COND_ASSIGN_DEFAULT));
    CU_OK(cuGraphAddNode(&node, plan, &start, nullptr, 1, &loop));

    CUgraph body = loop.conditional.phGraph_out[0];
    CU_OK(cuStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                      CU_STREAM_CAPTURE_MODE_GLOBAL));
    Digit(7).launch(stream);
    continue_below<<<1, 1, 0, stream>>>(loop.conditional.handle, number, 1000);
    CU_OK(cuStreamEndCapture(stream, &body));
    EXPECT_EQ(plan.run(), 1777);
    fill.memset.value = 22;
    CU_OK(cuGraphExecNodeSetParams(plan.exec, start, &fill));
    EXPECT_EQ(digits(plan.exec), 2277);
    fill.memset.value = 333;
    CU_OK(cuGraphNodeSetParams(start, &fill));
    EXPECT_EQ(plan.run(), 3337);
    CU_INVALID(cuGraphNodeSetParams(node, &fill));
}

TEST(memory_nodes)
{
    Plan plan;
    CUgraphNode allocate, fill, copy, release;
    CUDA_MEM_ALLOC_NODE_PARAMS block = {}, seen;
    block.poolProps = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    block.bytesize = 1 << 20;
    CU_OK(cuGraphAddMemAllocNode(&allocate, plan, nullptr, 0, &block));
    CUDA_MEMSET_NODE_PARAMS word = {block.dptr, 0, 9, 4, 1, 1};
    CUDA_MEMCPY3D box = copy_of_word(0);
    box.srcMemoryType = CU_MEMORYTYPE_DEVICE, box.srcDevice = block.dptr;
    CU_OK(cuGraphAddMemsetNode(&fill, plan, &allocate, 1, &word, context));
    CU_OK(cuGraphAddMemcpyNode(&copy, plan, &fill, 1, &box, context));
    CU_INVALID(cuGraphAddMemFreeNode(&release, plan, &copy, 1, address));
    CU_OK(cuGraphAddMemFreeNode(&release, plan, &copy, 1, block.dptr));
    CUdeviceptr freed;
    CU_OK(cuGraphMemAllocNodeGetParams(allocate, &seen));
    CU_OK(cuGraphMemFreeNodeGetParams(release, &freed));
    EXPECT(seen.dptr == block.dptr && freed == block.dptr && plan.run() == 9);

    cuuint64_t peak, zero = 0;
    CU_OK(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, &peak));
    EXPECT(peak >= block.bytesize);
    CU_INVALID(cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, &peak));
    CU_OK(cuDeviceGraphMemTrim(0));
    CU_OK(cuDeviceSetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, &zero));
    CU_OK(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, &peak));
    EXPECT_EQ(peak, 0u);
    EXPECT_EQ(cuDeviceGraphMemTrim(99), CUDA_ERROR_INVALID_DEVICE);
}

TEST(a_user_object_lives_as_long_as_its_graph)
{
    CUuserObject object;
    *number = 0;
    {
        Plan plan;
        CU_OK(cuUserObjectCreate(&object, (void *)6, append_on_host, 1,
                                 CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
        CU_OK(cuUserObjectRetain(object, 2));
        CU_OK(cuGraphRetainUserObject(plan, object, 2, 0));
        CU_OK(cuGraphReleaseUserObject(plan, object, 1));
        CU_INVALID(cuGraphReleaseUserObject(plan, object, 2));
        CU_OK(cuUserObjectRelease(object, 3));
        EXPECT_EQ(*number, 0);
    }
    EXPECT_EQ(*number, 6);
    CU_INVALID(cuUserObjectRetain(object, 1));
}

TEST(capture)
{
    Stream stream;
    CUstreamCaptureStatus status;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUdeviceptr scratch;
    CUgraph graph;
    const CUgraphNode *last;
    size_t count;
    cuuint64_t id = 0;
    EXPECT_EQ(cuStreamBeginCapture(nullptr, mode), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_ILLEGAL_STATE);
    CU_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CU_OK(cuMemAllocAsync(&scratch, 4, stream));
    CU_OK(cuStreamWriteValue32(stream, scratch, 4, 0));
    CU_OK(cuMemcpyDtoHAsync(number, scratch, 4, stream));
    CU_OK(cuStreamGetCaptureInfo(stream, &status, &id, &graph, &last, nullptr, &count));
    EXPECT(status == CU_STREAM_CAPTURE_STATUS_ACTIVE && id && count == 1);
    CUDA_MEMCPY3D box;
    CU_OK(cuGraphMemcpyNodeGetParams(*last, &box));
    EXPECT(box.srcMemoryType == CU_MEMORYTYPE_DEVICE && box.srcDevice == scratch);
    EXPECT(box.dstMemoryType == CU_MEMORYTYPE_HOST && box.dstHost == number);
    CUgraphNode added;
    CU_OK(cuGraphAddKernelNode(&added, graph, last, 1, Digit(2).get()));
    CU_OK(cuStreamUpdateCaptureDependencies(stream, &added, nullptr, 1,
                                            CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    CU_OK(cuMemFreeAsync(scratch, stream));
    CU_OK(cuGraphNodeGetDependentNodes(added, nullptr, nullptr, &count));
    EXPECT_EQ(count, 1u);

    CU_OK(cuThreadExchangeStreamCaptureMode(&mode));
    CU_OK(cuMemAlloc(&scratch, 4));
    CU_OK(cuThreadExchangeStreamCaptureMode(&mode));
    EXPECT_EQ(Exec(Graph((cudaStream_t)stream)).digits(number), 42);

    CU_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CU_OK(cuStreamIsCapturing(stream, &status));
    EXPECT_EQ(status, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

static cuuint64_t figure(CUmemoryPool pool, CUmemPool_attribute attribute)
{
    cuuint64_t value = 99;
    CU_OK(cuMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

TEST(pools)
{
    CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0}, host = {CU_MEM_LOCATION_TYPE_HOST};
    CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, device};
    CUmemoryPool pool, standard, seen;
    CUdeviceptr first, second;
    cuuint64_t keep = UINT64_MAX;
    CU_OK(cuMemPoolCreate(&pool, &properties));
    CU_OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep));
    CU_OK(cuMemAllocFromPoolAsync(&first, 1000, pool, nullptr));
    CU_OK(cuDeviceSetMemPool(0, pool));
    CU_OK(cuMemAllocAsync(&second, 24, nullptr));
    CU_OK(cuPointerGetAttribute(&seen, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, second));
    EXPECT(seen == pool && figure(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT) == 1024);
    CU_OK(cuMemFreeAsync(first, nullptr));
    CU_OK(cuMemFree(second));
    CU_INVALID(cuMemFreeAsync(second, nullptr));
    CU_OK(cuCtxSynchronize());
    EXPECT(figure(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) > 0);
    CU_OK(cuMemPoolTrimTo(pool, 0));
    EXPECT_EQ(figure(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0u);
    EXPECT_EQ(cuMemAllocAsync(&first, 1ull << 50, nullptr), CUDA_ERROR_OUT_OF_MEMORY);

    CU_OK(cuDeviceGetMemPool(&seen, 0));
    CU_OK(cuDeviceGetDefaultMemPool(&standard, 0));
    EXPECT(seen == pool && standard != pool);
    CU_OK(cuMemSetMemPool(&device, CU_MEM_ALLOCATION_TYPE_PINNED, standard));
    CU_OK(cuMemGetMemPool(&seen, &device, CU_MEM_ALLOCATION_TYPE_PINNED));
    EXPECT(seen == standard);
    CU_OK(cuMemPoolDestroy(pool));
    CU_INVALID(cuMemPoolDestroy(standard));

    CUmemAccessDesc grant = {device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemAccess_flags access;
    CU_OK(cuMemGetDefaultMemPool(&pool, &host, CU_MEM_ALLOCATION_TYPE_PINNED));
    CU_INVALID(cuDeviceSetMemPool(0, pool));
    CU_OK(cuMemPoolGetAccess(&access, pool, &device));
    EXPECT_EQ(access, CU_MEM_ACCESS_FLAGS_PROT_NONE);
    CU_OK(cuMemPoolSetAccess(pool, &grant, 1));
    CU_OK(cuMemPoolGetAccess(&access, pool, &device));
    EXPECT_EQ(access, grant.flags);
}

/* Stream memory operations. */

TEST(a_wait_ends_when_another_thread_satisfies_it)
{
    static const struct {
        bool wide;
        unsigned flags;
        uint64_t value, failing, satisfying;
    } cases[] = {
        {false, CU_STREAM_WAIT_VALUE_GEQ, 0xfffffff0, 0xffffffef, 2},
        {true, CU_STREAM_WAIT_VALUE_GEQ, 1ull << 32, 5, 1ull << 32},
        {false, CU_STREAM_WAIT_VALUE_EQ, 7, 8, 1ull << 40 | 7},
        {true, CU_STREAM_WAIT_VALUE_EQ, 7, 1ull << 40 | 7, 7},
        {false, CU_STREAM_WAIT_VALUE_AND, 6, 9, 4},
        {false, CU_STREAM_WAIT_VALUE_NOR, 0xfffffffe, 1, 2},
    };
    Stream stream;
    for (auto &each : cases) {
        auto satisfy = [](void *value) -> void * {
            Stream own;
            usleep(3000);
            CU_OK(cuStreamWriteValue32(own, address, 1, 0));
            CU_OK(cuStreamWriteValue64(own, address + 8, (uintptr_t)value, 0));
            CU_OK(cuStreamSynchronize(own));
            return nullptr;
        };
        pthread_t thread;
        *number = 0;
        memcpy(number + 2, &each.failing, 8);
        pthread_create(&thread, nullptr, satisfy, (void *)each.satisfying);
        CU_OK(each.wide ? cuStreamWaitValue64(stream, address + 8, each.value, each.flags)
                        : cuStreamWaitValue32(stream, address + 8, each.value, each.flags));
        Digit(2).launch(stream);
        CU_OK(cuStreamSynchronize(stream));
        EXPECT_EQ(*number, 12);
        pthread_join(thread, nullptr);
    }
}

static CUstreamBatchMemOpParams operation(CUstreamBatchMemOpType type, int word, unsigned value)
{
    CUstreamBatchMemOpParams result = {};
    result.writeValue = {type, address + 4 * word, {value}};
    return result;
}

TEST(batches_of_operations)
{
    Managed<int> managed(1);
    CUstreamBatchMemOpParams batch[] = {operation(CU_STREAM_MEM_OP_WRITE_VALUE_32, 0, 3),
                                        {CU_STREAM_MEM_OP_BARRIER},
                                        operation(CU_STREAM_MEM_OP_WAIT_VALUE_32, 0, 3),
                                        operation(CU_STREAM_MEM_OP_WRITE_VALUE_32, 1, 4)};
    number[2] = 5;
    CU_OK(cuStreamBatchMemOp(nullptr, 4, batch, 0));
    CU_OK(cuCtxSynchronize());
    EXPECT_EACH(i, 3, number[i], 3 + i);

    batch[0].writeValue.value = 9;
    batch[3].writeValue.address++;
    CU_INVALID(cuStreamBatchMemOp(nullptr, 4, batch, 0));
    CU_INVALID(cuStreamWriteValue32(nullptr, (CUdeviceptr)&batch, 0, 0));
    CU_INVALID(cuStreamWriteValue32(nullptr, (CUdeviceptr)managed.data, 0, 0));
    CU_INVALID(cuStreamWriteValue64(nullptr, address + 4, 0, 0));
    CU_INVALID(cuStreamWaitValue32(nullptr, address, 0, 4));
    EXPECT_EQ(cuStreamWaitValue64(nullptr, address, 0, CU_STREAM_WAIT_VALUE_FLUSH),
              CUDA_ERROR_NOT_SUPPORTED);
    CU_OK(cuCtxSynchronize());
    EXPECT_EQ(*number, 3);
}

TEST(one_branch_of_a_graph_may_wait_for_a_later_one)
{
    Plan plan;
    CUgraphNode waiting, writing;
    CUstreamBatchMemOpParams wait = operation(CU_STREAM_MEM_OP_WAIT_VALUE_32, 0, 1);
    CUstreamBatchMemOpParams write = operation(CU_STREAM_MEM_OP_WRITE_VALUE_32, 0, 1);
    CUDA_BATCH_MEM_OP_NODE_PARAMS waits = {context, 1, &wait}, writes = {context, 1, &write}, seen;
    CU_OK(cuGraphAddBatchMemOpNode(&waiting, plan, nullptr, 0, &waits));
    plan.add(9, waiting);
    CU_OK(cuGraphAddBatchMemOpNode(&writing, plan, nullptr, 0, &writes));
    write.writeValue.value = 2;
    EXPECT_EQ(plan.run(), 19);
    CU_OK(cuGraphExecBatchMemOpNodeSetParams(plan.exec, writing, &writes));
    CU_INVALID(cuGraphExecBatchMemOpNodeSetParams(plan.exec, writing, &waits));
    EXPECT_EQ(digits(plan.exec), 29);
    write.writeValue.value = 3;
    CU_OK(cuGraphBatchMemOpNodeSetParams(writing, &writes));
    CU_OK(cuGraphBatchMemOpNodeGetParams(writing, &seen));
    EXPECT(seen.ctx == context && seen.paramArray != &write &&
           seen.paramArray->writeValue.value == 3);
    EXPECT_EQ(plan.run(), 39);
}

SCENARIO(an_operation_on_freed_memory_faults)
{
    Stream stream;
    CUgraph graph;
    CUgraphExec exec;
    CU_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CU_OK(cuStreamWaitValue32(stream, address, 1, 0));
    CU_OK(cuStreamEndCapture(stream, &graph));
    CU_OK(cuGraphInstantiate(&exec, graph, 0));
    CU_OK(cuMemFreeHost(number));
    CU_OK(cuGraphLaunch(exec, nullptr));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    exit(TestCase::failures);
}

TEST(freeing_and_waiting_in_a_context_spoil_a_capture)
{
    Stream stream;
    CUgraph graph;
    CUdeviceptr memory = ASK(CUdeviceptr, cuMemAlloc(&out, 4));
    CUevent event = ASK(CUevent, cuEventCreate(&out, 0));
    EXPECT_EQ(cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL),
              CUDA_ERROR_ILLEGAL_STATE);
    EXPECT_EQ(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
    EXPECT_EQ(cuMemFree(memory), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    CUcontext other = ASK(CUcontext, cuCtxCreate(&out, nullptr, 0, 0));
    EXPECT_EQ(cuCtxPopCurrent(nullptr), CUDA_SUCCESS);
    EXPECT_EQ(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), CUDA_SUCCESS);
    EXPECT_EQ(cuMemFree(memory), CUDA_SUCCESS);
    EXPECT_EQ(cuEventRecord(event, stream), CUDA_SUCCESS);
    EXPECT_EQ(cuCtxWaitEvent(other, event), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(cuCtxDestroy(other), CUDA_SUCCESS);
    EXPECT_EQ(cuEventDestroy(event), CUDA_SUCCESS);
}

int main(int argc, char **argv)
{
    CUDA_OK(cudaGetFuncBySymbol(&append, (void *)append_digit));
    CU_OK(cuCtxGetCurrent(&context));
    CU_OK(cuMemAllocHost((void **)&number, 64));
    address = (CUdeviceptr)number;
    return run_tests(argc, argv);
}
