/* What the tests of cuSOLVER share: the handle, the workspaces, macros that make calls, and
 * matrices with known properties. */
#pragma once

#include <cusolverDn.h>
#include <cusolverSp.h>

#include "../sparse.cuh"

#define INVALID(call) EXPECT_EQ(call, CUSOLVER_STATUS_INVALID_VALUE)
#define NAMED(real, complex, ...) BY_TYPE(cusolverDn, real, complex, handle, __VA_ARGS__)
#define TYPED(name, ...) NAMED(name, name, __VA_ARGS__)

/* Every workspace query stores its answer in these variables, and the answer must fit in the single
 * workspace. */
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

/* A copy of `a` with NaN in the triangle that must not be read. */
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
