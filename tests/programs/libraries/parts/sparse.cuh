/* Helpers for the tests of cuSPARSE and cuSOLVER, which turn plain matrices into cuSPARSE's
 * operands and back. */
#pragma once

#include <cusparse.h>

#include "algebra.cuh"

/* Success is 0 in cuSOLVER too. */
#define OK(call) EXPECT_EQ(int(call), 0)

constexpr auto CSR = CUSPARSE_FORMAT_CSR, CSC = CUSPARSE_FORMAT_CSC, COO = CUSPARSE_FORMAT_COO,
               BSR = CUSPARSE_FORMAT_BSR;

inline bool flip()
{
    return lrand48() % 2;
}

/* A scalar that converts to a host pointer, and has a copy on the device for the other pointer
 * mode. */
struct Scalar : Pointer {
    Number value;
    Stored on_device;
    double on_host[2];

    Scalar(Number value = random_number())
        : Pointer{on_host}, value(value), on_device(TABULATE(1, 1, value))
    {
        copy_bytes(on_host, on_device, Stored::size_of(type));
    }
    Pointer in_mode(bool device_mode) const
    {
        return {device_mode ? on_device.address : address};
    }
};

struct Layout {
    cusparseFormat_t format = CSR;
    int base = flip();
    bool wide = false;
    int block = 1;
    bool by_column = flip();
};

/* A sparse matrix on the device. It has room for every entry, so it can receive a result too. */
struct Sparse : Layout {
    int rows, columns, count = 0; /* of blocks */
    Integers major, minor;
    Stored values;
    cusparseSpMatDescr_t descriptor;
    cusparseMatDescr_t traits;

    Sparse(const Matrix &a, Layout layout = {})
        : Layout(layout), rows(a.rows / block), columns(a.columns / block),
          major((rows + 1) * (columns + 1), wide), minor(rows * columns, wide), values(pack(a))
    {
        const auto index = wide ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
        const auto from = cusparseIndexBase_t(base);
        if (format == COO)
            OK(cusparseCreateCoo(&descriptor, rows, columns, count, major, minor, values, index,
                                 from, type));
        else if (format == BSR)
            OK(cusparseCreateBsr(&descriptor, rows, columns, count, block, block, major, minor,
                                 values, index, index, from, type,
                                 by_column ? CUSPARSE_ORDER_COL : CUSPARSE_ORDER_ROW));
        else
            OK((format == CSR ? cusparseCreateCsr : cusparseCreateCsc)(
                &descriptor, rows, columns, count, major, minor, values, index, index, from, type));
        OK(cusparseCreateMatDescr(&traits));
        OK(cusparseSetMatIndexBase(traits, from));
    }
    ~Sparse()
    {
        OK(cusparseDestroySpMat(descriptor));
        OK(cusparseDestroyMatDescr(traits));
    }

    int lines() const
    {
        return format == CSC ? columns : rows;
    }
    cusparseDirection_t direction() const
    {
        return cusparseDirection_t(by_column);
    }

    Number &entry(const Matrix &a, int line, int index, int k) const
    {
        const int i = by_column ? k % block : k / block, j = by_column ? k / block : k % block;
        return format == CSC ? a(index, line) : a(line * block + i, index * block + j);
    }

    Matrix pack(const Matrix &a)
    {
        const int area = block * block;
        Matrix packed(a.rows * a.columns, 1);
        for (int line = 0; line <= lines(); line++) {
            if (format != COO)
                major.set(line, count + base);
            for (int index = 0; line < lines() && index < (format == CSC ? rows : columns);
                 index++) {
                double size = 0;
                for (int k = 0; k < area; k++)
                    size += magnitude(packed(count * area + k) = entry(a, line, index, k));
                if (size && format == COO)
                    major.set(count, line + base);
                if (size)
                    minor.set(count++, index + base);
            }
        }
        return packed;
    }

    /* Expects the indices to be sorted. */
    Matrix operator()() const
    {
        Matrix a(rows * block, columns * block), packed = values();
        int64_t height, width, used;
        OK(cusparseSpMatGetSize(descriptor, &height, &width, &used));
        for (int i = 0, line = 0, last = -1; i < (format == COO ? used : major(lines()) - base);
             i++) {
            while (format == COO ? major(i) - base > line : major(line + 1) - base <= i)
                line++, last = -1;
            EXPECT(minor(i) - base > last);
            last = minor(i) - base;
            for (int k = 0; k < block * block; k++)
                entry(a, line, last, k) = packed(i * block * block + k);
        }
        return a;
    }
};

#define ARRAYS(a) (a).values, (a).major, (a).minor
#define EACH_FORMAT(layout) \
    for (Layout layout :    \
         {Layout{CSR}, {CSR, flip(), true}, {CSC, flip(), flip()}, {COO, flip(), flip()}})

struct Dense {
    bool by_rows;
    Stored stored;
    cusparseDnMatDescr_t descriptor;

    Dense(const Matrix &a, bool by_rows = flip())
        : by_rows(by_rows), stored(by_rows ? transpose(a) : a)
    {
        OK(cusparseCreateDnMat(&descriptor, a.rows, a.columns, stored.ld, stored, type,
                               by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
    }
    ~Dense()
    {
        OK(cusparseDestroyDnMat(descriptor));
    }
    Matrix operator()() const
    {
        return by_rows ? transpose(stored()) : stored();
    }
};

struct Vector : Stored {
    cusparseDnVecDescr_t descriptor;

    Vector(const Matrix &a) : Stored(a)
    {
        OK(cusparseCreateDnVec(&descriptor, a.rows, address, type));
    }
    ~Vector()
    {
        OK(cusparseDestroyDnVec(descriptor));
    }
};
