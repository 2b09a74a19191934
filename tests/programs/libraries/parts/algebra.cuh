/* Plain complex matrices on the host, which the tests of cuSOLVER and cuSPARSE use as their
 * reference. The element type on the device is a variable, not a template parameter, which keeps
 * compilation short. */
#pragma once

#include <initializer_list>

#include "device_memory.cuh"

struct Number {
    double re, im;

    Number(double re = 0, double im = 0) : re(re), im(im)
    {
    }
};

inline Number operator+(Number a, Number b)
{
    return {a.re + b.re, a.im + b.im};
}
inline Number operator*(Number a, Number b)
{
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
inline double magnitude(Number a)
{
    return hypot(a.re, a.im);
}

inline cudaDataType type = CUDA_R_64F;

#define EACH_TYPE() \
    for (int i_ = 0; i_ < 4 && (type = cudaDataType(i_ % 2 + i_ / 2 * 4), true); i_++)

inline bool is_complex(cudaDataType of = type)
{
    return of == CUDA_C_32F || of == CUDA_C_64F;
}
inline bool is_single(cudaDataType of = type)
{
    return of == CUDA_R_32F || of == CUDA_C_32F;
}
inline cudaDataType real_type()
{
    return is_single() ? CUDA_R_32F : CUDA_R_64F;
}
inline cudaDataType complex_type()
{
    return is_single() ? CUDA_C_32F : CUDA_C_64F;
}
inline double tolerance()
{
    return is_single() ? 2e-4 : 1e-11;
}

/* Calls PREFIX{S,D}real or PREFIX{C,Z}complex, for the current type. */
#define BY_TYPE(prefix, real, complex, ...)                 \
    (type == CUDA_R_32F   ? prefix##S##real(__VA_ARGS__)    \
     : type == CUDA_R_64F ? prefix##D##real(__VA_ARGS__)    \
     : type == CUDA_C_32F ? prefix##C##complex(__VA_ARGS__) \
                          : prefix##Z##complex(__VA_ARGS__))

#define EACH_ENTRY(i, j, matrix)               \
    for (int j = 0; j < (matrix).columns; j++) \
        for (int i = 0; i < (matrix).rows; i++)

struct Matrix {
    int rows, columns;
    Number *entries;

    Matrix(int rows, int columns)
        : rows(rows), columns(columns), entries(new Number[rows * columns])
    {
    }
    Matrix(const Matrix &other) : Matrix(other.rows, other.columns)
    {
        EACH_ENTRY (i, j, other)
            (*this)(i, j) = other(i, j);
    }
    Matrix &operator=(Matrix other)
    {
        Number *old = entries;
        rows = other.rows, columns = other.columns, entries = other.entries, other.entries = old;
        return *this;
    }
    ~Matrix()
    {
        delete[] entries;
    }
    Number &operator()(int i, int j = 0) const
    {
        return entries[i + j * rows];
    }
};

/* A matrix of some shape whose entry at (i, j) is the expression. */
#define TABULATE(height, width, ...)    \
    ({                                  \
        Matrix table_(height, width);   \
        EACH_ENTRY (i, j, table_)       \
            table_(i, j) = __VA_ARGS__; \
        table_;                         \
    })

/* A random number in steps of 1/64 between -1 and 1, which every type holds exactly. It is never
 * 0. */
inline Number random_number()
{
    auto part = [] { return (lrand48() % 64 * 2 - 63) / 64.0; };
    return {part(), is_complex() ? part() : 0};
}

inline Matrix random_matrix(int rows, int columns)
{
    return TABULATE(rows, columns, random_number());
}
inline Matrix identity(int n)
{
    return TABULATE(n, n, i == j);
}
inline Matrix transpose(const Matrix &a)
{
    return TABULATE(a.columns, a.rows, a(j, i));
}
inline Matrix adjoint(const Matrix &a)
{
    return TABULATE(a.columns, a.rows, Number(a(j, i).re, -a(j, i).im));
}
inline Matrix part(const Matrix &a, int rows, int columns, int top = 0, int left = 0)
{
    return TABULATE(rows, columns, a(top + i, left + j));
}
inline Matrix diagonal(const Matrix &values, int rows, int columns)
{
    return TABULATE(rows, columns, i == j ? values(i) : 0);
}
inline Matrix triangle(const Matrix &a, bool lower, bool unit = false)
{
    return TABULATE(a.rows, a.columns,
                    i == j && unit               ? 1
                    : i == j || (i > j) == lower ? a(i, j)
                                                 : 0);
}

/* Applies no operation, a transpose or a conjugate transpose, which cuBLAS and cuSPARSE both number
 * 0, 1 and 2. */
inline Matrix operated(int operation, const Matrix &a)
{
    return operation == 0 ? a : operation == 1 ? transpose(a) : adjoint(a);
}

inline Matrix operator+(const Matrix &a, const Matrix &b)
{
    return TABULATE(a.rows, a.columns, a(i, j) + b(i, j));
}
inline Matrix operator*(Number scale, const Matrix &a)
{
    return TABULATE(a.rows, a.columns, scale * a(i, j));
}
inline Matrix operator*(const Matrix &a, const Matrix &b)
{
    Matrix product(a.rows, b.columns);
    EACH_ENTRY (i, j, product)
        for (int k = 0; k < a.columns; k++)
            product(i, j) = product(i, j) + a(i, k) * b(k, j);
    return product;
}

#define EXPECT_CLOSE(actual, expected) expect_close(__FILE__, __LINE__, #actual, actual, expected)

inline bool expect_close(const char *file, int line, const char *text, const Matrix &actual,
                         const Matrix &expected)
{
    if (actual.rows != expected.rows || actual.columns != expected.columns)
        return expectation_failed(file, line, text, " has the wrong shape\n");
    EACH_ENTRY (i, j, actual) {
        const Number a = actual(i, j), e = expected(i, j);
        if (magnitude(a + -1 * e) <= tolerance() * (1 + magnitude(e)))
            continue;
        expectation_failed(file, line, text, "");
        fprintf(stderr, " in type %d, at (%d, %d) of %d x %d, is %g%+gi, expected %g%+gi\n", type,
                i, j, actual.rows, actual.columns, a.re, a.im, e.re, e.im);
        return false;
    }
    return true;
}

/* An address that converts to a pointer of any type. */
struct Pointer {
    void *address;

    template <typename T> operator T *() const
    {
        return (T *)address;
    }
};

/* Device memory, filled with a byte that makes a NaN of every real number. */
struct Memory : Pointer {
    explicit Memory(size_t bytes)
    {
        if (!CUDA_OK(allocate_operand(&address, bytes + 1)))
            exit(EXIT_FAILURE);
        fill_bytes(address, 0xff, bytes);
    }
    Memory(const Memory &) = delete;
    ~Memory()
    {
        cudaFree(address);
    }
};

struct Integers : Memory {
    bool wide;

    explicit Integers(int count, bool wide = false) : Memory(count * (wide ? 8 : 4)), wide(wide)
    {
    }
    void set(int i, int value) const
    {
        wide ? store((int64_t *)address + i, value) : store((int *)address + i, value);
    }
    int operator()(int i = 0) const
    {
        CUDA_OK(cudaDeviceSynchronize());
        return wide ? fetch((int64_t *)address + i) : fetch((int *)address + i);
    }
};

/* A matrix on the device, by columns with a gap after each, which must stay as it is. A batch is
 * stored as its members side by side. */
struct Stored : Memory {
    int rows, columns, ld;
    cudaDataType element;

    Stored(int rows, int columns, cudaDataType element = type, int gap = 3)
        : Memory(size_t(rows + gap) * columns * size_of(element)), rows(rows), columns(columns),
          ld(rows + gap), element(element)
    {
    }
    Stored(const Matrix &matrix, int gap = 3) : Stored(matrix.rows, matrix.columns, type, gap)
    {
        EACH_ENTRY (i, j, matrix)
            for (int k = 0; k <= is_complex(element); k++) {
                const double value = k ? matrix(i, j).im : matrix(i, j).re;
                is_single(element) ? store((float *)at(i, j) + k, value)
                                   : store((double *)at(i, j) + k, value);
            }
    }

    static size_t size_of(cudaDataType element)
    {
        return (is_single(element) ? 4 : 8) << is_complex(element);
    }
    Pointer at(int i, int j) const
    {
        return {(char *)address + (i + size_t(j) * ld) * size_of(element)};
    }

    Matrix operator()() const
    {
        CUDA_OK(cudaDeviceSynchronize());
        for (int j = 0; j < columns; j++)
            for (const char *byte = at(rows, j); byte != at(ld, j); byte++)
                if (!EXPECT(fetch(byte) == '\xff'))
                    break;
        return TABULATE(rows, columns,
                        Number(component(i, j, 0), is_complex(element) ? component(i, j, 1) : 0));
    }
    double component(int i, int j, int k) const
    {
        return is_single(element) ? fetch((float *)at(i, j) + k) : fetch((double *)at(i, j) + k);
    }
};

inline Matrix side_by_side(const Matrix &a, const Matrix &b)
{
    return TABULATE(a.rows, a.columns + b.columns, j < a.columns ? a(i, j) : b(i, j - a.columns));
}
