/* cuDNN's legacy convolution calls: the descriptor, the forward pass, the gradients of the data,
 * filter and bias, and the form that is fused with a bias and an activation. */
#include "shim/libs/cudnn/convolution.h"

#include "shim/libs/cudnn/activation.h"
#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/descriptors.h"

struct convolution_descriptor {
    struct window window; /* of rank 0 until the descriptor is set */
    int groups;           /* 0 until the count is set, which means 1 */
    cudnnConvolutionMode_t mode;
    cudnnDataType_t compute_type;
    cudnnMathType_t math_type;
    cudnnReorderType_t reorder_type;
};

static const struct handle_type convolution_descriptor_type = {
    "convolution_descriptor", sizeof(struct convolution_descriptor), free};
CREATE_AND_DESTROY(Convolution, &convolution_descriptor_type)

cudnnStatus_t check_window_axis(const struct window_axis *axis)
{
    REQUIRE(axis->before >= 0 && axis->after >= 0);
    REQUIRE(axis->size > 0 && axis->stride > 0 && axis->dilation > 0);
    if ((axis->before | axis->after | axis->size | axis->stride | axis->dilation) > INT32_MAX)
        return REFUSAL("cuDNN with a window, a stride or a padding of 2^31 or more");
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t descriptor, int rank,
                                                  const int pads[], const int strides[],
                                                  const int dilations[],
                                                  cudnnConvolutionMode_t mode,
                                                  cudnnDataType_t compute_type)
{
    struct convolution_descriptor *d = typed_handle_find(&convolution_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &convolution_descriptor_type);
    REQUIRE(rank >= 0 && pads && strides && dilations);
    REQUIRE(AT_MOST(mode, CUDNN_CROSS_CORRELATION));
    REQUIRE(AT_MOST(compute_type, CUDNN_DATA_HALF) || compute_type == CUDNN_DATA_INT32);
    REQUIRE_OR(CUDNN_LACKS, rank <= MAX_DESCRIBED_WINDOW_RANK);
    struct window window = {.rank = rank};
    for (int i = 0; i < rank; i++) {
        window.axes[i] = (struct window_axis){1, strides[i], dilations[i], pads[i], pads[i]};
        TRY(check_window_axis(&window.axes[i]));
    }
    d->window = window;
    d->mode = mode;
    d->compute_type = compute_type;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t descriptor,
                                                  int pad_h, int pad_w, int stride_h, int stride_w,
                                                  int dilation_h, int dilation_w,
                                                  cudnnConvolutionMode_t mode,
                                                  cudnnDataType_t compute_type)
{
    return dnn_cudnnSetConvolutionNdDescriptor(descriptor, 2, (int[]){pad_h, pad_w},
                                               (int[]){stride_h, stride_w},
                                               (int[]){dilation_h, dilation_w}, mode, compute_type);
}

cudnnStatus_t dnn_cudnnGetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t descriptor, int room,
                                                  int *rank, int pads[], int strides[],
                                                  int dilations[], cudnnConvolutionMode_t *mode,
                                                  cudnnDataType_t *compute_type)
{
    struct convolution_descriptor *d = typed_handle_find(&convolution_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &convolution_descriptor_type);
    REQUIRE(room == 0 || (room > 0 && pads && strides && dilations));
    REQUIRE_OR(CUDNN_LACKS, room <= MAX_DESCRIBED_WINDOW_RANK);
    for (int i = 0; i < room; i++) {
        pads[i] = d->window.axes[i].before;
        strides[i] = d->window.axes[i].stride;
        dilations[i] = d->window.axes[i].dilation;
    }
    SET_OUTPUT(rank, d->window.rank);
    SET_OUTPUT(mode, d->mode);
    SET_OUTPUT(compute_type, d->compute_type);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetConvolution2dDescriptor(cudnnConvolutionDescriptor_t descriptor,
                                                  int *pad_h, int *pad_w, int *stride_h,
                                                  int *stride_w, int *dilation_h, int *dilation_w,
                                                  cudnnConvolutionMode_t *mode,
                                                  cudnnDataType_t *compute_type)
{
    int values[6] = {0};
    TRY(dnn_cudnnGetConvolutionNdDescriptor(descriptor, 2, NULL, values, values + 2, values + 4,
                                            mode, compute_type));
    SET_OUTPUTS(values, pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t descriptor, int groups)
{
    struct convolution_descriptor *d = typed_handle_find(&convolution_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &convolution_descriptor_type);
    REQUIRE(groups > 0);
    d->groups = groups;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetConvolutionGroupCount(cudnnConvolutionDescriptor_t descriptor,
                                                int *groups)
{
    struct convolution_descriptor *d = typed_handle_find(&convolution_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &convolution_descriptor_type);
    SET_OUTPUT(groups, d->groups ?: 1);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t descriptor,
                                              cudnnMathType_t type)
{
    struct convolution_descriptor *d = typed_handle_find(&convolution_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &convolution_descriptor_type);
    REQUIRE(AT_MOST(type, CUDNN_FMA_MATH));
    d->math_type = type;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetConvolutionMathType(cudnnConvolutionDescriptor_t descriptor,
                                              cudnnMathType_t *type)
{
    struct convolution_descriptor *d = typed_handle_find(&convolution_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &convolution_descriptor_type);
    SET_OUTPUT(type, d->math_type);
    return CUDNN_STATUS_SUCCESS;
}

/* The reorder type is only stored, since it concerns vectorised filters, which are refused. */
cudnnStatus_t dnn_cudnnSetConvolutionReorderType(cudnnConvolutionDescriptor_t descriptor,
                                                 cudnnReorderType_t type)
{
    struct convolution_descriptor *d = typed_handle_find(&convolution_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &convolution_descriptor_type);
    REQUIRE(AT_MOST(type, CUDNN_NO_REORDER));
    d->reorder_type = type;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetConvolutionReorderType(cudnnConvolutionDescriptor_t descriptor,
                                                 cudnnReorderType_t *type)
{
    struct convolution_descriptor *d = typed_handle_find(&convolution_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &convolution_descriptor_type);
    SET_OUTPUT(type, d->reorder_type);
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t shape_of_output(struct convolution *convolution, struct tensor *y)
{
    const struct tensor *x = &convolution->tensors[ROLE_X], *w = &convolution->tensors[ROLE_W];
    struct window *window = &convolution->window;
    REQUIRE(window->rank > 0 && x->rank == 2 + window->rank && w->rank == x->rank);
    REQUIRE(x->dims[1] == w->dims[1] * convolution->groups);
    *y = (struct tensor){.rank = x->rank, .dims = {x->dims[0], w->dims[0]}};
    for (int i = 0; i < window->rank; i++) {
        window->axes[i].size = w->dims[2 + i];
        TRY(check_window_axis(&window->axes[i]));
        y->dims[2 + i] = window_output_size(&window->axes[i], x->dims[2 + i]);
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t complete_convolution(struct convolution *convolution)
{
    struct tensor output;
    TRY(shape_of_output(convolution, &output));
    REQUIRE_OR(CUDNN_LACKS, convolution->window.rank <= MAX_WINDOW_RANK);
    REQUIRE(output.dims[1] % convolution->groups == 0);
    REQUIRE(tensor_same_shape(&convolution->tensors[ROLE_Y], &output));
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t describe_inputs(struct convolution *convolution, cudnnTensorDescriptor_t x,
                                     cudnnFilterDescriptor_t w,
                                     cudnnConvolutionDescriptor_t descriptor)
{
    struct convolution_descriptor *d = typed_handle_find(&convolution_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &convolution_descriptor_type);
    *convolution = (struct convolution){
        .window = d->window,
        .groups = d->groups ?: 1,
        .flipped = d->mode == CUDNN_CONVOLUTION,
    };
    TRY(tensor_shape(x, &convolution->tensors[ROLE_X]));
    return filter_shape(w, &convolution->tensors[ROLE_W]);
}

cudnnStatus_t describe_convolution(struct convolution *convolution, cudnnTensorDescriptor_t x,
                                   cudnnFilterDescriptor_t w,
                                   cudnnConvolutionDescriptor_t descriptor,
                                   cudnnTensorDescriptor_t y)
{
    const struct tensor *tensors = convolution->tensors;
    TRY(describe_inputs(convolution, x, w, descriptor));
    TRY(tensor_shape(y, &convolution->tensors[ROLE_Y]));
    if (is_floating(tensors[ROLE_W].type))
        REQUIRE(tensors[ROLE_X].type == tensors[ROLE_W].type &&
                tensors[ROLE_Y].type == tensors[ROLE_W].type);
    return complete_convolution(convolution);
}

cudnnStatus_t dnn_cudnnGetConvolutionNdForwardOutputDim(cudnnConvolutionDescriptor_t descriptor,
                                                        cudnnTensorDescriptor_t x,
                                                        cudnnFilterDescriptor_t w, int rank,
                                                        int dims[])
{
    struct convolution convolution;
    struct tensor y;
    TRY(describe_inputs(&convolution, x, w, descriptor));
    TRY(shape_of_output(&convolution, &y));
    REQUIRE(AT_MOST(rank, y.rank) && dims);
    for (int axis = 0; axis < rank; axis++) {
        REQUIRE(y.dims[axis] > 0);
        dims[axis] = y.dims[axis];
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetConvolution2dForwardOutputDim(cudnnConvolutionDescriptor_t descriptor,
                                                        cudnnTensorDescriptor_t x,
                                                        cudnnFilterDescriptor_t filter, int *n,
                                                        int *c, int *h, int *w)
{
    int dims[4];
    REQUIRE(n && c && h && w);
    TRY(dnn_cudnnGetConvolutionNdForwardOutputDim(descriptor, x, filter, 4, dims));
    SET_OUTPUTS(dims, n, c, h, w);
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t bind_data(struct convolution *convolution, enum convolution_role result,
                               const void *x, const void *w, const void *y, const void *alpha,
                               const void *beta)
{
    REQUIRE(x && w && y);
    convolution->result = result;
    convolution->tensors[ROLE_X].data = (void *)x;
    convolution->tensors[ROLE_W].data = (void *)w;
    convolution->tensors[ROLE_Y].data = (void *)y;
    TRY(read_blend(&convolution->blend, &convolution->tensors[result], alpha, beta));
    REQUIRE_OR(CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, convolution_load(convolution));
    return CUDNN_STATUS_SUCCESS;
}

static void run_convolution(const void *work)
{
    convolve(work);
}

cudnnStatus_t dnn_cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                          cudnnTensorDescriptor_t x_desc, const void *x,
                                          cudnnFilterDescriptor_t w_desc, const void *w,
                                          cudnnConvolutionDescriptor_t descriptor,
                                          cudnnConvolutionFwdAlgo_t algorithm, void *workspace,
                                          size_t workspace_size, const void *beta,
                                          cudnnTensorDescriptor_t y_desc, void *y)
{
    struct convolution work;
    size_t needed;
    TRY(describe_convolution(&work, x_desc, w_desc, descriptor, y_desc));
    TRY(algorithm_workspace_size(&work, ROLE_Y, algorithm, &needed));
    TRY(bind_data(&work, ROLE_Y, x, w, y, alpha, beta));
    struct libcall call = begin_call("cudnnConvolutionForward", handle);
    use_workspace(&call, workspace_at(workspace, workspace_size, needed));
    return libcall_submit(&call, run_convolution, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnConvolutionBackwardData(
    cudnnHandle_t handle, const void *alpha, cudnnFilterDescriptor_t w_desc, const void *w,
    cudnnTensorDescriptor_t dy_desc, const void *dy, cudnnConvolutionDescriptor_t descriptor,
    cudnnConvolutionBwdDataAlgo_t algorithm, void *workspace, size_t workspace_size,
    const void *beta, cudnnTensorDescriptor_t dx_desc, void *dx)
{
    struct convolution work;
    size_t needed;
    TRY(describe_convolution(&work, dx_desc, w_desc, descriptor, dy_desc));
    TRY(algorithm_workspace_size(&work, ROLE_X, algorithm, &needed));
    TRY(bind_data(&work, ROLE_X, dx, w, dy, alpha, beta));
    struct libcall call = begin_call("cudnnConvolutionBackwardData", handle);
    use_workspace(&call, workspace_at(workspace, workspace_size, needed));
    return libcall_submit(&call, run_convolution, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnConvolutionBackwardFilter(
    cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x_desc, const void *x,
    cudnnTensorDescriptor_t dy_desc, const void *dy, cudnnConvolutionDescriptor_t descriptor,
    cudnnConvolutionBwdFilterAlgo_t algorithm, void *workspace, size_t workspace_size,
    const void *beta, cudnnFilterDescriptor_t dw_desc, void *dw)
{
    struct convolution work;
    size_t needed;
    TRY(describe_convolution(&work, x_desc, dw_desc, descriptor, dy_desc));
    TRY(algorithm_workspace_size(&work, ROLE_W, algorithm, &needed));
    TRY(bind_data(&work, ROLE_W, x, dw, dy, alpha, beta));
    struct libcall call = begin_call("cudnnConvolutionBackwardFilter", handle);
    use_workspace(&call, workspace_at(workspace, workspace_size, needed));
    return libcall_submit(&call, run_convolution, &work, sizeof work);
}

struct bias_gradient {
    struct tensor dy, db;
    struct blend blend;
};

static void run_bias_gradient(const void *arguments)
{
    const struct bias_gradient *work = arguments;
    tensor_reduce(&work->db, work->blend, FOLD_SUM, FORMULA(NULL, &work->dy));
}

static bool is_per_channel(const struct tensor *bias, const struct tensor *y)
{
    return tensor_broadcasts_to(bias, y) && y->rank > 1 && bias->dims[1] == y->dims[1] &&
           tensor_count(bias) == y->dims[1];
}

cudnnStatus_t dnn_cudnnConvolutionBackwardBias(cudnnHandle_t handle, const void *alpha,
                                               cudnnTensorDescriptor_t dy_desc, const void *dy,
                                               const void *beta, cudnnTensorDescriptor_t db_desc,
                                               void *db)
{
    struct bias_gradient work;
    TRY(tensor_bind(&work.dy, dy_desc, dy));
    TRY(tensor_bind(&work.db, db_desc, db));
    TRY(read_blend(&work.blend, &work.db, alpha, beta));
    REQUIRE(is_per_channel(&work.db, &work.dy) && work.db.type == work.dy.type);
    struct libcall call = begin_call("cudnnConvolutionBackwardBias", handle);
    return libcall_submit(&call, run_bias_gradient, &work, sizeof work);
}

/* y = activation(alpha * convolution + beta * z + bias) */
struct fused {
    struct convolution convolution;
    struct tensor z, bias;
    struct pointwise activation;
};

static void run_fused(const void *arguments)
{
    const struct fused *work = arguments;
    struct convolution convolution = work->convolution;
    struct blend factors = convolution.blend;
    const struct tensor *y = &work->convolution.tensors[ROLE_Y];
    struct tensor *sum = &convolution.tensors[ROLE_Y];
    *sum = tensor_allocate(tensor_like(working_type(y->type), y));
    convolution.blend = OVERWRITE;
    convolve(&convolution);
    tensor_map(sum, (struct blend){1, factors.alpha}, FORMULA(NULL, &work->bias));
    if (factors.beta != 0)
        tensor_map(sum, (struct blend){factors.beta, 1}, FORMULA(NULL, &work->z));
    pointwise_apply(&work->activation, y, OVERWRITE, sum, NULL, NULL);
}

cudnnStatus_t dnn_cudnnConvolutionBiasActivationForward(
    cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x_desc, const void *x,
    cudnnFilterDescriptor_t w_desc, const void *w, cudnnConvolutionDescriptor_t descriptor,
    cudnnConvolutionFwdAlgo_t algorithm, void *workspace, size_t workspace_size, const void *beta,
    cudnnTensorDescriptor_t z_desc, const void *z, cudnnTensorDescriptor_t bias_desc,
    const void *bias, cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t y_desc,
    void *y)
{
    struct fused work;
    const struct tensor *output = &work.convolution.tensors[ROLE_Y];
    size_t needed;
    TRY(describe_convolution(&work.convolution, x_desc, w_desc, descriptor, y_desc));
    TRY(algorithm_workspace_size(&work.convolution, ROLE_Y, algorithm, &needed));
    TRY(bind_data(&work.convolution, ROLE_Y, x, w, y, alpha, beta));
    TRY(tensor_bind_like(&work.z, output, z_desc, z));
    TRY(tensor_bind(&work.bias, bias_desc, bias));
    REQUIRE(is_per_channel(&work.bias, output));
    TRY(activation_function(activation, &work.activation));
    struct libcall call = begin_call("cudnnConvolutionBiasActivationForward", handle);
    use_workspace(&call, workspace_at(workspace, workspace_size, needed));
    return libcall_submit(&call, run_fused, &work, sizeof work);
}
