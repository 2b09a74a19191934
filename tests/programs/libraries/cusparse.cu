// Each result is checked against plain loops over dense matrices.
// build: -lcusparse -DDISABLE_CUSPARSE_DEPRECATED
// run:
// run: --check --streams late -- all_in_managed_memory
// run: -- index_out_of_range
// stderr: cusparseSpMV: index 1 of the array at .* is 3, outside 0 to 2
// run: -- offsets_that_descend
// stderr: cusparseSpMV: the offsets at .* do not ascend from 0
// run: -- a_result_in_host_memory
// stderr: cusparseSpMV: writes 24 bytes at .*, which is not device memory
// run: -- a_factor_in_device_memory
// status: -11
// stderr: host code (reads|writes) device memory
// run: -- short_buffers
// run: --check -- short_buffers
// status: 99
// stderr: cusparseSpMV uses a workspace of
// stderr: cusparseSpSV_solve uses a workspace of
// stderr: cuSPARSE's sort uses a workspace of
// run: -- blocks_to_dense
// status: 99
// stderr: cuSPARSE's conversion between BSR and a dense matrix is not supported
#include "parts/sparse.cuh"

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

/* Its third row is empty. */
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

/* What must not be read when beta is 0. */
static Matrix poison(int m, int n)
{
    return TABULATE(m, n, NAN);
}

TEST(products_with_dense)
{
    constexpr struct {
        int m, k, n;
    } shapes[] = {{7, 10, 5}, {70, 9, 1}, {4, 3, 83}, {0, 4, 2}, {4, 0, 2}};
    EACH_TYPE ()
        EACH_FORMAT (layout)
            for (auto op_a : OPERATIONS)
                for (auto [m, k, n] : shapes) {
                    const auto op_b = OPERATIONS[lrand48() % 3];
                    const Scalar alpha, beta(flip() ? 0 : random_number());
                    const Matrix a = random_sparse(m, k), b = random_matrix(k, n),
                                 c = random_matrix(m, n);
                    const Matrix start = magnitude(beta.value) ? c : poison(m, n),
                                 expected = alpha.value * (a * b) + beta.value * c;
                    const Sparse sparse(operated(op_a, a), layout);
                    const Dense in(operated(op_b, b)), out(start);
                    const Vector x(part(b, k, 1)), y(part(start, m, 1));
                    const bool device_mode = flip();
                    const Pointer first = alpha.in_mode(device_mode),
                                  second = beta.in_mode(device_mode);
                    OK(cusparseSetPointerMode(handle, cusparsePointerMode_t(device_mode)));
#define SPMM                                                                                   \
    handle, op_a, op_b, first, sparse.descriptor, in.descriptor, second, out.descriptor, type, \
        CUSPARSE_SPMM_ALG_DEFAULT
#define SPMV                                                                          \
    handle, op_a, first, sparse.descriptor, x.descriptor, second, y.descriptor, type, \
        CUSPARSE_SPMV_ALG_DEFAULT
                    QUERY(cusparseSpMM_bufferSize(SPMM, &bytes));
                    OK(cusparseSpMM_preprocess(SPMM, buffer));
                    OK(cusparseSpMM(SPMM, buffer));
                    EXPECT_CLOSE(out(), expected);
                    QUERY(cusparseSpMV_bufferSize(SPMV, &bytes));
                    OK(cusparseSpMV_preprocess(SPMV, second_buffer));
                    OK(cusparseSpMV(SPMV, second_buffer));
                    EXPECT_CLOSE(y(), part(expected, m, 1));
                }
    OK(cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_HOST));
}

/* Row i has 2 on the diagonal, and 1 in the column that mirrors it. */
TEST(a_product_large_enough_to_share)
{
    constexpr int N = 50000;
    type = CUDA_R_64F;
    for (bool wide : {false, true}) {
        const auto index = wide ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
        const Integers offsets(N + 1, wide), indices(2 * N, wide);
        const Stored values(TABULATE(2 * N, 1, 2 - i % 2));
        const Scalar one(1), zero(0);
        const Matrix x = random_matrix(N, 1);
        const Vector in(x), out(poison(N, 1));
        for (int i = 0; i < 2 * N; i++) {
            offsets.set(i % (N + 1), i % (N + 1) * 2);
            indices.set(i, i % 2 ? N - 1 - i / 2 : i / 2);
        }
        cusparseSpMatDescr_t a;
        OK(cusparseCreateCsr(&a, N, N, 2 * N, offsets, indices, values, index, index,
                             CUSPARSE_INDEX_BASE_ZERO, type));
        OK(cusparseSpMV(handle, AS_IS, one, a, in.descriptor, zero, out.descriptor, type,
                        CUSPARSE_SPMV_ALG_DEFAULT, buffer));
        OK(cusparseDestroySpMat(a));
        EXPECT_CLOSE(out(), TABULATE(N, 1, 2 * x(i) + x(N - 1 - i)));
    }
}

TEST(products_with_blocks)
{
    EACH_TYPE ()
        for (bool by_column : {false, true})
            for (auto op_b : {AS_IS, TRANSPOSE}) {
                const Scalar alpha, beta;
                const Matrix blocks = random_sparse(4, 5), b = random_matrix(15, 4),
                             c = random_matrix(12, 4);
                const Matrix a = TABULATE(12, 15, blocks(i / 3, j / 3) * random_number());
                const Matrix expected = alpha.value * (a * b) + beta.value * c;
                const Sparse s(a, {BSR, flip(), false, 3, by_column});
                const Stored in(operated(op_b, b)), out(c);
                const Vector x(part(b, 15, 1)), y(part(c, 12, 1)), z(part(c, 12, 1));
                OK(TYPED(bsrmm, s.direction(), AS_IS, op_b, 4, 4, 5, s.count, alpha, s.traits,
                         ARRAYS(s), 3, in, in.ld, beta, out, out.ld));
                OK(TYPED(bsrmv, s.direction(), AS_IS, 4, 5, s.count, alpha, s.traits, ARRAYS(s), 3,
                         x, beta, y));
                OK(cusparseSpMV(handle, AS_IS, alpha, s.descriptor, x.descriptor, beta,
                                z.descriptor, type, CUSPARSE_SPMV_ALG_DEFAULT, buffer));
                EXPECT_CLOSE(out(), expected);
                EXPECT_CLOSE(y(), part(expected, 12, 1));
                EXPECT_CLOSE(z(), part(expected, 12, 1));
            }
}

TEST(batched_products)
{
    /* Two matrices of one pattern, whose values follow one another. */
    EACH_TYPE ()
        for (bool shared : {false, true}) {
            const Matrix a = random_sparse(6, 5), b = random_matrix(5, 8);
            const Sparse first(a, {CSR, 0}),
                both(transpose(side_by_side(transpose(a), 2 * transpose(a))), {CSR, 0});
            const Stored in(b), out(6, 8);
            const Scalar one(1), zero(0);
            cusparseDnMatDescr_t x, y;
            OK(cusparseCsrSetPointers(first.descriptor, first.major, both.minor, both.values));
            OK(cusparseCsrSetStridedBatch(first.descriptor, shared ? 1 : 2, 0, first.count));
            OK(cusparseCreateDnMat(&x, 5, 4, in.ld, in, type, CUSPARSE_ORDER_COL));
            OK(cusparseCreateDnMat(&y, 6, 4, out.ld, out, type, CUSPARSE_ORDER_COL));
            OK(cusparseDnMatSetStridedBatch(x, 2, 4 * in.ld));
            OK(cusparseDnMatSetStridedBatch(y, 2, 4 * out.ld));
            OK(cusparseSpMM(handle, AS_IS, AS_IS, one, first.descriptor, x, zero, y, type,
                            CUSPARSE_SPMM_CSR_ALG2, buffer));
            EXPECT_CLOSE(
                out(), side_by_side(a * part(b, 5, 4), (shared ? 1 : 2) * a * part(b, 5, 4, 0, 4)));
        }
}

TEST(mixed_precision)
{
    /* [1 2; 0 -3] (2, 1) = (4, -3), as the bits of each type. */
    constexpr struct {
        cudaDataType in, out, compute;
        int in_bytes, out_bytes;
        uint32_t a[3], x[2], y[2];
    } cases[] = {
        {CUDA_R_16F,
         CUDA_R_16F,
         CUDA_R_32F,
         2,
         2,
         {0x3c00, 0x4000, 0xc200},
         {0x4000, 0x3c00},
         {0x4400, 0xc200}},
        {CUDA_R_16BF,
         CUDA_R_32F,
         CUDA_R_32F,
         2,
         4,
         {0x3f80, 0x4000, 0xc040},
         {0x4000, 0x3f80},
         {0x40800000, 0xc0400000}},
        {CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, 1, 4, {1, 2, 0xfd}, {2, 1}, {4, 0xfffffffd}},
    };
    for (const auto &c : cases) {
        const Sparse pattern(triangle(TABULATE(2, 2, 1), false), {CSR, 0});
        const Memory a(16), x(16), y(16);
        for (int i = 0; i < 3; i++)
            copy_bytes((char *)a + i * c.in_bytes, &c.a[i], c.in_bytes),
                copy_bytes((char *)x + i * c.in_bytes, &c.x[i % 2], c.in_bytes);
        const uint32_t one = c.compute == CUDA_R_32I ? 1 : 0x3f800000, zero = 0;
        cusparseConstSpMatDescr_t matrix;
        cusparseConstDnVecDescr_t in;
        cusparseDnVecDescr_t out;
        OK(cusparseCreateConstCsr(&matrix, 2, 2, 3, pattern.major, pattern.minor, a,
                                  CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                                  c.in));
        OK(cusparseCreateConstDnVec(&in, 2, x, c.in));
        OK(cusparseCreateDnVec(&out, 2, y, c.out));
        OK(cusparseSpMV(handle, AS_IS, &one, matrix, in, &zero, out, c.compute,
                        CUSPARSE_SPMV_ALG_DEFAULT, buffer));
        CUDA_OK(cudaDeviceSynchronize());
        char result[16];
        copy_bytes(result, y, sizeof result);
        EXPECT_EACH(i, 2, memcmp(result + i * c.out_bytes, &c.y[i], c.out_bytes), 0);
    }
}

TEST(sampled_product)
{
    EACH_TYPE ()
        for (auto op_a : {AS_IS, TRANSPOSE})
            for (auto op_b : {AS_IS, TRANSPOSE})
                for (Layout layout : {Layout{CSR, flip(), flip()}, {BSR, 0, false, 2}}) {
                    const Scalar alpha, beta;
                    const Matrix a = random_matrix(8, 19), b = random_matrix(19, 6),
                                 blocks = random_sparse(8, 6);
                    const Matrix c = TABULATE(8, 6, blocks(i / layout.block, j / layout.block));
                    const Dense left(operated(op_a, a)), right(operated(op_b, b));
                    const Sparse out(c, layout);
#define SDDMM                                                                                 \
    handle, op_a, op_b, alpha, left.descriptor, right.descriptor, beta, out.descriptor, type, \
        CUSPARSE_SDDMM_ALG_DEFAULT
                    QUERY(cusparseSDDMM_bufferSize(SDDMM, &bytes));
                    OK(cusparseSDDMM_preprocess(SDDMM, buffer));
                    OK(cusparseSDDMM(SDDMM, buffer));
                    EXPECT_CLOSE(out(), where(c, alpha.value * (a * b)) + beta.value * c);
                }
}

TEST(sums_and_products_of_sparse)
{
    EACH_TYPE ()
        for (int n : {6, 50}) {
            const Scalar alpha, beta, zero(0);
            const Matrix a = random_sparse(7, 9), b = random_sparse(9, n), c = random_sparse(9, n);
            const bool wide = flip();
            const Sparse left(a, {CSR, 0, wide}), right(b, {CSR, 0, wide}),
                product(Matrix(7, n), {CSR, 0, wide});
            cusparseSpGEMMDescr_t phases;
            int64_t multiplications, expected = 0;
#define SPGEMM(beta)                                                                          \
    handle, AS_IS, AS_IS, alpha, left.descriptor, right.descriptor, beta, product.descriptor, \
        type, CUSPARSE_SPGEMM_DEFAULT, phases
            OK(cusparseSpGEMM_createDescr(&phases));
            for (void *given : {(void *)nullptr, buffer.address})
                QUERY(cusparseSpGEMM_workEstimation(SPGEMM(zero), &bytes, given));
            OK(cusparseSpGEMM_getNumProducts(phases, &multiplications));
            EACH_ENTRY (i, k, a)
                for (int j = 0; j < n; j++)
                    expected += magnitude(a(i, k)) && magnitude(b(k, j));
            EXPECT_EQ(multiplications, expected);
            for (void *given : {(void *)nullptr, second_buffer.address})
                QUERY(cusparseSpGEMM_compute(SPGEMM(zero), &bytes, given));
            OK(cusparseSpGEMM_copy(SPGEMM(zero)));
            EXPECT_CLOSE(product(), alpha.value * (a * b));
            OK(cusparseSpGEMM_copy(SPGEMM(beta)));
            EXPECT_CLOSE(product(), (1 + beta.value) * alpha.value * (a * b));
            OK(cusparseSpGEMM_destroyDescr(phases));

            const Sparse x(b), y(c), sum(Matrix(9, n));
            int count = -1;
#define GEAM                                                                                   \
    9, n, alpha, x.traits, x.count, ARRAYS(x), beta, y.traits, y.count, ARRAYS(y), sum.traits, \
        ARRAYS(sum)
            QUERY(TYPED(csrgeam2_bufferSizeExt, GEAM, &bytes));
            OK(cusparseXcsrgeam2Nnz(handle, 9, n, x.traits, x.count, x.major, x.minor, y.traits,
                                    y.count, y.major, y.minor, sum.traits, sum.major, &count,
                                    buffer));
            EXPECT_EQ(count, Sparse(TABULATE(9, n, magnitude(b(i, j)) + magnitude(c(i, j)))).count);
            EXPECT_EQ(sum.major(9) - sum.base, count);
            OK(TYPED(csrgeam2, GEAM, buffer));
            EXPECT_CLOSE(sum(), alpha.value * b + beta.value * c);
        }
}

TEST(triangular_systems)
{
    constexpr int N = 8;
    EACH_TYPE ()
        EACH_FORMAT (layout)
            for (auto op_a : OPERATIONS)
                for (int lower : {0, 1}) {
                    auto fill = cusparseFillMode_t(!lower);
                    auto unit = cusparseDiagType_t(flip());
                    const auto op_b = flip() ? AS_IS : TRANSPOSE;
                    const Scalar alpha;
                    const int n = flip() ? 3 : 33;
                    const Matrix a = dominant(N), b = random_matrix(N, n),
                                 used = operated(op_a, triangle(a, lower, unit));
                    const Sparse s(a, layout);
                    const Dense in(operated(op_b, b)), out(poison(N, n));
                    const Vector x(part(b, N, 1));
                    cusparseSpSVDescr_t sv;
                    cusparseSpSMDescr_t sm;
                    OK(cusparseSpMatSetAttribute(s.descriptor, CUSPARSE_SPMAT_FILL_MODE, &fill,
                                                 sizeof fill));
                    OK(cusparseSpMatSetAttribute(s.descriptor, CUSPARSE_SPMAT_DIAG_TYPE, &unit,
                                                 sizeof unit));
#define SPSV                                                             \
    handle, op_a, alpha, s.descriptor, x.descriptor, x.descriptor, type, \
        CUSPARSE_SPSV_ALG_DEFAULT, sv
#define SPSM                                                                      \
    handle, op_a, op_b, alpha, s.descriptor, in.descriptor, out.descriptor, type, \
        CUSPARSE_SPSM_ALG_DEFAULT, sm
                    OK(cusparseSpSV_createDescr(&sv));
                    QUERY(cusparseSpSV_bufferSize(SPSV, &bytes));
                    INVALID(cusparseSpSV_solve(SPSV));
                    OK(cusparseSpSV_analysis(SPSV, buffer));
                    OK(cusparseSpSV_solve(SPSV));
                    EXPECT_CLOSE(used * x(), alpha.value * part(b, N, 1));
                    OK(cusparseSpSV_destroyDescr(sv));
                    OK(cusparseSpSM_createDescr(&sm));
                    QUERY(cusparseSpSM_bufferSize(SPSM, &bytes));
                    OK(cusparseSpSM_analysis(SPSM, buffer));
                    OK(cusparseSpSM_solve(SPSM));
                    EXPECT_CLOSE(used * out(), alpha.value * b);
                    OK(cusparseSpSM_destroyDescr(sm));
                }
}

TEST(triangular_systems_with_blocks)
{
    constexpr int N = 8;
    EACH_TYPE ()
        for (auto op_a : OPERATIONS)
            for (auto op_x : {AS_IS, TRANSPOSE})
                for (bool singular : {false, true}) {
                    const bool lower = flip();
                    const Scalar alpha;
                    const Matrix a = dominant(N), b = random_matrix(N, 3),
                                 used = operated(op_a, triangle(a, lower));
                    const Sparse s(TABULATE(N, N, singular && i == 5 && j == 5 ? 0 : a(i, j)),
                                   {BSR, flip(), false, 2});
                    const Stored in(operated(op_x, b)), out(in.rows, in.columns), x(part(b, N, 1)),
                        y(N, 1);
                    bsrsv2Info_t sv;
                    bsrsm2Info_t sm;
                    int pivots[2];
                    OK(cusparseSetMatFillMode(s.traits, cusparseFillMode_t(!lower)));
                    OK(cusparseCreateBsrsv2Info(&sv));
                    OK(cusparseCreateBsrsm2Info(&sm));
                    QUERY(TYPED(bsrsv2_bufferSize, s.direction(), op_a, 4, s.count, s.traits,
                                ARRAYS(s), 2, sv, &few_bytes));
                    OK(TYPED(bsrsv2_analysis, s.direction(), op_a, 4, s.count, s.traits, ARRAYS(s),
                             2, sv, POLICY, buffer));
                    OK(cusparseXbsrsv2_zeroPivot(handle, sv, pivots));
                    OK(TYPED(bsrsv2_solve, s.direction(), op_a, 4, s.count, alpha, s.traits,
                             ARRAYS(s), 2, sv, x, y, POLICY, buffer));
                    QUERY(TYPED(bsrsm2_bufferSize, s.direction(), op_a, op_x, 4, 3, s.count,
                                s.traits, ARRAYS(s), 2, sm, &few_bytes));
                    OK(TYPED(bsrsm2_analysis, s.direction(), op_a, op_x, 4, 3, s.count, s.traits,
                             ARRAYS(s), 2, sm, POLICY, second_buffer));
                    OK(TYPED(bsrsm2_solve, s.direction(), op_a, op_x, 4, 3, s.count, alpha,
                             s.traits, ARRAYS(s), 2, sm, in, in.ld, out, out.ld, POLICY,
                             second_buffer));
                    const auto status =
                        singular ? CUSPARSE_STATUS_ZERO_PIVOT : CUSPARSE_STATUS_SUCCESS;
                    EXPECT_EQ(cusparseXbsrsv2_zeroPivot(handle, sv, &pivots[0]), status);
                    EXPECT_EQ(cusparseXbsrsm2_zeroPivot(handle, sm, &pivots[1]), status);
                    EXPECT_EACH(i, 2, pivots[i], singular ? 2 + s.base : -1);
                    OK(cusparseDestroyBsrsv2Info(sv));
                    OK(cusparseDestroyBsrsm2Info(sm));
                    if (singular)
                        continue;
                    EXPECT_CLOSE(used * y(), alpha.value * part(b, N, 1));
                    EXPECT_CLOSE(used * operated(op_x, out()), alpha.value * b);
                }
}

/* The factors' product equals the matrix wherever that has entries. */
TEST(incomplete_factorisations)
{
    constexpr int N = 10;
    EACH_TYPE ()
        for (int block : {1, 2}) {
            const Matrix a = dominant(N), h = a + adjoint(a);
            const Sparse lu(a, {BSR, flip(), false, block}), ll(h, {BSR, flip(), false, block});
            int pivot;
#define FACTOR(Name, name, ...)                                         \
    {                                                                   \
        name##Info_t info;                                              \
        OK(cusparseCreate##Name##Info(&info));                          \
        QUERY(TYPED(name##_bufferSize, __VA_ARGS__, info, &few_bytes)); \
        OK(TYPED(name##_analysis, __VA_ARGS__, info, POLICY, buffer));  \
        OK(TYPED(name, __VA_ARGS__, info, POLICY, buffer));             \
        OK(cusparseX##name##_zeroPivot(handle, info, &pivot));          \
        OK(cusparseDestroy##Name##Info(info));                          \
    }
            if (block == 1) {
                FACTOR(Csrilu02, csrilu02, N, lu.count, lu.traits, ARRAYS(lu))
                FACTOR(Csric02, csric02, N, ll.count, ll.traits, ARRAYS(ll))
            } else {
                FACTOR(Bsrilu02, bsrilu02, lu.direction(), N / 2, lu.count, lu.traits, ARRAYS(lu),
                       2)
                FACTOR(Bsric02, bsric02, ll.direction(), N / 2, ll.count, ll.traits, ARRAYS(ll), 2)
            }
            EXPECT_CLOSE(where(a, triangle(lu(), true, true) * triangle(lu(), false)), a);
            EXPECT_CLOSE(where(h, triangle(ll(), true) * adjoint(triangle(ll(), true))), h);
        }
}

TEST(zero_pivots_and_boosting)
{
    EACH_TYPE ()
        for (int boosted : {0, 1}) {
            const Sparse ones(TABULATE(2, 2, 1)), gap(TABULATE(3, 3, i != 1 || j != 1));
            const Scalar boost(0.5);
            double tolerance = 1e-3;
            csrilu02Info_t info;
            int pivot;
            OK(cusparseCreateCsrilu02Info(&info));
            OK(TYPED(csrilu02_analysis, 3, gap.count, gap.traits, ARRAYS(gap), info, POLICY,
                     buffer));
            EXPECT_EQ(cusparseXcsrilu02_zeroPivot(handle, info, &pivot),
                      CUSPARSE_STATUS_ZERO_PIVOT);
            EXPECT_EQ(pivot, 1 + gap.base);

            OK(TYPED(csrilu02_numericBoost, info, boosted, &tolerance, boost));
            OK(TYPED(csrilu02_analysis, 2, 4, ones.traits, ARRAYS(ones), info, POLICY, buffer));
            OK(TYPED(csrilu02, 2, 4, ones.traits, ARRAYS(ones), info, POLICY, buffer));
            cusparseXcsrilu02_zeroPivot(handle, info, &pivot);
            EXPECT_EQ(pivot, boosted ? -1 : 1 + ones.base);
            OK(TYPED(csrilu02, 0, 0, ones.traits, ARRAYS(ones), info, POLICY, buffer));
            OK(cusparseDestroyCsrilu02Info(info));
            EXPECT_EQ(ones()(1, 1).re, boosted ? 0.5 : 0);
        }
}

TEST(dense_and_back)
{
    EACH_TYPE ()
        EACH_FORMAT (layout)
            for (int m : {9, 0}) {
                const Matrix a = random_sparse(m, 7);
                const Sparse from(a, layout), to(Matrix(m, 7), layout);
                const Dense dense(poison(m, 7));
                QUERY(cusparseSparseToDense_bufferSize(handle, from.descriptor, dense.descriptor,
                                                       {}, &bytes));
                OK(cusparseSparseToDense(handle, from.descriptor, dense.descriptor, {}, buffer));
                EXPECT_CLOSE(dense(), a);

                int64_t rows, columns, count;
                QUERY(cusparseDenseToSparse_bufferSize(handle, dense.descriptor, to.descriptor, {},
                                                       &bytes));
                OK(cusparseDenseToSparse_analysis(handle, dense.descriptor, to.descriptor, {},
                                                  buffer));
                OK(cusparseSpMatGetSize(to.descriptor, &rows, &columns, &count));
                EXPECT_EQ(count, from.count);
                OK(cusparseDenseToSparse_convert(handle, dense.descriptor, to.descriptor, {},
                                                 buffer));
                EXPECT_CLOSE(to(), a);
            }
}

TEST(among_sparse_formats)
{
    EACH_TYPE ()
        for (int base : {0, 1}) {
            const auto from = cusparseIndexBase_t(base);
            const Matrix a = random_sparse(9, 7),
                         large = TABULATE(9, 7, magnitude(a(i, j)) > 0.5 ? a(i, j) : 0);
            const Sparse csr(a, {CSR, base}), coo(a, {COO, base}), csc(Matrix(9, 7), {CSC, base}),
                kept(Matrix(9, 7), {CSR, base});
#define CSR2CSC                                                                             \
    handle, 9, 7, csr.count, ARRAYS(csr), ARRAYS(csc), type, CUSPARSE_ACTION_NUMERIC, from, \
        CUSPARSE_CSR2CSC_ALG1
            QUERY(cusparseCsr2cscEx2_bufferSize(CSR2CSC, &bytes));
            OK(cusparseCsr2cscEx2(CSR2CSC, buffer));
            EXPECT_CLOSE(csc(), a);

            const Integers out(9 * 7), total(1);
            OK(cusparseXcoo2csr(handle, coo.major, coo.count, 9, out, from));
            EXPECT_EACH(i, 10, out(i), csr.major(i));
            OK(cusparseXcsr2coo(handle, csr.major, csr.count, 9, out, from));
            EXPECT_EACH(i, coo.count, out(i), coo.major(i));

            const Stored dense(a);
            OK(cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_DEVICE));
            for (const Sparse *lines : {&csr, &csc}) {
                OK(TYPED(nnz, cusparseDirection_t(lines == &csc), 9, 7, csr.traits, dense, dense.ld,
                         out, total));
                EXPECT_EACH(i, lines->lines(), out(i), lines->major(i + 1) - lines->major(i));
                EXPECT_EQ(total(), csr.count);
            }
            OK(cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_HOST));

            int count;
            OK(TYPED(nnz_compress, 9, csr.traits, csr.values, csr.major, out, &count, {0.5f}));
            EXPECT_EQ(count, Sparse(large).count);
            OK(TYPED(csr2csr_compress, 9, 7, csr.traits, csr.values, csr.minor, csr.major,
                     csr.count, out, kept.values, kept.minor, kept.major, {0.5f}));
            EXPECT_CLOSE(kept(), large);
        }
}

TEST(sorting)
{
    /* Columns need two digits of the sort, and some repeat. */
    constexpr int COUNT = 300, M = 10, N = 100000;
    cusparseMatDescr_t traits;
    OK(cusparseCreateMatDescr(&traits));
    for (int form = 0; form < 4; form++) {
        const Integers rows(COUNT), columns(COUNT), offsets(M + 1), order(COUNT);
        int first[COUNT], second[COUNT];
        for (int i = 0; i < COUNT; i++) {
            rows.set(i, first[i] = form < 2 ? lrand48() % M : i * M / COUNT);
            columns.set(i, second[i] = lrand48() % 100 * 999);
            offsets.set(i % (M + 1), i % (M + 1) * COUNT / M);
        }
        QUERY(cusparseXcoosort_bufferSizeExt(handle, M, N, COUNT, rows, columns, &bytes));
        OK(cusparseCreateIdentityPermutation(handle, COUNT, order));
        OK(form == 0   ? cusparseXcoosortByRow(handle, M, N, COUNT, rows, columns, order, buffer)
           : form == 1 ? cusparseXcoosortByColumn(handle, N, M, COUNT, columns, rows, order, buffer)
           : form == 2
               ? cusparseXcsrsort(handle, M, N, COUNT, traits, offsets, columns, order, buffer)
               : cusparseXcscsort(handle, N, M, COUNT, traits, offsets, columns, order, buffer));
        auto key = [&](int i) { return (int64_t(rows(i)) * N + columns(i)) * COUNT + order(i); };
        EXPECT_EACH(i, COUNT - 1, key(i) < key(i + 1), true);
        EXPECT_EACH(i, COUNT, rows(i) == first[order(i)] && columns(i) == second[order(i)], true);
    }
}

TEST(sparse_vectors)
{
    constexpr int N = 20;
    EACH_TYPE () {
        const Matrix x = transpose(random_sparse(1, N)), y = random_matrix(N, 1);
        const Sparse s(transpose(x), {CSR, flip(), flip()});
        const Scalar alpha, beta;
        Scalar result;
        const Vector scaled(y), rotated(y), scattered(Matrix(N, 1)), fixed(y);
        cusparseSpVecDescr_t vector;
        OK(cusparseCreateSpVec(&vector, N, s.count, s.minor, s.values,
                               s.wide ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I,
                               cusparseIndexBase_t(s.base), type));
        for (auto op : {AS_IS, OPERATIONS[2]}) {
            QUERY(cusparseSpVV_bufferSize(handle, op, vector, fixed.descriptor, result, type,
                                          &bytes));
            const bool device_mode = flip();
            OK(cusparseSetPointerMode(handle, cusparsePointerMode_t(device_mode)));
            OK(cusparseSpVV(handle, op, vector, fixed.descriptor, result.in_mode(device_mode), type,
                            buffer));
            OK(cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_HOST));
            if (!device_mode)
                copy_bytes(result.on_device, result, Stored::size_of(type));
            EXPECT_CLOSE(result.on_device(), (op ? adjoint(x) : transpose(x)) * y);
        }
        OK(cusparseScatter(handle, vector, scattered.descriptor));
        EXPECT_CLOSE(scattered(), x);
        OK(cusparseAxpby(handle, alpha, vector, beta, scaled.descriptor));
        EXPECT_CLOSE(scaled(), alpha.value * x + beta.value * y);
        OK(cusparseRot(handle, alpha, beta, vector, rotated.descriptor));
        EXPECT_CLOSE(transpose(s()), alpha.value * x + beta.value * where(x, y));
        EXPECT_CLOSE(rotated(), y + (alpha.value + -1) * where(x, y) + -1 * beta.value * x);
        OK(cusparseGather(handle, fixed.descriptor, vector));
        EXPECT_CLOSE(transpose(s()), where(x, y));
        OK(cusparseDestroySpVec(vector));
    }
}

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

TEST(descriptors_tell_what_they_were_told)
{
    type = CUDA_C_32F;
    const Sparse s(identity(3), {CSC, 1, true});
    const Dense dense(Matrix(2, 5), true);
    int64_t rows, columns, count;
    void *major, *minor, *values;
    cusparseIndexType_t index_types[2];
    cusparseIndexBase_t base;
    cusparseFormat_t format;
    cusparseOrder_t order;
    cudaDataType element;
    OK(cusparseSpMatSetValues(s.descriptor, buffer));
    OK(cusparseCscGet(s.descriptor, &rows, &columns, &count, &major, &minor, &values, index_types,
                      index_types + 1, &base, &element));
    EXPECT(count == 3 && major == s.major.address && minor == s.minor.address &&
           values == buffer.address);
    EXPECT(index_types[0] == CUSPARSE_INDEX_64I && base == CUSPARSE_INDEX_BASE_ONE &&
           element == type);
    OK(cusparseSpMatGetFormat(s.descriptor, &format));
    EXPECT_EQ(format, CSC);
    INVALID(cusparseCsrSetPointers(s.descriptor, major, minor, values));
    OK(cusparseDnMatGet(dense.descriptor, &rows, &columns, &count, &values, &element, &order));
    EXPECT(rows == 2 && columns == 5 && count == dense.stored.ld && order == CUSPARSE_ORDER_ROW);
    OK(cusparseDnMatGetValues(dense.descriptor, &values));
    EXPECT(values == dense.stored.address);
    EXPECT_EQ(cusparseGetMatIndexBase(s.traits), CUSPARSE_INDEX_BASE_ONE);
    EXPECT(!strcmp(cusparseGetErrorName(CUSPARSE_STATUS_ZERO_PIVOT), "CUSPARSE_STATUS_ZERO_PIVOT"));
}

static cusparseStatus_t multiply(const Sparse &a, const Vector &x, const Vector &y,
                                 cudaDataType compute = CUDA_R_64F)
{
    const double one = 1;
    return cusparseSpMV(handle, AS_IS, &one, a.descriptor, x.descriptor, &one, y.descriptor,
                        compute, CUSPARSE_SPMV_ALG_DEFAULT, buffer);
}

TEST(bad_arguments_leave_the_outputs_alone)
{
    type = CUDA_R_64F;
    const Matrix before = random_matrix(3, 1);
    const Sparse a(identity(3)), wide(Matrix(3, 4));
    const Vector x(before), y(before);
    cusparseDnMatDescr_t dense;
    INVALID(multiply(wide, x, y));
    EXPECT_EQ(multiply(a, x, y, CUDA_R_32F), CUSPARSE_STATUS_NOT_SUPPORTED);
    INVALID(cusparseSpMV(handle, AS_IS, nullptr, a.descriptor, x.descriptor, x, y.descriptor, type,
                         {}, buffer));
    INVALID(
        cusparseSpMV(handle, AS_IS, x, nullptr, x.descriptor, x, y.descriptor, type, {}, buffer));
    INVALID(cusparseCreateDnMat(&dense, 3, 2, 2, y, type, CUSPARSE_ORDER_COL));
    INVALID(cusparseXcoo2csr(handle, a.minor, -1, 3, y, CUSPARSE_INDEX_BASE_ZERO));
    EXPECT_EQ(cusparseCreateIdentityPermutation(nullptr, 3, y), CUSPARSE_STATUS_NOT_INITIALIZED);
    EXPECT_CLOSE(y(), before);
}

TEST(a_graph_keeps_what_the_descriptors_said)
{
    type = CUDA_R_64F;
    const Matrix a = dominant(5), start = random_matrix(5, 1);
    const Sparse s(a);
    const Vector x(start), y(Matrix(5, 1));
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CUDA_OK(cudaStreamCreate(&stream));
    OK(cusparseSetStream(handle, stream));
    CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(multiply(s, x, y));
    CUDA_OK(cudaStreamEndCapture(stream, &graph));
    OK(cusparseSetStream(handle, nullptr));
    OK(cusparseDnVecSetValues(x.descriptor, nullptr));
    CUDA_OK(cudaGraphInstantiate(&executable, graph));
    for (int launches = 0; launches < 3; launches++) {
        EXPECT_CLOSE(y(), launches * (a * start));
        CUDA_OK(cudaGraphLaunch(executable, stream));
    }
    CUDA_OK(cudaStreamSynchronize(stream));
}

static void multiply_spoilt(Integers Sparse::*array)
{
    const Sparse a(identity(3), {CSR, 0});
    const Vector x(Matrix(3, 1)), y(Matrix(3, 1));
    (a.*array).set(1, 3);
    OK(multiply(a, x, y));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

SCENARIO(index_out_of_range)
{
    multiply_spoilt(&Sparse::minor);
}
SCENARIO(offsets_that_descend)
{
    multiply_spoilt(&Sparse::major);
}

TEST(the_size_of_a_matrix_of_blocks_is_in_entries)
{
    const Sparse s(part(identity(6), 4, 6), {BSR, 0, false, 2});
    int64_t rows, columns, count;
    OK(cusparseSpMatGetSize(s.descriptor, &rows, &columns, &count));
    EXPECT(rows == 4 && columns == 6 && count == 8);
}

/* Each buffer lacks so many bytes of what its query answers. */
static void use_buffers(size_t missing)
{
    type = CUDA_R_64F;
    const Sparse a(identity(40), {CSR, 0});
    const Vector x(Matrix(40, 1)), y(Matrix(40, 1));
    const Scalar one(1);
#define PRODUCT                                                              \
    handle, AS_IS, one, a.descriptor, x.descriptor, one, y.descriptor, type, \
    {                                                                        \
    }
    OK(cusparseSpMV_bufferSize(PRODUCT, &bytes));
    OK(cusparseSpMV(PRODUCT, DeviceBuffer(bytes - missing)));

    cusparseSpSVDescr_t phases;
#define SYSTEM handle, AS_IS, one, a.descriptor, x.descriptor, y.descriptor, type, {}, phases
    OK(cusparseSpSV_createDescr(&phases));
    OK(cusparseSpSV_bufferSize(SYSTEM, &bytes));
    const DeviceBuffer kept(bytes - missing);
    OK(cusparseSpSV_analysis(SYSTEM, kept));
    OK(cusparseSpSV_solve(SYSTEM));
    OK(cusparseSpSV_destroyDescr(phases));

    OK(cusparseXcsrsort_bufferSizeExt(handle, 40, 40, 40, a.major, a.minor, &bytes));
    OK(cusparseXcsrsort(handle, 40, 40, 40, a.traits, a.major, a.minor, nullptr,
                        DeviceBuffer(bytes - missing)));
    CUDA_OK(cudaDeviceSynchronize());
}

TEST(buffers_of_the_size_asked_for)
{
    use_buffers(0);
}

SCENARIO(short_buffers)
{
    use_buffers(1);
}

TEST(a_product_of_sparse_matrices_needs_the_size_that_it_asked_for)
{
    type = CUDA_R_64F;
    const Sparse left(identity(3), {CSR, 0}), right(identity(3), {CSR, 0}),
        product(Matrix(3, 3), {CSR, 0});
    const Scalar alpha, zero(0);
    cusparseSpGEMMDescr_t phases;
    OK(cusparseSpGEMM_createDescr(&phases));
    OK(cusparseSpGEMM_workEstimation(SPGEMM(zero), &bytes, nullptr));
    bytes--;
    EXPECT_EQ(cusparseSpGEMM_workEstimation(SPGEMM(zero), &bytes, buffer),
              CUSPARSE_STATUS_INSUFFICIENT_RESOURCES);
    OK(cusparseSpGEMM_destroyDescr(phases));
}

SCENARIO(a_result_in_host_memory)
{
    const Sparse a(identity(3));
    const Vector x(TABULATE(3, 1, 1)), y(Matrix(3, 1));
    double on_host[] = {7, 7, 7};
    OK(cusparseDnVecSetValues(y.descriptor, on_host));
    OK(cusparseSpMV(handle, AS_IS, Scalar(1), a.descriptor, x.descriptor, Scalar(0), y.descriptor,
                    type, {}, buffer));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EACH(i, 3, on_host[i], 7.0);
}

SCENARIO(a_factor_in_device_memory)
{
    const Sparse a(identity(3));
    const Vector x(Matrix(3, 1)), y(Matrix(3, 1));
    const Scalar one(1);
    leave_no_core();
    cusparseSpMV(handle, AS_IS, one.on_device, a.descriptor, x.descriptor, one, y.descriptor, type,
                 {}, buffer);
}

SCENARIO(blocks_to_dense)
{
    const Sparse from(identity(4), {BSR, 0, false, 2});
    const Dense to(Matrix(4, 4));
    EXPECT_EQ(cusparseSparseToDense(handle, from.descriptor, to.descriptor, {}, buffer),
              CUSPARSE_STATUS_NOT_SUPPORTED);
}

int main(int argc, char **argv)
{
    CUDA_OK(cudaMalloc(&buffer.address, ROOM));
    CUDA_OK(cudaMalloc(&second_buffer.address, ROOM));
    OK(cusparseCreate(&handle));
    run_tests(argc, argv);
    OK(cusparseDestroy(handle));
    cudaFree(buffer.address);
    cudaFree(second_buffer.address);
    return TestCase::failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
