/* A benchmark of how the cost of calls grows with the number of objects. `growth CASE COUNT` prints
 * the CPU time that one pattern of use takes, and `growth` alone lists the cases. */
#include <cuda.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <string>
#include <vector>

#include "must.cuh"

#define DRIVER(call) MUST((cudaError_t)(call))

__global__ void nothing()
{
}

template <typename T, typename Make> static std::vector<T> many(int count, Make make)
{
    std::vector<T> objects(count);
    for (T &object : objects)
        MUST((cudaError_t)make(&object));
    return objects;
}

static std::vector<cudaStream_t> many_streams(int count)
{
    return many<cudaStream_t>(count, cudaStreamCreate);
}

static std::vector<cudaEvent_t> many_events(int count)
{
    return many<cudaEvent_t>(count, [](cudaEvent_t *event) { return cudaEventCreate(event); });
}

static std::vector<cudaGraphNode_t> many_nodes(int count, cudaGraph_t graph)
{
    cudaKernelNodeParams kernel = {(void *)nothing, 1, 1};
    return many<cudaGraphNode_t>(count, [&](cudaGraphNode_t *node) {
        return cudaGraphAddKernelNode(node, graph, nullptr, 0, &kernel);
    });
}

static cudaGraph_t new_graph()
{
    cudaGraph_t graph;
    MUST(cudaGraphCreate(&graph, 0));
    return graph;
}

static cudaGraphExec_t run(cudaGraph_t graph)
{
    cudaGraphExec_t exec;
    MUST(cudaGraphInstantiate(&exec, graph));
    MUST(cudaGraphLaunch(exec, nullptr));
    return exec;
}

/* Streams and events. */

static void streams(int count)
{
    for (cudaStream_t stream : many_streams(count)) {
        nothing<<<1, 1, 0, stream>>>();
        MUST(cudaStreamDestroy(stream));
    }
}

static void streams_awaited(int count)
{
    auto all = many_streams(count);
    for (cudaStream_t stream : all)
        nothing<<<1, 1, 0, stream>>>();
    for (cudaStream_t stream : all) {
        cudaStreamQuery(stream);
        MUST(cudaStreamSynchronize(stream));
    }
}

static void streams_and_legacy(int count)
{
    int launches = 0;
    for (cudaStream_t stream : many_streams(count)) {
        nothing<<<1, 1, 0, stream>>>();
        if (++launches % 32 == 0)
            nothing<<<1, 1>>>();
    }
}

static void event_chain(int count)
{
    auto events = many_events(count);
    auto all = many_streams(count);
    for (int i = 0; i < count; i++) {
        MUST(cudaStreamWaitEvent(all[i], events[i ? i - 1 : 0]));
        nothing<<<1, 1, 0, all[i]>>>();
        MUST(cudaEventRecord(events[i], all[i]));
    }
    for (cudaEvent_t event : events)
        MUST(cudaEventDestroy(event));
}

static void events_of_a_context(int count)
{
    CUcontext context;
    DRIVER(cuCtxGetCurrent(&context));
    auto events = many_events(count);
    auto all = many_streams(count);
    for (int i = 0; i < count; i++) {
        nothing<<<1, 1, 0, all[i]>>>();
        DRIVER(cuCtxRecordEvent(context, events[i]));
    }
}

static void fork_and_join(cudaStream_t origin, int count)
{
    auto events = many_events(count + 1);
    auto all = many_streams(count);
    nothing<<<1, 1, 0, origin>>>();
    MUST(cudaEventRecord(events[count], origin));
    for (int i = 0; i < count; i++) {
        MUST(cudaStreamWaitEvent(all[i], events[count]));
        nothing<<<1, 1, 0, all[i]>>>();
        MUST(cudaEventRecord(events[i], all[i]));
    }
    for (int i = 0; i < count; i++)
        MUST(cudaStreamWaitEvent(origin, events[i]));
    nothing<<<1, 1, 0, origin>>>();
}

static void event_fan(int count)
{
    fork_and_join(many_streams(1)[0], count);
}

/* Graphs. */

static void capture_fan(int count)
{
    cudaStream_t origin = many_streams(1)[0];
    cudaGraph_t graph;
    MUST(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    fork_and_join(origin, count);
    MUST(cudaStreamEndCapture(origin, &graph));
    run(graph);
}

static void captures(int count)
{
    auto all = many_streams(count);
    for (cudaStream_t stream : all) {
        MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        nothing<<<1, 1, 0, stream>>>();
    }
    auto end = [next = all.begin()](cudaGraph_t *graph) mutable {
        return cudaStreamEndCapture(*next++, graph);
    };
    for (cudaGraph_t graph : many<cudaGraph_t>(count, end)) {
        MUST(cudaGraphExecDestroy(run(graph)));
        MUST(cudaGraphDestroy(graph));
    }
}

static void edges(int count)
{
    cudaGraph_t graph = new_graph();
    auto ends = many_nodes(2, graph), nodes = many_nodes(count, graph);
    for (cudaGraphNode_t &node : nodes) {
        MUST(cudaGraphAddDependencies(graph, &ends[0], &node, nullptr, 1));
        MUST(cudaGraphAddDependencies(graph, &node, &ends[1], nullptr, 1));
        size_t length;
        MUST(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &length));
    }
    for (cudaGraphNode_t &node : nodes) {
        MUST(cudaGraphRemoveDependencies(graph, &ends[0], &node, nullptr, 1));
        MUST(cudaGraphDestroyNode(node));
    }
}

static void node_updates(int count)
{
    cudaGraph_t graph = new_graph(), clone;
    auto nodes = many_nodes(count, graph);
    cudaGraphExec_t exec = run(graph);
    MUST(cudaGraphClone(&clone, graph));
    for (cudaGraphNode_t node : nodes) {
        cudaKernelNodeParams kernel;
        MUST(cudaGraphKernelNodeGetParams(node, &kernel));
        MUST(cudaGraphExecKernelNodeSetParams(exec, node, &kernel));
        MUST(cudaGraphNodeFindInClone(&node, node, clone));
    }
    cudaGraphExecUpdateResultInfo report;
    MUST(cudaGraphExecUpdate(exec, clone, &report));
}

static void child_updates(int count)
{
    cudaGraph_t graph = new_graph(), child = new_graph();
    many_nodes(1, child);
    auto nodes = many<cudaGraphNode_t>(count, [&](cudaGraphNode_t *node) {
        return cudaGraphAddChildGraphNode(node, graph, nullptr, 0, child);
    });
    cudaGraphExec_t exec = run(graph);
    for (cudaGraphNode_t node : nodes) {
        cudaGraph_t body;
        size_t one = 1;
        MUST(cudaGraphExecChildGraphNodeSetParams(exec, node, child));
        MUST(cudaGraphChildGraphNodeGetGraph(node, &body));
        MUST(cudaGraphGetNodes(body, &node, &one));
        MUST(cudaGraphNodeSetEnabled(exec, node, 0));
    }
}

static void conditions_and_objects(int count)
{
    cudaGraph_t graph = new_graph();
    for (int i = 0; i < count; i++) {
        cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
        cudaGraphNode_t node;
        cudaUserObject_t object;
        parameters.conditional.size = 1;
        MUST(cudaGraphConditionalHandleCreate(&parameters.conditional.handle, graph));
        MUST(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters));
        MUST(cudaUserObjectCreate(&object, nullptr, free, 1, cudaUserObjectNoDestructorSync));
        MUST(cudaGraphRetainUserObject(graph, object));
    }
    run(graph);
}

static void memory_nodes(int count)
{
    cudaStream_t stream = many_streams(1)[0];
    cudaGraph_t graph;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (void *block :
         many<void *>(count, [&](void **out) { return cudaMallocAsync(out, 256, stream); }))
        MUST(cudaFreeAsync(block, stream));
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphExecDestroy(run(graph)));
    MUST(cudaGraphDestroy(graph));
}

static void launches_of_one_graph(int count)
{
    cudaGraph_t graph = new_graph();
    many_nodes(1, graph);
    cudaGraphExec_t exec = run(graph);
    for (cudaStream_t stream : many_streams(count))
        MUST(cudaGraphLaunch(exec, stream));
}

/* Pools. */

static void queued_frees(int count)
{
    std::vector<void *> blocks(count);
    auto all = many_streams(count / 100 + 1);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < count; i++)
            MUST(cudaMallocAsync(&blocks[i], 256 << i % 3, all[i / 100]));
        for (int i = 0; i < count; i++)
            MUST(cudaFreeAsync(blocks[i], all[i / 100]));
    }
}

static void pools(int count)
{
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned};
    properties.location.type = cudaMemLocationTypeDevice;
    uint64_t threshold = 1;
    auto make = [&](cudaMemPool_t *pool) { return cudaMemPoolCreate(pool, &properties); };
    for (cudaMemPool_t pool : many<cudaMemPool_t>(count, make)) {
        MUST(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
        MUST(cudaDeviceSynchronize());
        MUST(cudaMemPoolDestroy(pool));
    }
}

/* Code. */

static std::string ptx_with_kernels(int count)
{
    std::string ptx = ".version 7.0\n.target sm_75\n.address_size 64\n";
    for (int i = 0; i < count; i++)
        ptx += ".entry k" + std::to_string(i) + "() { ret; }\n";
    return ptx;
}

static void use_function(CUmodule module, int number)
{
    CUfunction function;
    DRIVER(cuModuleGetFunction(&function, module, ("k" + std::to_string(number)).c_str()));
    DRIVER(cuFuncGetModule(&module, function));
    DRIVER(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
}

static void modules(int count)
{
    std::string ptx = ptx_with_kernels(1);
    auto all = many<CUmodule>(count, [&](CUmodule *out) { return cuModuleLoadData(out, &ptx[0]); });
    for (CUmodule module : all) {
        use_function(module, 0);
        DRIVER(cuModuleUnload(module));
    }
}

static void functions(int count)
{
    CUmodule module;
    DRIVER(cuModuleLoadData(&module, ptx_with_kernels(count).c_str()));
    for (int i = 0; i < count; i++)
        use_function(module, i);
    DRIVER(cuModuleUnload(module));
}

static double cpu_ms()
{
    timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * 1e3 + used.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
#define CASE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*body)(int count);
    } cases[] = {
        CASE(streams),
        CASE(streams_awaited),
        CASE(streams_and_legacy),
        CASE(event_chain),
        CASE(events_of_a_context),
        CASE(event_fan),
        CASE(capture_fan),
        CASE(captures),
        CASE(edges),
        CASE(node_updates),
        CASE(child_updates),
        CASE(conditions_and_objects),
        CASE(memory_nodes),
        CASE(launches_of_one_graph),
        CASE(queued_frees),
        CASE(pools),
        CASE(modules),
        CASE(functions),
    };
    for (const auto &each : cases) {
        if (argc != 3) {
            puts(each.name);
        } else if (strcmp(each.name, argv[1]) == 0) {
            nothing<<<1, 1>>>();
            MUST(cudaDeviceSynchronize());
            double start = cpu_ms();
            each.body(atoi(argv[2]));
            MUST(cudaDeviceSynchronize());
            printf("cpu_ms %f\n", cpu_ms() - start);
        }
    }
}
