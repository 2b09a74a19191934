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

/* 7 x 8 does not divide into blocks of 3, so the conversions pad it. */
TEST(to_blocks_and_back)
{
    EACH_TYPE () {
        const Matrix a = random_sparse(7, 8), padded = TABULATE(9, 9, i < 7 && j < 8 ? a(i, j) : 0);
        const Sparse csr(a), bsr(Matrix(9, 9), {BSR, flip(), false, 3}), back(Matrix(9, 9));
        int count;
        OK(cusparseXcsr2bsrNnz(handle, bsr.direction(), 7, 8, csr.traits, csr.major, csr.minor, 3,
                               bsr.traits, bsr.major, &count));
        const Sparse expected(padded, bsr);
        EXPECT_EQ(count, expected.count);
        OK(TYPED(csr2bsr, bsr.direction(), 7, 8, csr.traits, ARRAYS(csr), 3, bsr.traits,
                 ARRAYS(bsr)));
        EXPECT_CLOSE(bsr(), padded);
        OK(TYPED(bsr2csr, bsr.direction(), 3, 3, bsr.traits, ARRAYS(bsr), 3, back.traits,
                 ARRAYS(back)));
        EXPECT_CLOSE(back(), padded);
        EXPECT_EQ(back.major(9) - back.base, 9 * count);

        const Dense dense(poison(9, 9));
        OK(cusparseSparseToDense(handle, expected.descriptor, dense.descriptor, {}, buffer));
        EXPECT_CLOSE(dense(), padded);
    }
}

TEST(blocks_that_are_not_square)
{
    EACH_TYPE () {
        const Matrix a = random_sparse(6, 12);
        const Sparse csr(a), wide(Matrix(6, 12)), back(Matrix(6, 12)),
            square(Matrix(6, 12), {BSR, flip(), false, 3}),
            columns(Matrix(12, 6), {CSR, wide.base});
        const auto direction = square.direction();
        int count, squares;
        QUERY(TYPED(csr2gebsr_bufferSize, direction, 6, 12, csr.traits, ARRAYS(csr), 2, 4,
                    &few_bytes));
        OK(cusparseXcsr2gebsrNnz(handle, direction, 6, 12, csr.traits, csr.major, csr.minor,
                                 wide.traits, wide.major, 2, 4, &count, buffer));
        OK(TYPED(csr2gebsr, direction, 6, 12, csr.traits, ARRAYS(csr), wide.traits, ARRAYS(wide), 2,
                 4, buffer));
        OK(TYPED(gebsr2csr, direction, 3, 3, wide.traits, ARRAYS(wide), 2, 4, back.traits,
                 ARRAYS(back)));
        EXPECT_CLOSE(back(), a);

        QUERY(TYPED(gebsr2gebsr_bufferSize, direction, 3, 3, count, wide.traits, ARRAYS(wide), 2, 4,
                    3, 3, &few_bytes));
        OK(cusparseXgebsr2gebsrNnz(handle, direction, 3, 3, count, wide.traits, wide.major,
                                   wide.minor, 2, 4, square.traits, square.major, 3, 3, &squares,
                                   buffer));
        OK(TYPED(gebsr2gebsr, direction, 3, 3, count, wide.traits, ARRAYS(wide), 2, 4,
                 square.traits, ARRAYS(square), 3, 3, buffer));
        EXPECT_CLOSE(square(), a);
        EXPECT_EQ(square.major(2) - square.base, squares);

        QUERY(TYPED(gebsr2gebsc_bufferSize, 3, 3, count, ARRAYS(wide), 2, 4, &few_bytes));
        OK(TYPED(gebsr2gebsc, 3, 3, count, ARRAYS(wide), 2, 4, columns.values, columns.minor,
                 columns.major, CUSPARSE_ACTION_NUMERIC, cusparseIndexBase_t(wide.base), buffer));
        Matrix found(6, 12), values = columns.values();
        for (int line = 0, i = 0; line < 3; line++)
            for (; i < columns.major(line + 1) - wide.base; i++)
                for (int k = 0; k < 8; k++)
                    found(2 * (columns.minor(i) - wide.base) + (direction ? k % 2 : k / 4),
                          4 * line + (direction ? k / 2 : k % 4)) = values(8 * i + k);
        EXPECT_CLOSE(found, a);
    }
}

TEST(sorting_values_and_back)
{
    const auto info = ASK(csru2csrInfo_t, cusparseCreateCsru2csrInfo(&out));
    EACH_TYPE () {
        const Matrix a = random_sparse(5, 7), mirrored = TABULATE(5, 7, a(i, 6 - j));
        const Sparse s(mirrored, {CSR, 0}), before(mirrored, {CSR, 0});
        for (int i = 0; i < s.count; i++)
            s.minor.set(i, 6 - s.minor(i));
        QUERY(TYPED(csru2csr_bufferSizeExt, 5, 7, s.count, ARRAYS(s), info, &bytes));
        OK(TYPED(csru2csr, 5, 7, s.count, s.traits, ARRAYS(s), info, buffer));
        EXPECT_CLOSE(s(), a);
        OK(TYPED(csr2csru, 5, 7, s.count, s.traits, ARRAYS(s), info, buffer));
        EXPECT_EACH(i, s.count, s.minor(i), 6 - before.minor(i));
        EXPECT_CLOSE(s.values(), before.values());
    }
    OK(cusparseDestroyCsru2csrInfo(info));
}

TEST(blocked_ell)
{
    const int chosen[3][2] = {{0, 2}, {3, -1}, {1, 3}};
    EACH_TYPE () {
        const int base = flip();
        const Matrix full = random_matrix(6, 8), x = random_matrix(8, 3),
                     a = TABULATE(
                         6, 8,
                         j / 2 == chosen[i / 2][0] || j / 2 == chosen[i / 2][1] ? full(i, j) : 0);
        const Integers indices(6);
        for (int i = 0; i < 6; i++)
            indices.set(i, chosen[i / 2][i % 2] < 0 ? -1 : chosen[i / 2][i % 2] + base);
        const Stored values(Matrix(4, 6), 0);
        const auto ell =
            ASK(cusparseSpMatDescr_t,
                cusparseCreateBlockedEll(&out, 6, 8, 2, 4, indices, values, CUSPARSE_INDEX_32I,
                                         cusparseIndexBase_t(base), type));
        const Dense from(full), right(x), product(poison(6, 3));
        OK(cusparseDenseToSparse_analysis(handle, from.descriptor, ell, {}, buffer));
        OK(cusparseDenseToSparse_convert(handle, from.descriptor, ell, {}, buffer));
        EXPECT_CLOSE(
            transpose(values()),
            TABULATE(6, 4, chosen[i / 2][j / 2] < 0 ? 0 : a(i, 2 * chosen[i / 2][j / 2] + j % 2)));
        OK(cusparseSpMM(handle, AS_IS, AS_IS, Scalar(1), ell, right.descriptor, Scalar(0),
                        product.descriptor, type, {}, buffer));
        EXPECT_CLOSE(product(), a * x);

        int64_t rows, columns, block, width;
        void *arrays[2];
        cusparseIndexType_t index_type;
        cusparseIndexBase_t from_base;
        cudaDataType element;
        OK(cusparseBlockedEllGet(ell, &rows, &columns, &block, &width, arrays, arrays + 1,
                                 &index_type, &from_base, &element));
        EXPECT(rows == 6 && columns == 8 && block == 2 && width == 4 &&
               arrays[0] == indices.address);
        OK(cusparseDestroySpMat(ell));
    }
}

/* Two slices of 3 rows hold the 5 rows, and each is padded to the full width. */
TEST(sliced_ell)
{
    EACH_TYPE ()
        for (auto op : OPERATIONS) {
            const int base = flip(), wide = flip();
            const Matrix a = random_sparse(5, 5), x = random_matrix(5, 1);
            const Integers offsets(3, wide), indices(30, wide);
            Matrix packed = poison(30, 1);
            for (int row = 0; row < 6; row++) {
                offsets.set(row / 2, row / 2 * 15 + base);
                int place = row / 3 * 15 + row % 3;
                for (int j = 0; j < 5; j++)
                    indices.set(place + 3 * j, -1);
                for (int j = 0; j < 5 && row < 5; j++)
                    if (magnitude(a(row, j)))
                        indices.set(place, j + base), packed(place) = a(row, j), place += 3;
            }
            const Stored values(packed);
            const auto index = wide ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
            const auto ell =
                ASK(cusparseSpMatDescr_t,
                    cusparseCreateSlicedEll(&out, 5, 5, Sparse(a).count, 30, 3, offsets, indices,
                                            values, index, index, cusparseIndexBase_t(base), type));
            const Vector right(x), product(poison(5, 1));
            OK(cusparseSpMV(handle, op, Scalar(1), ell, right.descriptor, Scalar(0),
                            product.descriptor, type, {}, buffer));
            EXPECT_CLOSE(product(), operated(op, a) * x);
            OK(cusparseDestroySpMat(ell));
        }
}
