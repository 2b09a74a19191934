/* Tests of cuDNN's graph API (the cudnnBackend* calls). Part of cudnn.cu. */
#pragma once

#include "convolution.cuh"

struct Node {
    cudnnBackendDescriptor_t desc;

    explicit Node(cudnnBackendDescriptorType_t type)
    {
        DNN_OK(cudnnBackendCreateDescriptor(type, &desc));
    }
    Node(Node &&other) : desc(other.desc)
    {
        other.desc = NULL;
    }
    ~Node()
    {
        if (desc)
            DNN_OK(cudnnBackendDestroyDescriptor(desc));
    }

    template <typename T>
    Node &&set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
               std::initializer_list<T> values)
    {
        DNN_OK(cudnnBackendSetAttribute(desc, name, type, values.size(), values.begin()));
        return (Node &&) * this;
    }
    Node &&set(cudnnBackendAttributeName_t name, std::initializer_list<int64_t> values)
    {
        return set(name, CUDNN_TYPE_INT64, values);
    }
    Node &&link(cudnnBackendAttributeName_t name, const Node &child)
    {
        return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {child.desc});
    }
    Node &&done()
    {
        DNN_OK(cudnnBackendFinalize(desc));
        return (Node &&) * this;
    }
};

#define NODE(type) Node(CUDNN_BACKEND_##type##_DESCRIPTOR)
#define OF(attribute) CUDNN_ATTR_OPERATION_##attribute

enum Place { IN_MEMORY, VIRTUAL, BY_VALUE };

/* A tensor that is passed by value is read by the host. */
struct HostScalar : Tensor {
    HostScalar() : Tensor({1, 1, 1, 1})
    {
        CUDA_OK(cudaFree(data));
        CUDA_OK(cudaMallocManaged(&data, sizeof(double)));
        set(0, 2 * drand48() - 1);
    }
};

/* Describes a tensor to the graph API, with its address as its unique id. */
inline Node node_of(const Tensor &t, Place place = IN_MEMORY)
{
    return NODE(TENSOR)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {t.type})
        .set(CUDNN_ATTR_TENSOR_DIMENSIONS, {t.dims.n, t.dims.c, t.dims.h, t.dims.w})
        .set(CUDNN_ATTR_TENSOR_STRIDES, {t.strides.n, t.strides.c, t.strides.h, t.strides.w})
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {(int64_t)t.data})
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {16})
        .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, {place == VIRTUAL})
        .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, {place == BY_VALUE})
        .done();
}

inline Node pointwise(cudnnPointwiseMode_t mode)
{
    return NODE(OPERATION_POINTWISE)
        .link(OF(POINTWISE_PW_DESCRIPTOR),
              NODE(POINTWISE)
                  .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, {mode})
                  .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_DOUBLE})
                  .done());
}

/* Builds an execution plan. Every intermediate descriptor is destroyed before the plan is used. */
inline Node plan_of(const Node &graph)
{
    Node heuristics =
        NODE(ENGINEHEUR)
            .link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
            .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, {CUDNN_HEUR_MODE_A})
            .done();
    Node config = NODE(ENGINECFG);
    int64_t count = 0;
    DNN_OK(cudnnBackendGetAttribute(heuristics.desc, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                    CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &config.desc));
    EXPECT_EQ(count, 1);
    return NODE(EXECUTION_PLAN).link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config).done();
}

inline Node plan_of(std::initializer_list<cudnnBackendDescriptor_t> operations)
{
    return plan_of(
        NODE(OPERATIONGRAPH)
            .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {handle})
            .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, operations)
            .done());
}

inline cudnnStatus_t execute(const Node &plan, std::initializer_list<void *> data,
                             void *lent = workspace)
{
    Node pack = NODE(VARIANT_PACK)
                    .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, data)
                    .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, data)
                    .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, {lent})
                    .done();
    return cudnnBackendExecute(handle, plan.desc, pack.desc);
}

TEST(a_graph_given_out_of_order)
{
    const cudnnDataType_t type = CUDNN_DATA_FLOAT;
    Tensor x({2, 6, 5, 4}, NHWC, type), w({4, 3, 3, 3}, NHWC, type);
    HostScalar gain;
    Tensor y({2, 4, 3, 4}, NHWC, type), sum(y.dims, NHWC, type), scaled(y.dims, NHWC, type);
    Node settings = NODE(CONVOLUTION)
                        .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {type})
                        .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
                             {CUDNN_CROSS_CORRELATION})
                        .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
                        .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
                        .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {2, 1})
                        .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {0, 2})
                        .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {2, 0})
                        .done();
    Node plan = plan_of({
        pointwise(CUDNN_POINTWISE_TANH_FWD)
            .link(OF(POINTWISE_XDESC), node_of(scaled, VIRTUAL))
            .link(OF(POINTWISE_YDESC), node_of(y))
            .done()
            .desc,
        pointwise(CUDNN_POINTWISE_MUL)
            .link(OF(POINTWISE_XDESC), node_of(sum, VIRTUAL))
            .link(OF(POINTWISE_BDESC), node_of(gain, BY_VALUE))
            .link(OF(POINTWISE_YDESC), node_of(scaled, VIRTUAL))
            .set(OF(POINTWISE_ALPHA2), CUDNN_TYPE_FLOAT, {0.5f})
            .done()
            .desc,
        NODE(OPERATION_CONVOLUTION_FORWARD)
            .link(OF(CONVOLUTION_FORWARD_CONV_DESC), settings)
            .link(OF(CONVOLUTION_FORWARD_X), node_of(x))
            .link(OF(CONVOLUTION_FORWARD_W), node_of(w))
            .link(OF(CONVOLUTION_FORWARD_Y), node_of(sum, VIRTUAL))
            .done()
            .desc,
    });
    BAD(execute(plan, {x.data, gain.data, y.data}));
    DNN_OK(execute(plan, {x.data, w.data, gain.data, y.data}));
    CUDA_OK(cudaDeviceSynchronize());
    convolve_plainly({{0, 2}, {2, 1}}, x, w, sum);
    EXPECT_TENSOR(y, tanh(sum[i] * gain[0] / 2));
}

TEST(a_graph_that_multiplies_and_reduces)
{
    Tensor a({2, 3, 4, 5}, GAPS), b({1, 3, 5, 6}, NHWC), c({2, 3, 4, 6}), sums({2, 1, 4, 1});
    Node plan = plan_of({
        NODE(OPERATION_MATMUL)
            .link(OF(MATMUL_DESC),
                  NODE(MATMUL)
                      .set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {a.type})
                      .done())
            .link(OF(MATMUL_ADESC), node_of(a))
            .link(OF(MATMUL_BDESC), node_of(b))
            .link(OF(MATMUL_CDESC), node_of(c))
            .done()
            .desc,
        NODE(OPERATION_REDUCTION)
            .link(OF(REDUCTION_DESC),
                  NODE(REDUCTION)
                      .set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE,
                           {CUDNN_REDUCE_TENSOR_ADD})
                      .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {a.type})
                      .done())
            .link(OF(REDUCTION_XDESC), node_of(c))
            .link(OF(REDUCTION_YDESC), node_of(sums))
            .done()
            .desc,
    });
    DNN_OK(execute(plan, {a.data, b.data, c.data, sums.data}));
    auto element = [&](Index at) {
        double sum = 0;
        for (int k = 0; k < 5; k++)
            sum += a({at.n, at.c, at.h, k}) * b({0, at.c, k, at.w});
        return sum;
    };
    EXPECT_TENSOR(c, element(at));
    EXPECT_TENSOR(sums, sum_into(sums, i, c, [&](Index at) { return c(at); }));
}

TEST(activations_in_a_graph_and_their_derivatives)
{
    const struct {
        cudnnPointwiseMode_t mode;
        double (*function)(double);
    } cases[] = {
        {CUDNN_POINTWISE_RELU_FWD, [](double x) { return fmax(x, 0); }},
        {CUDNN_POINTWISE_TANH_FWD, [](double x) { return tanh(x); }},
        {CUDNN_POINTWISE_SIGMOID_FWD, [](double x) { return (1 + tanh(x / 2)) / 2; }},
        {CUDNN_POINTWISE_ELU_FWD, [](double x) { return x > 0 ? x : exp(x) - 1; }},
        {CUDNN_POINTWISE_GELU_FWD, [](double x) { return x * (1 + erf(x / sqrt(2))) / 2; }},
        {CUDNN_POINTWISE_SOFTPLUS_FWD, [](double x) { return log(1 + exp(x)); }},
        {CUDNN_POINTWISE_SWISH_FWD, [](double x) { return x / (1 + exp(-x)); }},
        {CUDNN_POINTWISE_GELU_APPROX_TANH_FWD,
         [](double x) { return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * pow(x, 3)))) / 2; }},
    };
    for (auto [mode, function] : cases) {
        Tensor x({1, 2, 3, 4}), y(x.dims), dx(x.dims), dy(x.dims);
        auto derivative =
            cudnnPointwiseMode_t(mode + CUDNN_POINTWISE_RELU_BWD - CUDNN_POINTWISE_RELU_FWD);
        Node forward = plan_of({pointwise(mode)
                                    .link(OF(POINTWISE_XDESC), node_of(x))
                                    .link(OF(POINTWISE_YDESC), node_of(y))
                                    .done()
                                    .desc});
        Node backward = plan_of({pointwise(derivative)
                                     .link(OF(POINTWISE_XDESC), node_of(x))
                                     .link(OF(POINTWISE_DYDESC), node_of(dy))
                                     .link(OF(POINTWISE_DXDESC), node_of(dx))
                                     .done()
                                     .desc});
        DNN_OK(execute(forward, {x.data, y.data}));
        DNN_OK(execute(backward, {x.data, dy.data, dx.data}));
        EXPECT_TENSOR(y, function(x[i]));
        expect_gradient(x, dx, y, dy, [&] { DNN_OK(execute(forward, {x.data, y.data})); });
    }
}

inline void try_normalization(cudnnBackendNormMode_t mode, Index statistics, Index parameters)
{
    Tensor x({3, 2, 4, 5}, NHWC), y(x.dims), dx(x.dims), dy(x.dims);
    HostScalar epsilon;
    Tensor mean(statistics), inverse(statistics), scale(parameters), dscale(parameters);
    epsilon.set(0, 0.01);
    Node forward =
        plan_of({NODE(OPERATION_NORM_FORWARD)
                     .set(OF(NORM_FWD_MODE), CUDNN_TYPE_NORM_MODE, {mode})
                     .set(OF(NORM_FWD_PHASE), CUDNN_TYPE_NORM_FWD_PHASE, {CUDNN_NORM_FWD_TRAINING})
                     .link(OF(NORM_FWD_XDESC), node_of(x))
                     .link(OF(NORM_FWD_YDESC), node_of(y))
                     .link(OF(NORM_FWD_SCALE_DESC), node_of(scale))
                     .link(OF(NORM_FWD_MEAN_DESC), node_of(mean))
                     .link(OF(NORM_FWD_INV_VARIANCE_DESC), node_of(inverse))
                     .link(OF(NORM_FWD_EPSILON_DESC), node_of(epsilon, BY_VALUE))
                     .done()
                     .desc});
    Node backward = plan_of({NODE(OPERATION_NORM_BACKWARD)
                                 .set(OF(NORM_BWD_MODE), CUDNN_TYPE_NORM_MODE, {mode})
                                 .link(OF(NORM_BWD_XDESC), node_of(x))
                                 .link(OF(NORM_BWD_DYDESC), node_of(dy))
                                 .link(OF(NORM_BWD_DXDESC), node_of(dx))
                                 .link(OF(NORM_BWD_SCALE_DESC), node_of(scale))
                                 .link(OF(NORM_BWD_DSCALE_DESC), node_of(dscale))
                                 .link(OF(NORM_BWD_MEAN_DESC), node_of(mean))
                                 .link(OF(NORM_BWD_INV_VARIANCE_DESC), node_of(inverse))
                                 .done()
                                 .desc});
    auto run = [&] {
        DNN_OK(
            execute(forward, {x.data, y.data, scale.data, mean.data, inverse.data, epsilon.data}));
    };
    run();
    DNN_OK(execute(backward,
                   {x.data, dy.data, dx.data, scale.data, dscale.data, mean.data, inverse.data}));
    double count = x.count() / mean.count();
    auto value = [&](Index at) { return mode == CUDNN_RMS_NORM ? 0 : x(at) / count; };
    auto square = [&](Index at) { return pow(x(at) - mean(at), 2) / count; };
    EXPECT_TENSOR(mean, sum_into(mean, i, x, value));
    EXPECT_TENSOR(inverse, 1 / sqrt(sum_into(mean, i, x, square) + 0.01));
    EXPECT_TENSOR(y, (x[i] - mean(at)) * inverse(at) * scale(at));
    expect_gradient(x, dx, y, dy, run);
    expect_gradient(scale, dscale, y, dy, run);
}

TEST(normalization_in_a_graph)
{
    try_normalization(CUDNN_BATCH_NORM, {1, 2, 1, 1}, {1, 2, 1, 1});
    try_normalization(CUDNN_INSTANCE_NORM, {3, 2, 1, 1}, {1, 2, 1, 1});
    try_normalization(CUDNN_LAYER_NORM, {3, 1, 1, 1}, {1, 2, 4, 5});
    try_normalization(CUDNN_RMS_NORM, {3, 2, 4, 1}, {1, 1, 1, 5});
}

TEST(descriptors_of_a_graph_are_checked)
{
    Tensor x({1, 2, 3, 4});
    Node unfinished = NODE(TENSOR), finished = node_of(x),
         operation = pointwise(CUDNN_POINTWISE_ADD);
    int64_t dims[8] = {0}, count;
    BAD(cudnnBackendFinalize(unfinished.desc));
    BAD(cudnnBackendSetAttribute(unfinished.desc, CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_FLOAT, 1,
                                 dims));
    BAD(cudnnBackendSetAttribute(unfinished.desc, CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, 1,
                                 dims));
    BAD(cudnnBackendSetAttribute(operation.desc, OF(POINTWISE_XDESC), CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                 1, &unfinished.desc));
    EXPECT_EQ(cudnnBackendSetAttribute(finished.desc, CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64,
                                       1, dims),
              CUDNN_STATUS_BAD_PARAM);
    BAD(cudnnBackendFinalize(
        operation.link(OF(POINTWISE_XDESC), finished).link(OF(POINTWISE_YDESC), finished).desc));
    DNN_OK(cudnnBackendGetAttribute(finished.desc, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64,
                                    8, &count, dims));
    EXPECT(count == 4 && dims[3] == 4 && dims[4] == 0);
}
