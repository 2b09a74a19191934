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

TEST(expert_refining_solvers)
{
    const auto options = ASK(cusolverDnIRSParams_t, cusolverDnIRSParamsCreate(&out));
    const auto infos = ASK(cusolverDnIRSInfos_t, cusolverDnIRSInfosCreate(&out));
    EXPECT_EQ(cusolverDnIRSXgesv_bufferSize(handle, options, N, 2, &device_bytes),
              CUSOLVER_STATUS_IRS_PARAMS_INVALID_REFINE);
    OK(cusolverDnIRSParamsSetRefinementSolver(options, CUSOLVER_IRS_REFINE_CLASSICAL));
    OK(cusolverDnIRSParamsSetSolverPrecisions(options, CUSOLVER_R_32F, CUSOLVER_R_64F));
    EXPECT_EQ(cusolverDnIRSXgesv_bufferSize(handle, options, N, 2, &device_bytes),
              CUSOLVER_STATUS_IRS_PARAMS_INVALID_PREC);
    OK(cusolverDnIRSParamsSetMaxIters(options, 7));
    EACH_TYPE ()
        for (int m : {N, 14}) {
            const int highest = is_complex() ? CUSOLVER_C_64F : CUSOLVER_R_64F;
            OK(cusolverDnIRSParamsSetSolverPrecisions(options,
                                                      cusolverPrecType_t(highest + is_single()),
                                                      cusolverPrecType_t(highest + 2)));
            const Matrix a = dominant(m, N), b = random_matrix(m, 2);
            const Stored f(a), sides(b), x(N, 2);
            int iterations = -1;
#define EXPERT N, 2, f, f.ld, sides, sides.ld, x, x.ld, work, device_bytes, &iterations, info
            if (m == N &&
                QUERY(cusolverDnIRSXgesv_bufferSize(handle, options, N, 2, &device_bytes)))
                SOLVED(cusolverDnIRSXgesv(handle, options, infos, EXPERT));
            else if (QUERY(cusolverDnIRSXgels_bufferSize(handle, options, m, N, 2, &device_bytes)))
                SOLVED(cusolverDnIRSXgels(handle, options, infos, m, EXPERT));
            EXPECT_EQ(ASK(int, cusolverDnIRSInfosGetNiters(infos, &out)), iterations);
            EXPECT_EQ(ASK(int, cusolverDnIRSInfosGetMaxIters(infos, &out)), 7);
            EXPECT_CLOSE(adjoint(a) * a * x(), adjoint(a) * b);
        }
    OK(cusolverDnIRSInfosDestroy(infos));
    OK(cusolverDnIRSParamsDestroy(options));
}

/* A copy of device memory on the host. */
struct OnHost : Pointer {
    double bytes[4 * N * N];

    OnHost(const void *from, size_t size) : Pointer{bytes}
    {
        copy_bytes(bytes, from, size);
    }
    OnHost(const Stored &from) : OnHost(from, from.rows * Stored::size_of(type))
    {
    }
    Matrix column(int rows) const
    {
        const Stored stored(rows, 1);
        copy_bytes(stored, bytes, rows * Stored::size_of(type));
        return stored();
    }
};

struct SparseOnHost {
    OnHost values, major, minor;

    SparseOnHost(const Sparse &s)
        : values(s.values), major(s.major, 4 * (s.rows + 1)), minor(s.minor, 4 * s.count)
    {
    }
};

/* A real number that converts to each of the four types. */
struct Real {
    double value;

    template <typename T> operator T() const
    {
        return T{decltype(first_part(T{}))(value)};
    }
    static float first_part(float), first_part(cuComplex);
    static double first_part(double), first_part(cuDoubleComplex);
};

#define SPARSE(name, ...) BY_TYPE(cusolverSp, name, name, sparse, __VA_ARGS__)

TEST(sparse_systems_on_the_host)
{
    const auto sparse = ASK(cusolverSpHandle_t, cusolverSpCreate(&out));
    EACH_TYPE ()
        for (int method = 0; method < 3; method++) {
            const Matrix full = positive(N),
                         a = TABULATE(N, N, (i + j) % 3 && i != j ? 0 : full(i, j));
            const Sparse s(a);
            const SparseOnHost h(s);
            const OnHost b(Stored(random_matrix(N, 1))), x(Stored(N, 1));
            int singular = 0;
#define ON_HOST N, s.count, s.traits, ARRAYS(h), b, 1e-6, 0, x, &singular
            OK(method == 0   ? SPARSE(csrlsvluHost, ON_HOST)
               : method == 1 ? SPARSE(csrlsvqrHost, ON_HOST)
                             : SPARSE(csrlsvcholHost, ON_HOST));
            EXPECT_EQ(singular, -1);
            EXPECT_CLOSE(a * x.column(N), b.column(N));
            *(int *)h.minor = N + 1;
            INVALID(SPARSE(csrlsvluHost, ON_HOST));
        }
    OK(cusolverSpDestroy(sparse));
}

/* The matrix is triangular, so its eigenvalues are 0, 2, 4 and so on. One shift is exact. */
TEST(the_eigenvalue_nearest_to_a_shift)
{
    const auto sparse = ASK(cusolverSpHandle_t, cusolverSpCreate(&out));
    EACH_TYPE ()
        for (double shift : {6.25, 6.0}) {
            const Matrix a = TABULATE(N, N,
                                      i == j                     ? 2 * i
                                      : i == j + 1 || i == j + 3 ? random_number()
                                                                 : 0);
            const Sparse s(a);
            const Stored guess(TABULATE(N, 1, 1)), value(1, 1), x(N, 1);
            const SparseOnHost h(s);
            const OnHost host_value(value), host_x(x);
            OK(SPARSE(csreigvsi, N, s.count, s.traits, ARRAYS(s), Real{shift}, guess, 40,
                      tolerance() / 100, value, x));
            OK(SPARSE(csreigvsiHost, N, s.count, s.traits, ARRAYS(h), Real{shift}, OnHost(guess),
                      40, tolerance() / 100, host_value, host_x));
            for (const Matrix &found : {value(), host_value.column(1)})
                EXPECT_CLOSE(found, 6 * identity(1));
            for (const Matrix &vector : {x(), host_x.column(N)}) {
                EXPECT_CLOSE(a * vector, 6 * vector);
                expect_orthonormal(vector);
            }
        }
    OK(cusolverSpDestroy(sparse));
}

TEST(batches_of_sparse_systems)
{
    const auto sparse = ASK(cusolverSpHandle_t, cusolverSpCreate(&out));
    const auto qr = ASK(csrqrInfo_t, cusolverSpCreateCsrqrInfo(&out));
    EACH_TYPE ()
        for (int m : {N, 12}) {
            const Matrix both = side_by_side(dominant(m, N), dominant(m, N)),
                         b = random_matrix(m, 2);
            const auto member = [&](int k) {
                return TABULATE(m, N, (i + j) % 2 ? 0 : both(i, j + k * N));
            };
            const Sparse s(member(0)), t(member(1));
            const Stored values(
                side_by_side(part(s.values(), s.count, 1), part(t.values(), s.count, 1)), 0),
                sides(b, 0), x(N, 2, type, 0);
            OK(cusolverSpXcsrqrAnalysisBatched(sparse, m, N, s.count, s.traits, s.major, s.minor,
                                               qr));
#define BATCH m, N, s.count, s.traits, values, s.major, s.minor
            QUERY(SPARSE(csrqrBufferInfoBatched, BATCH, 2, qr, &host_bytes, &device_bytes));
            OK(SPARSE(csrqrsvBatched, BATCH, sides, x, 2, qr, work));
            for (int k : {0, 1})
                EXPECT_CLOSE(adjoint(member(k)) * member(k) * part(x(), N, 1, 0, k),
                             adjoint(member(k)) * part(b, m, 1, 0, k));
        }
    OK(cusolverSpDestroyCsrqrInfo(qr));
    OK(cusolverSpDestroy(sparse));
}

/* The matrix is that of a path with shuffled vertices, so a good order makes it tridiagonal. */
TEST(orderings)
{
    type = CUDA_R_64F;
    const auto sparse = ASK(cusolverSpHandle_t, cusolverSpCreate(&out));
    for (bool symmetric : {true, false}) {
        const auto distance = [](int i, int j) { return (4 * i + 2) % N - (4 * j + 2) % N; };
        const Matrix a =
            TABULATE(N, N, distance(i, j) <= 1 && distance(i, j) >= -symmetric ? 1 + i + N * j : 0);
        const Sparse s(a);
        const SparseOnHost h(s);
        int *offsets = h.major, *indices = h.minor, order[N], map[N * N];
        EXPECT_EQ(ASK(int, cusolverSpXcsrissymHost(sparse, N, s.count, s.traits, offsets,
                                                   offsets + 1, indices, &out)),
                  symmetric);
#define PATTERN N, s.count, s.traits, offsets, indices
        OK(symmetric ? cusolverSpXcsrsymrcmHost(sparse, PATTERN, order)
                     : cusolverSpXcsrmetisndHost(sparse, PATTERN, nullptr, order));
        for (int i = 0; i < s.count; i++)
            map[i] = i;
        QUERY(cusolverSpXcsrperm_bufferSizeHost(sparse, N, PATTERN, order, order, &host_bytes));
        OK(cusolverSpXcsrpermHost(sparse, N, PATTERN, order, order, map, host_work));
        Matrix permuted(N, N);
        for (int row = 0; row < N; row++)
            for (int i = offsets[row] - s.base; i < offsets[row + 1] - s.base; i++) {
                EXPECT(abs(indices[i] - s.base - row) <= 1);
                permuted(row, indices[i] - s.base) = ((double *)h.values)[map[i]];
            }
        EXPECT_CLOSE(permuted, TABULATE(N, N, a(order[i], order[j])));
        order[0] = order[1];
        INVALID(cusolverSpXcsrpermHost(sparse, N, PATTERN, order, order, map, host_work));
    }
    OK(cusolverSpDestroy(sparse));
}
