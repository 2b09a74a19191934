/* Tests of cuSOLVER's solvers with iterative refinement, and its sparse solvers. Part of
 * cusolver.cu. */
#pragma once

#include "common.cuh"

TEST(refining_solvers)
{
#define REFINING(name, ...)                                         \
    (type == CUDA_R_32F   ? cusolverDnSH##name(handle, __VA_ARGS__) \
     : type == CUDA_R_64F ? cusolverDnDS##name(handle, __VA_ARGS__) \
     : type == CUDA_C_32F ? cusolverDnCK##name(handle, __VA_ARGS__) \
                          : cusolverDnZC##name(handle, __VA_ARGS__))
    EACH_TYPE ()
        for (int m : {N, 14}) {
            const Matrix a = dominant(m, N), b = random_matrix(m, 2);
            const Stored f(a), sides(b), x(N, 2);
            const Integers pivots(N);
            int iterations = -1;
            if (m == N && QUERY(REFINING(gesv_bufferSize, N, 2, f, f.ld, pivots, sides, sides.ld, x,
                                         x.ld, work, &device_bytes)))
                SOLVED(REFINING(gesv, N, 2, f, f.ld, pivots, sides, sides.ld, x, x.ld, work,
                                device_bytes, &iterations, info));
            else if (QUERY(REFINING(gels_bufferSize, m, N, 2, f, f.ld, sides, sides.ld, x, x.ld,
                                    work, &device_bytes)))
                SOLVED(REFINING(gels, m, N, 2, f, f.ld, sides, sides.ld, x, x.ld, work,
                                device_bytes, &iterations, info));
            EXPECT(iterations >= 0);
            EXPECT_CLOSE(adjoint(a) * a * x(), adjoint(a) * b);
            EXPECT_CLOSE(f(), a);
            EXPECT_CLOSE(sides(), b);
        }
}

TEST(sparse_systems)
{
    cusolverSpHandle_t sparse;
    OK(cusolverSpCreate(&sparse));
    EACH_TYPE ()
        for (int flaw : {-1, 4}) {
            const Matrix full = positive(N), b = random_matrix(N, 1);
            const Matrix a =
                TABULATE(N, N, abs(i - j) > 3 || i == flaw || j == flaw ? 0 : full(i, j));
            const Matrix skewed = TABULATE(N, N, j > i + 1 ? 0 : a(i, j));
            const Sparse s(skewed);
            const Stored side(b), x(N, 1), y(N, 1);
            int singular[2];
#define SYSTEM sparse, N, s.count, s.traits, ARRAYS(s), side, 1e-6, 0
            OK(BY_TYPE(cusolverSp, csrlsvqr, csrlsvqr, SYSTEM, x, &singular[0]));
            OK(BY_TYPE(cusolverSp, csrlsvchol, csrlsvchol, SYSTEM, y, &singular[1]));
            EXPECT_EACH(i, 2, singular[i], flaw);
            if (flaw < 0 && EXPECT_CLOSE(skewed * x(), b))
                EXPECT_CLOSE(a * y(), b); /* the Cholesky solver reads the lower triangle */
        }
    OK(cusolverSpDestroy(sparse));
}
