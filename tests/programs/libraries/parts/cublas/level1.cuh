/* Tests of cuBLAS's level 1 routines, on vectors. Part of cublas.cu. */
#pragma once

#include "reference.cuh"

/* A vector's length. Some lengths are enough for the library to cut the vector into chunks. */
static int draw_length()
{
    return trial % 9 == 8 ? 4200 : draw_side();
}

static cudaDataType draw_short_float()
{
    return draw(2) ? HALF : BRAIN;
}

static double sum_of_parts(Number x)
{
    return fabs(__real__ x) + fabs(__imag__ x);
}

TEST(vectors_are_copied_swapped_scaled_and_added)
{
    TRIALS (48) {
        bool ex = trial >= 32;
        cudaDataType of = ex && type == S ? draw_short_float() : type;
        int n = draw_length();
        Matrix x0 = drawn(n), y0 = drawn(n);
        Number alpha = draw_number();
        Stored x = vector(x0, draw_step(), of), y = vector(y0, draw_step(), of),
               z = vector(y0, 1 + draw(2), of);
        if (ex) {
            BLAS_OK(EITHER(SwapEx, handle, n, x, of, x.step, y, of, y.step));
            BLAS_OK(
                EITHER(AxpyEx, handle, n, scalar(alpha), type, x, of, x.step, y, of, y.step, type));
            BLAS_OK(EITHER(CopyEx, handle, n, y, of, y.step, z, of, z.step));
            BLAS_OK(EITHER(ScalEx, handle, n, scalar(-2 * alpha), type, z, of, z.step, type));
        } else {
            CALL(swap, n, x, x.step, y, y.step);
            CALL(axpy, n, scalar(alpha), x, x.step, y, y.step);
            CALL(copy, n, y, y.step, z, z.step);
            CALL(scal, n, scalar(alpha), z, z.step);
            CALL_NAMED(EITHER, Sscal, Dscal, Csscal, Zdscal, n, scalar(-2, real_type(type)), z,
                       z.step);
        }
        EXPECT_MATRIX(x, y0);
        EXPECT_MATRIX(y, alpha * y0 + x0);
        EXPECT_MATRIX(z, -2 * alpha * (alpha * y0 + x0));
    }
}

TEST(vectors_are_reduced)
{
    TRIALS (48) {
        bool ex = trial >= 32;
        cudaDataType of = ex && type == S ? draw_short_float() : type, real = real_type(of);
        int n = draw_length();
        Matrix x0 = drawn(n), y0 = drawn(n);
        if (n)
            x0(draw(n)) = -9;
        Stored x = vector(x0, 1 + draw(2), of), y = vector(y0, draw_step(), of);
        Stored dot = scalar(7, of), dotc = scalar(7, of), sum = scalar(7, real),
               norm = scalar(7, real);
        int64_t *places = (int64_t *)allocate(16, on_device);
        store(places, 0), store(places + 1, 0);
        Pointer greatest{places}, least{places + 1};
        if (ex) {
            BLAS_OK(EITHER(DotEx, handle, n, x, of, x.step, y, of, y.step, dot, of, type));
            BLAS_OK(EITHER(DotcEx, handle, n, x, of, x.step, y, of, y.step, dotc, of, type));
            BLAS_OK(EITHER(AsumEx, handle, n, x, of, x.step, sum, real, real_type(type)));
            BLAS_OK(EITHER(Nrm2Ex, handle, n, x, of, x.step, norm, real, real_type(type)));
            BLAS_OK(EITHER(IamaxEx, handle, n, x, of, x.step, greatest));
            BLAS_OK(EITHER(IaminEx, handle, n, x, of, x.step, least));
        } else {
            CALL_PAIR(dot, dotu, n, x, x.step, y, y.step, dot);
            CALL_PAIR(dot, dotc, n, x, x.step, y, y.step, dotc);
            CALL_NAMED(EITHER, Sasum, Dasum, Scasum, Dzasum, n, x, x.step, sum);
            CALL_NAMED(EITHER, Snrm2, Dnrm2, Scnrm2, Dznrm2, n, x, x.step, norm);
            CALL_NAMED(EITHER, Isamax, Idamax, Icamax, Izamax, n, x, x.step, greatest);
            CALL_NAMED(EITHER, Isamin, Idamin, Icamin, Izamin, n, x, x.step, least);
        }
        double total = 0;
        int high = 0, low = 0;
        for (int i = 0; i < n; i++) {
            total += sum_of_parts(x0(i));
            high = sum_of_parts(x0(i)) > sum_of_parts(x0(high)) ? i : high;
            low = sum_of_parts(x0(i)) < sum_of_parts(x0(low)) ? i : low;
        }
        EXPECT_MATRIX(dot, op(CUBLAS_OP_T, x0) * y0);
        EXPECT_MATRIX(dotc, op(CUBLAS_OP_C, x0) * y0);
        EXPECT_MATRIX(sum, MATRIX(1, 1, total));
        EXPECT_MATRIX(norm, MATRIX(1, 1, sqrt(__real__(op(CUBLAS_OP_C, x0) * x0)(0))));
        EXPECT(fetch(places) == (n ? high + 1 : 0) && fetch(places + 1) == (n ? low + 1 : 0));
    }
}

TEST(a_constructed_rotation_makes_a_zero)
{
    TRIALS (64) {
        int n = 1 + draw_length();
        Matrix x0 = drawn(n), y0 = drawn(n);
        Stored x = vector(x0), y = vector(y0), r = scalar(x0(0)), z = scalar(y0(0));
        Stored cosine = scalar(0, real_type(type)), sine = scalar(0);
        if (trial < 48) {
            CALL_NARROW(rotg, r, z, cosine, sine);
            CALL(rot, n, x, x.step, y, y.step, cosine, sine);
        } else {
            BLAS_OK(cublasRotgEx(handle, r, z, type, cosine, sine, type, type));
            BLAS_OK(EITHER(RotEx, handle, n, x, type, x.step, y, type, y.step, cosine, sine, type,
                           type));
        }
        Number c = cosine.value()(0), s = sine.value()(0);
        Matrix x1 = c * x0 + s * y0, y1 = c * y0 + -~s * x0;
        EXPECT_MATRIX(x, x1);
        EXPECT_MATRIX(y, y1);
        EXPECT_MATRIX(r, MATRIX(1, 1, x1(0)));
        EXPECT(magnitude(y1(0)) < 1e-5 && magnitude(c * c + s * ~s - 1) < 1e-5);

        CALL_NAMED(EITHER, Srot, Drot, Csrot, Zdrot, n, x, x.step, y, y.step,
                   scalar(2, real_type(type)), scalar(3, real_type(type)));
        EXPECT_MATRIX(x, 2 * x1 + 3 * y1);
    }
}

TEST(a_modified_rotation_makes_a_zero_and_keeps_the_length)
{
    TRIALS (32) {
        bool ex = is_complex(type);
        type = real_type(type);
        double a = 1 + draw(3), b = 1 + draw(3);
        Stored x = vector(MATRIX(2, 1, a)), y = vector(MATRIX(2, 1, b));
        Stored d1 = scalar(2), d2 = scalar(3), x1 = scalar(a),
               h(Matrix(5, 1), {}, type, 1, on_device);
        if (ex) {
            BLAS_OK(cublasRotmgEx(handle, d1, type, d2, type, x1, type, scalar(b), type, h, type,
                                  type));
            BLAS_OK(EITHER(RotmEx, handle, 2, x, type, x.step, y, type, y.step, h, type, type));
        } else {
            CALL_NAMED(NARROW, Srotmg, Drotmg, Srotmg, Drotmg, d1, d2, x1, scalar(b), h);
            CALL_NAMED(EITHER, Srotm, Drotm, Srotm, Drotm, 2, x, x.step, y, y.step, h);
        }
        Number rotated = x1.value()(0);
        EXPECT_MATRIX(x, MATRIX(2, 1, rotated));
        EXPECT_MATRIX(y, Matrix(2, 1));
        EXPECT_MATRIX(d1, MATRIX(1, 1, (2 * a * a + 3 * b * b) / (rotated * rotated)));
    }
}

TEST(vectors_and_matrices_go_to_the_device_and_back)
{
    TRIALS (32) {
        int m = draw_side(), n = draw_side(), size = size_of(type);
        Matrix a0 = drawn(m, n), x0 = drawn(n);
        Stored a(a0, {}, type, 1, false), b(Matrix(m, n)), c(Matrix(m, n), {}, type, 1, false);
        Stored x(x0, {}, type, 1 + draw(2), false), y = vector(Matrix(n, 1), 1 + draw(2)),
                                                    z(Matrix(n, 1), {}, type, 2, false);
        if (trial < 16) {
            BLAS_OK(EITHER(SetMatrix, m, n, size, a, a.ld, b, b.ld));
            BLAS_OK(EITHER(GetMatrix, m, n, size, b, b.ld, c, c.ld));
            BLAS_OK(EITHER(SetVector, n, size, x, x.step, y, y.step));
            BLAS_OK(EITHER(GetVector, n, size, y, y.step, z, z.step));
        } else {
            BLAS_OK(EITHER(SetMatrixAsync, m, n, size, a, a.ld, b, b.ld, 0));
            BLAS_OK(EITHER(GetMatrixAsync, m, n, size, b, b.ld, c, c.ld, 0));
            BLAS_OK(EITHER(SetVectorAsync, n, size, x, x.step, y, y.step, 0));
            BLAS_OK(EITHER(GetVectorAsync, n, size, y, y.step, z, z.step, 0));
        }
        EXPECT_MATRIX(c, a0);
        EXPECT_MATRIX(z, x0);
    }
}
