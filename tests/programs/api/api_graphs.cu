/* Tests the runtime's graphs that are built node by node: each type of node, edges, clones and
 * updates. */
// run:
// run: -- copy_of_freed_memory
// stderr: a memcpy used memory that has been freed
#include <unistd.h>

#include "parts/graphs.cuh"

TEST(edges_decide_the_order)
{
    Managed<int> number(1);
    Graph graph;
    cudaGraphNode_t c = add_digit(graph, number, 3), b = add_digit(graph, number, 2);
    cudaGraphNode_t a = add_digit(graph, number, 1), from[] = {a, b}, to[] = {b, c};
    CUDA_OK(cudaGraphAddDependencies(graph, from, to, nullptr, 2));
    EXPECT_ERROR(cudaGraphAddDependencies(graph, from, to, nullptr, 1), cudaErrorInvalidValue);
    EXPECT_EQ(Exec(graph).digits(number), 123);

    cudaGraphNode_t found[3] = {a, a, a}, ends[3];
    size_t count = 3;
    CUDA_OK(cudaGraphGetRootNodes(graph, found, &count));
    EXPECT(count == 1 && found[0] == a && !found[1] && !found[2]);
    CUDA_OK(cudaGraphNodeGetDependencies(c, found, nullptr, &count));
    EXPECT(count == 1 && found[0] == b);
    CUDA_OK(cudaGraphNodeGetDependentNodes(b, found, nullptr, &count));
    EXPECT(count == 1 && found[0] == c);
    count = 3;
    CUDA_OK(cudaGraphGetEdges(graph, found, ends, nullptr, &count));
    EXPECT_EQ(count, 2u);

    cudaGraphExec_t exec;
    cudaGraphInstantiateParams how = {};
    CUDA_OK(cudaGraphAddDependencies(graph, &c, &a, nullptr, 1));
    EXPECT_ERROR(cudaGraphInstantiateWithParams(&exec, graph, &how), cudaErrorInvalidValue);
    EXPECT(how.result_out == cudaGraphInstantiateInvalidStructure && how.errNode_out);
    CUDA_OK(cudaGraphRemoveDependencies(graph, &a, &b, nullptr, 1));
    EXPECT_ERROR(cudaGraphRemoveDependencies(graph, &a, &b, nullptr, 1), cudaErrorInvalidValue);
    EXPECT_EQ(Exec(graph).digits(number), 231);
    CUDA_OK(cudaGraphDestroyNode(b));
    EXPECT_EQ(Exec(graph).digits(number), 31);
}

TEST(edge_data_is_kept)
{
    Managed<int> number(1);
    Graph graph;
    cudaGraphNode_t a = add_digit(graph, number, 1), b = add_digit(graph, number, 2), from, to;
    cudaGraphEdgeData data = {cudaGraphKernelNodePortLaunchCompletion}, read = {};
    size_t count = 1;
    CUDA_OK(cudaGraphAddDependencies(graph, &a, &b, &data, 1));
    EXPECT_ERROR(cudaGraphGetEdges(graph, &from, &to, nullptr, &count), cudaErrorLossyQuery);
    CUDA_OK(cudaGraphGetEdges(graph, &from, &to, &read, &count));
    EXPECT_EQ(read.from_port, data.from_port);
    EXPECT_ERROR(cudaGraphRemoveDependencies(graph, &a, &b, nullptr, 1), cudaErrorInvalidValue);
}

TEST(bad_nodes_are_refused)
{
    Graph graph, other;
    cudaGraph_t unmade;
    cudaGraphNode_t node, twice[2];
    cudaMemsetParams fill;
    CUDA_OK(cudaGraphAddEmptyNode(&twice[0], graph, nullptr, 0));
    twice[1] = twice[0];
    EXPECT_ERROR(cudaGraphCreate(&unmade, 1), cudaErrorInvalidValue);
    EXPECT_ERROR(cudaGraphAddEmptyNode(&node, graph, twice, 2), cudaErrorInvalidValue);
    EXPECT_ERROR(cudaGraphAddEmptyNode(&node, other, twice, 1), cudaErrorInvalidValue);
    EXPECT_ERROR(cudaGraphAddHostNode(&node, graph, nullptr, 0, nullptr), cudaErrorInvalidValue);
    EXPECT_ERROR(cudaGraphMemsetNodeGetParams(twice[0], &fill), cudaErrorInvalidValue);
    EXPECT_ERROR(cudaGraphLaunch(nullptr, nullptr), cudaErrorInvalidValue);
    EXPECT_EQ(count_nodes(graph), 1u);
}

TEST(kernel_nodes)
{
    Managed<int> number(1);
    Graph graph;
    cudaGraphNode_t first = add_digit(graph, number, 1),
                    second = add_digit(graph, number, 2, first);
    Exec exec(graph);
    Append seven(number, 7), eight(number, 8);
    cudaKernelNodeParams read;
    CUDA_OK(cudaGraphKernelNodeSetParams(first, &seven));
    CUDA_OK(cudaGraphKernelNodeGetParams(first, &read));
    EXPECT(read.func == (void *)append_digit && *(int *)read.kernelParams[1] == 7);
    CUDA_OK(cudaGraphExecKernelNodeSetParams(exec, second, &eight));
    EXPECT_EQ(exec.digits(number), 18);
    EXPECT_EQ(Exec(graph).digits(number), 72);

    unsigned enabled = 1;
    CUDA_OK(cudaGraphNodeSetEnabled(exec, first, 0));
    CUDA_OK(cudaGraphNodeGetEnabled(exec, first, &enabled));
    EXPECT_EQ(enabled, 0u);
    EXPECT_EQ(exec.digits(number), 8);
    EXPECT_ERROR(cudaGraphNodeSetEnabled(exec, add_digit(graph, number, 3), 0),
                 cudaErrorInvalidValue);

    cudaKernelNodeAttrValue value = {}, copied = {};
    value.priority = -1;
    CUDA_OK(cudaGraphKernelNodeSetAttribute(first, cudaKernelNodeAttributePriority, &value));
    CUDA_OK(cudaGraphKernelNodeCopyAttributes(second, first));
    CUDA_OK(cudaGraphKernelNodeGetAttribute(second, cudaKernelNodeAttributePriority, &copied));
    EXPECT_EQ(copied.priority, -1);
    EXPECT_ERROR(cudaGraphKernelNodeGetAttribute(second, (cudaKernelNodeAttrID)99, &copied),
                 cudaErrorInvalidValue);
}

TEST(fill_and_copy_nodes)
{
    Managed<uint16_t> source(8), target(8);
    Graph graph;
    cudaGraphNode_t filler, copier;
    cudaMemsetParams fill = {source, 8, 0x1234, 2, 3, 2}, read;
    cudaMemcpy3DParms copy = {}, copy_read;
    copy.srcPtr = {source, 8, 8, 2};
    copy.dstPtr = {target, 8, 8, 2};
    copy.srcPos.x = 2;
    copy.extent = {6, 2, 1};
    copy.kind = cudaMemcpyDefault;
    CUDA_OK(cudaGraphAddMemsetNode(&filler, graph, nullptr, 0, &fill));
    CUDA_OK(cudaGraphAddMemcpyNode(&copier, graph, &filler, 1, &copy));
    Exec exec(graph);
    exec.run();
    EXPECT_EACH(i, 8, target[i], i % 4 < 2 ? 0x1234 : 0);

    fill.value = 5;
    copy.srcPos.x = 0;
    CUDA_OK(cudaGraphMemcpyNodeGetParams(copier, &copy_read));
    EXPECT(copy_read.srcPos.x == 2 && copy_read.srcPtr.ptr == source);
    CUDA_OK(cudaGraphMemcpyNodeSetParams(copier, &copy));
    CUDA_OK(cudaGraphMemsetNodeSetParams(filler, &fill));
    CUDA_OK(cudaGraphMemsetNodeGetParams(filler, &read));
    EXPECT(read.value == 5 && read.width == 3 && read.elementSize == 2);
    Exec(graph).run();
    EXPECT_EACH(i, 8, target[i], i % 4 < 3 ? 5 : 0);

    CUDA_OK(cudaGraphExecMemsetNodeSetParams(exec, filler, &fill));
    exec.run();
    EXPECT_EACH(i, 8, target[i], i % 4 < 2 ? 5 : 0);
    fill.width = 2;
    copy.extent.height = 1;
    EXPECT_ERROR(cudaGraphExecMemsetNodeSetParams(exec, filler, &fill), cudaErrorInvalidValue);
    EXPECT_ERROR(cudaGraphExecMemcpyNodeSetParams(exec, copier, &copy), cudaErrorInvalidValue);
    fill.elementSize = 3;
    EXPECT_ERROR(cudaGraphMemsetNodeSetParams(filler, &fill), cudaErrorInvalidValue);
}

__device__ int relay[2];

TEST(linear_and_symbol_copies)
{
    Managed<int> v(9);
    for (int i = 0; i < 3; i++)
        v[i] = i + 1;
    const cudaMemcpyKind any = cudaMemcpyDefault;
    Graph graph;
    cudaGraphNode_t in, out, on;
    CUDA_OK(cudaGraphAddMemcpyNodeToSymbol(&in, graph, nullptr, 0, relay, v, 4, 4, any));
    CUDA_OK(cudaGraphAddMemcpyNodeFromSymbol(&out, graph, &in, 1, v + 3, relay, 4, 4, any));
    CUDA_OK(cudaGraphAddMemcpyNode1D(&on, graph, &out, 1, v + 6, v + 3, 4, any));
    Exec exec(graph);
    exec.run();
    CUDA_OK(cudaGraphExecMemcpyNodeSetParamsToSymbol(exec, in, relay, v + 1, 4, 0, any));
    CUDA_OK(cudaGraphExecMemcpyNodeSetParamsFromSymbol(exec, out, v + 4, relay, 4, 0, any));
    CUDA_OK(cudaGraphExecMemcpyNodeSetParams1D(exec, on, v + 7, v + 4, 4, any));
    exec.run();
    CUDA_OK(cudaGraphMemcpyNodeSetParamsToSymbol(in, relay, v + 2, 4, 0, any));
    CUDA_OK(cudaGraphMemcpyNodeSetParamsFromSymbol(out, v + 5, relay, 4, 0, any));
    CUDA_OK(cudaGraphMemcpyNodeSetParams1D(on, v + 8, v + 5, 4, any));
    Exec(graph).run();
    EXPECT_EACH(i, 9, v[i], i % 3 + 1);
    EXPECT_ERROR(cudaGraphMemcpyNodeSetParamsToSymbol(in, relay, v, 8, 4, any),
                 cudaErrorInvalidValue);
}

static void increment(void *count)
{
    ++*(int *)count;
}

TEST(host_and_event_nodes)
{
    int counts[2] = {};
    float milliseconds;
    cudaEvent_t events[2], read;
    for (cudaEvent_t &event : events)
        CUDA_OK(cudaEventCreate(&event));
    Graph graph;
    cudaGraphNode_t host, record, wait;
    cudaHostNodeParams call = {increment, counts};
    CUDA_OK(cudaGraphAddHostNode(&host, graph, nullptr, 0, &call));
    CUDA_OK(cudaGraphAddEventRecordNode(&record, graph, &host, 1, events[0]));
    CUDA_OK(cudaGraphAddEventWaitNode(&wait, graph, &record, 1, events[0]));
    Exec exec(graph);
    exec.run();
    EXPECT_ERROR(cudaEventElapsedTime(&milliseconds, events[0], events[1]),
                 cudaErrorInvalidResourceHandle);

    call.userData = counts + 1;
    CUDA_OK(cudaGraphExecHostNodeSetParams(exec, host, &call));
    CUDA_OK(cudaGraphExecEventRecordNodeSetEvent(exec, record, events[1]));
    CUDA_OK(cudaGraphExecEventWaitNodeSetEvent(exec, wait, events[1]));
    exec.run();
    EXPECT(counts[0] == 1 && counts[1] == 1);
    CUDA_OK(cudaEventElapsedTime(&milliseconds, events[0], events[1]));

    CUDA_OK(cudaGraphHostNodeSetParams(host, &call));
    CUDA_OK(cudaGraphHostNodeGetParams(host, &call));
    EXPECT(call.fn == increment && call.userData == counts + 1);
    CUDA_OK(cudaGraphEventRecordNodeSetEvent(record, events[1]));
    CUDA_OK(cudaGraphEventRecordNodeGetEvent(record, &read));
    EXPECT(read == events[1]);
    CUDA_OK(cudaGraphEventWaitNodeSetEvent(wait, events[1]));
    CUDA_OK(cudaGraphEventWaitNodeGetEvent(wait, &read));
    EXPECT(read == events[1]);
    EXPECT_ERROR(cudaGraphEventWaitNodeGetEvent(record, &read), cudaErrorInvalidValue);
}

TEST(children_and_clones_are_copies)
{
    Managed<int> number(1);
    Graph parent, child, replacement;
    cudaGraphNode_t first = add_digit(parent, number, 1), nested, found;
    add_digit(child, number, 2);
    add_digit(replacement, number, 5);
    CUDA_OK(cudaGraphAddChildGraphNode(&nested, parent, &first, 1, child));
    add_digit(child, number, 9);
    Exec exec(parent);
    EXPECT_EQ(exec.digits(number), 12);
    CUDA_OK(cudaGraphExecChildGraphNodeSetParams(exec, nested, replacement));
    EXPECT_EQ(exec.digits(number), 15);
    EXPECT(cudaGraphExecChildGraphNodeSetParams(exec, nested, child) != cudaSuccess);
    cudaGetLastError();

    cudaGraph_t clone, embedded;
    CUDA_OK(cudaGraphClone(&clone, parent));
    CUDA_OK(cudaGraphNodeFindInClone(&found, nested, clone));
    EXPECT_ERROR(cudaGraphNodeFindInClone(&found, nested, child), cudaErrorInvalidValue);
    CUDA_OK(cudaGraphChildGraphNodeGetGraph(found, &embedded));
    size_t one = 1;
    CUDA_OK(cudaGraphGetNodes(embedded, &found, &one));
    add_digit(embedded, number, 3, found);
    EXPECT_EQ(Exec(clone).digits(number), 123);
    EXPECT_EQ(Exec(parent).digits(number), 12);
    CUDA_OK(cudaGraphDestroy(clone));
}

TEST(nodes_of_any_kind)
{
    Managed<int> number(1);
    Graph graph;
    cudaGraphNode_t node;
    cudaGraphNodeType type;
    cudaGraphNodeParams any = {cudaGraphNodeTypeMemset};
    any.memset = {number, 0, 4, 4, 1, 1};
    CUDA_OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &any));
    CUDA_OK(cudaGraphNodeGetType(node, &type));
    EXPECT_EQ(type, cudaGraphNodeTypeMemset);
    any.memset.value = 5;
    CUDA_OK(cudaGraphNodeSetParams(node, &any));
    Exec exec(graph);
    EXPECT_EQ(exec.digits(number), 5);
    any.memset.value = 6;
    CUDA_OK(cudaGraphExecNodeSetParams(exec, node, &any));
    EXPECT_EQ(exec.digits(number), 6);
    cudaGraphNodeParams empty = {cudaGraphNodeTypeEmpty};
    EXPECT_ERROR(cudaGraphNodeSetParams(node, &empty), cudaErrorInvalidValue);
}

TEST(updates_pair_nodes_by_their_edges)
{
    Managed<int> number(1);
    Graph original, reversed, unlinked, other_kind;
    cudaGraphNode_t first = add_digit(original, number, 1), empty;
    add_digit(original, number, 2, first);
    cudaGraphNode_t last = add_digit(reversed, number, 4), before = add_digit(reversed, number, 3);
    CUDA_OK(cudaGraphAddDependencies(reversed, &before, &last, nullptr, 1));
    Exec exec(original);
    cudaGraphExecUpdateResultInfo report;
    CUDA_OK(cudaGraphExecUpdate(exec, reversed, &report));
    EXPECT_EQ(exec.digits(number), 34);

    add_digit(unlinked, number, 5);
    add_digit(unlinked, number, 6);
    EXPECT_ERROR(cudaGraphExecUpdate(exec, unlinked, &report), cudaErrorGraphExecUpdateFailure);
    EXPECT_EQ(report.result, cudaGraphExecUpdateErrorTopologyChanged);
    CUDA_OK(cudaGraphAddEmptyNode(&empty, other_kind, nullptr, 0));
    add_digit(other_kind, number, 7, empty);
    EXPECT_ERROR(cudaGraphExecUpdate(exec, other_kind, &report), cudaErrorGraphExecUpdateFailure);
    EXPECT(report.result == cudaGraphExecUpdateErrorNodeTypeChanged && report.errorNode == empty);
    CUDA_OK(cudaGraphNodeSetEnabled(exec, first, 0));
    EXPECT_EQ(exec.digits(number), 4);
}

/* Waits for the count to become 1, since a GPU's driver runs the destructors of user objects on
 * another thread. */
static bool becomes_one(volatile int *count)
{
    for (int tries = 0; tries < 1000 && !*count; tries++)
        usleep(1000);
    return *count == 1;
}

TEST(user_objects_outlive_their_graphs)
{
    int destroyed = 0;
    cudaUserObject_t object;
    cudaGraph_t graph;
    EXPECT_ERROR(cudaUserObjectCreate(&object, &destroyed, increment, 1, 0), cudaErrorInvalidValue);
    CUDA_OK(
        cudaUserObjectCreate(&object, &destroyed, increment, 1, cudaUserObjectNoDestructorSync));
    CUDA_OK(cudaUserObjectRetain(object, 2));
    CUDA_OK(cudaUserObjectRelease(object, 2));
    CUDA_OK(cudaGraphCreate(&graph, 0));
    CUDA_OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    CUDA_OK(cudaGraphRetainUserObject(graph, object, 1, 0));
    CUDA_OK(cudaGraphReleaseUserObject(graph, object, 1));
    {
        Exec exec(graph);
        CUDA_OK(cudaGraphDestroy(graph));
        EXPECT_EQ(destroyed, 0);
    }
    EXPECT(becomes_one(&destroyed));
}

TEST(dot_names_kernels_and_edges)
{
    Managed<int> number(1);
    Graph graph;
    add_digit(graph, number, 2, add_digit(graph, number, 1));
    char path[] = "/tmp/graph-XXXXXX", text[8192] = "";
    int file = mkstemp(path);
    CUDA_OK(cudaGraphDebugDotPrint(graph, path, cudaGraphDebugDotFlagsVerbose));
    EXPECT(read(file, text, sizeof text - 1) > 0);
    EXPECT(strstr(text, "digraph") && strstr(text, "append_digit") && strstr(text, " -> "));
    EXPECT_ERROR(cudaGraphDebugDotPrint(graph, "/dev/null/graph", 0), cudaErrorOperatingSystem);
    close(file);
    unlink(path);
}

/* Conditional nodes. */

__global__ void set_condition(cudaGraphConditionalHandle condition, const int *value)
{
    cudaGraphSetConditional(condition, *value);
}

__global__ void continue_below(cudaGraphConditionalHandle condition, const int *number, int limit)
{
    cudaGraphSetConditional(condition, *number < limit);
}

static cudaGraph_t *add_conditional(cudaGraph_t graph, cudaGraphNode_t after,
                                    cudaGraphConditionalHandle condition,
                                    cudaGraphConditionalNodeType type, unsigned size)
{
    cudaGraphNode_t node;
    cudaGraphNodeParams any = {cudaGraphNodeTypeConditional};
    any.conditional = {condition, type, size};
    CUDA_OK(cudaGraphAddNode(&node, graph, &after, nullptr, after ? 1 : 0, &any));
    return any.conditional.phGraph_out;
}

/* Body i of the node appends the digit i + 1 to a number. Returns the digits that the condition's
 * values 0 to 3 append. */
static int choices(cudaGraphConditionalNodeType type, unsigned size)
{
    Managed<int> number(1), value(1);
    Graph graph;
    cudaGraphConditionalHandle condition;
    cudaGraphNode_t setter;
    CUDA_OK(cudaGraphConditionalHandleCreate(&condition, graph));
    void *arguments[] = {&condition, &value.data};
    cudaKernelNodeParams kernel = {(void *)set_condition, 1, 1, 0, arguments};
    CUDA_OK(cudaGraphAddKernelNode(&setter, graph, nullptr, 0, &kernel));
    cudaGraph_t *bodies = add_conditional(graph, setter, condition, type, size);
    for (unsigned i = 0; i < size; i++)
        add_digit(bodies[i], number, i + 1);
    Exec exec(graph);
    for (; value[0] < 4; value[0]++)
        exec.run();
    return number[0];
}

TEST(if_and_switch)
{
    EXPECT_EQ(choices(cudaGraphCondTypeIf, 1), 111);
    EXPECT_EQ(choices(cudaGraphCondTypeIf, 2), 2111);
    EXPECT_EQ(choices(cudaGraphCondTypeSwitch, 3), 123);
}

TEST(loop_with_a_captured_body)
{
    Managed<int> number(1);
    Stream stream;
    Graph graph;
    cudaGraphConditionalHandle condition;
    cudaGraphExec_t unmade;
    cudaGraphInstantiateParams how = {};
    CUDA_OK(cudaGraphConditionalHandleCreate(&condition, graph, 1, cudaGraphCondAssignDefault));
    EXPECT_ERROR(cudaGraphInstantiateWithParams(&unmade, graph, &how), cudaErrorInvalidValue);
    EXPECT_EQ(how.result_out, cudaGraphInstantiateConditionalHandleUnused);

    cudaGraph_t body = *add_conditional(graph, nullptr, condition, cudaGraphCondTypeWhile, 1),
                clone;
    CUDA_OK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                          cudaStreamCaptureModeGlobal));
    append_digit<<<1, 1, 0, stream>>>(number, 7);
    continue_below<<<1, 1, 0, stream>>>(condition, number, 1000);
    CUDA_OK(cudaStreamEndCapture(stream, nullptr));
    Exec exec(graph);
    EXPECT_EQ(exec.digits(number), 7777);
    EXPECT_EQ(exec.digits(number), 7777);
    EXPECT_ERROR(cudaGraphClone(&clone, graph), cudaErrorNotSupported);
}

/* A graph's copy of freed memory is undefined on a GPU. Here it must not crash the process. */
SCENARIO(copy_of_freed_memory)
{
    void *memory;
    static char host[4 << 20];
    Graph graph;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;
    CUDA_OK(cudaMalloc(&memory, sizeof host));
    CUDA_OK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, host, memory, sizeof host,
                                     cudaMemcpyDefault));
    CUDA_OK(cudaGraphInstantiate(&exec, graph));
    CUDA_OK(cudaFree(memory));
    CUDA_OK(cudaGraphLaunch(exec, nullptr));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    CUDA_OK(cudaDeviceReset());
}

TEST(edges_and_copies_are_found_after_changes)
{
    Managed<int> number(1);
    Graph graph, child;
    cudaGraphNode_t first = add_digit(graph, number, 1),
                    second = add_digit(graph, number, 2, first);
    cudaGraphNode_t inner = add_digit(child, number, 4), found;
    EXPECT_ERROR(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1),
                 cudaErrorInvalidValue);
    cudaGraphNode_t third = add_digit(graph, number, 3, second);
    CUDA_OK(cudaGraphRemoveDependencies(graph, &second, &third, nullptr, 1));
    EXPECT_ERROR(cudaGraphRemoveDependencies(graph, &second, &third, nullptr, 1),
                 cudaErrorInvalidValue);
    CUDA_OK(cudaGraphAddDependencies(graph, &third, &first, nullptr, 1));
    EXPECT_EQ(Exec(graph).digits(number), 312);
    EXPECT_EQ(ASK(size_t, cudaGraphGetRootNodes(graph, nullptr, &out)), 1u);
    EXPECT_EQ(ASK(size_t, cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &out)), 2u);

    cudaGraph_t clone = ASK(cudaGraph_t, cudaGraphClone(&out, graph));
    CUDA_OK(
        cudaGraphDestroyNode(ASK(cudaGraphNode_t, cudaGraphNodeFindInClone(&out, first, clone))));
    EXPECT_ERROR(cudaGraphNodeFindInClone(&found, first, clone), cudaErrorInvalidValue);
    CUDA_OK(cudaGraphAddChildGraphNode(&found, clone, nullptr, 0, child));
    CUDA_OK(cudaGraphNodeFindInClone(&inner, inner, clone));
    EXPECT_EQ(Exec(clone).digits(number), 234);
    CUDA_OK(cudaGraphDestroyNode(found));
    CUDA_OK(cudaGraphDestroy(clone));
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
