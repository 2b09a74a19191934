// Each result is checked by the equation that defines it.
// build: -lcusolver -lcusparse -DDISABLE_CUSOLVER_DEPRECATED -DDISABLE_CUSPARSE_DEPRECATED
// run:
// run: --check --streams late -- all_in_managed_memory
// run: -- pivot_out_of_range
// stderr: cuSOLVER's getrs: a pivot is out of range
// run: -- matrix_in_host_memory
// stderr: cuSOLVER's potrf: reads 32 bytes at .*, which is not device memory
// run: -- dimension_beyond_32_bits
// status: 99
// stderr: cuSOLVER with a dimension of 2\^31 or more is not supported
// run: -- info_in_host_memory
// stderr: cuSOLVER's potrf: writes 4 bytes at .*, which is not device memory
// run: -- count_in_device_memory
// status: -11
// stderr: host code (reads|writes) device memory
// run: -- short_workspaces
// run: --check -- short_workspaces
// status: 99
// stderr: cuSOLVER's getrf uses a workspace of
// stderr: cuSOLVER's potrf uses a workspace of
// stderr: cuSOLVER's geqrf uses a workspace of
#include <cusolverDn.h>
#include <cusolverSp.h>

#include "parts/sparse.cuh"

#define INVALID(call) EXPECT_EQ(call, CUSOLVER_STATUS_INVALID_VALUE)
#define NAMED(real, complex, ...) BY_TYPE(cusolverDn, real, complex, handle, __VA_ARGS__)
#define TYPED(name, ...) NAMED(name, name, __VA_ARGS__)

/* Every query's answer goes in these, and must fit in the one workspace. */
#define WORK work, lwork
#define SIZES &device_bytes, &host_bytes
#define WORKSPACES work, device_bytes, host_work, host_bytes
#define QUERY(call) \
    (OK(call) && EXPECT(lwork * 16 <= ROOM && device_bytes <= ROOM && host_bytes <= ROOM))

#define SOLVED(call) (store((int *)info, 77), OK(call) && EXPECT_EQ((*info_memory)(), 0))

constexpr size_t ROOM = 1 << 25;
constexpr auto LOWER = CUBLAS_FILL_MODE_LOWER, UPPER = CUBLAS_FILL_MODE_UPPER;
constexpr auto VECTORS = CUSOLVER_EIG_MODE_VECTOR, NO_VECTORS = CUSOLVER_EIG_MODE_NOVECTOR;
constexpr cublasFillMode_t TRIANGLES[] = {LOWER, UPPER};
constexpr struct {
    int m, n;
} SHAPES[] = {{1, 1}, {9, 9}, {13, 6}, {5, 11}};
constexpr int N = 9;

static cusolverDnHandle_t handle;
static cusolverDnParams_t params;
static syevjInfo_t syevj;
static gesvdjInfo_t gesvdj;
static Pointer work, info;
static const Integers *info_memory;
static char host_work[ROOM];
static int lwork;
static size_t device_bytes, host_bytes;

static Matrix dominant(int m, int n)
{
    return random_matrix(m, n) + TABULATE(m, n, i == j ? 2.0 * (m + n) : 0);
}
static Matrix hermitian(int n)
{
    Matrix a = random_matrix(n, n);
    return a + adjoint(a);
}
static Matrix positive(int n)
{
    return hermitian(n) + 3.0 * n * identity(n);
}

/* With NaN in the triangle that must not be read. */
static Matrix only(cublasFillMode_t uplo, const Matrix &a)
{
    return TABULATE(a.rows, a.columns, i == j || (i > j) == (uplo == LOWER) ? a(i, j) : NAN);
}

static Matrix swapped(Matrix a, const Integers &pivots, int count)
{
    for (int k = 0; k < count; k++) {
        const int other = pivots(k) - 1;
        a = TABULATE(a.rows, a.columns, a(i == k ? other : i == other ? k : i, j));
    }
    return a;
}

static Matrix product_of_lu(const Matrix &f)
{
    const int k = min(f.rows, f.columns);
    return triangle(part(f, f.rows, k), true, true) * triangle(part(f, k, f.columns), false);
}

static Matrix product_of_cholesky(const Matrix &f, cublasFillMode_t uplo)
{
    const Matrix l = uplo == LOWER ? triangle(f, true) : adjoint(triangle(f, false));
    return l * adjoint(l);
}

static void expect_orthonormal(const Matrix &q)
{
    EXPECT_CLOSE(adjoint(q) * q, identity(q.columns));
}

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
                /* A zero diagonal forces blocks of two. */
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

            /* These two are the steps of potri. */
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
            QUERY(TYPED(geqrf_bufferSize, m, n, f, n, &lwork)); /* as CuPy asks */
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

            /* Each range picks the third value to the sixth, and the first form all of them. */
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
                EXPECT_CLOSE(a * y(), b); /* Cholesky's reads the lower triangle */
        }
    OK(cusolverSpDestroy(sparse));
}

/* For the cases that make no query. */
static void lend_all_the_room()
{
    lwork = ROOM / 16;
    device_bytes = ROOM;
}

TEST(failures_are_told_in_info)
{
    lend_all_the_room();
    const Integers &told = *info_memory, pivots(N);
    EACH_TYPE () {
        const Matrix singular = TABULATE(N, N, i == j && i != 4);
        for (int *maybe : {(int *)pivots, (int *)nullptr}) {
            const Stored f(singular);
            OK(TYPED(getrf, N, N, f, f.ld, work, maybe, info));
            EXPECT_EQ(told(), 5);
        }
        const Stored semidefinite(singular), flat(singular);
        OK(TYPED(potrf, LOWER, N, semidefinite, semidefinite.ld, WORK, info));
        EXPECT_EQ(told(), 5);
        OK(cusolverDnXtrtri(handle, UPPER, CUBLAS_DIAG_NON_UNIT, N, type, flat, flat.ld, WORKSPACES,
                            info));
        EXPECT_EQ(told(), 5);

        /* LAPACK would complain of these on stderr. */
        for (double bad : {NAN, INFINITY})
            for (int routine = 0; routine < 3; routine++) {
                const Stored f(TABULATE(N, N, i == 3 && j == 2 ? bad : 1)), w(2 * N, 1), u(N, N),
                    v(N, N);
                if (routine == 0)
                    OK(TYPED(gesvd, 'A', 'A', N, N, f, f.ld, w, u, u.ld, v, v.ld, WORK, nullptr,
                             info));
                if (routine == 1)
                    OK(NAMED(syevd, heevd, VECTORS, LOWER, N, f, f.ld, w, WORK, info));
                if (routine == 2)
                    OK(cusolverDnXgeev(handle, params, NO_VECTORS, VECTORS, N, type, f, f.ld, type,
                                       w, type, nullptr, 1, type, v, v.ld, type, WORKSPACES, info));
                EXPECT(told() > 0);
            }
    }
}

/* Large enough for LAPACK's blocked code. It must end, say nothing, and give pivots that are rows.
 */
TEST(nans_infinities_and_overflow)
{
    lend_all_the_room();
    const int n = 70;
    EACH_TYPE () {
        const double huge = type == CUDA_R_32F || type == CUDA_C_32F ? 3e38 : 1.7e308;
        for (double bad : {(double)NAN, (double)INFINITY, huge}) {
            for (int spacing : {1, 23}) {
                const Matrix good = hermitian(n);
                const Matrix a = TABULATE(n, n, (i + j) % spacing ? good(i, j) : bad);
                for (int routine = 0; routine < 3; routine++) {
                    const Stored f(a);
                    const Integers pivots(n);
                    OK(routine
                           ? TYPED(sytrf, TRIANGLES[routine - 1], n, f, f.ld, pivots, WORK, info)
                           : TYPED(getrf, n, n, f, f.ld, work, pivots, info));
                    EXPECT((*info_memory)() >= 0 && (*info_memory)() <= n);
                    for (int i = 0; i < n; i++)
                        EXPECT(pivots(i) && abs(pivots(i)) <= n);
                }
                const Stored f(a), g(a), h(a), b(1e-20 * positive(n)), w(n, 1), u(n, n), v(n, n);
                OK(TYPED(potrf, LOWER, n, f, f.ld, WORK, info));
                EXPECT((*info_memory)() > 0);
                OK(NAMED(sygvd, hegvd, CUSOLVER_EIG_TYPE_1, VECTORS, LOWER, n, g, g.ld, b, b.ld, w,
                         WORK, info));
                EXPECT((*info_memory)() > 0 && (*info_memory)() <= n);
                OK(TYPED(gesvd, 'A', 'A', n, n, h, h.ld, w, u, u.ld, v, v.ld, WORK, nullptr, info));
                EXPECT(bad == huge ? (*info_memory)() >= 0 : (*info_memory)() > 0);
            }
        }
    }
}

TEST(empty_sizes)
{
    lend_all_the_room();
    EACH_TYPE () {
        const Pointer none{nullptr};
        const Stored a(identity(3));
        SOLVED(TYPED(getrf, 0, 3, none, 1, work, none, info));
        SOLVED(TYPED(getrs, CUBLAS_OP_N, 3, 0, a, a.ld, none, none, 3, info));
        SOLVED(TYPED(potrf, LOWER, 0, none, 1, WORK, info));
        SOLVED(TYPED(geqrf, 3, 0, none, 3, none, WORK, info));
        SOLVED(NAMED(ormqr, unmqr, CUBLAS_SIDE_LEFT, CUBLAS_OP_N, 3, 3, 0, none, 3, none, a, a.ld,
                     WORK, info));
        SOLVED(NAMED(orgqr, ungqr, 3, 3, 0, a, a.ld, none, WORK, info));
        SOLVED(TYPED(gesvd, 'N', 'N', 3, 0, none, 3, none, none, 1, none, 1, WORK, none, info));
        SOLVED(NAMED(syevd, heevd, VECTORS, LOWER, 0, none, 1, none, WORK, info));
        OK(TYPED(potrfBatched, LOWER, 3, none, 3, none, 0));
        EXPECT_CLOSE(a(), identity(3));
    }
}

TEST(bad_arguments_leave_the_outputs_alone)
{
    lend_all_the_room();
    type = CUDA_C_64F;
    const Matrix before = positive(N);
    const Stored a(before);
    const Integers &told = *info_memory;
#define BLAMES(position, call) (INVALID(call), EXPECT_EQ(told(), -(position)))
    BLAMES(1, cusolverDnZgetrf(handle, -1, N, a, a.ld, work, nullptr, info));
    BLAMES(4, cusolverDnZgetrf(handle, N, N, a, N - 1, work, nullptr, info));
    BLAMES(3, cusolverDnZgetrf(handle, N, N, nullptr, N, work, nullptr, info));
    BLAMES(1, cusolverDnZpotrf(handle, CUBLAS_FILL_MODE_FULL, N, a, a.ld, WORK, info));
    BLAMES(8, cusolverDnZgetrs(handle, CUBLAS_OP_N, N, 1, a, a.ld, nullptr, a, 2, info));
    BLAMES(3, cusolverDnZungqr(handle, N, 2, 3, a, a.ld, a, WORK, info));
    BLAMES(2, cusolverDnZunmqr(handle, CUBLAS_SIDE_LEFT, CUBLAS_OP_T, N, N, N, a, a.ld, a, a, a.ld,
                               WORK, info));
    BLAMES(2, cusolverDnZgesvd(handle, 'O', 'O', N, N, a, a.ld, a, a, a.ld, a, a.ld, WORK, nullptr,
                               info));
    BLAMES(4, cusolverDnZgesvd(handle, 'N', 'N', 2, N, a, a.ld, a, a, a.ld, a, a.ld, WORK, nullptr,
                               info));
    BLAMES(7,
           cusolverDnXpotrf(handle, params, LOWER, N, type, a, a.ld, CUDA_R_64F, WORKSPACES, info));
    BLAMES(4, cusolverDnXpotrf(handle, params, LOWER, N, CUDA_R_16F, a, a.ld, CUDA_R_16F,
                               WORKSPACES, info));
    INVALID(cusolverDnZgeqrf_bufferSize(handle, N, -1, a, a.ld, &lwork));
    INVALID(cusolverDnZgeqrf_bufferSize(handle, N, N, a, a.ld, nullptr));
    EXPECT_EQ(cusolverDnZpotrf(nullptr, LOWER, N, a, a.ld, WORK, info),
              CUSOLVER_STATUS_NOT_INITIALIZED);
    EXPECT_CLOSE(a(), before);
}

TEST(a_graph_keeps_the_work)
{
    lend_all_the_room();
    type = CUDA_R_64F;
    cudaStream_t stream, told;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    const Stored a(256 * identity(N));
    CUDA_OK(cudaStreamCreate(&stream));
    OK(cusolverDnSetStream(handle, stream));
    OK(cusolverDnGetStream(handle, &told));
    EXPECT(told == stream);
    CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cusolverDnDpotrf(handle, LOWER, N, a, a.ld, WORK, info));
    CUDA_OK(cudaStreamEndCapture(stream, &graph));
    OK(cusolverDnSetStream(handle, nullptr));
    CUDA_OK(cudaGraphInstantiate(&executable, graph));
    for (double expected : {256, 16, 4}) {
        EXPECT_CLOSE(a(), expected * identity(N));
        CUDA_OK(cudaGraphLaunch(executable, stream));
    }
    CUDA_OK(cudaStreamSynchronize(stream));
}

SCENARIO(pivot_out_of_range)
{
    const Stored a(identity(2)), b(identity(2));
    const Integers pivots(2);
    pivots.set(0, 1), pivots.set(1, 3);
    OK(cusolverDnDgetrs(handle, CUBLAS_OP_N, 2, 2, a, a.ld, pivots, b, b.ld, info));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

SCENARIO(matrix_in_host_memory)
{
    lend_all_the_room();
    double a[] = {4, 0, 0, 4};
    OK(cusolverDnDpotrf(handle, LOWER, 2, a, 2, WORK, info));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT(a[0] == 4 && a[3] == 4);
}

SCENARIO(dimension_beyond_32_bits)
{
    EXPECT_EQ(cusolverDnXgetrf(handle, params, 1LL << 31, 1, type, work, 1LL << 31, nullptr, type,
                               WORKSPACES, info),
              CUSOLVER_STATUS_NOT_SUPPORTED);
}

/* Each workspace lacks so many bytes of what its query answers. */
static void use_workspaces(size_t missing)
{
    type = CUDA_R_64F;
    const Stored a(identity(N)), tau(N, 1);
    OK(cusolverDnDgetrf_bufferSize(handle, N, N, a, a.ld, &lwork));
    SOLVED(cusolverDnDgetrf(handle, N, N, a, a.ld, DeviceBuffer(lwork * sizeof(double) - missing),
                            nullptr, info));
    OK(cusolverDnDpotrf_bufferSize(handle, LOWER, N, a, a.ld, &lwork));
    SOLVED(cusolverDnDpotrf(handle, LOWER, N, a, a.ld,
                            DeviceBuffer(lwork * sizeof(double) - missing), lwork, info));
#define QR handle, params, N, N, type, a, a.ld, type, tau, type
    OK(cusolverDnXgeqrf_bufferSize(QR, SIZES));
    SOLVED(cusolverDnXgeqrf(QR, DeviceBuffer(device_bytes - missing), device_bytes, host_work,
                            host_bytes, info));
}

TEST(workspaces_of_the_size_asked_for)
{
    use_workspaces(0);
}

SCENARIO(short_workspaces)
{
    use_workspaces(1);
}

TEST(a_stated_size_below_the_query_is_a_bad_argument)
{
    type = CUDA_R_64F;
    const Stored a(4 * identity(N)), tau(N, 1);
    const Integers &told = *info_memory;
    OK(cusolverDnDpotrf_bufferSize(handle, LOWER, N - 1, a, a.ld, &lwork));
    BLAMES(6, cusolverDnDpotrf(handle, LOWER, N, a, a.ld, WORK, info));
    OK(cusolverDnXgeqrf_bufferSize(QR, SIZES));
    device_bytes--;
    BLAMES(11, cusolverDnXgeqrf(QR, WORKSPACES, info));
    EXPECT_CLOSE(a(), 4 * identity(N));
}

SCENARIO(info_in_host_memory)
{
    lend_all_the_room();
    const Stored a(identity(2));
    int on_host = 77;
    OK(cusolverDnDpotrf(handle, LOWER, 2, a, a.ld, WORK, &on_host));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(on_host, 77);
}

SCENARIO(count_in_device_memory)
{
    lend_all_the_room();
    const Stored a(identity(2)), w(2, 1);
    leave_no_core();
    cusolverDnDsyevdx(handle, VECTORS, CUSOLVER_EIG_RANGE_V, LOWER, 2, a, a.ld, 0, 2, 0, 0,
                      Integers(1), w, WORK, info);
}

int main(int argc, char **argv)
{
    const Integers infos(2);
    info = infos, info_memory = &infos;
    CUDA_OK(cudaMalloc(&work.address, ROOM));
    OK(cusolverDnCreate(&handle));
    OK(cusolverDnCreateParams(&params));
    OK(cusolverDnCreateSyevjInfo(&syevj));
    OK(cusolverDnCreateGesvdjInfo(&gesvdj));
    OK(cusolverDnXgesvdjSetMaxSweeps(gesvdj, 50));
    OK(cusolverDnXsyevjSetSortEig(syevj, 1));
    run_tests(argc, argv);
    OK(cusolverDnDestroyGesvdjInfo(gesvdj));
    OK(cusolverDnDestroySyevjInfo(syevj));
    OK(cusolverDnDestroyParams(params));
    OK(cusolverDnDestroy(handle));
    cudaFree(work.address);
    return TestCase::failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
