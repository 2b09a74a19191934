/* Shapes, strides and views of cuDNN's tensors, and access to their memory. */
#include "shim/libs/cudnn/compute/tensor.h"

#include <stdlib.h>

#include "shim/device/stream/routine.h"

int64_t tensor_count_from(const struct tensor *tensor, int first)
{
    int64_t count = 1;
    for (int axis = first; axis < tensor->rank; axis++)
        count *= tensor->dims[axis];
    return count;
}

int64_t tensor_span(const struct tensor *tensor)
{
    int64_t span = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        span += (tensor->dims[axis] - 1) * labs(tensor->strides[axis]);
    return tensor_count(tensor) ? span : 0;
}

bool tensor_same_shape(const struct tensor *a, const struct tensor *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

bool tensor_broadcasts_to(const struct tensor *part, const struct tensor *whole)
{
    for (int axis = 0; axis < part->rank; axis++)
        if (part->dims[axis] != 1 && part->dims[axis] != whole->dims[axis])
            return false;
    return part->rank == whole->rank;
}

bool tensor_is_packed(const struct tensor *tensor)
{
    struct tensor packed = tensor_like(tensor->type, tensor);
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] > 1 && tensor->strides[axis] != packed.strides[axis])
            return false;
    return true;
}

struct tensor tensor_row_major(enum element type, int rank, const int64_t *dims)
{
    struct tensor tensor = {.type = type, .rank = rank};
    int64_t stride = 1;
    for (int axis = rank; axis--;) {
        tensor.dims[axis] = dims[axis];
        tensor.strides[axis] = stride;
        stride *= dims[axis];
    }
    return tensor;
}

struct tensor tensor_like(enum element type, const struct tensor *like)
{
    struct tensor tensor = {.type = type, .rank = like->rank};
    for (int axis = 0; axis < like->rank; axis++) {
        tensor.dims[axis] = like->dims[axis];
        tensor.strides[axis] = 1;
        for (int other = 0; other < like->rank; other++) {
            int64_t difference = labs(like->strides[axis]) - labs(like->strides[other]);
            if (difference > 0 || (difference == 0 && other > axis))
                tensor.strides[axis] *= like->dims[other];
        }
    }
    return tensor;
}

struct tensor tensor_slice(struct tensor tensor, int axis, int64_t first, int64_t count)
{
    tensor.data = element_at(tensor.type, tensor.data, first * tensor.strides[axis]);
    tensor.dims[axis] = count;
    return tensor;
}

struct tensor tensor_swap_axes(struct tensor tensor, int a, int b)
{
    struct tensor swapped = tensor;
    swapped.dims[a] = tensor.dims[b];
    swapped.dims[b] = tensor.dims[a];
    swapped.strides[a] = tensor.strides[b];
    swapped.strides[b] = tensor.strides[a];
    return swapped;
}

struct tensor tensor_reverse(struct tensor tensor, int axis)
{
    tensor = tensor_slice(tensor, axis, tensor.dims[axis] - 1, tensor.dims[axis]);
    tensor.strides[axis] *= -1;
    return tensor;
}

struct tensor tensor_indices(const struct tensor *shape)
{
    struct tensor indices = tensor_row_major(ELEMENT_F64, shape->rank, shape->dims);
    indices.is_index = true;
    return indices;
}

struct tensor tensor_constant(const double *value)
{
    return (struct tensor){.data = (void *)value, .type = ELEMENT_F64};
}

struct tensor tensor_access(const struct tensor *tensor, enum access access)
{
    struct tensor reached = *tensor;
    if (!tensor->on_device || !tensor->data)
        return reached;
    int64_t lowest = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        lowest += MIN((tensor->dims[axis] - 1) * tensor->strides[axis], 0);
    void *start = element_at(tensor->type, tensor->data, lowest);
    size_t size = tensor_span(tensor) * element_size(tensor->type);
    reached.data = element_at(tensor->type, bytes_access(start, size, access), -lowest);
    reached.on_device = false;
    return reached;
}

struct tensor tensor_allocate(struct tensor shape)
{
    return tensor_at(shape, routine_scratch(tensor_count(&shape), element_size(shape.type)));
}
