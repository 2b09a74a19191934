/* Tests of cuDNN's CTC loss and recurrent networks. Part of cudnn.cu. */
#pragma once

#include "tensors.cuh"

TEST(ctc_loss_counts_every_alignment)
{
    Tensor x({4, 3, 3, 1}), dx(x.dims), costs({3, 1, 1, 1});
    for (Tensor *t : {&x, &dx})
        DNN_OK(cudnnSetTensorNdDescriptor(t->desc, x.type, 3, &x.dims.n, &x.strides.n));
    const int labels[] = {1, 1, /**/ 2, /**/ 1, 1}, label_lengths[] = {2, 1, 2},
              lengths[] = {4, 3, 2};
    DESCRIPTOR(CTCLoss, ctc);
    DNN_OK(cudnnSetCTCLossDescriptor_v9(ctc, x.type, CUDNN_LOSS_NORMALIZATION_SOFTMAX,
                                        CUDNN_CTC_ZERO_OOB_GRADIENTS, 8));
    auto run = [&](const int *given, void *gradients) {
        return cudnnCTCLoss(handle, DESCRIBED(x), given, label_lengths, lengths, costs.data,
                            dx.desc, gradients, CUDNN_CTC_LOSS_ALGO_DETERMINISTIC, ctc, workspace,
                            ROOM);
    };
    /* `spelling` has the labels as decimal digits. */
    auto cost = [&](int sample, int spelling) {
        double total = 0;
        for (int path = 0; path < pow(3, lengths[sample]); path++) {
            double probability = 1;
            int spelt = 0;
            for (int t = 0, rest = path, last = 0; t < lengths[sample];
                 t++, last = rest % 3, rest /= 3) {
                auto weight = [&](int k) { return exp(x({t, sample, k, 0})); };
                probability *= weight(rest % 3) / (weight(0) + weight(1) + weight(2));
                spelt = rest % 3 && rest % 3 != last ? 10 * spelt + rest % 3 : spelt;
            }
            total += spelt == spelling ? probability : 0;
        }
        return -log(total);
    };
    DNN_OK(run(labels, dx.data));
    EXPECT_TENSOR(costs, cost(i, i == 1 ? 2 : 11)); // the last sample has no valid alignment
    expect_gradient(x, dx, [&] { return cost(0, 11) + cost(1, 2); });
    const int too_large[] = {1, 1, 3, 1, 1};
    BAD(run(too_large, NULL));
}

/* A bidirectional network of two layers, on padded batch-major sequences that are not sorted by
 * length. */
struct Network {
    enum { BATCH = 3, STEPS = 4, WIDTH = 3 };
    const int lengths[BATCH] = {2, 4, 0};
    cudnnRNNDescriptor_t desc;
    cudnnRNNDataDescriptor_t x_desc, y_desc;
    size_t weights_size, reserve_size;
    void *reserve;

    Network(cudnnRNNMode_t cell, cudnnRNNBiasMode_t biases, cudnnRNNInputMode_t input, int output,
            cudnnDropoutDescriptor_t dropout, int layers = 2)
    {
        const cudnnDataType_t type = CUDNN_DATA_DOUBLE;
        const auto layout = CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED;
        double padding = 7;
        size_t workspace_size;
        DNN_OK(cudnnCreateRNNDescriptor(&desc));
        DNN_OK(cudnnCreateRNNDataDescriptor(&x_desc));
        DNN_OK(cudnnCreateRNNDataDescriptor(&y_desc));
        DNN_OK(cudnnSetRNNDescriptor_v8(desc, CUDNN_RNN_ALGO_STANDARD, cell, biases,
                                        CUDNN_BIDIRECTIONAL, input, type, type, CUDNN_DEFAULT_MATH,
                                        WIDTH, WIDTH, output, layers, dropout,
                                        CUDNN_RNN_PADDED_IO_ENABLED));
        DNN_OK(cudnnRNNSetClip_v9(desc, CUDNN_RNN_CLIP_MINMAX, -0.4, 0.5));
        DNN_OK(cudnnSetRNNDataDescriptor(x_desc, type, layout, STEPS, BATCH, WIDTH, lengths, NULL));
        DNN_OK(cudnnSetRNNDataDescriptor(y_desc, type, layout, STEPS, BATCH, 2 * output, lengths,
                                         &padding));
        DNN_OK(cudnnGetRNNWeightSpaceSize(handle, desc, &weights_size));
        DNN_OK(cudnnGetRNNTempSpaceSizes(handle, desc, CUDNN_FWD_MODE_TRAINING, x_desc,
                                         &workspace_size, &reserve_size));
        CUDA_OK(cudaMalloc(&reserve, reserve_size));
    }
    ~Network()
    {
        DNN_OK(cudnnDestroyRNNDescriptor(desc));
        DNN_OK(cudnnDestroyRNNDataDescriptor(x_desc));
        DNN_OK(cudnnDestroyRNNDataDescriptor(y_desc));
        CUDA_OK(cudaFree(reserve));
    }
    Index weights() const
    {
        return {1, 1, 1, int(weights_size / sizeof(double))};
    }
};

TEST(a_clipped_lstm_that_skips_its_input_matrix)
{
    Network net(CUDNN_LSTM, CUDNN_RNN_SINGLE_REC_BIAS, CUDNN_SKIP_INPUT, 3, NULL, 1);
    Tensor x({1, 3, 4, 3}), y({1, 3, 4, 6}), expected(y.dims), w(net.weights());
    DNN_OK(cudnnRNNForward(handle, net.desc, CUDNN_FWD_MODE_INFERENCE, NULL, net.x_desc, x.data,
                           net.y_desc, y.data, NULL, NULL, NULL, NULL, NULL, NULL, net.weights_size,
                           w.data, ROOM, workspace, 0, NULL));
    CUDA_OK(cudaDeviceSynchronize());
    for (int i = 0; i < y.count(); i++)
        expected.set(i, 7);
    auto sigmoid = [](double v) { return 1 / (1 + exp(-v)); };
    for (int pass = 0; pass < 2 * net.BATCH; pass++) {
        int sample = pass / 2, direction = pass % 2, length = net.lengths[sample];
        double h[3] = {0}, c[3] = {0}, gates[4][3], *matrix, *bias;
        for (int step = 0; step < length; step++) {
            int t = direction ? length - 1 - step : step;
            for (int g = 0; g < 4; g++) {
                DNN_OK(cudnnGetRNNWeightParams(handle, net.desc, direction, net.weights_size,
                                               w.data, g, NULL, (void **)&matrix, NULL,
                                               (void **)&bias));
                EXPECT(!matrix && !bias);
                DNN_OK(cudnnGetRNNWeightParams(handle, net.desc, direction, net.weights_size,
                                               w.data, 4 + g, NULL, (void **)&matrix, NULL,
                                               (void **)&bias));
                for (int j = 0; j < 3; j++, matrix += 3)
                    gates[g][j] = x({0, sample, t, j}) + fetch(bias + j) + fetch(matrix) * h[0] +
                                  fetch(matrix + 1) * h[1] + fetch(matrix + 2) * h[2];
            }
            for (int j = 0; j < 3; j++) {
                c[j] = sigmoid(gates[1][j]) * c[j] + sigmoid(gates[0][j]) * tanh(gates[2][j]);
                c[j] = fmin(fmax(c[j], -0.4), 0.5);
                h[j] = sigmoid(gates[3][j]) * tanh(c[j]);
                expected.set(y.number({0, sample, t, 3 * direction + j}), h[j]);
            }
        }
    }
    EXPECT_TENSOR(y, expected[i]);
}

TEST(clipping_propagates_a_nan_only_if_asked)
{
    for (auto nan : {CUDNN_NOT_PROPAGATE_NAN, CUDNN_PROPAGATE_NAN}) {
        Network net(CUDNN_LSTM, CUDNN_RNN_SINGLE_REC_BIAS, CUDNN_SKIP_INPUT, 3, NULL, 1);
        Tensor x({1, 3, 4, 3}), y({1, 3, 4, 6}), cell({1, 2, 3, 3}), w(net.weights());
        cell.set(0, NAN);
        DESCRIPTOR(Tensor, states);
        const int dims[] = {2, 3, 3}, strides[] = {9, 3, 1};
        DNN_OK(cudnnSetTensorNdDescriptor(states, x.type, 3, dims, strides));
        DNN_OK(cudnnRNNSetClip_v8(net.desc, CUDNN_RNN_CLIP_MINMAX, nan, -1, 1));
        DNN_OK(cudnnRNNForward(handle, net.desc, CUDNN_FWD_MODE_INFERENCE, NULL, net.x_desc, x.data,
                               net.y_desc, y.data, NULL, NULL, NULL, states, cell.data, NULL,
                               net.weights_size, w.data, ROOM, workspace, 0, NULL));
        CUDA_OK(cudaDeviceSynchronize());
        EXPECT_EQ(isnan(y[0]), nan == CUDNN_PROPAGATE_NAN);
    }
}

inline void try_gradients(cudnnRNNMode_t cell, cudnnRNNBiasMode_t biases, cudnnRNNInputMode_t input,
                          int output = 3)
{
    size_t state_size;
    void *state;
    DNN_OK(cudnnDropoutGetStatesSize(handle, &state_size));
    CUDA_OK(cudaMalloc(&state, state_size));
    DESCRIPTOR(Dropout, dropout);
    Network net(cell, biases, input, output, dropout);
    Tensor x({1, 3, 4, 3}), dx(x.dims), y({1, 3, 4, 2 * output}), dy(y.dims);
    Tensor hx({4, 3, output, 1}), hy(hx.dims), dhx(hx.dims), dhy(hx.dims);
    Tensor cx({4, 3, 3, 1}), cy(cx.dims), dcx(cx.dims), dcy(cx.dims), w(net.weights()), dw(w.dims);
    auto loss = [&] {
        DNN_OK(cudnnSetDropoutDescriptor(dropout, handle, 0.3f, state, state_size, 1));
        DNN_OK(cudnnRNNForward(handle, net.desc, CUDNN_FWD_MODE_TRAINING, NULL, net.x_desc, x.data,
                               net.y_desc, y.data, DESCRIBED(hx), hy.data, DESCRIBED(cx), cy.data,
                               net.weights_size, w.data, ROOM, workspace, net.reserve_size,
                               net.reserve));
        return dot(y, dy) + dot(hy, dhy) + dot(cy, dcy);
    };
    loss();
    DNN_OK(cudnnRNNBackwardData_v8(handle, net.desc, NULL, net.y_desc, y.data, dy.data, net.x_desc,
                                   dx.data, DESCRIBED(hx), dhy.data, dhx.data, DESCRIBED(cx),
                                   dcy.data, dcx.data, net.weights_size, w.data, ROOM, workspace,
                                   net.reserve_size, net.reserve));
    DNN_OK(cudnnRNNBackwardWeights_v8(handle, net.desc, CUDNN_WGRAD_MODE_SET, NULL, net.x_desc,
                                      x.data, DESCRIBED(hx), net.y_desc, y.data, net.weights_size,
                                      dw.data, ROOM, workspace, net.reserve_size, net.reserve));
    expect_gradient(x, dx, loss);
    expect_gradient(hx, dhx, loss);
    expect_gradient(w, dw, loss);
    if (cell == CUDNN_LSTM)
        expect_gradient(cx, dcx, loss);
    CUDA_OK(cudaFree(state));
}

TEST(gradients_of_recurrent_networks)
{
    try_gradients(CUDNN_RNN_RELU, CUDNN_RNN_NO_BIAS, CUDNN_LINEAR_INPUT);
    try_gradients(CUDNN_RNN_TANH, CUDNN_RNN_SINGLE_INP_BIAS, CUDNN_SKIP_INPUT);
    try_gradients(CUDNN_GRU, CUDNN_RNN_DOUBLE_BIAS, CUDNN_SKIP_INPUT);
    try_gradients(CUDNN_LSTM, CUDNN_RNN_DOUBLE_BIAS, CUDNN_LINEAR_INPUT, 2);
}
