/* Element-wise maps and reductions over tensors of any types and layouts, on the thread pool. A
 * formula sees short rows of doubles, so it is written once for all types. Operands broadcast along
 * the axes where they have size 1, and beyond their rank. Results do not depend on the thread
 * count. */
#pragma once

#include "arch/simd.h"
#include "shim/libs/cudnn/compute/tensor.h"

enum { MAX_INPUTS = 7 };

typedef void row_function(double *restrict out, const double *const in[], size_t length,
                          const void *context);

/* Defines a row_function from an expression in its parameters `in` and `context`, and the index
 * `i`. IN(in, i, 0) is the element of the first input. */
#define ROW_FUNCTION(name, ...)                                                                 \
    SIMD_CLONES static void name(double *restrict out, const double *const in[], size_t length, \
                                 UNUSED const void *context)                                    \
    {                                                                                           \
        for (size_t i = 0; i < length; i++)                                                     \
            out[i] = (__VA_ARGS__);                                                             \
    }
#define IN(rows, index, input) (rows)[input][index]

struct tensor_formula {
    row_function *function; /* NULL gives the first input as it is */
    const struct tensor *inputs[MAX_INPUTS];
    const void *context;
    bool is_costly; /* it calls the likes of exp(), so fewer elements justify a thread */
};

#define FORMULA_WITH(context, function, ...) \
    ((struct tensor_formula){function, {__VA_ARGS__}, context, false})
#define FORMULA(function, ...) FORMULA_WITH(NULL, function, __VA_ARGS__)

static inline struct tensor_formula costly(struct tensor_formula formula)
{
    formula.is_costly = true;
    return formula;
}

/* `to` may also be an input. */
void tensor_map(const struct tensor *to, struct blend blend, struct tensor_formula formula);

/* How tensor_reduce() combines values. In every case a NaN among them makes the result NaN. */
enum fold { FOLD_SUM, FOLD_PRODUCT, FOLD_MIN, FOLD_MAX };

/* Reduces along the axes where `to` has size 1. Memory is visited in the order of the first
 * input. */
void tensor_reduce(const struct tensor *to, struct blend blend, enum fold fold,
                   struct tensor_formula formula);

static inline void tensor_copy(const struct tensor *to, const struct tensor *from)
{
    tensor_map(to, OVERWRITE, FORMULA(NULL, from));
}

static inline void tensor_fill(const struct tensor *to, double value)
{
    struct tensor constant = tensor_constant(&value);
    tensor_copy(to, &constant);
}

/* Allocates row-major doubles in the shape of `like`. */
static inline struct tensor tensor_doubles(const struct tensor *like)
{
    return tensor_allocate(tensor_row_major(ELEMENT_F64, like->rank, like->dims));
}

static inline struct tensor tensor_as_doubles(const struct tensor *from)
{
    struct tensor copy = tensor_doubles(from);
    tensor_copy(&copy, from);
    return copy;
}
