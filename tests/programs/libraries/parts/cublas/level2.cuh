/* Tests of cuBLAS's level 2 routines, on a matrix and vectors. Part of cublas.cu. */
#pragma once

#include "reference.cuh"

static cublasOperation_t draw_operation()
{
    return (cublasOperation_t)draw(3);
}

static Matrix masked(Matrix a, Shape shape)
{
    return MATRIX(a.rows, a.columns, shape.has(i, j) ? a(i, j) : 0);
}

/* A random matrix that is symmetric if `turn` is CUBLAS_OP_T, and Hermitian if it is
 * CUBLAS_OP_C. */
static Matrix drawn_symmetric(int n, cublasOperation_t turn)
{
    Matrix half = drawn(n, n);
    return half + op(turn, half);
}

static Matrix with_diagonal(Matrix a, Number value)
{
    return MATRIX(a.rows, a.columns, i == j ? value : a(i, j));
}

/* A random matrix with a large diagonal, which is far from singular. */
static Matrix dominant(int rows, int columns, cudaDataType of = type)
{
    return with_diagonal(0.125 * drawn(rows, columns, of), 4);
}

TEST(gemv_in_all_its_forms)
{
    TRIALS (160) {
        int m = draw_side(), n = draw_side(), form = trial / 16 % 5;
        cudaDataType in = type, out = type;
        if (form >= 3) {
            in = trial % 4 < 2 ? HALF : BRAIN;
            out = trial % 2 ? in : S;
            type = S;
        }
        cublasOperation_t trans = draw_operation();
        int incx = draw_step(), incy = draw_step();
        Batch a(m, n, in), x(trans ? m : n, 1, in, incx), y(trans ? n : m, 1, out, incy);
        Number alpha = draw_number(), beta = draw_number();
#define LISTED \
    trans, m, n, scalar(alpha), a.list, a.ld, x.list, incx, scalar(beta), y.list, incy, Batch::count
#define STRIDED                                                                                 \
    trans, m, n, scalar(alpha), a.first, a.ld, a.stride, x.first, incx, x.stride, scalar(beta), \
        y.first, incy, y.stride, Batch::count
#define CALL_SHORT(name, ...)                                       \
    BLAS_OK(out == HALF    ? EITHER(HSH##name, handle, __VA_ARGS__) \
            : in == HALF   ? EITHER(HSS##name, handle, __VA_ARGS__) \
            : out == BRAIN ? EITHER(TST##name, handle, __VA_ARGS__) \
                           : EITHER(TSS##name, handle, __VA_ARGS__))
        switch (form) {
        case 0:
            EACH_IN_BATCH (k)
                CALL(gemv, trans, m, n, scalar(alpha), a.members[k], a.ld, x.members[k], incx,
                     scalar(beta), y.members[k], incy);
            break;
        case 1: CALL(gemvBatched, LISTED); break;
        case 2: CALL(gemvStridedBatched, STRIDED); break;
        case 3: CALL_SHORT(gemvBatched, LISTED); break;
        case 4: CALL_SHORT(gemvStridedBatched, STRIDED); break;
        }
#undef LISTED
#undef STRIDED
        EACH_IN_BATCH (k)
            EXPECT_MATRIX(y.members[k],
                          m && n ? alpha * op(trans, a.given[k]) * x.given[k] + beta * y.given[k]
                                 : y.given[k]);
    }
}

TEST(gbmv)
{
    TRIALS (48) {
        int m = draw_side(), n = draw_side();
        Shape band{Shape::BAND, draw(3), draw(3)};
        cublasOperation_t trans = draw_operation();
        Matrix a0 = masked(drawn(m, n), band), x0 = drawn(trans ? m : n), y0 = drawn(trans ? n : m);
        Number alpha = draw_number(), beta = draw_number();
        Stored a(a0, band), x = vector(x0), y = vector(y0);
        CALL(gbmv, trans, m, n, band.below, band.above, scalar(alpha), a, a.ld, x, x.step,
             scalar(beta), y, y.step);
        EXPECT_MATRIX(y, m && n ? alpha * op(trans, a0) * x0 + beta * y0 : y0);
    }
}

TEST(symmetric_matrices_multiply_vectors)
{
    TRIALS (128) {
        int n = draw_side(), form = trial / 16 % 4, k = form == 2 ? draw(3) : n;
        cublasFillMode_t uplo = (cublasFillMode_t)draw(2);
        Matrix a0 = masked(drawn_symmetric(n, form ? CUBLAS_OP_C : CUBLAS_OP_T),
                           {Shape::BAND, k, k}),
               x0 = drawn(n), y0 = drawn(n);
        Number alpha = draw_number(), beta = draw_number();
        Stored a(a0, triangle(uplo, (Shape::Packing)max(form - 1, 0), k)), x = vector(x0),
                                                                           y = vector(y0);
        switch (form) {
        case 0:
            CALL(symv, uplo, n, scalar(alpha), a, a.ld, x, x.step, scalar(beta), y, y.step);
            break;
        case 1:
            CALL_PAIR(symv, hemv, uplo, n, scalar(alpha), a, a.ld, x, x.step, scalar(beta), y,
                      y.step);
            break;
        case 2:
            CALL_PAIR(sbmv, hbmv, uplo, n, k, scalar(alpha), a, a.ld, x, x.step, scalar(beta), y,
                      y.step);
            break;
        case 3:
            CALL_PAIR(spmv, hpmv, uplo, n, scalar(alpha), a, x, x.step, scalar(beta), y, y.step);
            break;
        }
        EXPECT_MATRIX(y, alpha * a0 * x0 + beta * y0);
    }
}

TEST(triangular_matrices_multiply_and_solve_vectors)
{
    TRIALS (96) {
        Shape::Packing packing = (Shape::Packing)(trial / 16 % 3);
        int n = draw_side(), k = packing == Shape::BAND ? draw(3) : n;
        cublasFillMode_t uplo = (cublasFillMode_t)draw(2);
        cublasDiagType_t diag = (cublasDiagType_t)draw(2);
        cublasOperation_t trans = draw_operation();
        Stored a(dominant(n, n), triangle(uplo, packing, k));
        Matrix x0 = drawn(n),
               product = op(trans, diag ? with_diagonal(a.value(), 1) : a.value()) * x0;
        Stored x = vector(x0), y = vector(product);
        if (packing == Shape::FULL) {
            CALL(trmv, uplo, trans, diag, n, a, a.ld, x, x.step);
            CALL(trsv, uplo, trans, diag, n, a, a.ld, y, y.step);
        } else if (packing == Shape::BAND) {
            CALL(tbmv, uplo, trans, diag, n, k, a, a.ld, x, x.step);
            CALL(tbsv, uplo, trans, diag, n, k, a, a.ld, y, y.step);
        } else {
            CALL(tpmv, uplo, trans, diag, n, a, x, x.step);
            CALL(tpsv, uplo, trans, diag, n, a, y, y.step);
        }
        EXPECT_MATRIX(x, product);
        EXPECT_MATRIX(y, x0);
    }
}

TEST(general_matrices_take_outer_products)
{
    TRIALS (32) {
        int m = draw_side(), n = draw_side();
        Matrix a0 = drawn(m, n), x0 = drawn(m), y0 = drawn(n);
        Number alpha = draw_number();
        Stored a(a0), b(a0), x = vector(x0), y = vector(y0);
        CALL_PAIR(ger, geru, m, n, scalar(alpha), x, x.step, y, y.step, a, a.ld);
        CALL_PAIR(ger, gerc, m, n, scalar(alpha), x, x.step, y, y.step, b, b.ld);
        EXPECT_MATRIX(a, a0 + alpha * x0 * op(CUBLAS_OP_T, y0));
        EXPECT_MATRIX(b, a0 + alpha * x0 * op(CUBLAS_OP_C, y0));
    }
}

TEST(symmetric_matrices_take_outer_products)
{
    TRIALS (96) {
        int n = draw_side(), form = trial / 16 % 3;
        cublasFillMode_t uplo = (cublasFillMode_t)draw(2);
        cublasOperation_t turn = form ? CUBLAS_OP_C : CUBLAS_OP_T;
        cudaDataType factor_type = form ? real_type(type) : type;
        Matrix a0 = drawn_symmetric(n, turn), x0 = drawn(n), y0 = drawn(n);
        Number factor = draw_number(factor_type), alpha = draw_number();
        Shape shape = triangle(uplo, form == 2 ? Shape::PACKED : Shape::FULL);
        Stored a(a0, shape), b(a0, shape), x = vector(x0), y = vector(y0);
        if (form == 0) {
            CALL(syr, uplo, n, scalar(factor, factor_type), x, x.step, a, a.ld);
            CALL(syr2, uplo, n, scalar(alpha), x, x.step, y, y.step, b, b.ld);
        } else if (form == 1) {
            CALL_PAIR(syr, her, uplo, n, scalar(factor, factor_type), x, x.step, a, a.ld);
            CALL_PAIR(syr2, her2, uplo, n, scalar(alpha), x, x.step, y, y.step, b, b.ld);
        } else {
            CALL_PAIR(spr, hpr, uplo, n, scalar(factor, factor_type), x, x.step, a);
            CALL_PAIR(spr2, hpr2, uplo, n, scalar(alpha), x, x.step, y, y.step, b);
        }
        Matrix half = alpha * x0 * op(turn, y0);
        EXPECT_MATRIX(a, a0 + factor * x0 * op(turn, x0));
        EXPECT_MATRIX(b, a0 + half + op(turn, half));
    }
}

TEST(triangles_are_packed_and_unpacked)
{
    TRIALS (16) {
        int n = draw_side();
        cublasFillMode_t uplo = (cublasFillMode_t)draw(2);
        Matrix a0 = drawn(n, n);
        Stored a(a0), packed(Matrix(n, n), triangle(uplo, Shape::PACKED)),
            b(Matrix(n, n), triangle(uplo));
        CALL_NARROW(trttp, uplo, n, a, a.ld, packed);
        CALL_NARROW(tpttr, uplo, n, packed, b, b.ld);
        EXPECT_MATRIX(packed, a0);
        EXPECT_MATRIX(b, a0);
    }
}
