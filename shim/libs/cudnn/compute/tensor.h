/* The tensor that all of cuDNN's compute code works on: a strided view of numbers, in the program's
 * memory or in a routine's scratch memory. */
#pragma once

#include "shim/libs/backend/matrix.h"

enum { MAX_RANK = 8 };

struct tensor {
    void *data; /* NULL for an optional tensor that was not given */
    enum element type;
    bool on_device; /* `data` is the program's address, which tensor_access() must translate */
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

/* The product of the dimensions from the axis `first` on. */
int64_t tensor_count_from(const struct tensor *tensor, int first);

static inline int64_t tensor_count(const struct tensor *tensor)
{
    return tensor_count_from(tensor, 0);
}

/* The number of elements from the lowest address to the highest, gaps included. */
int64_t tensor_span(const struct tensor *tensor);

bool tensor_same_shape(const struct tensor *a, const struct tensor *b);
/* Whether each dimension of `part` is that of `whole`, or 1. */
bool tensor_broadcasts_to(const struct tensor *part, const struct tensor *whole);
/* Whether the tensor has no gaps, overlaps or negative strides. Its axes may be in any order. */
bool tensor_is_packed(const struct tensor *tensor);

/* These give shapes with no data: row-major, or packed with the axes in the order of `like`. */
struct tensor tensor_row_major(enum element type, int rank, const int64_t *dims);
struct tensor tensor_like(enum element type, const struct tensor *like);

#define TENSOR_OF(type, ...) \
    tensor_row_major(type, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

struct tensor tensor_slice(struct tensor tensor, int axis, int64_t first, int64_t count);
struct tensor tensor_swap_axes(struct tensor tensor, int a, int b);
struct tensor tensor_reverse(struct tensor tensor, int axis);

/* A tensor whose elements are their own indices in row-major order. */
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

/* Only a running routine may call the remaining functions, which may end it with a device fault. */

/* Checks that the routine may access the tensor's memory, and returns a view whose `data` it can
 * use. */
struct tensor tensor_access(const struct tensor *tensor, enum access access);

/* Allocates memory for a packed shape. It lasts as long as the routine, and is not cleared. */
struct tensor tensor_allocate(struct tensor shape);
