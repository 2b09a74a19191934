/* The reference for the tests of cuBLAS: plain complex arithmetic on small matrices, and the ways
 * that BLAS stores them. */
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>

#include "../device_memory.cuh"

#define BLAS_OK(call) EXPECT_EQ(call, CUBLAS_STATUS_SUCCESS)
#define INVALID(call) EXPECT_EQ(call, CUBLAS_STATUS_INVALID_VALUE)
#define EACH_ELEMENT(matrix)                   \
    for (int j = 0; j < (matrix).columns; j++) \
        for (int i = 0; i < (matrix).rows; i++)

typedef __complex__ double Number;

static const cudaDataType S = CUDA_R_32F, D = CUDA_R_64F, C = CUDA_C_32F, Z = CUDA_C_64F;
static const cudaDataType HALF = CUDA_R_16F, BRAIN = CUDA_R_16BF;

static Number number(double real, double imaginary = 0)
{
    return Number{real, imaginary};
}

static int max(int a, int b)
{
    return a > b ? a : b;
}

static double magnitude(Number x)
{
    return hypot(__real__ x, __imag__ x);
}

static bool is_complex(cudaDataType type)
{
    return type == C || type == Z || type == CUDA_C_8I;
}

static cudaDataType real_type(cudaDataType type)
{
    return type == C ? S : type == Z ? D : type == CUDA_C_8I ? CUDA_R_8I : type;
}

static size_t size_of(cudaDataType type)
{
    if (is_complex(type))
        return 2 * size_of(real_type(type));
    return type == D                         ? 8
           : type == S || type == CUDA_R_32I ? 4
           : type == HALF || type == BRAIN   ? 2
                                             : 1;
}

static double read_real(cudaDataType type, const void *from)
{
    int bits = *(const uint8_t *)from, exponent = bits >> 3 & 15;
    switch (type) {
    case S: return *(const float *)from;
    case D: return *(const double *)from;
    case HALF: return __half2float(*(const __half *)from);
    case BRAIN: return __bfloat162float(*(const __nv_bfloat16 *)from);
    case CUDA_R_32I: return *(const int *)from;
    case CUDA_R_8F_E4M3:
        return ldexp((bits & 7) + 8 * !!exponent, max(exponent, 1) - 10) * (bits >> 7 ? -1 : 1);
    default: return *(const int8_t *)from;
    }
}

static void write_real(cudaDataType type, void *to, double value)
{
    switch (type) {
    case S: *(float *)to = value; break;
    case D: *(double *)to = value; break;
    case HALF: *(__half *)to = __double2half(value); break;
    case BRAIN: *(__nv_bfloat16 *)to = __double2bfloat16(value); break;
    case CUDA_R_32I: *(int *)to = lrint(value); break;
    case CUDA_R_8F_E4M3:
        *(uint8_t *)to = 0;
        for (uint8_t bits = 0; bits < 255; bits++)
            if (fabs(read_real(type, &bits) - value) < fabs(read_real(type, to) - value))
                *(uint8_t *)to = bits;
        break;
    default: *(int8_t *)to = lrint(fmin(fmax(value, -128), 127));
    }
}

/* The settings of the current trial, which is one randomised repetition of a case. */
static cublasHandle_t handle;
static cudaDataType type;
static bool wide, on_device;
static int trial;

/* Memory that lasts as long as the trial. Each block is just large enough. */
static struct Block {
    void *start;
    bool in_device;
} blocks[4096];
static int block_count;

static void *allocate(size_t size, bool in_device)
{
    void *start = NULL;
    if (in_device)
        CUDA_OK(allocate_operand(&start, size ? size : 1));
    blocks[block_count++] = {start ? start : calloc(size + 1, 1), in_device};
    return blocks[block_count - 1].start;
}

static int draw(int choices)
{
    return rand() % choices;
}

static int draw_side()
{
    return draw(12) ? 1 + draw(7) : 0;
}

static int draw_step()
{
    return draw(2) ? 1 : draw(2) ? 3 : -2;
}

static Number draw_number(cudaDataType of = type)
{
    return number(draw(5) - 2, is_complex(of) ? draw(5) - 2 : 0);
}

/* Prepares the next trial. Returns false once one of this case's trials has failed. */
static bool begin_trial()
{
    static int earlier_failures;
    if (!trial)
        earlier_failures = TestCase::failures;
    if (!handle)
        BLAS_OK(cublasCreate(&handle));
    while (block_count--)
        blocks[block_count].in_device ? (void)cudaFree(blocks[block_count].start)
                                      : free(blocks[block_count].start);
    block_count = 0;
    const cudaDataType types[] = {S, D, C, Z};
    type = types[trial % 4];
    wide = trial / 4 % 2;
    on_device = trial / 8 % 2;
    return BLAS_OK(cublasSetPointerMode(handle, (cublasPointerMode_t)on_device)) &&
           TestCase::failures == earlier_failures;
}

/* Goes through the four types, the plain and 64-bit forms, and both pointer modes. */
#define TRIALS(count) for (trial = 0; begin_trial() && trial < (count); trial++)

#define EITHER(name, ...) (wide ? cublas##name##_64(__VA_ARGS__) : cublas##name(__VA_ARGS__))
#define NARROW(name, ...) cublas##name(__VA_ARGS__)
#define CALL_NAMED(FORM, s, d, c, z, ...)              \
    BLAS_OK(type == S   ? FORM(s, handle, __VA_ARGS__) \
            : type == D ? FORM(d, handle, __VA_ARGS__) \
            : type == C ? FORM(c, handle, __VA_ARGS__) \
                        : FORM(z, handle, __VA_ARGS__))
#define CALL_PAIR(real, complex, ...) \
    CALL_NAMED(EITHER, S##real, D##real, C##complex, Z##complex, __VA_ARGS__)
#define CALL(name, ...) CALL_PAIR(name, name, __VA_ARGS__)
#define CALL_NARROW(name, ...) CALL_NAMED(NARROW, S##name, D##name, C##name, Z##name, __VA_ARGS__)

/* An address that converts to a pointer of any type. */
struct Pointer {
    void *start;

    template <typename T> operator T *() const
    {
        return (T *)start;
    }
};

struct Matrix {
    int rows, columns;
    Number *values;

    Matrix(int rows = 0, int columns = 0)
        : rows(rows), columns(columns),
          values((Number *)allocate(rows * columns * sizeof(Number), false))
    {
    }

    Number &operator()(int i, int j = 0) const
    {
        return values[i + j * rows];
    }
};

/* A matrix of the expression's values, which may use `i` and `j`. */
#define MATRIX(rows, columns, expression) \
    ({                                    \
        Matrix made(rows, columns);       \
        EACH_ELEMENT (made)               \
            made(i, j) = (expression);    \
        made;                             \
    })

static Matrix drawn(int rows, int columns = 1, cudaDataType of = type)
{
    return MATRIX(rows, columns, draw_number(of));
}

static Matrix operator*(Number factor, Matrix a)
{
    return MATRIX(a.rows, a.columns, factor * a(i, j));
}

static Matrix operator+(Matrix a, Matrix b)
{
    return MATRIX(a.rows, a.columns, a(i, j) + b(i, j));
}

static Matrix operator*(Matrix a, Matrix b)
{
    Matrix product(a.rows, b.columns);
    EACH_ELEMENT (product)
        for (int l = 0; l < a.columns; l++)
            product(i, j) += a(i, l) * b(l, j);
    return product;
}

static Matrix op(cublasOperation_t how, Matrix a)
{
    return how == CUBLAS_OP_N ? a
                              : MATRIX(a.columns, a.rows, how == CUBLAS_OP_C ? ~a(j, i) : a(j, i));
}

/* Which elements are stored, and where. */
struct Shape {
    enum Packing { FULL, BAND, PACKED } packing = FULL;
    int below = 1 << 20, above = 1 << 20; /* how many diagonals are stored */

    bool has(int i, int j) const
    {
        return i - j <= below && j - i <= above;
    }
};

static Shape triangle(cublasFillMode_t uplo, Shape::Packing packing = Shape::FULL,
                      int width = 1 << 20)
{
    return uplo == CUBLAS_FILL_MODE_UPPER ? Shape{packing, 0, width} : Shape{packing, width, 0};
}

/* A matrix in the device's memory, or a vector if it has a step. Its gaps hold a known value. */
struct Stored : Pointer {
    cudaDataType of;
    Shape shape;
    int rows, columns, ld, step, count = 0;

    Stored(Matrix a = {}, Shape shape = {}, cudaDataType of = type, int step = 1,
           bool in_device = true)
        : of(of), shape(shape), rows(a.rows), columns(a.columns), step(step)
    {
        ld = shape.packing == Shape::BAND ? shape.below + shape.above + 1 : max(rows, 1);
        ld = size_of(real_type(of)) == 1 ? (ld + 3) / 4 * 4 : ld + draw(3);
        count = shape.packing == Shape::BAND ? ld * columns
                : rows && columns            ? max(place(0, 0), place(rows - 1, columns - 1)) + 1
                                             : 0;
        start = allocate(count * size_of(of), in_device);
        for (int k = 0; k < count; k++)
            write(k, 96);
        EACH_ELEMENT (a)
            if (shape.has(i, j))
                write(place(i, j), a(i, j));
    }

    int place(int i, int j) const
    {
        if (shape.packing == Shape::PACKED)
            return shape.above ? i + j * (j + 1) / 2 : i + j * (2 * rows - j - 1) / 2;
        if (shape.packing == Shape::BAND)
            return shape.above + i - j + j * ld;
        return (step > 0 ? i : i - (rows - 1)) * step + j * ld;
    }

    char *at(int k) const
    {
        return (char *)start + k * size_of(of);
    }

    void write(int k, Number value) const
    {
        alignas(double) char bytes[16];
        write_real(real_type(of), bytes, __real__ value);
        if (is_complex(of))
            write_real(real_type(of), bytes + size_of(of) / 2, __imag__ value);
        copy_bytes(at(k), bytes, size_of(of));
    }

    Number read(int k) const
    {
        alignas(double) char bytes[16];
        copy_bytes(bytes, at(k), size_of(of));
        return number(read_real(real_type(of), bytes),
                      is_complex(of) ? read_real(real_type(of), bytes + size_of(of) / 2) : 0);
    }

    Matrix value() const
    {
        CUDA_OK(cudaDeviceSynchronize());
        return MATRIX(rows, columns, shape.has(i, j) ? read(place(i, j)) : 0);
    }
};

static Stored vector(Matrix x, int step = draw_step(), cudaDataType of = type)
{
    return Stored(x, {}, of, step);
}

/* A scalar in host or device memory, whichever the trial's pointer mode requires. */
static Stored scalar(Number value, cudaDataType of = type)
{
    return Stored(MATRIX(1, 1, value), {}, of, 1, on_device);
}

#define EXPECT_MATRIX(actual, ...) expect_matrix(__FILE__, __LINE__, actual, __VA_ARGS__)

static void expect_matrix(const char *file, int line, Matrix actual, Matrix expected,
                          double tolerance = 2e-4, Shape shape = {})
{
    EACH_ELEMENT (expected)
        if (shape.has(i, j) && !(magnitude(actual(i, j) - expected(i, j)) <=
                                 tolerance * (1 + magnitude(expected(i, j))))) {
            expectation_failed(file, line, "a matrix", "");
            fprintf(stderr, " has %g%+gi at (%d, %d), expected %g%+gi, in trial %d\n",
                    __real__ actual(i, j), __imag__ actual(i, j), i, j, __real__ expected(i, j),
                    __imag__ expected(i, j), trial);
            return;
        }
}

/* Compares a stored matrix with the expected one, and checks that its padding is unchanged. */
static void expect_matrix(const char *file, int line, Stored actual, Matrix expected,
                          double tolerance = 2e-4)
{
    if (actual.of == HALF || actual.of == BRAIN)
        tolerance = 1e-2;
    expect_matrix(file, line, actual.value(), expected, tolerance, actual.shape);
    Matrix used(actual.count, 1);
    EACH_ELEMENT (expected)
        if (actual.shape.has(i, j))
            used(actual.place(i, j)) = 1;
    for (int k = 0; k < actual.count; k++)
        if (used(k) == 0 && actual.read(k) != 96)
            expectation_failed(file, line, "a gap", " was written\n");
}

/* Matrices of one shape, at equal distances in one allocation, with a list of them. */
struct Batch {
    static const int count = 3;
    Matrix given[count];
    Stored members[count];
    Pointer first, list;
    long long stride;
    int ld;

    Batch(int rows, int columns, cudaDataType of = type, int step = 1,
          Matrix (*make)(int, int, cudaDataType) = drawn)
    {
        Stored model(Matrix(rows, columns), {}, of, step);
        ld = model.ld;
        stride = (model.count + 4) / 4 * 4;
        first.start = allocate(count * stride * size_of(of), true);
        list.start = allocate(count * sizeof(void *), true);
        for (int k = 0; k < count; k++) {
            Stored &member = members[k] = model;
            member.start = (char *)first.start + k * stride * size_of(of);
            copy_bytes(member.start, model.start, model.count * size_of(of));
            store((void **)list.start + k, member.start);
            given[k] = make(rows, columns, of);
            EACH_ELEMENT (member)
                member.write(member.place(i, j), given[k](i, j));
        }
    }
};

#define EACH_IN_BATCH(k) for (int k = 0; k < Batch::count; k++)
