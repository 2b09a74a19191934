/* Tests of cuSPARSE's solvers of tridiagonal and pentadiagonal systems. Part of cusparse.cu. */
#pragma once

#include "common.cuh"

TEST(banded_systems)
{
    constexpr int N = 7, K = 3;
    EACH_TYPE ()
        for (int form = 0; form < 5; form++) {
            /* The first two forms solve one system, and the last two interleave theirs. */
            const int half = form == 4 ? 2 : 1;
            const Matrix b = random_matrix(N, K), r = random_matrix(N, N * K);
            auto entry = [&](int k, int i, int j) {
                return j < 0 || j >= N || abs(i - j) > half
                           ? 0
                           : r(i, j + (form < 2 ? 0 : k * N)) + 6 * (i == j);
            };
            auto laid_out = [&](const Matrix &a) { return form < 3 ? a : transpose(a); };
            auto band = [&](int offset) {
                return Stored(laid_out(TABULATE(N, K, entry(j, i, i + offset))), form < 3 ? 2 : 0);
            };
            const Stored far_below = band(-2), below = band(-1), middle = band(0), above = band(1),
                         far_above = band(2);
            const Stored x(laid_out(b), form < 3 ? 2 : 0);
#define BANDED(name, ...)                                       \
    (QUERY(TYPED(name##_bufferSizeExt, __VA_ARGS__, &bytes)) && \
     OK(TYPED(name, __VA_ARGS__, buffer)))
            EXPECT(form == 0   ? BANDED(gtsv2, N, K, below, middle, above, x, x.ld)
                   : form == 1 ? BANDED(gtsv2_nopivot, N, K, below, middle, above, x, x.ld)
                   : form == 2 ? BANDED(gtsv2StridedBatch, N, below, middle, above, x, K, x.ld)
                   : form == 3 ? BANDED(gtsvInterleavedBatch, 0, N, below, middle, above, x, K)
                               : BANDED(gpsvInterleavedBatch, 0, N, far_below, below, middle, above,
                                        far_above, x, K));
            for (int k = 0; k < K; k++)
                EXPECT_CLOSE(TABULATE(N, N, entry(k, i, j)) * part(laid_out(x()), N, 1, 0, k),
                             part(b, N, 1, 0, k));
        }
}
