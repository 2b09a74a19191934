/* Tests of cuBLASLt: products, epilogues, scaling and transforms. Part of cublas.cu. */
#pragma once

#include "level3.cuh"

#define SET(object, name, Type, value)                    \
    ({                                                    \
        Type given = (value);                             \
        BLAS_OK(set(object, name, &given, sizeof given)); \
    })

static cublasStatus_t set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t which,
                          const void *value, size_t size)
{
    return cublasLtMatrixLayoutSetAttribute(layout, which, value, size);
}

static cublasStatus_t set(cublasLtMatmulDesc_t matmul, cublasLtMatmulDescAttributes_t which,
                          const void *value, size_t size)
{
    return cublasLtMatmulDescSetAttribute(matmul, which, value, size);
}

/* With `by_rows`, the layout describes the transpose of `a`, in the same memory. */
static cublasLtMatrixLayout_t layout_of(const Stored &a, bool by_rows = false)
{
    auto layout = (cublasLtMatrixLayout_t)allocate(sizeof(cublasLtMatrixLayoutOpaque_t), false);
    BLAS_OK(cublasLtMatrixLayoutInit(layout, a.of, by_rows ? a.columns : a.rows,
                                     by_rows ? a.rows : a.columns, a.ld));
    SET(layout, CUBLASLT_MATRIX_LAYOUT_ORDER, int, by_rows);
    return layout;
}

static cublasLtMatrixLayout_t layout_of(const Batch &a, bool by_rows, bool listed)
{
    cublasLtMatrixLayout_t layout = layout_of(a.members[0], by_rows);
    SET(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int, Batch::count);
    SET(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, a.stride);
    SET(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, int, listed);
    return layout;
}

static cublasLtMatmulDesc_t matmul_of(cublasComputeType_t compute)
{
    auto matmul = (cublasLtMatmulDesc_t)allocate(sizeof(cublasLtMatmulDescOpaque_t), false);
    BLAS_OK(cublasLtMatmulDescInit(matmul, compute, type));
    SET(matmul, CUBLASLT_MATMUL_DESC_POINTER_MODE, int, on_device);
    return matmul;
}

static cublasStatus_t run_matmul(cublasLtMatmulDesc_t matmul, Pointer alpha, Stored a, Stored b,
                                 Pointer beta, Stored c, Stored d)
{
    return cublasLtMatmul((cublasLtHandle_t)handle, matmul, alpha, a, layout_of(a), b, layout_of(b),
                          beta, c, layout_of(c), d, layout_of(d), NULL, NULL, 0, 0);
}

TEST(lt_multiplies_in_each_type_and_order)
{
    cublasLtHandle_t lt;
    cublasLtMatmulPreference_t preference;
    BLAS_OK(cublasLtCreate(&lt));
    BLAS_OK(cublasLtMatmulPreferenceCreate(&preference));
    TRIALS (88) {
        auto [compute, scale, in, out] = gemm_types[trial % 11];
        type = scale;
        Products p(in, out);
        bool d_by_rows = draw(2), a_by_rows = p.transa == CUBLAS_OP_T && draw(2);
        Batch d(d_by_rows ? p.n : p.m, d_by_rows ? p.m : p.n, out);
        cublasLtMatmulDesc_t matmul = matmul_of(compute);
        SET(matmul, CUBLASLT_MATMUL_DESC_TRANSA, int, a_by_rows ? CUBLAS_OP_N : p.transa);
        SET(matmul, CUBLASLT_MATMUL_DESC_TRANSB, int, p.transb);
        cublasLtMatrixLayout_t layouts[] = {
            layout_of(p.a, a_by_rows, wide), layout_of(p.b, false, wide),
            layout_of(p.c, false, wide), layout_of(d, d_by_rows, wide)};
        cublasLtMatmulHeuristicResult_t results[4];
        int found = 0;
        BLAS_OK(cublasLtMatmulAlgoGetHeuristic(lt, matmul, layouts[0], layouts[1], layouts[2],
                                               layouts[3], preference, 4, results, &found));
        EXPECT(found > 0 && results[0].state == CUBLAS_STATUS_SUCCESS);
        Pointer Batch::*start = wide ? &Batch::list : &Batch::first;
        BLAS_OK(cublasLtMatmul(lt, matmul, scalar(p.alpha), p.a.*start, layouts[0], p.b.*start,
                               layouts[1], scalar(p.beta), p.c.*start, layouts[2], d.*start,
                               layouts[3], &results[0].algo, NULL, 0, 0));
        EACH_IN_BATCH (k)
            EXPECT_MATRIX(d.members[k],
                          op((cublasOperation_t)d_by_rows,
                             p.alpha * op(p.transa, p.a.given[k]) * op(p.transb, p.b.given[k]) +
                                 p.beta * p.c.given[k]));
    }
    BLAS_OK(cublasLtMatmulPreferenceDestroy(preference));
    BLAS_OK(cublasLtDestroy(lt));
}

static double gelu(double x)
{
    return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}

static Matrix row_sums(Matrix a)
{
    return a * MATRIX(a.columns, 1, 1);
}

TEST(lt_epilogues_go_forward_and_back)
{
    TRIALS (64) {
        bool relu = trial % 2, with_bias = trial / 2 % 2, with_aux = trial / 16 % 2;
        type = S;
        cudaDataType of = trial >= 32 ? HALF : S;
        int m = trial % 5 ? 1 + draw(20) : 300, n = 1 + draw(5), k = 1 + draw(5);
        Matrix a0 = 0.25 * drawn(m, k), b0 = drawn(k, n), c0 = drawn(m, n), bias0 = drawn(m);
        Stored a(a0, {}, of), b(b0, {}, of), c(c0, {}, of), d(Matrix(m, n), {}, of),
            bias(bias0, {}, of);
        cublasLtMatmulDesc_t matmul = matmul_of(CUBLAS_COMPUTE_32F);
        int forward = relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_GELU,
            aux = CUBLASLT_EPILOGUE_RELU_AUX - CUBLASLT_EPILOGUE_RELU;
        SET(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, int,
            forward | with_bias * CUBLASLT_EPILOGUE_BIAS | with_aux * aux);
        SET(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, void *, bias);
        SET(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, void *,
            allocate(384 * n * sizeof(float), true));
        SET(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t, 384);
        BLAS_OK(run_matmul(matmul, scalar(1), a, b, scalar(2), c, d));
        Matrix product = a0 * b0,
               x = MATRIX(m, n, product(i, j) + 2 * c0(i, j) + (with_bias ? bias0(i) : 0));
        EXPECT_MATRIX(d, MATRIX(m, n, relu ? fmax(__real__ x(i, j), 0) : gelu(__real__ x(i, j))));
        if (!with_aux)
            continue;

        SET(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, int,
            relu        ? with_bias ? CUBLASLT_EPILOGUE_DRELU_BGRAD : CUBLASLT_EPILOGUE_DRELU
            : with_bias ? CUBLASLT_EPILOGUE_DGELU_BGRAD
                        : CUBLASLT_EPILOGUE_DGELU);
        BLAS_OK(run_matmul(matmul, scalar(1), a, b, scalar(0), d, d));
        Matrix gradient =
            MATRIX(m, n,
                   product(i, j) *
                       (relu ? __real__ x(i, j) > 0
                             : (gelu(__real__ x(i, j) + 1e-6) - gelu(__real__ x(i, j))) * 1e6));
        EXPECT_MATRIX(d, gradient);
        EXPECT_MATRIX(bias, with_bias ? row_sums(gradient) : bias0);

        Stored sums(Matrix(relu ? m : n, 1), {}, of);
        SET(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, int,
            relu ? CUBLASLT_EPILOGUE_BGRADA : CUBLASLT_EPILOGUE_BGRADB);
        SET(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, void *, sums);
        BLAS_OK(run_matmul(matmul, scalar(1), a, b, scalar(0), d, d));
        EXPECT_MATRIX(d, product);
        EXPECT_MATRIX(sums, row_sums(relu ? a0 : op(CUBLAS_OP_T, b0)));
    }
}

TEST(lt_scales_each_row_of_integers)
{
    TRIALS (12) {
        int mode = CUBLASLT_POINTER_MODE_DEVICE_VECTOR + trial % 3, m = 1 + draw(7),
            n = draw_side(), k = draw_side();
        type = S;
        on_device = false;
        Matrix a0 = drawn(m, k), b0 = drawn(k, n), c0 = drawn(m, n), alpha = 20 * drawn(m),
               bias = drawn(m), product = a0 * b0;
        Matrix beta = trial % 3 ? MATRIX(m, 1, trial % 3 - 1) : drawn(m);
        Stored c(c0, {}, CUDA_R_8I);
        cublasLtMatmulDesc_t matmul = matmul_of(CUBLAS_COMPUTE_32I);
        SET(matmul, CUBLASLT_MATMUL_DESC_POINTER_MODE, int, mode);
        SET(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, int, CUBLASLT_EPILOGUE_BIAS);
        SET(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, void *, Stored(bias));
        BLAS_OK(run_matmul(matmul, Stored(alpha), Stored(a0, {}, CUDA_R_8I),
                           Stored(b0, {}, CUDA_R_8I), trial % 3 ? scalar(1) : Stored(beta), c, c));
        EXPECT_MATRIX(
            c, MATRIX(m, n,
                      fmin(fmax(__real__(alpha(i) * product(i, j) + beta(i) * c0(i, j) + bias(i)),
                                -128),
                           127)));
    }
}

TEST(lt_scales_8_bit_floats)
{
    TRIALS (4) {
        const int m = 5, n = 4, k = 6;
        bool outer = trial % 2, narrow = trial / 2;
        type = S;
        Matrix a0 = drawn(m, k), b0 = drawn(k, n), product = a0 * b0;
        Matrix a_scale = MATRIX(m, 1, outer ? i : 2), b_scale = MATRIX(n, 1, outer ? -i : 3);
        Stored c(Matrix(m, n), {}, BRAIN), d(Matrix(m, n), {}, narrow ? CUDA_R_8F_E4M3 : BRAIN),
            maximum(Matrix(1, 1));
        cublasLtMatmulDesc_t matmul = matmul_of(CUBLAS_COMPUTE_32F);
        SET(matmul, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, void *, Stored(a_scale));
        SET(matmul, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, void *, Stored(b_scale));
        SET(matmul, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, int,
            outer *CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
        SET(matmul, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, int,
            outer *CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
        SET(matmul, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, void *,
            narrow ? Stored(MATRIX(1, 1, 0.5)).start : NULL);
        SET(matmul, CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, void *, narrow ? maximum.start : NULL);
        BLAS_OK(run_matmul(matmul, scalar(1), Stored(a0, {}, CUDA_R_8F_E4M3),
                           Stored(b0, {}, CUDA_R_8F_E4M3), scalar(0), c, d));
        Matrix scaled = MATRIX(m, n, a_scale(i) * b_scale(j) * product(i, j)), greatest(1, 1);
        EACH_ELEMENT (scaled)
            greatest(0) = fmax(__real__ greatest(0), narrow * magnitude(scaled(i, j)));
        EXPECT_MATRIX(d, (narrow ? 0.5 : 1) * scaled, 1. / 16);
        EXPECT_MATRIX(maximum, greatest);
    }
}

TEST(lt_transforms_to_tiles_and_multiplies_them)
{
    TRIALS (3) {
        const int m = 9, n = 35, ld = 32 * 32;
        type = S;
        Matrix a0 = drawn(m, n), b0 = drawn(n, m), sum = 2 * a0 + -1 * op(CUBLAS_OP_T, b0),
               x0 = drawn(n);
        Stored a(a0, {}, HALF), b(b0), tiles(Matrix(2 * ld, 1)), x(x0), y(Matrix(m, 1));
        cublasLtMatrixTransformDesc_t transform;
        cublasLtMatrixLayout_t tiled;
        cublasOperation_t turn = CUBLAS_OP_T;
        BLAS_OK(cublasLtMatrixTransformDescCreate(&transform, S));
        BLAS_OK(cublasLtMatrixTransformDescSetAttribute(
            transform, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB, &turn, sizeof turn));
        BLAS_OK(cublasLtMatrixLayoutCreate(&tiled, S, m, n, ld));
        SET(tiled, CUBLASLT_MATRIX_LAYOUT_ORDER, int, CUBLASLT_ORDER_COL32 + trial);
        BLAS_OK(cublasLtMatrixTransform((cublasLtHandle_t)handle, transform, scalar(2), a,
                                        layout_of(a), scalar(-1), b, layout_of(b), tiles, tiled,
                                        0));
        BLAS_OK(cublasLtMatmul((cublasLtHandle_t)handle, matmul_of(CUBLAS_COMPUTE_32F), scalar(1),
                               tiles, tiled, x, layout_of(x), scalar(0), y, layout_of(y), y,
                               layout_of(y), NULL, NULL, 0, 0));
        EXPECT_MATRIX(y, sum * x0);
        const int places[][3] = {{ld + 3 * 32 + 2, ld + 128 + 4 + 2, ld + 9 * 32 + 2},
                                 {8 * 32 + 5, 256 + 16 + 1, 2 * 32 + 5}};
        EXPECT(tiles.read(places[0][trial]) == sum(3, 34) &&
               tiles.read(places[1][trial]) == sum(8, 5));
        BLAS_OK(cublasLtMatrixLayoutDestroy(tiled));
        BLAS_OK(cublasLtMatrixTransformDescDestroy(transform));
    }
}

TEST(lt_keeps_attributes_and_rejects_bad_ones)
{
    TRIALS (1) {
        cublasLtHandle_t lt = (cublasLtHandle_t)handle;
        cublasLtMatmulDesc_t matmul;
        int value = 0, count = 0;
        size_t size = 0;
        BLAS_OK(cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, S));
        BLAS_OK(cublasLtMatmulDescGetAttribute(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, &value,
                                               sizeof value, NULL));
        BLAS_OK(cublasLtMatmulDescGetAttribute(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, NULL, 0,
                                               &size));
        EXPECT(value == CUBLASLT_EPILOGUE_DEFAULT && size == sizeof(void *));
        INVALID(set(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &value, sizeof value));
        INVALID(set(matmul, (cublasLtMatmulDescAttributes_t)9, &value, sizeof value));

        Matrix a0 = drawn(2, 2);
        Stored a(a0), tall(drawn(3, 2)), doubles(a0, {}, D);
        cublasLtMatrixLayout_t layout = layout_of(a);
        cublasLtMatmulHeuristicResult_t result;
        BLAS_OK(cublasLtMatmulAlgoGetIds(lt, CUBLAS_COMPUTE_32F, S, S, S, S, S, 1, &value, &count));
        BLAS_OK(cublasLtMatmulAlgoInit(lt, CUBLAS_COMPUTE_32F, S, S, S, S, S, value, &result.algo));
        BLAS_OK(cublasLtMatmulAlgoCheck(lt, matmul, layout, layout, layout, layout, &result.algo,
                                        &result));
        INVALID(cublasLtMatmulAlgoConfigSetAttribute(&result.algo, CUBLASLT_ALGO_CONFIG_ID, &value,
                                                     sizeof value));
        BLAS_OK(cublasLtMatmulAlgoConfigGetAttribute(&result.algo, CUBLASLT_ALGO_CONFIG_SPLITK_NUM,
                                                     &value, sizeof value, &size));
        EXPECT(count == 1 && value == 1);
        BLAS_OK(cublasLtMatmulAlgoCapGetAttribute(&result.algo, CUBLASLT_ALGO_CAP_POINTER_MODE_MASK,
                                                  &value, sizeof value, &size));
        EXPECT(value & CUBLASLT_POINTER_MODE_MASK_HOST);

        INVALID(run_matmul(matmul, scalar(1), tall, a, scalar(0), a, a));
        EXPECT_EQ(run_matmul(matmul, scalar(1), doubles, a, scalar(0), a, a),
                  CUBLAS_STATUS_NOT_SUPPORTED);
        SET(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, int, CUBLASLT_EPILOGUE_BIAS);
        INVALID(run_matmul(matmul, scalar(1), a, a, scalar(0), a, a));
        EXPECT_MATRIX(a, a0);
        BLAS_OK(cublasLtMatmulDescDestroy(matmul));
    }
}
