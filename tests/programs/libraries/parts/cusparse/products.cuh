/* Tests of cuSPARSE's products and sums, with dense and with sparse operands. Part of
 * cusparse.cu. */
#pragma once

#include "common.cuh"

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

TEST(dense_matrix_times_sparse_vector)
{
    EACH_TYPE ()
        for (auto op : OPERATIONS) {
            const Matrix a = random_matrix(6, 9), applied = operated(op, a),
                         x = random_sparse(1, applied.columns), y = random_matrix(applied.rows, 1);
            const Sparse s(x);
            const Stored dense(a), result(y);
            const Scalar alpha, beta;
            QUERY(TYPED(gemvi_bufferSize, op, 6, 9, s.count, &few_bytes));
            OK(TYPED(gemvi, op, 6, 9, alpha, dense, dense.ld, s.count, s.values, s.minor, beta,
                     result, cusparseIndexBase_t(s.base), buffer));
            EXPECT_CLOSE(result(), alpha.value * (applied * transpose(x)) + beta.value * y);
        }
}

TEST(a_reused_product_of_sparse_matrices)
{
    EACH_TYPE () {
        const Matrix a = random_sparse(6, 5), b = random_sparse(5, 7);
        const Sparse left(a), right(b), product(Matrix(6, 7)), doubled(2 * a);
        const Scalar alpha, zero(0);
        const auto phases = ASK(cusparseSpGEMMDescr_t, cusparseSpGEMM_createDescr(&out));
#define REUSE                                                                    \
    handle, AS_IS, AS_IS, left.descriptor, right.descriptor, product.descriptor, \
        CUSPARSE_SPGEMM_DEFAULT, phases, &bytes, given
        for (void *given : {(void *)nullptr, buffer.address})
            QUERY(cusparseSpGEMMreuse_workEstimation(REUSE));
        for (void *given : {(void *)nullptr, buffer.address})
            QUERY(cusparseSpGEMMreuse_nnz(REUSE, &bytes, given, &bytes, given));
        for (void *given : {(void *)nullptr, buffer.address})
            QUERY(cusparseSpGEMMreuse_copy(REUSE));
        EXPECT_CLOSE(product(), Matrix(6, 7));
        for (int factor : {1, 2}) {
            OK(cusparseSpGEMMreuse_compute(SPGEMM(zero)));
            EXPECT_CLOSE(product(), factor * alpha.value * (a * b));
            OK(cusparseSpMatSetValues(left.descriptor, doubled.values));
        }
        OK(cusparseSpGEMM_destroyDescr(phases));
    }
}
