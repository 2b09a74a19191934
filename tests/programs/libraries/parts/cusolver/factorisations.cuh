/* Tests of cuSOLVER's LU, symmetric indefinite, Cholesky and QR factorisations, and its reductions
 * to tridiagonal and bidiagonal form. Part of cusolver.cu. */
#pragma once

#include "common.cuh"

TEST(lu)
{
    EACH_TYPE ()
        for (auto [m, n] : SHAPES) {
            const Matrix a = random_matrix(m, n), safe = dominant(m, n);
            const Stored classic(a), generic(a), unpivoted(safe), permuted(a);
            const Integers pivots(min(m, n)), wide(min(m, n), true);
            QUERY(TYPED(getrf_bufferSize, m, n, classic, classic.ld, &lwork));
            SOLVED(TYPED(getrf, m, n, classic, classic.ld, work, pivots, info));
            EXPECT_CLOSE(product_of_lu(classic()), swapped(a, pivots, min(m, n)));
            SOLVED(TYPED(getrf, m, n, unpivoted, unpivoted.ld, work, nullptr, info));
            EXPECT_CLOSE(product_of_lu(unpivoted()), safe);

            QUERY(cusolverDnXgetrf_bufferSize(handle, params, m, n, type, generic, generic.ld, type,
                                              SIZES));
            SOLVED(cusolverDnXgetrf(handle, params, m, n, type, generic, generic.ld, wide, type,
                                    WORKSPACES, info));
            EXPECT_CLOSE(product_of_lu(generic()), swapped(a, wide, min(m, n)));

            OK(TYPED(laswp, n, permuted, permuted.ld, 1, min(m, n), pivots, 1));
            EXPECT_CLOSE(permuted(), swapped(a, pivots, min(m, n)));
            OK(TYPED(laswp, n, permuted, permuted.ld, 1, min(m, n), pivots, -1));
            EXPECT_CLOSE(permuted(), a);

            for (auto trans : {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C}) {
                if (m != n)
                    break;
                const Matrix b = random_matrix(n, 2);
                const Stored x(b), y(b), z(b);
                SOLVED(TYPED(getrs, trans, n, 2, classic, classic.ld, pivots, x, x.ld, info));
                SOLVED(cusolverDnXgetrs(handle, params, trans, n, 2, type, generic, generic.ld,
                                        wide, type, y, y.ld, info));
                SOLVED(TYPED(getrs, trans, n, 2, unpivoted, unpivoted.ld, nullptr, z, z.ld, info));
                EXPECT_CLOSE(operated(trans, a) * x(), b);
                EXPECT_CLOSE(operated(trans, a) * y(), b);
                EXPECT_CLOSE(operated(trans, safe) * z(), b);
            }
        }
}

TEST(symmetric_indefinite)
{
    EACH_TYPE ()
        for (auto uplo : TRIANGLES)
            for (bool pivoting : {true, false}) {
                /* A zero diagonal forces 2 by 2 pivot blocks. */
                const Matrix r = random_matrix(N, N), b = random_matrix(N, 2);
                const Matrix a = TABULATE(N, N, i != j ? r(i, j) + r(j, i) : pivoting ? 0 : 30);
                const Stored f(only(uplo, a)), x(b);
                const Integers pivots(N), wide(N, true);
                QUERY(TYPED(sytrf_bufferSize, N, f, f.ld, &lwork));
                SOLVED(
                    TYPED(sytrf, uplo, N, f, f.ld, pivoting ? (int *)pivots : nullptr, WORK, info));
                for (int i = 0; i < N; i++)
                    wide.set(i, pivots(i));
                const int64_t *given = pivoting ? (int64_t *)wide : nullptr;
                QUERY(cusolverDnXsytrs_bufferSize(handle, uplo, N, 2, type, f, f.ld, given, type, x,
                                                  x.ld, SIZES));
                SOLVED(cusolverDnXsytrs(handle, uplo, N, 2, type, f, f.ld, given, type, x, x.ld,
                                        WORKSPACES, info));
                EXPECT_CLOSE(a * x(), b);
                if (!pivoting)
                    continue;
                QUERY(TYPED(sytri_bufferSize, uplo, N, f, f.ld, pivots, &lwork));
                SOLVED(TYPED(sytri, uplo, N, f, f.ld, pivots, WORK, info));
                const Matrix half = triangle(f(), uplo == LOWER);
                EXPECT_CLOSE(a * TABULATE(N, N, i == j ? half(i, i) : half(i, j) + half(j, i)),
                             identity(N));
            }
}

TEST(cholesky)
{
    EACH_TYPE ()
        for (auto uplo : TRIANGLES) {
            const Matrix a = positive(N), b = random_matrix(N, 3);
            const Stored f(only(uplo, a)), generic(only(uplo, a)), x(b), y(b);
            QUERY(TYPED(potrf_bufferSize, uplo, N, f, f.ld, &lwork));
            SOLVED(TYPED(potrf, uplo, N, f, f.ld, WORK, info));
            EXPECT_CLOSE(product_of_cholesky(f(), uplo), a);
            SOLVED(TYPED(potrs, uplo, N, 3, f, f.ld, x, x.ld, info));
            EXPECT_CLOSE(a * x(), b);
            QUERY(TYPED(potri_bufferSize, uplo, N, f, f.ld, &lwork));
            SOLVED(TYPED(potri, uplo, N, f, f.ld, WORK, info));

            QUERY(cusolverDnXpotrf_bufferSize(handle, params, uplo, N, type, generic, f.ld, type,
                                              SIZES));
            SOLVED(cusolverDnXpotrf(handle, params, uplo, N, type, generic, f.ld, type, WORKSPACES,
                                    info));
            SOLVED(cusolverDnXpotrs(handle, params, uplo, N, 3, type, generic, f.ld, type, y, y.ld,
                                    info));
            EXPECT_CLOSE(a * y(), b);

            /* trtri and lauum are the two steps of potri. */
            const Matrix factor = triangle(generic(), uplo == LOWER);
            QUERY(cusolverDnXtrtri_bufferSize(handle, uplo, CUBLAS_DIAG_NON_UNIT, N, type, generic,
                                              f.ld, SIZES));
            SOLVED(cusolverDnXtrtri(handle, uplo, CUBLAS_DIAG_NON_UNIT, N, type, generic, f.ld,
                                    WORKSPACES, info));
            EXPECT_CLOSE(factor * triangle(generic(), uplo == LOWER), identity(N));
            QUERY(TYPED(lauum_bufferSize, uplo, N, generic, f.ld, &lwork));
            SOLVED(TYPED(lauum, uplo, N, generic, f.ld, WORK, info));
            for (const Matrix &half :
                 {triangle(f(), uplo == LOWER), triangle(generic(), uplo == LOWER)})
                EXPECT_CLOSE(
                    a * (half + adjoint(half) + TABULATE(N, N, i == j ? -1 * half(i, i) : 0)),
                    identity(N));
        }
}

TEST(batched_cholesky)
{
    constexpr int BATCH = 40, BAD = 7;
    EACH_TYPE ()
        for (auto uplo : TRIANGLES) {
            const Matrix a = positive(N), b = random_matrix(N, BATCH);
            const Stored f(
                TABULATE(N, N * BATCH, (j / N == BAD ? -1.0 : 1 + j / N / 8.0) * a(i, j % N))),
                x(b);
            const Memory factors(BATCH * sizeof(void *)), sides(BATCH * sizeof(void *));
            const Integers infos(BATCH);
            for (int k = 0; k < BATCH; k++)
                store((void **)factors + k, f.at(0, k * N).address),
                    store((void **)sides + k, x.at(0, k).address);
            OK(TYPED(potrfBatched, uplo, N, factors, f.ld, infos, BATCH));
            EXPECT_EACH(k, BATCH, infos(k), k == BAD);
            SOLVED(TYPED(potrsBatched, uplo, N, 1, factors, f.ld, sides, x.ld, info, BATCH));
            EXPECT_EQ((*info_memory)(1), -1);
            const Matrix solved = a * x();
            EXPECT_CLOSE(TABULATE(N, BATCH, j == BAD ? b(i, j) : (1 + j / 8.0) * solved(i, j)), b);
        }
}

TEST(qr)
{
    EACH_TYPE ()
        for (auto [m, n] : SHAPES) {
            const int k = min(m, n);
            const Matrix a = random_matrix(m, n);
            const Stored f(a), generic(a), tau(k, 1), generic_tau(k, 1), t(k, k);
            /* with the arguments that CuPy passes */
            QUERY(TYPED(geqrf_bufferSize, m, n, f, n, &lwork));
            SOLVED(TYPED(geqrf, m, n, f, f.ld, tau, WORK, info));
            QUERY(cusolverDnXgeqrf_bufferSize(handle, params, m, n, type, generic, f.ld, type,
                                              generic_tau, type, SIZES));
            SOLVED(cusolverDnXgeqrf(handle, params, m, n, type, generic, f.ld, type, generic_tau,
                                    type, WORKSPACES, info));
            EXPECT_CLOSE(generic(), f());
            EXPECT_CLOSE(generic_tau(), tau());

            const Stored q(side_by_side(part(f(), m, k), Matrix(m, m - k)));
            QUERY(NAMED(orgqr_bufferSize, ungqr_bufferSize, m, m, k, q, q.ld, tau, &lwork));
            SOLVED(NAMED(orgqr, ungqr, m, m, k, q, q.ld, tau, WORK, info));
            expect_orthonormal(q());
            EXPECT_CLOSE(q() * triangle(f(), false), a);

            for (auto side : {CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT})
                for (auto trans : {CUBLAS_OP_N, is_complex() ? CUBLAS_OP_C : CUBLAS_OP_T}) {
                    const Matrix c =
                        side == CUBLAS_SIDE_LEFT ? random_matrix(m, 4) : random_matrix(4, m);
                    const Stored out(c);
                    QUERY(NAMED(ormqr_bufferSize, unmqr_bufferSize, side, trans, c.rows, c.columns,
                                k, f, f.ld, tau, out, out.ld, &lwork));
                    SOLVED(NAMED(ormqr, unmqr, side, trans, c.rows, c.columns, k, f, f.ld, tau, out,
                                 out.ld, WORK, info));
                    EXPECT_CLOSE(out(), side == CUBLAS_SIDE_LEFT ? operated(trans, q()) * c
                                                                 : c * operated(trans, q()));
                }

            QUERY(cusolverDnXlarft_bufferSize(handle, params, CUBLAS_DIRECT_FORWARD,
                                              CUBLAS_STOREV_COLUMNWISE, m, k, type, f, f.ld, type,
                                              tau, type, t, t.ld, type, SIZES));
            OK(cusolverDnXlarft(handle, params, CUBLAS_DIRECT_FORWARD, CUBLAS_STOREV_COLUMNWISE, m,
                                k, type, f, f.ld, type, tau, type, t, t.ld, type, WORKSPACES));
            const Matrix v = triangle(part(f(), m, k), true, true);
            EXPECT_CLOSE(identity(m) + -1 * v * triangle(t(), false) * adjoint(v), q());
        }
}

TEST(tridiagonal_form)
{
    EACH_TYPE ()
        for (auto uplo : TRIANGLES) {
            const Matrix a = hermitian(N), c = random_matrix(N, 2);
            const Stored f(only(uplo, a)), d(N, 1, real_type()), e(N - 1, 1, real_type()),
                tau(N - 1, 1), out(c);
            QUERY(NAMED(sytrd_bufferSize, hetrd_bufferSize, uplo, N, f, f.ld, d, e, tau, &lwork));
            SOLVED(NAMED(sytrd, hetrd, uplo, N, f, f.ld, d, e, tau, WORK, info));
            QUERY(NAMED(ormtr_bufferSize, unmtr_bufferSize, CUBLAS_SIDE_LEFT, uplo, CUBLAS_OP_N, N,
                        2, f, f.ld, tau, out, out.ld, &lwork));
            SOLVED(NAMED(ormtr, unmtr, CUBLAS_SIDE_LEFT, uplo, CUBLAS_OP_N, N, 2, f, f.ld, tau, out,
                         out.ld, WORK, info));
            QUERY(NAMED(orgtr_bufferSize, ungtr_bufferSize, uplo, N, f, f.ld, tau, &lwork));
            SOLVED(NAMED(orgtr, ungtr, uplo, N, f, f.ld, tau, WORK, info));
            const Matrix q = f(), on = d(), off = e();
            EXPECT_CLOSE(q *
                             TABULATE(N, N,
                                      i == j            ? on(i)
                                      : abs(i - j) == 1 ? off(min(i, j))
                                                        : 0) *
                             adjoint(q),
                         a);
            EXPECT_CLOSE(out(), q * c);
        }
}

TEST(bidiagonal_form)
{
    constexpr int M = 12;
    EACH_TYPE () {
        const Matrix a = random_matrix(M, N);
        const Stored q(a), d(N, 1, real_type()), e(N, 1, real_type()), tauq(N, 1), taup(N, 1);
        QUERY(TYPED(gebrd_bufferSize, M, N, &lwork));
        SOLVED(TYPED(gebrd, M, N, q, q.ld, d, e, tauq, taup, WORK, info));
        const Stored ph(part(q(), N, N));
        QUERY(NAMED(orgbr_bufferSize, ungbr_bufferSize, CUBLAS_SIDE_LEFT, M, N, N, q, q.ld, tauq,
                    &lwork));
        SOLVED(NAMED(orgbr, ungbr, CUBLAS_SIDE_LEFT, M, N, N, q, q.ld, tauq, WORK, info));
        SOLVED(NAMED(orgbr, ungbr, CUBLAS_SIDE_RIGHT, N, N, M, ph, ph.ld, taup, WORK, info));
        const Matrix on = d(), off = e();
        EXPECT_CLOSE(q() * TABULATE(N, N, i == j ? on(i) : j == i + 1 ? off(i) : 0) * ph(), a);
    }
}
