/* A strided view of numbers, in the program's memory or in a routine's own. */
#pragma once

#include "shim/libs/backend/matrix.h"

enum { MAX_RANK = 8 };

struct tensor {
    void *data; /* NULL for an optional tensor that was not given */
    enum element type;
    bool on_device; /* `data` is the program's address, which tensor_reach() must translate */
    bool is_index;  /* there is no data, and an element's value is its offset */
    int rank;
    int64_t dims[MAX_RANK], strides[MAX_RANK];
};

/* to = alpha * result + beta * to, where `to` is not read if beta is 0. */
struct blend {
    double alpha, beta;
};

#define OVERWRITE ((struct blend){1, 0})
#define ACCUMULATE ((struct blend){1, 1})

static inline enum access blend_access(struct blend blend)
{
    return blend.beta == 0 ? ACCESS_WRITE : ACCESS_UPDATE;
}

/* The narrowest of float and double that holds every value of `type`. */
static inline enum element working_type(enum element type)
{
    return type == ELEMENT_F64 || type == ELEMENT_I32 ? ELEMENT_F64 : ELEMENT_F32;
}

/* Of the axes from `first` on. */
int64_t tensor_count_from(const struct tensor *tensor, int first);

static inline int64_t tensor_count(const struct tensor *tensor)
{
    return tensor_count_from(tensor, 0);
}

/* The elements from the lowest to the highest, with any gaps. */
int64_t tensor_span(const struct tensor *tensor);

bool tensor_same_shape(const struct tensor *a, const struct tensor *b);
/* Whether each dimension of `part` is that of `whole`, or 1. */
bool tensor_broadcasts_to(const struct tensor *part, const struct tensor *whole);
/* Whether it has neither gaps nor overlaps, and runs forwards, in any order of axes. */
bool tensor_is_packed(const struct tensor *tensor);

/* These give shapes with no data: row-major, or packed with the axes in the order of `like`. */
struct tensor tensor_row_major(enum element type, int rank, const int64_t *dims);
struct tensor tensor_like(enum element type, const struct tensor *like);

#define TENSOR_OF(type, ...) \
    tensor_row_major(type, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

struct tensor tensor_slice(struct tensor tensor, int axis, int64_t first, int64_t count);
struct tensor tensor_swap_axes(struct tensor tensor, int a, int b);
struct tensor tensor_reverse(struct tensor tensor, int axis);

/* Each element's place in row-major order. */
struct tensor tensor_indices(const struct tensor *shape);
/* One number, which broadcasts to any shape. */
struct tensor tensor_constant(const double *value);

static inline struct tensor tensor_at(struct tensor shape, const void *data)
{
    shape.data = (void *)data;
    return shape;
}

static inline struct tensor tensor_on_device(struct tensor shape, const void *data)
{
    shape.on_device = true;
    return tensor_at(shape, data);
}

/* The rest is for routines, which it may end with a fault. */

/* The view through which `data` may be used. */
struct tensor tensor_reach(const struct tensor *tensor, enum access access);

/* Gives a packed shape memory that lasts as long as the routine, and is not cleared. */
struct tensor tensor_allocate(struct tensor shape);
