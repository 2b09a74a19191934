/* Tests of cuDNN's convolutions, against plain loops. Part of cudnn.cu. */
#pragma once

#include "tensors.cuh"

struct Geometry {
    int pads[2] = {1, 1}, strides[2] = {1, 1}, dilations[2] = {1, 1};
    bool flipped = false;
};

/* Calls `visit` with the elements of x, w and y in each product of a convolution. */
template <typename Visit>
void each_product(const Geometry &g, const Tensor &x, const Tensor &w, const Tensor &y, Visit visit)
{
    int per_group = y.dims.c / (x.dims.c / w.dims.c), taps = w.count() / w.dims.n;
    for (int i = 0; i < y.count(); i++) {
        Index out = y.index(i);
        for (int j = out.c * taps; j < (out.c + 1) * taps; j++) {
            Index tap = w.index(j);
            int row = g.flipped ? w.dims.h - 1 - tap.h : tap.h;
            int column = g.flipped ? w.dims.w - 1 - tap.w : tap.w;
            Index in = {out.n, out.c / per_group * w.dims.c + tap.c,
                        out.h * g.strides[0] + row * g.dilations[0] - g.pads[0],
                        out.w * g.strides[1] + column * g.dilations[1] - g.pads[1]};
            if (in.h >= 0 && in.h < x.dims.h && in.w >= 0 && in.w < x.dims.w)
                visit(x.number(in), j, i);
        }
    }
}

inline void convolve_plainly(const Geometry &g, const Tensor &x, const Tensor &w, Tensor &y)
{
    y.assign(y, 0);
    each_product(g, x, w, y, [&](int a, int b, int c) { y.set(c, y[c] + x[a] * w[b]); });
}

struct Convolution {
    cudnnConvolutionDescriptor_t desc;
    cudnnFilterDescriptor_t filter;

    Convolution(const Geometry &g, const Tensor &w, int groups = 1)
    {
        DNN_OK(cudnnCreateConvolutionDescriptor(&desc));
        DNN_OK(cudnnCreateFilterDescriptor(&filter));
        DNN_OK(cudnnSetConvolutionGroupCount(desc, groups));
        DNN_OK(cudnnSetConvolutionNdDescriptor(
            desc, 2, g.pads, g.strides, g.dilations,
            g.flipped ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION, w.type));
        DNN_OK(cudnnSetFilterNdDescriptor(filter, w.type,
                                          w.strides.c == 1 ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                                          4, &w.dims.n));
    }
    ~Convolution()
    {
        DNN_OK(cudnnDestroyConvolutionDescriptor(desc));
        DNN_OK(cudnnDestroyFilterDescriptor(filter));
    }
};

template <typename T> void try_a_convolution(cudnnDataType_t type)
{
    Geometry g = {
        {draw(0, 3), draw(0, 3)}, {draw(1, 3), draw(1, 2)}, {draw(1, 2), draw(1, 2)}, !draw(0, 2)};
    int groups = draw(1, 3);
    Tensor w({groups * (draw(0, 3) ? draw(1, 3) : 16), draw(0, 3) ? draw(1, 3) : 16, draw(1, 3),
              draw(1, 3)},
             Layout(draw(0, 1)), type);
    Tensor x({draw(1, 2), groups * w.dims.c, draw(5, 7), draw(5, 9)}, Layout(draw(0, 2)), type);
    Convolution c(g, w, groups);
    Index out;
    DNN_OK(cudnnGetConvolution2dForwardOutputDim(c.desc, x.desc, c.filter, &out.n, &out.c, &out.h,
                                                 &out.w));
    Tensor y(out, Layout(draw(0, 2)), type), dy(out, Layout(draw(0, 2)), type);
    Tensor dx(x.dims, Layout(draw(0, 2)), type), dw(w.dims, w.strides.c == 1 ? NHWC : NCHW, type);

    const T alpha = draw(0, 1) ? 1 : -0.5, beta = draw(0, 1) ? 0 : 2;
    Tensor true_y(out), true_dx(x.dims), true_dw(w.dims);
    true_y.assign(y, beta), true_dx.assign(dx, beta), true_dw.assign(dw, beta);
    each_product(g, x, w, y, [&](int a, int b, int c) {
        true_y.set(c, true_y[c] + alpha * x[a] * w[b]);
        true_dx.set(a, true_dx[a] + alpha * dy[c] * w[b]);
        true_dw.set(b, true_dw[b] + alpha * dy[c] * x[a]);
    });
    if (beta == 0)
        y.assign(y, NAN), dx.assign(dx, NAN), dw.assign(dw, NAN);

    cudnnConvolutionFwdAlgoPerf_t best;
    int found;
    DNN_OK(cudnnGetConvolutionForwardAlgorithm_v7(handle, x.desc, c.filter, c.desc, y.desc, 1,
                                                  &found, &best));
    EXPECT(found == 1 && best.status == CUDNN_STATUS_SUCCESS && best.memory <= ROOM);
    DNN_OK(cudnnConvolutionForward(handle, &alpha, DESCRIBED(x), c.filter, w.data, c.desc,
                                   best.algo, workspace, best.memory, &beta, DESCRIBED(y)));
    DNN_OK(cudnnConvolutionBackwardData(handle, &alpha, c.filter, w.data, DESCRIBED(dy), c.desc,
                                        CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, NULL, 0, &beta,
                                        DESCRIBED(dx)));
    DNN_OK(cudnnConvolutionBackwardFilter(handle, &alpha, DESCRIBED(x), DESCRIBED(dy), c.desc,
                                          CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, NULL, 0, &beta,
                                          c.filter, dw.data));
    EXPECT_TENSOR(y, true_y[i]);
    EXPECT_TENSOR(dx, true_dx[i]);
    EXPECT_TENSOR(dw, true_dw[i]);
}

TEST(random_convolutions)
{
    for (int trial = 0; trial < atoi(getenv("TEST_COUNT") ?: "16"); trial++) {
        try_a_convolution<float>(CUDNN_DATA_FLOAT);
        try_a_convolution<double>(CUDNN_DATA_DOUBLE);
    }
}

TEST(convolution_with_bias_and_activation)
{
    Tensor x({2, 3, 5, 4}), w({4, 3, 3, 3}), bias({1, 4, 1, 1}), dbias(bias.dims);
    Tensor y({2, 4, 5, 4}, NHWC), z(y.dims), plain(y.dims);
    Convolution c({}, w);
    DESCRIPTOR(Activation, relu);
    DNN_OK(cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));
    const double alpha = 2, beta = 3;
    DNN_OK(cudnnConvolutionBiasActivationForward(
        handle, &alpha, DESCRIBED(x), c.filter, w.data, c.desc,
        CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, workspace, ROOM, &beta, DESCRIBED(z),
        DESCRIBED(bias), relu, DESCRIBED(y)));
    DNN_OK(cudnnConvolutionBackwardBias(handle, &alpha, DESCRIBED(z), &zero, DESCRIBED(dbias)));
    CUDA_OK(cudaDeviceSynchronize());
    convolve_plainly({}, x, w, plain);
    EXPECT_TENSOR(y, fmax(2 * plain[i] + 3 * z[i] + bias(at), 0));
    EXPECT_TENSOR(dbias, 2 * sum_into(dbias, i, z, [&](Index at) { return z(at); }));
}

TEST(convolution_of_bytes_saturates)
{
    int8_t *bytes;
    const int8_t given[] = {100, 27, -100, -29, 3, 4, /* the filter */ 1, 1};
    CUDA_OK(cudaMallocManaged(&bytes, 16));
    memcpy(bytes, given, sizeof given);
    DESCRIPTOR(Tensor, x);
    DESCRIPTOR(Tensor, y);
    DESCRIPTOR(Filter, w);
    DESCRIPTOR(Convolution, c);
    DNN_OK(cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NHWC, CUDNN_DATA_INT8, 1, 2, 1, 3));
    DNN_OK(cudnnSetTensor4dDescriptor(y, CUDNN_TENSOR_NHWC, CUDNN_DATA_INT8, 1, 1, 1, 3));
    DNN_OK(cudnnSetFilter4dDescriptor(w, CUDNN_DATA_INT8, CUDNN_TENSOR_NHWC, 1, 2, 1, 1));
    DNN_OK(cudnnSetConvolution2dDescriptor(c, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                           CUDNN_DATA_INT32));
    const float alpha = 1.25f, beta = 0;
    DNN_OK(cudnnConvolutionForward(handle, &alpha, x, bytes, w, bytes + 6, c,
                                   CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, workspace,
                                   ROOM, &beta, y, bytes + 8));
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT(bytes[8] == 127 && bytes[9] == -128 && bytes[10] == 9);
    CUDA_OK(cudaFree(bytes));
}
