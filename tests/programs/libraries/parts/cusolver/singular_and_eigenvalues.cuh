/* Tests of cuSOLVER's singular value decompositions and eigenvalue solvers. Part of cusolver.cu. */
#pragma once

#include "common.cuh"

static void expect_svd(const Matrix &a, const Matrix &u, const Matrix &s, const Matrix &v)
{
    const int k = s.rows;
    expect_orthonormal(u);
    expect_orthonormal(v);
    EXPECT_CLOSE(a * part(v, v.rows, k), part(u, u.rows, k) * diagonal(s, k, k));
    EXPECT_CLOSE(adjoint(a) * part(u, u.rows, k), part(v, v.rows, k) * diagonal(s, k, k));
    for (int i = 0; i < k; i++)
        EXPECT(s(i).re >= (i + 1 < k ? s(i + 1).re : 0));
}

TEST(svd)
{
    constexpr int M = 13;
    EACH_TYPE () {
        const Matrix a = random_matrix(M, N);
        const Stored values(N, 1, real_type()), input(a);
        QUERY(TYPED(gesvd_bufferSize, M, N, &lwork));
        SOLVED(TYPED(gesvd, 'N', 'N', M, N, input, input.ld, values, nullptr, 1, nullptr, 1, WORK,
                     nullptr, info));
        for (const char *jobs : {"AA", "SS", "OA", "AO", "SN", "NS"})
            for (bool generic : {false, true}) {
                const Stored f(a), s(N, 1, real_type()), u(M, jobs[0] == 'A' ? M : N), vh(N, N);
                if (generic) {
                    QUERY(cusolverDnXgesvd_bufferSize(handle, params, jobs[0], jobs[1], M, N, type,
                                                      f, f.ld, real_type(), s, type, u, u.ld, type,
                                                      vh, vh.ld, type, SIZES));
                    SOLVED(cusolverDnXgesvd(handle, params, jobs[0], jobs[1], M, N, type, f, f.ld,
                                            real_type(), s, type, u, u.ld, type, vh, vh.ld, type,
                                            WORKSPACES, info));
                } else {
                    SOLVED(TYPED(gesvd, jobs[0], jobs[1], M, N, f, f.ld, s, u, u.ld, vh, vh.ld,
                                 WORK, nullptr, info));
                }
                const Matrix found = s(), inverse = TABULATE(N, N, i == j ? 1 / found(i).re : 0);
                Matrix left = jobs[0] == 'O' ? f() : u(),
                       right = adjoint(jobs[1] == 'O' ? part(f(), N, N) : vh());
                EXPECT_EQ(isnan(left(0).re), jobs[0] == 'N');
                EXPECT_EQ(isnan(right(0).re), jobs[1] == 'N');
                expect_svd(a, jobs[0] == 'N' ? a * right * inverse : left, found,
                           jobs[1] == 'N' ? adjoint(a) * left * inverse : right);
                EXPECT_CLOSE(found, values());
            }
    }
}

TEST(svd_of_any_shape)
{
    EACH_TYPE ()
        for (auto [m, n] : SHAPES)
            for (int economy : {0, 1})
                for (bool polar : {false, true}) {
                    const int k = min(m, n);
                    const Matrix a = random_matrix(m, n);
                    const Stored f(a), s(k, 1, real_type()), u(m, economy ? k : m),
                        v(n, economy ? k : n);
                    double error = -1;
                    int sweeps = -1;
                    if (polar) {
                        QUERY(cusolverDnXgesvdp_bufferSize(handle, params, VECTORS, economy, m, n,
                                                           type, f, f.ld, real_type(), s, type, u,
                                                           u.ld, type, v, v.ld, type, SIZES));
                        SOLVED(cusolverDnXgesvdp(handle, params, VECTORS, economy, m, n, type, f,
                                                 f.ld, real_type(), s, type, u, u.ld, type, v, v.ld,
                                                 type, WORKSPACES, info, &error));
                    } else {
                        QUERY(TYPED(gesvdj_bufferSize, VECTORS, economy, m, n, f, f.ld, s, u, u.ld,
                                    v, v.ld, &lwork, gesvdj));
                        SOLVED(TYPED(gesvdj, VECTORS, economy, m, n, f, f.ld, s, u, u.ld, v, v.ld,
                                     WORK, info, gesvdj));
                        OK(cusolverDnXgesvdjGetResidual(handle, gesvdj, &error));
                        OK(cusolverDnXgesvdjGetSweeps(handle, gesvdj, &sweeps));
                        EXPECT(sweeps >= 0 && sweeps <= 50);
                    }
                    EXPECT_NEAR(error, 0, tolerance());
                    expect_svd(a, u(), s(), v());
                }
}

TEST(batched_and_truncated_svd)
{
    constexpr int M = 11;
    EACH_TYPE () {
        const Matrix a = dominant(M, N), b = dominant(M, N);
        const Stored f(side_by_side(a, b)), s(N, 2, real_type(), 0), u(M, 2 * M), v(N, 2 * N);
        const Integers infos(2);
        QUERY(TYPED(gesvdjBatched_bufferSize, VECTORS, M, N, f, f.ld, s, u, u.ld, v, v.ld, &lwork,
                    gesvdj, 2));
        OK(TYPED(gesvdjBatched, VECTORS, M, N, f, f.ld, s, u, u.ld, v, v.ld, WORK, infos, gesvdj,
                 2));
        EXPECT_EACH(k, 2, infos(k), 0);
        for (int k : {0, 1})
            expect_svd(k ? b : a, part(u(), M, M, 0, k * M), part(s(), N, 1, 0, k),
                       part(v(), N, N, 0, k * N));
        double residuals[2];
        EXPECT_EQ(cusolverDnXgesvdjGetResidual(handle, gesvdj, residuals),
                  CUSOLVER_STATUS_NOT_SUPPORTED);

        for (int rank : {N, 3}) {
            const Stored kept(side_by_side(a, b)), top(rank, 2, real_type()), left(M, 2 * rank),
                right(N, 2 * rank);
#define APPROXIMATION                                                                          \
    VECTORS, rank, M, N, kept, kept.ld, kept.ld *N, top, top.ld, left, left.ld, left.ld *rank, \
        right, right.ld, right.ld *rank
            QUERY(TYPED(gesvdaStridedBatched_bufferSize, APPROXIMATION, &lwork, 2));
            residuals[0] = residuals[1] = -1;
            OK(TYPED(gesvdaStridedBatched, APPROXIMATION, WORK, infos, residuals, 2));
            for (int k : {0, 1}) {
                EXPECT_NEAR(residuals[k], 0, 10 * tolerance());
                expect_svd(k ? b : a, part(left(), M, rank, 0, k * rank),
                           part(top(), rank, 1, 0, k), part(right(), N, rank, 0, k * rank));
            }
            EXPECT_CLOSE(top(), part(s(), rank, 2));
            EXPECT_CLOSE(kept(), side_by_side(a, b));
        }

        const Stored g(a), top(3, 1, real_type()), left(M, 3), right(N, 3);
#define RANDOMISED                                                                                 \
    handle, params, 'S', 'S', M, N, 3, 6, 2, type, g, g.ld, real_type(), top, type, left, left.ld, \
        type, right, right.ld, type
        QUERY(cusolverDnXgesvdr_bufferSize(RANDOMISED, SIZES));
        SOLVED(cusolverDnXgesvdr(RANDOMISED, WORKSPACES, info));
        expect_svd(a, left(), top(), right());
        EXPECT_CLOSE(top(), part(s(), 3, 1));
    }
}

static void expect_eigenpairs(const Matrix &a, const Matrix &w, const Matrix &v)
{
    expect_orthonormal(v);
    EXPECT_CLOSE(a * v, v * diagonal(w, w.rows, w.rows));
    for (int i = 1; i < w.rows; i++)
        EXPECT(w(i - 1).re <= w(i).re);
}

TEST(hermitian_eigenvalues)
{
    EACH_TYPE ()
        for (auto uplo : TRIANGLES) {
            const Matrix a = hermitian(N), b = hermitian(N);
            const Stored bare(only(uplo, a)), all(N, 1, real_type());
            SOLVED(NAMED(syevd, heevd, NO_VECTORS, uplo, N, bare, bare.ld, all, work, ROOM / 16,
                         info));

            for (int form = 0; form < 5; form++) {
                const Stored v(side_by_side(only(uplo, a), only(uplo, b))), w(N, 2, real_type(), 0);
                const Integers infos(2);
#define CLASSIC VECTORS, uplo, N, v, v.ld, w
#define GENERIC handle, params, VECTORS, uplo, N, type, v, v.ld, real_type(), w, type
                if (form == 0 && QUERY(NAMED(syevd_bufferSize, heevd_bufferSize, CLASSIC, &lwork)))
                    OK(NAMED(syevd, heevd, CLASSIC, WORK, infos));
                if (form == 1 &&
                    QUERY(NAMED(syevj_bufferSize, heevj_bufferSize, CLASSIC, &lwork, syevj)))
                    OK(NAMED(syevj, heevj, CLASSIC, WORK, infos, syevj));
                if (form == 2 && QUERY(cusolverDnXsyevd_bufferSize(GENERIC, SIZES)))
                    OK(cusolverDnXsyevd(GENERIC, WORKSPACES, infos));
                if (form == 3 && QUERY(NAMED(syevjBatched_bufferSize, heevjBatched_bufferSize,
                                             CLASSIC, &lwork, syevj, 2)))
                    OK(NAMED(syevjBatched, heevjBatched, CLASSIC, WORK, infos, syevj, 2));
                if (form == 4 && QUERY(cusolverDnXsyevBatched_bufferSize(GENERIC, SIZES, 2)))
                    OK(cusolverDnXsyevBatched(GENERIC, WORKSPACES, infos, 2));
                EXPECT_EACH(k, 2, infos(k), k && form < 3 ? -1 : 0);
                for (int k = 0; k <= (form >= 3); k++)
                    expect_eigenpairs(k ? b : a, part(w(), N, 1, 0, k), part(v(), N, N, 0, k * N));
                EXPECT_CLOSE(part(w(), N, 1), all());
            }

            /* Each range selects the third to the sixth eigenvalue, except that the first form
             * selects all. */
            const Matrix values = all();
            const double low = (values(1).re + values(2).re) / 2,
                         high = (values(5).re + values(6).re) / 2;
            float narrow[] = {float(low), float(high)};
            double wide[] = {low, high};
            for (auto range : {CUSOLVER_EIG_RANGE_ALL, CUSOLVER_EIG_RANGE_I, CUSOLVER_EIG_RANGE_V})
                for (bool generic : {false, true}) {
                    const Stored v(only(uplo, a)), w(N, 1, real_type());
                    int found = -1;
                    int64_t wide_found = -1;
#define CLASSIC_RANGE VECTORS, range, uplo, N, v, v.ld, low, high, 3, 6, &found, w
#define GENERIC_RANGE                                                                            \
    handle, params, VECTORS, range, uplo, N, type, v, v.ld, is_single() ? (void *)narrow : wide, \
        is_single() ? (void *)(narrow + 1) : wide + 1, 3, 6, &wide_found, real_type(), w, type
                    if (generic && QUERY(cusolverDnXsyevdx_bufferSize(GENERIC_RANGE, SIZES)))
                        SOLVED(cusolverDnXsyevdx(GENERIC_RANGE, WORKSPACES, info));
                    else if (QUERY(NAMED(syevdx_bufferSize, heevdx_bufferSize, CLASSIC_RANGE,
                                         &lwork)))
                        SOLVED(NAMED(syevdx, heevdx, CLASSIC_RANGE, WORK, info));
                    const int count = range == CUSOLVER_EIG_RANGE_ALL ? N : 4;
                    EXPECT_EQ(generic ? wide_found : found, count);
                    expect_eigenpairs(a, part(w(), count, 1), part(v(), N, count));
                    EXPECT_CLOSE(part(w(), count, 1), part(values, count, 1, count == N ? 0 : 2));
                }
        }
}

TEST(generalised_eigenvalues)
{
    EACH_TYPE ()
        for (auto uplo : TRIANGLES)
            for (auto problem : {CUSOLVER_EIG_TYPE_1, CUSOLVER_EIG_TYPE_2, CUSOLVER_EIG_TYPE_3})
                for (int form = 0; form < 3; form++) {
                    const Matrix a = hermitian(N), b = 1 / 32.0 * positive(N);
                    const Stored v(only(uplo, a)), f(only(uplo, b)), w(N, 1, real_type());
                    int found = N;
#define PENCIL problem, VECTORS, uplo, N, v, v.ld, f, f.ld, w
#define PENCIL_RANGE \
    problem, VECTORS, CUSOLVER_EIG_RANGE_I, uplo, N, v, v.ld, f, f.ld, 0, 0, 2, 4, &found, w
                    if (form == 0 &&
                        QUERY(NAMED(sygvd_bufferSize, hegvd_bufferSize, PENCIL, &lwork)))
                        SOLVED(NAMED(sygvd, hegvd, PENCIL, WORK, info));
                    if (form == 1 &&
                        QUERY(NAMED(sygvj_bufferSize, hegvj_bufferSize, PENCIL, &lwork, syevj)))
                        SOLVED(NAMED(sygvj, hegvj, PENCIL, WORK, info, syevj));
                    if (form == 2 &&
                        QUERY(NAMED(sygvdx_bufferSize, hegvdx_bufferSize, PENCIL_RANGE, &lwork)))
                        SOLVED(NAMED(sygvdx, hegvdx, PENCIL_RANGE, WORK, info));
                    EXPECT_EQ(found, form == 2 ? 3 : N);
                    const Matrix x = part(v(), N, found), scaled = x * diagonal(w(), found, found);
                    EXPECT_CLOSE((problem == 1   ? a
                                  : problem == 2 ? a * b
                                                 : b * a) *
                                     x,
                                 problem == 1 ? b * scaled : scaled);
                    if (problem != CUSOLVER_EIG_TYPE_3)
                        EXPECT_CLOSE(adjoint(x) * b * x, identity(found));
                    EXPECT_CLOSE(product_of_cholesky(f(), uplo), b);
                }
}

TEST(general_eigenvalues)
{
    EACH_TYPE ()
        for (auto w_type : {type, complex_type()}) {
            const Matrix a = random_matrix(N, N);
            const Stored f(a), w(N, is_complex(w_type) ? 1 : 2, w_type, 0), v(N, N);
#define GEEV                                                                                     \
    handle, params, NO_VECTORS, VECTORS, N, type, f, f.ld, w_type, w, type, nullptr, 1, type, v, \
        v.ld, type
            QUERY(cusolverDnXgeev_bufferSize(GEEV, SIZES));
            SOLVED(cusolverDnXgeev(GEEV, WORKSPACES, info));
            const Matrix parts = w(), packed = v();
            const Matrix values =
                is_complex(w_type) ? parts : TABULATE(N, 1, Number(parts(i, 0).re, parts(i, 1).re));
            const Matrix vectors =
                TABULATE(N, N,
                         is_complex() || values(j).im == 0 ? packed(i, j)
                         : values(j).im > 0 ? Number(packed(i, j).re, packed(i, j + 1).re)
                                            : Number(packed(i, j - 1).re, -packed(i, j).re));
            EXPECT_CLOSE(a * vectors, vectors * diagonal(values, N, N));
            const Matrix lengths = adjoint(vectors) * vectors;
            EXPECT_CLOSE(TABULATE(N, N, i == j ? lengths(i, i) : 0), identity(N));
        }
}
