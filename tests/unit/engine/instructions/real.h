/* Floating point in any format, rounded by MPFR. A double holds every format's values exactly, so
 * it carries them between steps. */
#pragma once

#include <math.h>
#include <mpfr.h>

#include "tests/unit/engine/instructions/type.h"

enum real_operation {
    REAL_COPY,
    REAL_ADD,
    REAL_SUB,
    REAL_MUL,
    REAL_DIV,
    REAL_FMA,
    REAL_RCP,
    REAL_SQRT,
    REAL_RSQRT,
    REAL_SIN,
    REAL_COS,
    REAL_LG2,
    REAL_EX2,
    REAL_TANH,
};

double real_decode(const struct type *type, uint64_t bits);

/* `value` is one of the format's. Every NaN becomes the canonical one. */
uint64_t real_encode(const struct type *type, double value);

/* A quiet NaN with the sign of the given one, and as much of its payload as fits. */
uint64_t real_convert_nan(const struct type *to, const struct type *from, uint64_t bits);

/* These round once. A format with no infinity overflows to a double's. */
double real_compute(const struct type *type, mpfr_rnd_t mode, enum real_operation operation,
                    const double operands[3]);
double real_round(const struct type *type, mpfr_rnd_t mode, double value);
double real_from_integer(const struct type *type, mpfr_rnd_t mode, wide value);

double real_to_integral(mpfr_rnd_t mode, double value);

int real_bias(const struct type *type);
double real_largest(const struct type *type);
double real_smallest_normal(const struct type *type);

/* The gap between the format's values around `value`. */
double real_ulp(const struct type *type, double value);

/* Subnormals become zeros of the same sign. */
double real_flush(const struct type *type, double value);

/* Prefers a number to a NaN, and puts -0 below +0. */
double real_extremum(bool maximum, double a, double b);
