/* Tests of cuDNN's tensor arithmetic, reductions, activations, softmax, pooling, normalization and
 * other simple layers. Part of cudnn.cu. */
#pragma once

#include "tensors.cuh"

TEST(copying_scaling_and_adding)
{
    Tensor x({2, 3, 70, 90}, GAPS, CUDNN_DATA_FLOAT), y(x.dims, NHWC), bias({1, 3, 1, 90});
    const double three = 3, half = 0.5;
    DNN_OK(cudnnSetTensor(handle, DESCRIBED(y), &three));
    DNN_OK(cudnnTransformTensor(handle, &half, DESCRIBED(x), &three, DESCRIBED(y)));
    DNN_OK(cudnnAddTensor(handle, &three, DESCRIBED(bias), &one, DESCRIBED(y)));
    DNN_OK(cudnnScaleTensor(handle, DESCRIBED(y), &half));
    EXPECT_TENSOR(y, (x[i] / 2 + 9 + 3 * bias(at)) / 2);
}

TEST(operations_on_two_tensors)
{
    DESCRIPTOR(OpTensor, operation);
    for (int op = CUDNN_OP_TENSOR_ADD; op <= CUDNN_OP_TENSOR_NOT; op++) {
        Tensor a({2, 3, 4, 5}), b({2, 1, 4, 1}), c(a.dims, NHWC), old(a.dims);
        for (int i = 0; i < a.count(); i++)
            a.set(i, fabs(a[i]));
        old.assign(c);
        const double two = 2, three = 3;
        DNN_OK(cudnnSetOpTensorDescriptor(operation, cudnnOpTensorOp_t(op), a.type,
                                          CUDNN_PROPAGATE_NAN));
        DNN_OK(cudnnOpTensor(handle, operation, &two, DESCRIBED(a), &three, DESCRIBED(b), &one,
                             DESCRIBED(c)));
        auto result = [&](double p, double q) {
            const double results[] = {p + q, p * q, fmin(p, q), fmax(p, q), sqrt(p), 1 - p};
            return results[op];
        };
        EXPECT_TENSOR(c, result(2 * a[i], 3 * b(at)) + old[i]);
    }
}

TEST(reductions)
{
    Tensor x({40, 3, 20, 30}, NHWC), y({1, 3, 1, 1}), indices(y.dims);
    DESCRIPTOR(ReduceTensor, reduction);
    auto reduce = [&](cudnnReduceTensorOp_t op) {
        DNN_OK(cudnnSetReduceTensorDescriptor(reduction, op, x.type, CUDNN_NOT_PROPAGATE_NAN,
                                              CUDNN_REDUCE_TENSOR_FLATTENED_INDICES,
                                              CUDNN_32BIT_INDICES));
        DNN_OK(cudnnReduceTensor(handle, reduction, indices.data, 12, workspace, ROOM, &one,
                                 DESCRIBED(x), &zero, DESCRIBED(y)));
    };
    reduce(CUDNN_REDUCE_TENSOR_AVG);
    EXPECT_TENSOR(y, sum_into(y, i, x, [&](Index at) { return x(at) / 24000; }));
    reduce(CUDNN_REDUCE_TENSOR_NORM1);
    EXPECT_TENSOR(y, sum_into(y, i, x, [&](Index at) { return fabs(x(at)); }));
    x.set(0, NAN);
    for (int c = 0; c < 3; c++)
        x.set(x.number({7, c, 5, c}), -2 - c), x.set(x.number({39, c, 0, 0}), -2 - c);
    reduce(CUDNN_REDUCE_TENSOR_MIN);
    EXPECT_TENSOR(y, -2 - i);
    reduce(CUDNN_REDUCE_TENSOR_AMAX);
    EXPECT_TENSOR(y, 2 + i);
    EXPECT_EACH(c, 3, fetch((int *)indices.data + c), (7 * 20 + 5) * 30 + c);
}

TEST(a_nan_is_propagated_only_if_asked)
{
    DESCRIPTOR(Activation, relu);
    DESCRIPTOR(Pooling, pooling);
    DESCRIPTOR(OpTensor, operation);
    DESCRIPTOR(ReduceTensor, reduction);
    for (auto nan : {CUDNN_NOT_PROPAGATE_NAN, CUDNN_PROPAGATE_NAN}) {
        for (int place = 0; place < 4; place++) {
            Tensor x({1, 1, 2, 2}), y(x.dims), threes(x.dims), greatest({1, 1, 1, 1});
            for (int i = 0; i < 4; i++)
                x.set(i, i == place ? NAN : 2), threes.set(i, 3);
            auto expect = [&](const Tensor &result, int i, double otherwise) {
                CUDA_OK(cudaDeviceSynchronize());
                EXPECT(nan == CUDNN_PROPAGATE_NAN ? isnan(result[i]) : result[i] == otherwise);
            };
            DNN_OK(cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, nan, 0));
            DNN_OK(cudnnActivationForward(handle, relu, &one, DESCRIBED(x), &zero, DESCRIBED(y)));
            expect(y, place, 0);
            DNN_OK(cudnnSetOpTensorDescriptor(operation, CUDNN_OP_TENSOR_MIN, x.type, nan));
            DNN_OK(cudnnOpTensor(handle, operation, &one, DESCRIBED(x), &one, DESCRIBED(threes),
                                 &zero, DESCRIBED(y)));
            expect(y, place, 3);
            DNN_OK(cudnnSetPooling2dDescriptor(pooling, CUDNN_POOLING_MAX, nan, 2, 2, 0, 0, 1, 1));
            DNN_OK(cudnnPoolingForward(handle, pooling, &one, DESCRIBED(x), &zero,
                                       DESCRIBED(greatest)));
            expect(greatest, 0, 2);
            greatest.set(0, 7);
            DNN_OK(cudnnSetReduceTensorDescriptor(reduction, CUDNN_REDUCE_TENSOR_MAX, x.type, nan,
                                                  CUDNN_REDUCE_TENSOR_NO_INDICES,
                                                  CUDNN_32BIT_INDICES));
            DNN_OK(cudnnReduceTensor(handle, reduction, NULL, 0, workspace, ROOM, &one,
                                     DESCRIBED(x), &zero, DESCRIBED(greatest)));
            expect(greatest, 0, 2);
        }
    }
}

TEST(activations)
{
    DESCRIPTOR(Activation, activation);
    for (auto mode :
         {CUDNN_ACTIVATION_SIGMOID, CUDNN_ACTIVATION_RELU, CUDNN_ACTIVATION_TANH,
          CUDNN_ACTIVATION_CLIPPED_RELU, CUDNN_ACTIVATION_ELU, CUDNN_ACTIVATION_SWISH}) {
        Tensor x({2, 3, 2, 3}), y(x.dims), dx(x.dims), dy(x.dims);
        DNN_OK(cudnnSetActivationDescriptor(activation, mode, CUDNN_NOT_PROPAGATE_NAN, 0.6));
        DNN_OK(cudnnSetActivationDescriptorSwishBeta(activation, 2));
        auto forward = [&] {
            DNN_OK(cudnnActivationForward(handle, activation, &one, DESCRIBED(x), &zero,
                                          DESCRIBED(y)));
        };
        auto result = [&](double v) {
            const double results[] = {1 / (1 + exp(-v)),
                                      fmax(v, 0),
                                      tanh(v),
                                      fmin(fmax(v, 0), 0.6),
                                      v > 0 ? v : 0.6 * (exp(v) - 1),
                                      v,
                                      v / (1 + exp(-2 * v))};
            return results[mode];
        };
        forward();
        DNN_OK(cudnnActivationBackward(handle, activation, &one, DESCRIBED(y), DESCRIBED(dy),
                                       DESCRIBED(x), &zero, DESCRIBED(dx)));
        EXPECT_TENSOR(y, result(x[i]));
        expect_gradient(x, dx, y, dy, forward);
    }
}

TEST(softmax)
{
    for (auto algorithm : {CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_LOG}) {
        for (auto mode : {CUDNN_SOFTMAX_MODE_INSTANCE, CUDNN_SOFTMAX_MODE_CHANNEL}) {
            Tensor x({2, 5, 2, 3}), y(x.dims, NHWC), dx(x.dims), dy(x.dims);
            Tensor totals(mode == CUDNN_SOFTMAX_MODE_CHANNEL ? Index{2, 1, 2, 3}
                                                             : Index{2, 1, 1, 1});
            for (int i = 0; i < totals.count(); i++)
                totals.set(i, sum_into(totals, i, x, [&](Index at) { return exp(x(at)); }));
            auto forward = [&] {
                DNN_OK(cudnnSoftmaxForward(handle, algorithm, mode, &one, DESCRIBED(x), &zero,
                                           DESCRIBED(y)));
            };
            forward();
            DNN_OK(cudnnSoftmaxBackward(handle, algorithm, mode, &one, DESCRIBED(y), DESCRIBED(dy),
                                        &zero, DESCRIBED(dx)));
            EXPECT_TENSOR(y, algorithm == CUDNN_SOFTMAX_LOG ? x[i] - log(totals(at))
                                                            : exp(x[i]) / totals(at));
            expect_gradient(x, dx, y, dy, forward);
            x.set(0, 1e30);
            forward();
            CUDA_OK(cudaDeviceSynchronize());
            EXPECT_EQ(y[0], algorithm == CUDNN_SOFTMAX_LOG ? 0.0 : 1.0);

            /* Where a mask hides every element, softmax gives each an equal share. */
            const double share = (double)totals.count() / x.count();
            for (int i = 0; i < x.count(); i++)
                x.set(i, -1e30);
            forward();
            EXPECT_TENSOR(y, algorithm == CUDNN_SOFTMAX_LOG ? log(share) : share);
        }
    }
}

TEST(pooling)
{
    DESCRIPTOR(Pooling, pooling);
    for (auto mode : {CUDNN_POOLING_MAX, CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
                      CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING}) {
        Tensor x({2, 2, 6, 7}, NHWC), dx(x.dims);
        Index out;
        DNN_OK(cudnnSetPooling2dDescriptor(pooling, mode, CUDNN_PROPAGATE_NAN, 3, 2, 1, 0, 2, 2));
        DNN_OK(cudnnGetPooling2dForwardOutputDim(pooling, x.desc, &out.n, &out.c, &out.h, &out.w));
        EXPECT(out.h == 3 && out.w == 3);
        out.w++; // rounded up, as some frameworks do
        Tensor y(out), dy(out);
        auto forward = [&] {
            DNN_OK(cudnnPoolingForward(handle, pooling, &one, DESCRIBED(x), &zero, DESCRIBED(y)));
        };
        auto result = [&](Index at) {
            double largest = -INFINITY, sum = 0, count = 0;
            for (int h = at.h ? 2 * at.h - 1 : 0; h <= 2 * at.h + 1; h++)
                for (int w = 2 * at.w; w < 2 * at.w + 2 && w < 7; w++, count++)
                    largest = fmax(largest, x({at.n, at.c, h, w})), sum += x({at.n, at.c, h, w});
            const double results[] = {largest, sum / 6, sum / count};
            return results[mode];
        };
        forward();
        DNN_OK(cudnnPoolingBackward(handle, pooling, &one, DESCRIBED(y), DESCRIBED(dy),
                                    DESCRIBED(x), &zero, DESCRIBED(dx)));
        EXPECT_TENSOR(y, result(at));
        expect_gradient(x, dx, y, dy, forward);
    }
}

TEST(local_response_normalization)
{
    Tensor x({2, 6, 2, 2}), y(x.dims), dx(x.dims), dy(x.dims);
    DESCRIPTOR(LRN, lrn);
    DNN_OK(cudnnSetLRNDescriptor(lrn, 4, 0.8, 0.75, 2));
    auto forward = [&] {
        DNN_OK(cudnnLRNCrossChannelForward(handle, lrn, CUDNN_LRN_CROSS_CHANNEL_DIM1, &one,
                                           DESCRIBED(x), &zero, DESCRIBED(y)));
    };
    auto result = [&](Index at) {
        double sum = 0;
        for (int c = at.c ? at.c - 1 : 0; c <= at.c + 2 && c < 6; c++)
            sum += pow(x({at.n, c, at.h, at.w}), 2);
        return x(at) / pow(2 + 0.2 * sum, 0.75);
    };
    forward();
    DNN_OK(cudnnLRNCrossChannelBackward(handle, lrn, CUDNN_LRN_CROSS_CHANNEL_DIM1, &one,
                                        DESCRIBED(y), DESCRIBED(dy), DESCRIBED(x), &zero,
                                        DESCRIBED(dx)));
    EXPECT_TENSOR(y, result(at));
    expect_gradient(x, dx, y, dy, forward);
}

TEST(batch_normalization_with_a_sum_and_relu)
{
    DESCRIPTOR(Activation, relu);
    DNN_OK(cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));
    const auto fusion = CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION;
    for (auto mode : {CUDNN_BATCHNORM_PER_ACTIVATION, CUDNN_BATCHNORM_SPATIAL}) {
        Tensor x({5, 3, 2, 4}, NHWC), y(x.dims), z(x.dims), dx(x.dims), dy(x.dims), dz(x.dims);
        Index shape = mode == CUDNN_BATCHNORM_SPATIAL ? Index{1, 3, 1, 1} : Index{1, 3, 2, 4};
        Tensor scale(shape), bias(shape), dscale(shape), dbias(shape), mean(shape), variance(shape);
        DNN_OK(cudnnDeriveBNTensorDescriptor(scale.desc, x.desc, mode));
        auto forward = [&] {
            DNN_OK(cudnnBatchNormalizationForwardTrainingEx(
                handle, mode, fusion, &one, &zero, DESCRIBED(x), DESCRIBED(z), DESCRIBED(y),
                DESCRIBED(scale), bias.data, 1, mean.data, variance.data, 0.01, NULL, NULL, relu,
                workspace, ROOM, reserve_space, ROOM));
        };
        forward();
        DNN_OK(cudnnBatchNormalizationBackwardEx(
            handle, mode, fusion, &one, &zero, &one, &zero, DESCRIBED(x), DESCRIBED(y),
            DESCRIBED(dy), DESCRIBED(dz), DESCRIBED(dx), DESCRIBED(scale), bias.data, dscale.data,
            dbias.data, 0.01, NULL, NULL, relu, workspace, ROOM, reserve_space, ROOM));
        double count = x.count() / mean.count();
        auto square = [&](Index at) { return pow(x(at) - mean(at), 2); };
        EXPECT_TENSOR(mean, sum_into(mean, i, x, [&](Index at) { return x(at); }) / count);
        EXPECT_TENSOR(variance, sum_into(mean, i, x, square) / (count - 1));
        EXPECT_TENSOR(y, fmax((x[i] - mean(at)) / sqrt(variance(at) * (count - 1) / count + 0.01) *
                                      scale(at) +
                                  bias(at) + z[i],
                              0));
        expect_gradient(x, dx, y, dy, forward);
        expect_gradient(z, dz, y, dy, forward);
        expect_gradient(scale, dscale, y, dy, forward);
        expect_gradient(bias, dbias, y, dy, forward);
    }
    cudnnStatus_t overflow = CUDNN_STATUS_RUNTIME_FP_OVERFLOW;
    DNN_OK(cudnnQueryRuntimeError(handle, &overflow, CUDNN_ERRQUERY_BLOCKING, NULL));
    DNN_OK(overflow);
}

TEST(dropout)
{
    Tensor x({4, 5, 20, 25}), y(x.dims), again(x.dims), dx(x.dims, NHWC), dy(x.dims, GAPS);
    size_t state_size, reserve_size;
    void *state, *reserve;
    DNN_OK(cudnnDropoutGetStatesSize(handle, &state_size));
    DNN_OK(cudnnDropoutGetReserveSpaceSize(x.desc, &reserve_size));
    CUDA_OK(cudaMalloc(&state, state_size));
    CUDA_OK(cudaMalloc(&reserve, reserve_size));
    DESCRIPTOR(Dropout, dropout);
    DNN_OK(cudnnSetDropoutDescriptor(dropout, handle, 0.25f, state, state_size, 7));
    DNN_OK(cudnnDropoutForward(handle, dropout, DESCRIBED(x), DESCRIBED(y), reserve, reserve_size));
    DNN_OK(
        cudnnDropoutBackward(handle, dropout, DESCRIBED(dy), DESCRIBED(dx), reserve, reserve_size));
    DNN_OK(cudnnDropoutForward(handle, dropout, DESCRIBED(x), DESCRIBED(again), reserve,
                               reserve_size));
    EXPECT_TENSOR(y, y[i] ? x[i] / 0.75 : 0);
    EXPECT_TENSOR(dx, y[i] ? dy[i] / 0.75 : 0);
    int dropped = 0, dropped_twice = 0;
    for (int i = 0; i < y.count(); i++)
        dropped += !y[i], dropped_twice += !y[i] && !again[i];
    EXPECT_NEAR(dropped, 2500, 200);
    EXPECT_NEAR(dropped_twice, 625, 120);

    DNN_OK(cudnnSetDropoutDescriptor(dropout, handle, 0.25f, state, state_size, 7));
    DNN_OK(cudnnDropoutForward(handle, dropout, DESCRIBED(x), DESCRIBED(again), reserve,
                               reserve_size));
    EXPECT_TENSOR(again, y[i]);
    CUDA_OK(cudaFree(state));
    CUDA_OK(cudaFree(reserve));
}

TEST(sampling_at_an_affine_grid)
{
    Tensor theta({2, 1, 2, 3}), dtheta(theta.dims), grid({2, 3, 4, 2}), dgrid(grid.dims);
    Tensor x({2, 2, 5, 3}), dx(x.dims), y({2, 2, 3, 4}), dy(y.dims);
    DESCRIPTOR(SpatialTransformer, st);
    DNN_OK(
        cudnnSetSpatialTransformerNdDescriptor(st, CUDNN_SAMPLER_BILINEAR, x.type, 4, &y.dims.n));
    auto forward = [&] {
        DNN_OK(cudnnSpatialTfGridGeneratorForward(handle, st, theta.data, grid.data));
        DNN_OK(cudnnSpatialTfSamplerForward(handle, st, &one, DESCRIBED(x), grid.data, &zero,
                                            DESCRIBED(y)));
    };
    auto result = [&](Index at) {
        double point[2], sum = 0;
        for (int k = 0; k < 2; k++)
            point[k] = theta({at.n, 0, k, 0}) * (at.w / 1.5 - 1) +
                       theta({at.n, 0, k, 1}) * (at.h - 1) + theta({at.n, 0, k, 2});
        for (int h = 0; h < 5; h++)
            for (int w = 0; w < 3; w++)
                sum += x({at.n, at.c, h, w}) * fmax(1 - fabs(point[0] + 1 - w), 0) *
                       fmax(1 - fabs(2 * (point[1] + 1) - h), 0);
        return sum;
    };
    forward();
    DNN_OK(cudnnSpatialTfSamplerBackward(handle, st, &one, DESCRIBED(x), &zero, DESCRIBED(dx), &one,
                                         DESCRIBED(dy), grid.data, &zero, dgrid.data));
    DNN_OK(cudnnSpatialTfGridGeneratorBackward(handle, st, dgrid.data, dtheta.data));
    EXPECT_TENSOR(y, result(at));
    expect_gradient(x, dx, y, dy, forward);
    expect_gradient(theta, dtheta, y, dy, forward);
}
