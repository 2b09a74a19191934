/* Tests of cuBLAS's level 3 routines, such as gemm, on matrices and batches of them. Part of
 * cublas.cu. */
#pragma once

#include "level2.cuh"

/* The operands of a batch of products, and the arguments that each form of gemm takes. */
struct Products {
    int m = draw_side(), n = draw_side(), k = draw_side();
    cublasOperation_t transa = draw_operation(), transb = draw_operation();
    Number alpha = draw_number(), beta = draw_number();
    Batch a, b, c;

    Products(cudaDataType in = type, cudaDataType out = type)
        : a(transa ? k : m, transa ? m : k, in), b(transb ? n : k, transb ? k : n, in), c(m, n, out)
    {
    }

    void check(int count = Batch::count) const
    {
        for (int i = 0; i < count; i++)
            EXPECT_MATRIX(c.members[i], alpha * op(transa, a.given[i]) * op(transb, b.given[i]) +
                                            beta * c.given[i]);
    }
};

#define SIDES p.transa, p.transb, p.m, p.n, p.k, scalar(p.alpha)
#define SINGLE SIDES, p.a.first, p.a.ld, p.b.first, p.b.ld, scalar(p.beta), p.c.first, p.c.ld
#define LISTED \
    SIDES, p.a.list, p.a.ld, p.b.list, p.b.ld, scalar(p.beta), p.c.list, p.c.ld, Batch::count
#define STRIDED                                                                          \
    SIDES, p.a.first, p.a.ld, p.a.stride, p.b.first, p.b.ld, p.b.stride, scalar(p.beta), \
        p.c.first, p.c.ld, p.c.stride, Batch::count
#define TYPED(part) \
    SIDES, p.a.part, in, p.a.ld, p.b.part, in, p.b.ld, scalar(p.beta), p.c.part, out, p.c.ld

TEST(gemm_in_each_type)
{
    TRIALS (192) {
        int form = trial / 16 % 6;
        if (form >= 3 && !is_complex(type))
            type = HALF;
        else if (form > 3)
            type = C;
        Products p;
        switch (form) {
        case 0: CALL(gemm, SINGLE); break;
        case 1: CALL(gemmBatched, LISTED); break;
        case 2: CALL(gemmStridedBatched, STRIDED); break;
        case 3:
            BLAS_OK(type == HALF ? EITHER(Hgemm, handle, SINGLE)
                    : type == C  ? EITHER(Cgemm3m, handle, SINGLE)
                                 : EITHER(Zgemm3m, handle, SINGLE));
            break;
        case 4:
            BLAS_OK(type == C ? EITHER(Cgemm3mBatched, handle, LISTED)
                              : EITHER(HgemmBatched, handle, LISTED));
            break;
        case 5:
            BLAS_OK(type == C ? EITHER(Cgemm3mStridedBatched, handle, STRIDED)
                              : EITHER(HgemmStridedBatched, handle, STRIDED));
        }
        p.check(form % 3 ? Batch::count : 1);
    }
}

static const struct Types {
    cublasComputeType_t compute;
    cudaDataType scale, in, out;
} gemm_types[] = {
    {CUBLAS_COMPUTE_32F, S, HALF, HALF},
    {CUBLAS_COMPUTE_32F, S, HALF, S},
    {CUBLAS_COMPUTE_32F, S, BRAIN, BRAIN},
    {CUBLAS_COMPUTE_32F, S, BRAIN, S},
    {CUBLAS_COMPUTE_32F, S, CUDA_R_8I, S},
    {CUBLAS_COMPUTE_32F_FAST_TF32, S, S, S},
    {CUBLAS_COMPUTE_32F, C, CUDA_C_8I, C},
    {CUBLAS_COMPUTE_64F, Z, Z, Z},
    {CUBLAS_COMPUTE_64F, D, D, D},
    {CUBLAS_COMPUTE_16F, HALF, HALF, HALF},
    {CUBLAS_COMPUTE_32I, CUDA_R_32I, CUDA_R_8I, CUDA_R_32I},
};

TEST(gemm_between_types)
{
    TRIALS (176) {
        auto [compute, scale, in, out] = gemm_types[trial % 11];
        int form = trial / 11 % 4;
        type = scale;
        Products p(in, out);
        if (form == 0)
            BLAS_OK(EITHER(GemmBatchedEx, handle, TYPED(list), Batch::count, compute,
                           CUBLAS_GEMM_DEFAULT));
        else if (form == 1)
            BLAS_OK(EITHER(GemmStridedBatchedEx, handle, SIDES, p.a.first, in, p.a.ld, p.a.stride,
                           p.b.first, in, p.b.ld, p.b.stride, scalar(p.beta), p.c.first, out,
                           p.c.ld, p.c.stride, Batch::count, compute,
                           CUBLAS_GEMM_DEFAULT_TENSOR_OP));
        else if (form == 2 && scale == S)
            BLAS_OK(EITHER(SgemmEx, handle, TYPED(first)));
        else if (form == 2 && scale == C)
            BLAS_OK(trial < 88 ? EITHER(CgemmEx, handle, TYPED(first))
                               : EITHER(Cgemm3mEx, handle, TYPED(first)));
        else
            BLAS_OK(EITHER(GemmEx, handle, TYPED(first), compute, CUBLAS_GEMM_DEFAULT));
        p.check(form < 2 ? Batch::count : 1);
    }
}

TEST(gemm_in_groups)
{
    TRIALS (8) {
        bool ex = is_complex(type);
        type = real_type(type);
        Products p, q;
        auto pair = [](int64_t first, int64_t second, bool long_ones = wide) {
            int64_t *both = (int64_t *)allocate(16, false);
            both[0] = long_ones ? first : first | second << 32;
            both[1] = second;
            return Pointer{both};
        };
        auto join = [](const Batch &first, const Batch &second) {
            void **list = (void **)allocate(4 * sizeof(void *), true);
            for (int i = 0; i < 4; i++)
                store(list + i, i < 3 ? first.members[i].start : second.first.start);
            return Pointer{list};
        };
        Stored alpha(MATRIX(2, 1, i ? q.alpha : p.alpha), {}, type, 1, false),
            beta(MATRIX(2, 1, i ? q.beta : p.beta), {}, type, 1, false);
        Pointer a = join(p.a, q.a), b = join(p.b, q.b), c = join(p.c, q.c);
        Pointer lda = pair(p.a.ld, q.a.ld), ldb = pair(p.b.ld, q.b.ld), ldc = pair(p.c.ld, q.c.ld);
#define GROUPS                                                                        \
    pair(p.transa, q.transa, false), pair(p.transb, q.transb, false), pair(p.m, q.m), \
        pair(p.n, q.n), pair(p.k, q.k), alpha
        if (ex)
            BLAS_OK(EITHER(GemmGroupedBatchedEx, handle, GROUPS, a, type, lda, b, type, ldb, beta,
                           c, type, ldc, 2, pair(3, 1),
                           type == S ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F));
        else
            CALL_NAMED(EITHER, SgemmGroupedBatched, DgemmGroupedBatched, SgemmGroupedBatched,
                       DgemmGroupedBatched, GROUPS, a, lda, b, ldb, beta, c, ldc, 2, pair(3, 1));
        p.check();
        q.check(1);
    }
}

TEST(symmetric_matrices_multiply_matrices)
{
    TRIALS (64) {
        int m = draw_side(), n = draw_side();
        bool hermitian = trial >= 32;
        cublasSideMode_t side = (cublasSideMode_t)draw(2);
        cublasFillMode_t uplo = (cublasFillMode_t)draw(2);
        Matrix a0 = drawn_symmetric(side ? n : m, hermitian ? CUBLAS_OP_C : CUBLAS_OP_T),
               b0 = drawn(m, n), c0 = drawn(m, n);
        Number alpha = draw_number(), beta = draw_number();
        Stored a(a0, triangle(uplo)), b(b0), c(c0);
        if (hermitian)
            CALL_PAIR(symm, hemm, side, uplo, m, n, scalar(alpha), a, a.ld, b, b.ld, scalar(beta),
                      c, c.ld);
        else
            CALL(symm, side, uplo, m, n, scalar(alpha), a, a.ld, b, b.ld, scalar(beta), c, c.ld);
        EXPECT_MATRIX(c, alpha * (side ? b0 * a0 : a0 * b0) + beta * c0);
    }
}

TEST(symmetric_matrices_take_products)
{
    TRIALS (256) {
        int form = trial / 16 % 8, n = trial % 128 == 66 || trial == 67 ? 140 : draw_side(),
            k = draw_side();
        bool hermitian = form % 2;
        type = form >= 6 ? C : type;
        cublasFillMode_t uplo = (cublasFillMode_t)(n == 140 ? trial % 2 : draw(2));
        cublasOperation_t turn = hermitian ? CUBLAS_OP_C : CUBLAS_OP_T,
                          trans = draw(2) ? turn : CUBLAS_OP_N;
        cudaDataType factor_type = hermitian ? real_type(type) : type,
                     in = form >= 6 && draw(2) ? CUDA_C_8I : type;
        Matrix a0 = drawn(n, k),
               b0 = form / 2 == 1   ? drawn(n, k)
                    : form / 2 == 2 ? 2 * a0
                                    : a0,
               c0 = drawn_symmetric(n, turn);
        Number alpha = draw_number(form / 2 == 1 ? type : factor_type),
               beta = draw_number(factor_type);
        Stored a(op(trans, a0), {}, in), b(op(trans, b0)), c(c0, triangle(uplo));
#define OF_ONE \
    uplo, trans, n, k, scalar(alpha, factor_type), a, a.ld, scalar(beta, factor_type), c, c.ld
#define OF_TWO \
    uplo, trans, n, k, scalar(alpha), a, a.ld, b, b.ld, scalar(beta, factor_type), c, c.ld
#define OF_TYPED                                                                                   \
    handle, uplo, trans, n, k, scalar(alpha, factor_type), a, in, a.ld, scalar(beta, factor_type), \
        c, C, c.ld
        switch (form) {
        case 0: CALL(syrk, OF_ONE); break;
        case 1: CALL_PAIR(syrk, herk, OF_ONE); break;
        case 2: CALL(syr2k, OF_TWO); break;
        case 3: CALL_PAIR(syr2k, her2k, OF_TWO); break;
        case 4: CALL(syrkx, OF_TWO); break;
        case 5: CALL_PAIR(syrkx, herkx, OF_TWO); break;
        case 6: BLAS_OK(trial % 2 ? EITHER(CsyrkEx, OF_TYPED) : EITHER(Csyrk3mEx, OF_TYPED)); break;
        case 7: BLAS_OK(trial % 2 ? EITHER(CherkEx, OF_TYPED) : EITHER(Cherk3mEx, OF_TYPED));
        }
        Matrix product = alpha * a0 * op(turn, b0);
        EXPECT_MATRIX(c, (form / 2 == 1 ? product + op(turn, product) : product) + beta * c0);
    }
}

TEST(triangular_matrices_multiply_and_solve_matrices)
{
    TRIALS (64) {
        int m = draw_side(), n = draw_side();
        cublasSideMode_t side = (cublasSideMode_t)draw(2);
        cublasFillMode_t uplo = (cublasFillMode_t)draw(2);
        cublasDiagType_t diag = (cublasDiagType_t)draw(2);
        cublasOperation_t trans = draw_operation();
        Number alpha = draw_number();
        Batch a(side ? n : m, side ? n : m, type, 1, dominant), b(m, n);
        auto times = [&](int k, Matrix x) {
            Matrix t = masked(diag ? with_diagonal(a.given[k], 1) : a.given[k], triangle(uplo));
            return side ? x * op(trans, t) : op(trans, t) * x;
        };
        Stored x(b.given[0]), y(b.given[0]), product = draw(2) ? x : Stored(Matrix(m, n));
        CALL(trmm, side, uplo, trans, diag, m, n, scalar(alpha), a.first, a.ld, x, x.ld, product,
             product.ld);
        CALL(trsm, side, uplo, trans, diag, m, n, scalar(alpha), a.first, a.ld, y, y.ld);
        CALL(trsmBatched, side, uplo, trans, diag, m, n, scalar(alpha), a.list, a.ld, b.list, b.ld,
             Batch::count);
        EXPECT_MATRIX(product, alpha * times(0, b.given[0]));
        EXPECT_MATRIX(y, b.members[0].value());
        EACH_IN_BATCH (k)
            EXPECT_MATRIX(times(k, b.members[k].value()), alpha * b.given[k]);
    }
}

TEST(matrices_are_added_and_scaled)
{
    TRIALS (64) {
        int m = trial % 7 ? draw_side() : 35, n = trial % 7 ? draw_side() : 37;
        cublasOperation_t transa = draw_operation(), transb = draw_operation();
        Matrix a0 = drawn(m, n), b0 = drawn(m, n);
        Number alpha = draw_number(), beta = draw_number();
        Stored a(op(transa, a0)), b(op(transb, b0)),
            c = !transa && draw(2) ? a
                : !transb          ? b
                                   : Stored(Matrix(m, n));
        CALL(geam, transa, transb, m, n, scalar(alpha), a, a.ld, scalar(beta), b, b.ld, c, c.ld);
        EXPECT_MATRIX(c, alpha * a0 + beta * b0);

        cublasSideMode_t side = (cublasSideMode_t)draw(2);
        Matrix x0 = drawn(side ? n : m);
        Stored x = vector(x0), d(a0);
        CALL(dgmm, side, m, n, d, d.ld, x, x.step, c, c.ld);
        EXPECT_MATRIX(c, MATRIX(m, n, a0(i, j) * x0(side ? j : i)));
    }
}

static Matrix identity(int n)
{
    return with_diagonal(Matrix(n, n), 1);
}

static Matrix needing_pivots(int rows, int columns, cudaDataType of)
{
    Matrix a = dominant(rows, columns, of);
    return MATRIX(rows, columns, a((i + 1) % rows, j));
}

static int *integers(int count)
{
    void *start = allocate(count * sizeof(int), true);
    fill_bytes(start, 0xff, count * sizeof(int));
    return (int *)start;
}

TEST(batches_are_factored_solved_and_inverted)
{
    TRIALS (48) {
        int n = draw_side(), nrhs = draw_side(), info = 1, count = Batch::count;
        int *pivots = trial % 3 ? integers(count * n) : NULL, *infos = integers(3 * count);
        cublasOperation_t trans = draw_operation();
        Batch a(n, n, type, 1, pivots ? needing_pivots : dominant), b(n, nrhs), inverse(n, n),
            direct(n, n);
        CALL_NARROW(matinvBatched, n, a.list, a.ld, direct.list, direct.ld, infos, count);
        CALL_NARROW(getrfBatched, n, a.list, a.ld, pivots, infos + count, count);
        CALL_NARROW(getriBatched, n, a.list, a.ld, pivots, inverse.list, inverse.ld,
                    infos + 2 * count, count);
        CALL_NARROW(getrsBatched, trans, n, nrhs, a.list, a.ld, pivots, b.list, b.ld, &info, count);
        EACH_IN_BATCH (k) {
            Matrix lu = a.members[k].value(), permuted = 1 * a.given[k];
            for (int i = 0; pivots && i < n; i++)
                for (int j = 0; j < n; j++) {
                    Number held = permuted(i, j);
                    permuted(i, j) = permuted(fetch(pivots + k * n + i) - 1, j);
                    permuted(fetch(pivots + k * n + i) - 1, j) = held;
                }
            EXPECT_MATRIX(with_diagonal(masked(lu, triangle(CUBLAS_FILL_MODE_LOWER)), 1) *
                              masked(lu, triangle(CUBLAS_FILL_MODE_UPPER)),
                          permuted);
            EXPECT_MATRIX(a.given[k] * inverse.members[k].value(), identity(n));
            EXPECT_MATRIX(direct.members[k], inverse.members[k].value());
            EXPECT_MATRIX(op(trans, a.given[k]) * b.members[k].value(), b.given[k]);
        }
        EXPECT_EQ(info, 0);
        EXPECT_EACH(i, 3 * count, fetch(infos + i), 0);
    }
}

TEST(a_singular_member_is_named)
{
    TRIALS (8) {
        Batch a(3, 3, type, 1, dominant), inverse(3, 3);
        int *pivots = wide ? integers(9) : NULL, *infos = integers(6);
        for (int i = 0; i < 3; i++)
            a.members[1].write(i + a.ld, 0);
        CALL_NARROW(getrfBatched, 3, a.list, a.ld, pivots, infos, 3);
        CALL_NARROW(getriBatched, 3, a.list, a.ld, pivots, inverse.list, inverse.ld, infos + 3, 3);
        CUDA_OK(cudaDeviceSynchronize());
        EXPECT_EACH(i, 6, fetch(infos + i), i % 3 == 1 ? 2 : 0);
    }
}

TEST(batches_are_made_orthogonal_and_fitted)
{
    TRIALS (24) {
        int n = draw_side(), m = n + draw(3), nrhs = draw_side(), info[] = {1, 1},
            *infos = integers(Batch::count);
        Batch a(m, n), tau(n, 1), system(m, n, type, 1, dominant), b(m, nrhs);
        CALL_NARROW(geqrfBatched, m, n, a.list, a.ld, tau.list, &info[0], Batch::count);
        CALL_NARROW(gelsBatched, CUBLAS_OP_N, m, n, nrhs, system.list, system.ld, b.list, b.ld,
                    &info[1], infos, Batch::count);
        EACH_IN_BATCH (k) {
            Matrix qr = a.members[k].value(),
                   product = masked(qr, triangle(CUBLAS_FILL_MODE_UPPER));
            for (int l = n - 1; l >= 0; l--) {
                Matrix v = MATRIX(m, 1, i < l ? 0 : i == l ? 1 : qr(i, l));
                product = product + -tau.members[k].read(l) * v * (op(CUBLAS_OP_C, v) * product);
            }
            EXPECT_MATRIX(product, a.given[k]);
            Matrix fitted = b.members[k].value(), adjoint = op(CUBLAS_OP_C, system.given[k]);
            EXPECT_MATRIX(adjoint * system.given[k] * MATRIX(n, nrhs, fitted(i, j)),
                          adjoint * b.given[k]);
            EXPECT(!info[0] && !info[1] && !fetch(infos + k));
        }
    }
}
