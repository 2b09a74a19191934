/* The entry points that create, set and read cuDNN's legacy tensor and filter descriptors. */
#include "shim/libs/cudnn/descriptors.h"

struct tensor_descriptor {
    struct tensor shape; /* of rank 0 until the descriptor is set */
};

struct filter_descriptor {
    struct tensor shape;
    cudnnTensorFormat_t format;
};

static const struct handle_type tensor_descriptor_type = {"tensor_descriptor",
                                                          sizeof(struct tensor_descriptor), free};
CREATE_AND_DESTROY(Tensor, &tensor_descriptor_type)
static const struct handle_type filter_descriptor_type = {"filter_descriptor",
                                                          sizeof(struct filter_descriptor), free};
CREATE_AND_DESTROY(Filter, &filter_descriptor_type)

static const struct {
    cudnnDataType_t type;
    enum element element;
} types[] = {
    {CUDNN_DATA_FLOAT, ELEMENT_F32},     {CUDNN_DATA_DOUBLE, ELEMENT_F64},
    {CUDNN_DATA_HALF, ELEMENT_F16},      {CUDNN_DATA_BFLOAT16, ELEMENT_BF16},
    {CUDNN_DATA_INT8, ELEMENT_I8},       {CUDNN_DATA_UINT8, ELEMENT_U8},
    {CUDNN_DATA_INT32, ELEMENT_I32},     {CUDNN_DATA_FP8_E4M3, ELEMENT_E4M3},
    {CUDNN_DATA_FP8_E5M2, ELEMENT_E5M2},
};

cudnnStatus_t element_for(cudnnDataType_t type, enum element *element)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].type == type) {
            *element = types[i].element;
            return CUDNN_STATUS_SUCCESS;
        }
    }
    REQUIRE(name_of_data_type(type));
    return REFUSAL("cuDNN with %s", name_of_data_type(type));
}

cudnnDataType_t data_type_of(enum element element)
{
    size_t i = COUNT_OF(types) - 1;
    while (i && types[i].element != element)
        i--;
    return types[i].type;
}

cudnnStatus_t check_extent(const struct tensor *tensor)
{
    const double limit = 0x1p44;
    double count = 1, span = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        REQUIRE(tensor->dims[axis] > 0 && tensor->strides[axis] >= 0);
        count *= (double)tensor->dims[axis];
        span += (double)(tensor->dims[axis] - 1) * (double)tensor->strides[axis];
    }
    REQUIRE_OR(CUDNN_LACKS, count < limit && span < limit);
    return CUDNN_STATUS_SUCCESS;
}

/* The legacy calls know no type that is newer than bf16. */
static bool is_legacy_type(cudnnDataType_t type)
{
    return AT_MOST(type, CUDNN_DATA_BFLOAT16);
}

/* If `strides` is NULL, the shape's strides are left at 0. */
static cudnnStatus_t read_shape(struct tensor *shape, cudnnDataType_t type, int rank,
                                const int *dims, const int *strides)
{
    REQUIRE(rank > 0 && dims && is_legacy_type(type));
    REQUIRE_OR(CUDNN_LACKS, rank <= CUDNN_DIM_MAX);
    *shape = (struct tensor){.rank = rank};
    TRY(element_for(type, &shape->type));
    for (int axis = 0; axis < rank; axis++) {
        shape->dims[axis] = dims[axis];
        shape->strides[axis] = strides ? strides[axis] : 0;
    }
    return check_extent(shape);
}

static cudnnStatus_t read_packed_shape(struct tensor *shape, cudnnTensorFormat_t format,
                                       cudnnDataType_t type, int rank, const int *dims)
{
    struct tensor order;
    REQUIRE(AT_MOST(format, CUDNN_TENSOR_NCHW_VECT_C));
    if (format == CUDNN_TENSOR_NCHW_VECT_C)
        return REFUSAL("cuDNN with CUDNN_TENSOR_NCHW_VECT_C");
    TRY(read_shape(&order, type, rank, dims, NULL));
    for (int axis = 0; axis < rank; axis++)
        order.strides[axis] = format == CUDNN_TENSOR_NHWC && axis == 1 ? 0 : rank - axis;
    *shape = tensor_like(order.type, &order);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t tensor_describe(cudnnTensorDescriptor_t descriptor, const struct tensor *shape)
{
    struct tensor_descriptor *tensor = typed_handle_find(&tensor_descriptor_type, descriptor);
    if (!tensor)
        return not_live("descriptor", &tensor_descriptor_type);
    tensor->shape = tensor_on_device(*shape, NULL);
    return CUDNN_STATUS_SUCCESS;
}

/* Sets the descriptor, if the shape is within cuDNN's limits for a legacy tensor. */
static cudnnStatus_t describe_within_limits(cudnnTensorDescriptor_t descriptor,
                                            const struct tensor *shape)
{
    REQUIRE(shape->rank >= 2);
    for (int axis = 0; axis < shape->rank; axis++)
        REQUIRE(shape->strides[axis] > 0 || shape->dims[axis] == 1);
    REQUIRE_OR(CUDNN_LACKS, tensor_span(shape) <= INT32_MAX);
    return tensor_describe(descriptor, shape);
}

cudnnStatus_t dnn_cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t descriptor,
                                             cudnnDataType_t type, int rank, const int dims[],
                                             const int strides[])
{
    struct tensor shape;
    REQUIRE(strides);
    TRY(read_shape(&shape, type, rank, dims, strides));
    return describe_within_limits(descriptor, &shape);
}

cudnnStatus_t dnn_cudnnSetTensorNdDescriptorEx(cudnnTensorDescriptor_t descriptor,
                                               cudnnTensorFormat_t format, cudnnDataType_t type,
                                               int rank, const int dims[])
{
    struct tensor shape;
    TRY(read_packed_shape(&shape, format, type, rank, dims));
    return describe_within_limits(descriptor, &shape);
}

cudnnStatus_t dnn_cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t descriptor,
                                             cudnnTensorFormat_t format, cudnnDataType_t type,
                                             int n, int c, int h, int w)
{
    return dnn_cudnnSetTensorNdDescriptorEx(descriptor, format, type, 4, (int[]){n, c, h, w});
}

cudnnStatus_t dnn_cudnnSetTensor4dDescriptorEx(cudnnTensorDescriptor_t descriptor,
                                               cudnnDataType_t type, int n, int c, int h, int w,
                                               int n_stride, int c_stride, int h_stride,
                                               int w_stride)
{
    return dnn_cudnnSetTensorNdDescriptor(descriptor, type, 4, (int[]){n, c, h, w},
                                          (int[]){n_stride, c_stride, h_stride, w_stride});
}

static void get_shape(const struct tensor *shape, int room, cudnnDataType_t *type, int *rank,
                      int *dims, int *strides)
{
    SET_OUTPUT(type, data_type_of(shape->type));
    SET_OUTPUT(rank, shape->rank);
    for (int axis = 0; axis < MIN(room, shape->rank); axis++) {
        if (dims)
            dims[axis] = shape->dims[axis];
        if (strides)
            strides[axis] = shape->strides[axis];
    }
}

cudnnStatus_t dnn_cudnnGetTensorNdDescriptor(cudnnTensorDescriptor_t descriptor, int room,
                                             cudnnDataType_t *type, int *rank, int dims[],
                                             int strides[])
{
    struct tensor_descriptor *tensor = typed_handle_find(&tensor_descriptor_type, descriptor);
    if (!tensor)
        return not_live("descriptor", &tensor_descriptor_type);
    get_shape(&tensor->shape, room, type, rank, dims, strides);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetTensor4dDescriptor(cudnnTensorDescriptor_t descriptor,
                                             cudnnDataType_t *type, int *n, int *c, int *h, int *w,
                                             int *n_stride, int *c_stride, int *h_stride,
                                             int *w_stride)
{
    struct tensor_descriptor *tensor = typed_handle_find(&tensor_descriptor_type, descriptor);
    if (!tensor)
        return not_live("descriptor", &tensor_descriptor_type);
    SET_OUTPUT(type, data_type_of(tensor->shape.type));
    SET_OUTPUTS(tensor->shape.dims, n, c, h, w);
    SET_OUTPUTS(tensor->shape.strides, n_stride, c_stride, h_stride, w_stride);
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t get_size_in_bytes(const struct tensor *shape, size_t *size)
{
    REQUIRE(size);
    *size = shape->rank ? tensor_span(shape) * element_size(shape->type) : 0;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetTensorSizeInBytes(cudnnTensorDescriptor_t descriptor, size_t *size)
{
    struct tensor_descriptor *tensor = typed_handle_find(&tensor_descriptor_type, descriptor);
    if (!tensor)
        return not_live("descriptor", &tensor_descriptor_type);
    return get_size_in_bytes(&tensor->shape, size);
}

cudnnStatus_t dnn_cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t descriptor,
                                             cudnnDataType_t type, cudnnTensorFormat_t format,
                                             int rank, const int dims[])
{
    struct filter_descriptor *filter = typed_handle_find(&filter_descriptor_type, descriptor);
    if (!filter)
        return not_live("descriptor", &filter_descriptor_type);
    REQUIRE(rank > 2 && type != CUDNN_DATA_INT32);
    TRY(read_packed_shape(&filter->shape, format, type, rank, dims));
    filter->shape.on_device = true;
    filter->format = format;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t descriptor,
                                             cudnnDataType_t type, cudnnTensorFormat_t format,
                                             int k, int c, int h, int w)
{
    return dnn_cudnnSetFilterNdDescriptor(descriptor, type, format, 4, (int[]){k, c, h, w});
}

cudnnStatus_t dnn_cudnnGetFilterNdDescriptor(cudnnFilterDescriptor_t descriptor, int room,
                                             cudnnDataType_t *type, cudnnTensorFormat_t *format,
                                             int *rank, int dims[])
{
    struct filter_descriptor *filter = typed_handle_find(&filter_descriptor_type, descriptor);
    if (!filter)
        return not_live("descriptor", &filter_descriptor_type);
    REQUIRE(room > 0);
    REQUIRE_OR(CUDNN_LACKS, room <= CUDNN_DIM_MAX);
    SET_OUTPUT(format, filter->format);
    if (dims)
        memset(dims, 0, room * sizeof *dims);
    get_shape(&filter->shape, room, type, rank, dims, NULL);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetFilter4dDescriptor(cudnnFilterDescriptor_t descriptor,
                                             cudnnDataType_t *type, cudnnTensorFormat_t *format,
                                             int *k, int *c, int *h, int *w)
{
    int dims[4] = {0};
    TRY(dnn_cudnnGetFilterNdDescriptor(descriptor, 4, type, format, NULL, dims));
    SET_OUTPUTS(dims, k, c, h, w);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetFilterSizeInBytes(cudnnFilterDescriptor_t descriptor, size_t *size)
{
    struct filter_descriptor *filter = typed_handle_find(&filter_descriptor_type, descriptor);
    if (!filter)
        return not_live("descriptor", &filter_descriptor_type);
    return get_size_in_bytes(&filter->shape, size);
}

cudnnStatus_t tensor_shape(cudnnTensorDescriptor_t descriptor, struct tensor *shape)
{
    struct tensor_descriptor *tensor = typed_handle_find(&tensor_descriptor_type, descriptor);
    if (!tensor)
        return not_live("descriptor", &tensor_descriptor_type);
    REQUIRE(tensor->shape.rank > 0);
    *shape = tensor->shape;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t filter_shape(cudnnFilterDescriptor_t descriptor, struct tensor *shape)
{
    struct filter_descriptor *filter = typed_handle_find(&filter_descriptor_type, descriptor);
    if (!filter)
        return not_live("descriptor", &filter_descriptor_type);
    REQUIRE(filter->shape.rank > 0);
    *shape = filter->shape;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t tensor_bind(struct tensor *tensor, cudnnTensorDescriptor_t descriptor,
                          const void *data)
{
    TRY(tensor_shape(descriptor, tensor));
    REQUIRE(data);
    tensor->data = (void *)data;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t tensor_bind_like(struct tensor *tensor, const struct tensor *like,
                               cudnnTensorDescriptor_t descriptor, const void *data)
{
    TRY(tensor_bind(tensor, descriptor, data));
    REQUIRE(tensor_same_shape(tensor, like) && tensor->type == like->type);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t read_factor(double *factor, const struct tensor *result, const void *given)
{
    REQUIRE(given);
    *factor = result->type == ELEMENT_F64 ? *(const double *)given : *(const float *)given;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t read_blend(struct blend *blend, const struct tensor *result, const void *alpha,
                         const void *beta)
{
    TRY(read_factor(&blend->alpha, result, alpha));
    return read_factor(&blend->beta, result, beta);
}
