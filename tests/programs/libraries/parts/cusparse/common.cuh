/* What the tests of cuSPARSE share: the handle, the buffers, macros that make calls, and random
 * sparse matrices. */
#pragma once

#include "../sparse.cuh"

#define INVALID(call) EXPECT_EQ(call, CUSPARSE_STATUS_INVALID_VALUE)
#define TYPED(name, ...) BY_TYPE(cusparse, name, name, handle, __VA_ARGS__)
/* Every query's answer goes in `bytes` or `few_bytes`, and must fit in the one buffer. */
#define QUERY(call) (OK(call) && EXPECT(bytes <= ROOM && few_bytes <= ROOM))

constexpr int ROOM = 1 << 22;
constexpr auto AS_IS = CUSPARSE_OPERATION_NON_TRANSPOSE, TRANSPOSE = CUSPARSE_OPERATION_TRANSPOSE;
constexpr cusparseOperation_t OPERATIONS[] = {AS_IS, TRANSPOSE,
                                              CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE};
constexpr auto POLICY = CUSPARSE_SOLVE_POLICY_USE_LEVEL;

static cusparseHandle_t handle;
static Pointer buffer, second_buffer;
static size_t bytes;
static int few_bytes;

/* A random sparse matrix whose third row is empty. */
static Matrix random_sparse(int m, int n)
{
    return TABULATE(m, n, i != 2 && lrand48() % 3 == 0 ? random_number() : 0);
}
static Matrix dominant(int n)
{
    return random_sparse(n, n) + 8 * identity(n);
}
static Matrix where(const Matrix &mask, const Matrix &a)
{
    return TABULATE(a.rows, a.columns, magnitude(mask(i, j)) ? a(i, j) : 0);
}

/* A matrix of NaNs, for an output that must not be read when beta is 0. */
static Matrix poison(int m, int n)
{
    return TABULATE(m, n, NAN);
}
