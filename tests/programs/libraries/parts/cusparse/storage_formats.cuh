/* Tests of cuSPARSE's conversions among formats, its sorts, and its sparse vectors. Part of
 * cusparse.cu. */
#pragma once

#include "common.cuh"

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
    /* Column indices need two digits of the radix sort, and some repeat. */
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
