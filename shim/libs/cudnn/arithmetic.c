/* cuDNN's legacy calls that copy, scale, combine and reduce tensors. */
#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/compute/pointwise.h"
#include "shim/libs/cudnn/compute/reduce.h"
#include "shim/libs/cudnn/descriptors.h"

struct tensor_transfer {
    struct tensor from, to;
    struct blend blend;
};

/* If there is no source, or alpha is 0, the source is taken to be all ones. */
static void run_transfer(const void *arguments)
{
    const struct tensor_transfer *work = arguments;
    struct tensor ones = tensor_constant(&(double){1});
    bool reads = work->from.data && work->blend.alpha != 0;
    tensor_map(&work->to, work->blend, FORMULA(NULL, reads ? &work->from : &ones));
}

static cudnnStatus_t prepare_transfer(struct tensor_transfer *work, const void *alpha,
                                      cudnnTensorDescriptor_t from_desc, const void *from,
                                      const void *beta, cudnnTensorDescriptor_t to_desc, void *to)
{
    TRY(tensor_bind(&work->from, from_desc, from));
    TRY(tensor_bind(&work->to, to_desc, to));
    return read_blend(&work->blend, &work->to, alpha, beta);
}

cudnnStatus_t dnn_cudnnTransformTensor(cudnnHandle_t handle, const void *alpha,
                                       cudnnTensorDescriptor_t x_desc, const void *x,
                                       const void *beta, cudnnTensorDescriptor_t y_desc, void *y)
{
    struct tensor_transfer work;
    TRY(prepare_transfer(&work, alpha, x_desc, x, beta, y_desc, y));
    REQUIRE(tensor_same_shape(&work.from, &work.to));
    struct libcall call = begin_call("cudnnTransformTensor", handle);
    return libcall_submit(&call, run_transfer, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnAddTensor(cudnnHandle_t handle, const void *alpha,
                                 cudnnTensorDescriptor_t a_desc, const void *a, const void *beta,
                                 cudnnTensorDescriptor_t c_desc, void *c)
{
    struct tensor_transfer work;
    TRY(prepare_transfer(&work, alpha, a_desc, a, beta, c_desc, c));
    REQUIRE(tensor_broadcasts_to(&work.from, &work.to) && work.from.type == work.to.type);
    struct libcall call = begin_call("cudnnAddTensor", handle);
    return libcall_submit(&call, run_transfer, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnSetTensor(cudnnHandle_t handle, cudnnTensorDescriptor_t y_desc, void *y,
                                 const void *value)
{
    struct tensor_transfer work = {0};
    TRY(tensor_bind(&work.to, y_desc, y));
    REQUIRE(value);
    work.blend.alpha = __real__ element_get(work.to.type, value);
    struct libcall call = begin_call("cudnnSetTensor", handle);
    return libcall_submit(&call, run_transfer, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnScaleTensor(cudnnHandle_t handle, cudnnTensorDescriptor_t y_desc, void *y,
                                   const void *alpha)
{
    struct tensor_transfer work = {0};
    TRY(tensor_bind(&work.to, y_desc, y));
    TRY(read_factor(&work.blend.alpha, &work.to, alpha));
    work.from = work.to;
    struct libcall call = begin_call("cudnnScaleTensor", handle);
    return libcall_submit(&call, run_transfer, &work, sizeof work);
}

struct op_descriptor {
    cudnnOpTensorOp_t operation;
    cudnnDataType_t compute_type;
    cudnnNanPropagation_t nan;
};

static const struct handle_type op_descriptor_type = {"op_descriptor", sizeof(struct op_descriptor),
                                                      free};
CREATE_AND_DESTROY(OpTensor, &op_descriptor_type)

cudnnStatus_t dnn_cudnnSetOpTensorDescriptor(cudnnOpTensorDescriptor_t descriptor,
                                             cudnnOpTensorOp_t operation,
                                             cudnnDataType_t compute_type,
                                             cudnnNanPropagation_t nan)
{
    struct op_descriptor *d = typed_handle_find(&op_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &op_descriptor_type);
    REQUIRE(AT_MOST(operation, CUDNN_OP_TENSOR_NOT) && AT_MOST(nan, CUDNN_PROPAGATE_NAN));
    REQUIRE(AT_MOST(compute_type, CUDNN_DATA_HALF) || compute_type == CUDNN_DATA_BFLOAT16);
    *d = (struct op_descriptor){operation, compute_type, nan};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetOpTensorDescriptor(cudnnOpTensorDescriptor_t descriptor,
                                             cudnnOpTensorOp_t *operation,
                                             cudnnDataType_t *compute_type,
                                             cudnnNanPropagation_t *nan)
{
    struct op_descriptor *d = typed_handle_find(&op_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &op_descriptor_type);
    SET_OUTPUT(operation, d->operation);
    SET_OUTPUT(compute_type, d->compute_type);
    SET_OUTPUT(nan, d->nan);
    return CUDNN_STATUS_SUCCESS;
}

struct tensor_operation {
    struct pointwise function;
    struct tensor a, b, c;
    struct blend blend;
    bool complements;
};

static void run_operation(const void *arguments)
{
    const struct tensor_operation *work = arguments;
    struct tensor ones = tensor_constant(&(double){1});
    pointwise_apply(&work->function, &work->c, work->blend, &work->a,
                    work->complements ? &ones : &work->b, NULL);
}

cudnnStatus_t dnn_cudnnOpTensor(cudnnHandle_t handle, cudnnOpTensorDescriptor_t descriptor,
                                const void *a_factor, cudnnTensorDescriptor_t a_desc, const void *a,
                                const void *b_factor, cudnnTensorDescriptor_t b_desc, const void *b,
                                const void *beta, cudnnTensorDescriptor_t c_desc, void *c)
{
    static const cudnnPointwiseMode_t modes[] = {
        [CUDNN_OP_TENSOR_ADD] = CUDNN_POINTWISE_ADD,   [CUDNN_OP_TENSOR_MUL] = CUDNN_POINTWISE_MUL,
        [CUDNN_OP_TENSOR_MIN] = CUDNN_POINTWISE_MIN,   [CUDNN_OP_TENSOR_MAX] = CUDNN_POINTWISE_MAX,
        [CUDNN_OP_TENSOR_SQRT] = CUDNN_POINTWISE_SQRT, [CUDNN_OP_TENSOR_NOT] = CUDNN_POINTWISE_ADD,
    };
    struct op_descriptor *d = typed_handle_find(&op_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &op_descriptor_type);
    struct tensor_operation work = {
        .function = pointwise_of(modes[d->operation]),
        .blend = OVERWRITE,
        .complements = d->operation == CUDNN_OP_TENSOR_NOT, /* NOT is 1 - a */
    };
    work.function.propagates_nan = d->nan == CUDNN_PROPAGATE_NAN;
    TRY(tensor_bind(&work.a, a_desc, a));
    TRY(tensor_bind(&work.c, c_desc, c));
    REQUIRE(tensor_same_shape(&work.a, &work.c));
    TRY(read_factor(&work.function.scales[0], &work.c, a_factor));
    TRY(read_factor(&work.blend.beta, &work.c, beta));
    if (work.complements) {
        work.function.scales[0] *= -1;
    } else if (d->operation != CUDNN_OP_TENSOR_SQRT) {
        TRY(tensor_bind(&work.b, b_desc, b));
        TRY(read_factor(&work.function.scales[1], &work.c, b_factor));
        REQUIRE(tensor_broadcasts_to(&work.b, &work.c) && work.b.type == work.a.type);
    }
    struct libcall call = begin_call("cudnnOpTensor", handle);
    return libcall_submit(&call, run_operation, &work, sizeof work);
}

struct reduce_descriptor {
    cudnnReduceTensorOp_t operation;
    cudnnDataType_t compute_type;
    cudnnNanPropagation_t nan;
    cudnnReduceTensorIndices_t indices;
    cudnnIndicesType_t index_type;
};

static const struct handle_type reduce_descriptor_type = {"reduce_descriptor",
                                                          sizeof(struct reduce_descriptor), free};
CREATE_AND_DESTROY(ReduceTensor, &reduce_descriptor_type)

cudnnStatus_t dnn_cudnnSetReduceTensorDescriptor(cudnnReduceTensorDescriptor_t descriptor,
                                                 cudnnReduceTensorOp_t operation,
                                                 cudnnDataType_t compute_type,
                                                 cudnnNanPropagation_t nan,
                                                 cudnnReduceTensorIndices_t indices,
                                                 cudnnIndicesType_t index_type)
{
    struct reduce_descriptor *d = typed_handle_find(&reduce_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &reduce_descriptor_type);
    REQUIRE(AT_MOST(operation, CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS) &&
            AT_MOST(compute_type, CUDNN_DATA_HALF));
    REQUIRE(AT_MOST(nan, CUDNN_PROPAGATE_NAN) && AT_MOST(index_type, CUDNN_8BIT_INDICES));
    REQUIRE(AT_MOST(indices, CUDNN_REDUCE_TENSOR_FLATTENED_INDICES));
    *d = (struct reduce_descriptor){operation, compute_type, nan, indices, index_type};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetReduceTensorDescriptor(cudnnReduceTensorDescriptor_t descriptor,
                                                 cudnnReduceTensorOp_t *operation,
                                                 cudnnDataType_t *compute_type,
                                                 cudnnNanPropagation_t *nan,
                                                 cudnnReduceTensorIndices_t *indices,
                                                 cudnnIndicesType_t *index_type)
{
    struct reduce_descriptor *d = typed_handle_find(&reduce_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &reduce_descriptor_type);
    SET_OUTPUT(indices, d->indices);
    SET_OUTPUT(index_type, d->index_type);
    SET_OUTPUT(operation, d->operation);
    SET_OUTPUT(compute_type, d->compute_type);
    SET_OUTPUT(nan, d->nan);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetReductionIndicesSize(cudnnHandle_t handle,
                                               cudnnReduceTensorDescriptor_t descriptor,
                                               cudnnTensorDescriptor_t x_desc,
                                               cudnnTensorDescriptor_t y_desc, size_t *size)
{
    struct reduce_descriptor *d = typed_handle_find(&reduce_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &reduce_descriptor_type);
    struct tensor x, y;
    TRY(check_handle(handle));
    TRY(tensor_shape(x_desc, &x));
    TRY(tensor_shape(y_desc, &y));
    REQUIRE(tensor_broadcasts_to(&y, &x) && size);
    bool has_indices =
        d->indices != CUDNN_REDUCE_TENSOR_NO_INDICES && reduction_selects(d->operation);
    REQUIRE_OR(CUDNN_LACKS, !has_indices || d->index_type == CUDNN_32BIT_INDICES);
    *size = has_indices ? tensor_count(&y) * sizeof(uint32_t) : 0;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetReductionWorkspaceSize(cudnnHandle_t handle,
                                                 cudnnReduceTensorDescriptor_t descriptor,
                                                 cudnnTensorDescriptor_t x_desc,
                                                 cudnnTensorDescriptor_t y_desc, size_t *size)
{
    struct tensor x;
    TRY(dnn_cudnnGetReductionIndicesSize(handle, descriptor, x_desc, y_desc, size));
    TRY(tensor_shape(x_desc, &x));
    *size = workspace_size_for((double)tensor_count(&x));
    return CUDNN_STATUS_SUCCESS;
}

static void run_reduction(const void *work)
{
    reduce(work);
}

cudnnStatus_t dnn_cudnnReduceTensor(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t descriptor,
                                    void *indices, size_t indices_size, void *workspace,
                                    size_t workspace_size, const void *alpha,
                                    cudnnTensorDescriptor_t x_desc, const void *x, const void *beta,
                                    cudnnTensorDescriptor_t y_desc, void *y)
{
    struct reduce_descriptor *d = typed_handle_find(&reduce_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &reduce_descriptor_type);
    struct reduction work = {.operation = d->operation,
                             .propagates_nan = d->nan == CUDNN_PROPAGATE_NAN};
    size_t needed, workspace_needed;
    TRY(dnn_cudnnGetReductionWorkspaceSize(handle, descriptor, x_desc, y_desc, &workspace_needed));
    TRY(dnn_cudnnGetReductionIndicesSize(handle, descriptor, x_desc, y_desc, &needed));
    TRY(tensor_bind(&work.x, x_desc, x));
    TRY(tensor_bind(&work.y, y_desc, y));
    TRY(read_blend(&work.blend, &work.y, alpha, beta));
    REQUIRE_OR(CUDNN_STATUS_INVALID_VALUE,
               workspace_size >= workspace_needed && indices_size >= needed);
    if (needed) {
        REQUIRE(indices);
        work.indices =
            tensor_on_device(tensor_row_major(ELEMENT_I32, work.y.rank, work.y.dims), indices);
    }
    struct libcall call = begin_call("cudnnReduceTensor", handle);
    use_workspace(&call, workspace_at(workspace, workspace_size, workspace_needed));
    return libcall_submit(&call, run_reduction, &work, sizeof work);
}
