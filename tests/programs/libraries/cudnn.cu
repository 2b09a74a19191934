/* Tests cuDNN against plain loops and finite differences. This file has handles, descriptors,
 * errors and workspaces; parts/cudnn/ has the operations. */
// build: -x c++ -lcudnn
// run: --
// run: --check --streams late -- all_in_managed_memory
// run: -- a_short_buffer_is_a_fault
// stderr: cudnnScaleTensor: writes 192 bytes at .*, which is not within one allocation
// run: -- paged_attention_is_refused
// status: 99
// stderr: graph API with CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_KDESC is not supp
// run: -- the_gradient_of_a_sink_is_refused
// status: 99
// stderr: computes the gradient of an attention sink is not supp
// run: -- later_features_are_refused
// status: 99
// stderr: cudnnBackendCreateDescriptor with descriptor type 63 is not supp
// stderr: graph API with attribute 4000 is not supp
// run: -- sequence_lengths_outside_attention_are_refused
// status: 99
// stderr: sizes are overridden in a graph that is not attention
// run: -- a_sequence_longer_than_its_tensor
// stderr: sequence 1 has length 6, but room for only 5
// run: -- a_network_too_deep_for_us
// status: 99
// stderr: a recurrent network wider than .* is not supported
// run: -- a_tensor_in_host_memory
// stderr: cudnnSetTensor: writes 8 bytes at .*, which is not device memory
// run: -- a_workspace_in_host_memory
// stderr: cudnnConvolutionForward: writes .* bytes at .*, which is not device memory
// run: -- a_factor_in_device_memory
// status: -11
// stderr: host code (reads|writes) device memory
// run: -- short_workspaces
// run: --check -- short_workspaces
// status: 99
// stderr: cudnnConvolutionForward uses a workspace of
// stderr: cudnnDropoutForward uses a workspace of
// stderr: cudnnBackendExecute uses a workspace of
#include <dirent.h>

#include "parts/cudnn/attention.cuh"
#include "parts/cudnn/graph.cuh"
#include "parts/cudnn/layers.cuh"
#include "parts/cudnn/sequences.cuh"

TEST(bad_arguments_leave_the_output_alone)
{
    Tensor x({1, 3, 5, 5}), w({2, 3, 3, 3}), y({1, 2, 5, 5}), kept(y.dims), small({1, 2, 4, 5});
    kept.assign(y);
    Convolution c({}, w), grouped({}, w, 2);
    auto convolve = [&](cudnnHandle_t library, const Convolution &how, const void *alpha,
                        cudnnTensorDescriptor_t output) {
        return cudnnConvolutionForward(library, alpha, DESCRIBED(x), how.filter, w.data, how.desc,
                                       CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, NULL, 0, &zero,
                                       output, y.data);
    };
    BAD(convolve(NULL, c, &one, y.desc));
    BAD(convolve(handle, c, NULL, y.desc));
    BAD(convolve(handle, c, &one, small.desc));
    BAD(convolve(handle, c, &one, (cudnnTensorDescriptor_t)c.filter));
    BAD(convolve(handle, grouped, &one, y.desc));
    BAD(cudnnAddTensor(handle, &one, DESCRIBED(small), &one, DESCRIBED(y)));
    BAD(cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_FAST, cudnnSoftmaxMode_t(2), &one,
                            DESCRIBED(kept), &zero, DESCRIBED(y)));
    BAD(cudnnSetTensor4dDescriptor(y.desc, CUDNN_TENSOR_NCHW, y.type, 1, 0, 1, 1));
    BAD(cudnnSetTensor4dDescriptorEx(y.desc, y.type, 1, 1, 1, 2, 2, 2, 2, 0));
    EXPECT_TENSOR(y, kept[i]);

    char message[200];
    cudnnGetLastErrorString(message, sizeof message);
    EXPECT(strstr(message, cudnnGetErrorString(CUDNN_STATUS_BAD_PARAM)));
    cudnnGetLastErrorString(message, sizeof message);
    EXPECT(!*message);
}

TEST(descriptors_give_back_their_settings)
{
    Tensor t({2, 3, 4, 5});
    Index dims, strides;
    cudnnDataType_t type;
    size_t size;
    int minor;
    DNN_OK(cudnnSetTensor4dDescriptor(t.desc, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 2, 3, 4, 5));
    DNN_OK(cudnnGetTensor4dDescriptor(t.desc, &type, &dims.n, &dims.c, &dims.h, &dims.w, &strides.n,
                                      &strides.c, &strides.h, &strides.w));
    DNN_OK(cudnnGetTensorSizeInBytes(t.desc, &size));
    EXPECT(type == CUDNN_DATA_HALF && dims.c == 3 && dims.w == 5 && size == 240);
    EXPECT(strides.n == 60 && strides.c == 1 && strides.h == 15 && strides.w == 3);
    DNN_OK(cudnnGetProperty(MINOR_VERSION, &minor));
    EXPECT_EQ(cudnnGetVersion() / 100, 900u + minor);
}

TEST(a_captured_call_keeps_its_arguments)
{
    Tensor x({1, 2, 3, 4}), y(x.dims), old(x.dims);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    double alpha = 3;
    old.assign(y);
    DNN_OK(cudnnSetStream(handle, cudaStreamPerThread));
    CUDA_OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    DNN_OK(cudnnAddTensor(handle, &alpha, DESCRIBED(x), &one, DESCRIBED(y)));
    CUDA_OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    DNN_OK(cudnnSetStream(handle, NULL));
    DNN_OK(cudnnSetTensor4dDescriptor(x.desc, CUDNN_TENSOR_NCHW, x.type, 1, 1, 1, 1));
    alpha = 0;
    CUDA_OK(cudaGraphInstantiate(&executable, graph));
    CUDA_OK(cudaGraphLaunch(executable, 0));
    CUDA_OK(cudaGraphLaunch(executable, 0));
    EXPECT_TENSOR(y, old[i] + 6 * x[i]);
    CUDA_OK(cudaGraphExecDestroy(executable));
    CUDA_OK(cudaGraphDestroy(graph));
}

/* A thread that OpenMP started would have this program's name, unlike those of accel-run. */
TEST(a_convolution_starts_no_threads_of_its_own)
{
    Tensor x({4, 16, 16, 16}, NCHW, CUDNN_DATA_FLOAT), w({16, 16, 3, 3}, NCHW, x.type),
        y(x.dims, NCHW, x.type);
    Convolution c({}, w);
    const float alpha = 1, beta = 0;
    DNN_OK(cudnnConvolutionForward(handle, &alpha, DESCRIBED(x), c.filter, w.data, c.desc,
                                   CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, NULL, 0, &beta,
                                   DESCRIBED(y)));
    CUDA_OK(cudaDeviceSynchronize());
    int namesakes = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (dirent *task; (task = readdir(tasks));) {
        char path[300], name[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        if (FILE *file = task->d_name[0] == '.' ? NULL : fopen(path, "r")) {
            namesakes += fgets(name, sizeof name, file) && !strncmp(name, "cudnn", 5);
            fclose(file);
        }
    }
    closedir(tasks);
    EXPECT_EQ(namesakes, 1);
}

TEST(destroying_a_handle_waits_for_the_device)
{
    cudnnHandle_t own;
    Tensor x({1, 1, 1, 1});
    DNN_OK(cudnnCreate(&own));
    double *value;
    CUDA_OK(cudaMallocManaged(&value, sizeof *value));
    DNN_OK(cudnnSetTensor(own, x.desc, value, &one));
    DNN_OK(cudnnDestroy(own));
    EXPECT_EQ(*value, one);
    CUDA_OK(cudaFree(value));
}

SCENARIO(a_short_buffer_is_a_fault)
{
    Tensor *large = new Tensor({1, 2, 3, 4}), *small = new Tensor({1, 1, 1, 4});
    DNN_OK(cudnnScaleTensor(handle, large->desc, small->data, &one));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

/* NVIDIA's library gives these statuses with no GPU. */
TEST(descriptors_keep_cudnns_limits)
{
    DESCRIPTOR(Tensor, t);
    DESCRIPTOR(Convolution, c);
    const int dims[] = {2, 3, 4, 5}, zeros[] = {0, 0, 1, 0};
    BAD(cudnnSetTensorNdDescriptor(t, CUDNN_DATA_FLOAT, 4, dims, zeros));
    BAD(cudnnSetTensorNdDescriptor(t, CUDNN_DATA_FLOAT, 1, dims, zeros + 2));
    BAD(cudnnSetConvolution2dDescriptor(c, 0, 0, 1, 1, 1, 1, CUDNN_CONVOLUTION,
                                        CUDNN_DATA_BFLOAT16));
    DNN_OK(cudnnSetTensor4dDescriptor(t, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2047, 1024, 32, 32));
    EXPECT_EQ(
        cudnnSetTensor4dDescriptor(t, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2048, 1024, 32, 32),
        CUDNN_STATUS_NOT_SUPPORTED);
}

struct SmallConvolution {
    Tensor x{{1, 3, 5, 5}}, w{{2, 3, 3, 3}}, y{{1, 2, 5, 5}};
    Convolution c{{}, w};

    cudnnStatus_t ask(cudnnConvolutionFwdAlgo_t algorithm, size_t *size) const
    {
        return cudnnGetConvolutionForwardWorkspaceSize(handle, x.desc, c.filter, c.desc, y.desc,
                                                       algorithm, size);
    }
    cudnnStatus_t run(void *lent, size_t size) const
    {
        return cudnnConvolutionForward(handle, &one, DESCRIBED(x), c.filter, w.data, c.desc,
                                       CUDNN_CONVOLUTION_FWD_ALGO_GEMM, lent, size, &zero,
                                       DESCRIBED(y));
    }
};

TEST(only_algorithms_that_can_run_are_offered)
{
    const SmallConvolution s;
    cudnnConvolutionFwdAlgoPerf_t found[CUDNN_CONVOLUTION_FWD_ALGO_COUNT];
    int count;
    size_t size;
    EXPECT_EQ(s.ask(CUDNN_CONVOLUTION_FWD_ALGO_DIRECT, &size), CUDNN_STATUS_NOT_SUPPORTED);
    DNN_OK(cudnnFindConvolutionForwardAlgorithmEx(
        handle, DESCRIBED(s.x), s.c.filter, s.w.data, s.c.desc, DESCRIBED(s.y),
        CUDNN_CONVOLUTION_FWD_ALGO_COUNT, &count, found, NULL, 0));
    EXPECT(found[0].algo == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM && !found[0].memory);
    EXPECT_EACH(i, count, found[i].status == CUDNN_STATUS_SUCCESS, i == 0);
}

/* Makes calls with buffers that are `missing` bytes shorter than their size queries ask for. */
static void use_workspaces(size_t missing)
{
    const SmallConvolution s;
    size_t size;
    DNN_OK(s.ask(CUDNN_CONVOLUTION_FWD_ALGO_GEMM, &size));
    BAD(s.run(workspace, size - 1));
    BAD(s.run(NULL, size));
    DNN_OK(s.run(DeviceBuffer(size - missing), size));

    const Tensor x({1, 3, 9, 9}), y(x.dims);
    DESCRIPTOR(Dropout, dropout);
    DNN_OK(cudnnSetDropoutDescriptor(dropout, handle, 0.5f, workspace, ROOM, 7));
    DNN_OK(cudnnDropoutGetReserveSpaceSize(x.desc, &size));
    BAD(cudnnDropoutForward(handle, dropout, DESCRIBED(x), DESCRIBED(y), reserve_space, size - 1));
    DNN_OK(cudnnDropoutForward(handle, dropout, DESCRIBED(x), DESCRIBED(y),
                               DeviceBuffer(size - missing), size));

    const Node plan = plan_of({pointwise(CUDNN_POINTWISE_NEG)
                                   .link(OF(POINTWISE_XDESC), node_of(x))
                                   .link(OF(POINTWISE_YDESC), node_of(y))
                                   .done()
                                   .desc});
    int64_t bytes, count;
    DNN_OK(cudnnBackendGetAttribute(plan.desc, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                    CUDNN_TYPE_INT64, 1, &count, &bytes));
    DNN_OK(execute(plan, {x.data, y.data}, DeviceBuffer(bytes - missing)));
    EXPECT_TENSOR(y, -x[i]);
}

TEST(workspaces_of_the_size_asked_for)
{
    use_workspaces(0);
}

SCENARIO(short_workspaces)
{
    use_workspaces(1);
}

SCENARIO(a_network_too_deep_for_us)
{
    DESCRIPTOR(RNN, network);
    EXPECT_EQ(cudnnSetRNNDescriptor_v8(network, CUDNN_RNN_ALGO_STANDARD, CUDNN_LSTM,
                                       CUDNN_RNN_DOUBLE_BIAS, CUDNN_UNIDIRECTIONAL,
                                       CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT,
                                       CUDNN_DEFAULT_MATH, 8, 8, 8, 2000, NULL, 0),
              CUDNN_STATUS_NOT_SUPPORTED);
}

SCENARIO(a_tensor_in_host_memory)
{
    double value = 7;
    DNN_OK(cudnnSetTensor(handle, (new Tensor({1, 1, 1, 1}))->desc, &value, &one));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(value, 7.0);
}

SCENARIO(a_workspace_in_host_memory)
{
    static char on_host[ROOM];
    DNN_OK((new SmallConvolution)->run(on_host, ROOM));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

SCENARIO(a_factor_in_device_memory)
{
    Tensor x({1, 1, 1, 1});
    leave_no_core();
    cudnnScaleTensor(handle, DESCRIBED(x), x.data);
}

int main(int argc, char **argv)
{
    srand48(atoi(getenv("TEST_SEED") ?: "1"));
    DNN_OK(cudnnCreate(&handle));
    const DeviceBuffer first(ROOM), second(ROOM);
    workspace = first, reserve_space = second;
    int status = run_tests(argc, argv);
    return cudnnDestroy(handle) ? EXIT_FAILURE : status;
}
