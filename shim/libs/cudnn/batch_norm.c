/* cuDNN's legacy batch normalisation calls, plain and fused with an addition and an activation.
 * compute/normalize.c does the arithmetic. */
#include "shim/libs/cudnn/activation.h"
#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/compute/normalize.h"
#include "shim/libs/cudnn/descriptors.h"

struct batch_norm {
    struct normalization normalization;
    struct running_statistics running;
    struct normalization_gradients gradients;
    struct tensor y;
    struct blend blend;

    /* The fused forms: y = activation(normalised + z). */
    cudnnBatchNormOps_t fusion;
    struct pointwise activation;
    struct tensor z; /* in a backward pass, the gradient of z */
    struct workspace reserve;
};

static cudnnStatus_t parameter_shape(struct tensor *shape, const struct tensor *x,
                                     cudnnBatchNormMode_t mode)
{
    REQUIRE(AT_MOST(mode, CUDNN_BATCHNORM_SPATIAL_PERSISTENT));

    struct tensor order = *x;
    for (int axis = 0; axis < x->rank; axis++)
        if (axis == 0 || (axis > 1 && mode != CUDNN_BATCHNORM_PER_ACTIVATION))
            order.dims[axis] = 1;
    bool keeps_type = x->type == ELEMENT_I32 || x->type == ELEMENT_U8;
    *shape = tensor_row_major(keeps_type ? x->type : working_type(x->type), x->rank, order.dims);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnDeriveBNTensorDescriptor(cudnnTensorDescriptor_t derived,
                                                cudnnTensorDescriptor_t x_desc,
                                                cudnnBatchNormMode_t mode)
{
    struct tensor x, shape;
    TRY(tensor_shape(x_desc, &x));
    TRY(parameter_shape(&shape, &x, mode));
    return tensor_describe(derived, &shape);
}

static cudnnStatus_t prepare(struct normalization *n, cudnnBatchNormMode_t mode,
                             cudnnTensorDescriptor_t x_desc, const void *x,
                             cudnnTensorDescriptor_t parameter_desc, const void *scale,
                             const void *bias, const void *mean, const void *inverse_deviation,
                             double epsilon)
{
    struct tensor shape;
    TRY(tensor_bind(&n->x, x_desc, x));
    REQUIRE(n->x.rank == 4 || n->x.rank == 5);
    TRY(parameter_shape(&shape, &n->x, mode));
    TRY(tensor_bind_like(&n->scale, &shape, parameter_desc, scale));
    REQUIRE(epsilon >= CUDNN_BN_MIN_EPSILON);
    n->bias = tensor_at(n->scale, bias);
    n->mean = tensor_at(n->scale, mean);
    n->inverse_deviation = tensor_at(n->scale, inverse_deviation);
    n->epsilon = epsilon;
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t prepare_fusion(struct batch_norm *work, cudnnBatchNormOps_t fusion,
                                    cudnnActivationDescriptor_t activation,
                                    cudnnTensorDescriptor_t z_desc, const void *z)
{
    REQUIRE(AT_MOST(fusion, CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION));
    work->fusion = fusion;
    if (fusion == CUDNN_BATCHNORM_OPS_BN)
        return CUDNN_STATUS_SUCCESS;
    TRY(activation_function(activation, &work->activation));
    REQUIRE_OR(CUDNN_LACKS, work->activation.mode != CUDNN_POINTWISE_SWISH_FWD);
    if (fusion == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION)
        TRY(tensor_bind_like(&work->z, &work->normalization.x, z_desc, z));
    return CUDNN_STATUS_SUCCESS;
}

/* The size of the workspace, and also of the reserve space. As in cuDNN, the plain form needs
 * neither. */
static size_t space_size(cudnnBatchNormOps_t fusion, const struct tensor *x)
{
    return fusion == CUDNN_BATCHNORM_OPS_BN ? 0 : workspace_size_for((double)tensor_count(x) / 8);
}

static cudnnStatus_t take_reserve(struct batch_norm *work, void *reserve, size_t size)
{
    work->reserve = workspace_at(reserve, size, space_size(work->fusion, &work->normalization.x));
    REQUIRE(work->reserve.stated >= work->reserve.needed);
    return CUDNN_STATUS_SUCCESS;
}

static struct tensor intermediate(const struct batch_norm *work)
{
    const struct tensor *x = &work->normalization.x;
    return tensor_allocate(tensor_like(working_type(x->type), x));
}

static void run_inference(const void *arguments)
{
    const struct batch_norm *work = arguments;
    normalize_inference(&work->normalization, &work->running.old_variance, &work->y, work->blend);
}

static void run_training(const void *arguments)
{
    const struct batch_norm *work = arguments;
    workspace_use("cudnnBatchNormalizationForwardTrainingEx", work->reserve);
    if (work->fusion == CUDNN_BATCHNORM_OPS_BN) {
        normalize_training(&work->normalization, &work->running, &work->y, work->blend);
        return;
    }
    struct tensor sum = intermediate(work);
    normalize_training(&work->normalization, &work->running, &sum, OVERWRITE);
    if (work->z.data)
        tensor_map(&sum, ACCUMULATE, FORMULA(NULL, &work->z));
    pointwise_apply(&work->activation, &work->y, work->blend, &sum, NULL, NULL);
}

static void run_backward(const void *arguments)
{
    const struct batch_norm *work = arguments;
    struct normalization_gradients gradients = work->gradients;
    workspace_use("cudnnBatchNormalizationBackwardEx", work->reserve);
    if (work->fusion != CUDNN_BATCHNORM_OPS_BN) {
        gradients.dy = intermediate(work);
        activation_backward(&work->activation, &gradients.dy, OVERWRITE, &work->gradients.dy,
                            &work->y, NULL);
    }
    if (work->z.data)
        tensor_copy(&work->z, &gradients.dy);
    normalize_backward(&work->normalization, &gradients);
}

cudnnStatus_t dnn_cudnnBatchNormalizationForwardInference(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void *alpha, const void *beta,
    cudnnTensorDescriptor_t x_desc, const void *x, cudnnTensorDescriptor_t y_desc, void *y,
    cudnnTensorDescriptor_t parameter_desc, const void *scale, const void *bias, const void *mean,
    const void *variance, double epsilon)
{
    struct batch_norm work = {0};
    struct normalization *n = &work.normalization;
    REQUIRE(bias && mean && variance);
    TRY(prepare(n, mode, x_desc, x, parameter_desc, scale, bias, mean, NULL, epsilon));
    TRY(tensor_bind_like(&work.y, &n->x, y_desc, y));
    TRY(read_blend(&work.blend, &work.y, alpha, beta));
    work.running.old_variance = tensor_at(n->scale, variance);
    struct libcall call = begin_call("cudnnBatchNormalizationForwardInference", handle);
    return libcall_submit(&call, run_inference, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnBatchNormalizationForwardTrainingEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t fusion, const void *alpha,
    const void *beta, cudnnTensorDescriptor_t x_desc, const void *x, cudnnTensorDescriptor_t z_desc,
    const void *z, cudnnTensorDescriptor_t y_desc, void *y, cudnnTensorDescriptor_t parameter_desc,
    const void *scale, const void *bias, double factor, void *running_mean, void *running_variance,
    double epsilon, void *mean, void *inverse_deviation, cudnnActivationDescriptor_t activation,
    void *workspace, size_t workspace_size, void *reserve, size_t reserve_size)
{
    struct batch_norm work = {.running.factor = factor};
    struct normalization *n = &work.normalization;
    REQUIRE(bias && !mean == !inverse_deviation && !running_mean == !running_variance);
    TRY(prepare(n, mode, x_desc, x, parameter_desc, scale, bias, mean, inverse_deviation, epsilon));
    TRY(prepare_fusion(&work, fusion, activation, z_desc, z));
    TRY(tensor_bind_like(&work.y, &n->x, y_desc, y));
    TRY(read_blend(&work.blend, &work.y, alpha, beta));
    work.running.old_mean = work.running.new_mean = tensor_at(n->scale, running_mean);
    work.running.old_variance = work.running.new_variance = tensor_at(n->scale, running_variance);
    TRY(take_reserve(&work, reserve, reserve_size));
    struct libcall call = begin_call("cudnnBatchNormalizationForwardTrainingEx", handle);
    use_workspace(&call, workspace_at(workspace, workspace_size, space_size(fusion, &n->x)));
    return libcall_submit(&call, run_training, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnBatchNormalizationForwardTraining(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void *alpha, const void *beta,
    cudnnTensorDescriptor_t x_desc, const void *x, cudnnTensorDescriptor_t y_desc, void *y,
    cudnnTensorDescriptor_t parameter_desc, const void *scale, const void *bias, double factor,
    void *running_mean, void *running_variance, double epsilon, void *mean, void *inverse_deviation)
{
    return dnn_cudnnBatchNormalizationForwardTrainingEx(
        handle, mode, CUDNN_BATCHNORM_OPS_BN, alpha, beta, x_desc, x, NULL, NULL, y_desc, y,
        parameter_desc, scale, bias, factor, running_mean, running_variance, epsilon, mean,
        inverse_deviation, NULL, NULL, 0, NULL, 0);
}

cudnnStatus_t dnn_cudnnBatchNormalizationBackwardEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t fusion,
    const void *dx_alpha, const void *dx_beta, const void *parameter_alpha,
    const void *parameter_beta, cudnnTensorDescriptor_t x_desc, const void *x,
    cudnnTensorDescriptor_t y_desc, const void *y, cudnnTensorDescriptor_t dy_desc, const void *dy,
    cudnnTensorDescriptor_t dz_desc, void *dz, cudnnTensorDescriptor_t dx_desc, void *dx,
    cudnnTensorDescriptor_t parameter_desc, const void *scale, UNUSED const void *bias,
    void *dscale, void *dbias, double epsilon, const void *mean, const void *inverse_deviation,
    cudnnActivationDescriptor_t activation, void *workspace, size_t workspace_size, void *reserve,
    size_t reserve_size)
{
    struct batch_norm work = {0};
    struct normalization *n = &work.normalization;
    struct normalization_gradients *g = &work.gradients;
    REQUIRE(dscale && dbias && !mean == !inverse_deviation);
    TRY(prepare(n, mode, x_desc, x, parameter_desc, scale, NULL, mean, inverse_deviation, epsilon));
    TRY(prepare_fusion(&work, fusion, activation, dz_desc, dz));
    if (fusion != CUDNN_BATCHNORM_OPS_BN)
        TRY(tensor_bind_like(&work.y, &n->x, y_desc, y));
    TRY(tensor_bind_like(&g->dy, &n->x, dy_desc, dy));
    TRY(tensor_bind_like(&g->dx, &n->x, dx_desc, dx));
    TRY(read_blend(&g->dx_blend, &n->x, dx_alpha, dx_beta));
    TRY(read_blend(&g->parameter_blend, &n->x, parameter_alpha, parameter_beta));
    g->dscale = tensor_at(n->scale, dscale);
    g->dbias = tensor_at(n->scale, dbias);
    TRY(take_reserve(&work, reserve, reserve_size));
    struct libcall call = begin_call("cudnnBatchNormalizationBackwardEx", handle);
    use_workspace(&call, workspace_at(workspace, workspace_size, space_size(fusion, &n->x)));
    return libcall_submit(&call, run_backward, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnBatchNormalizationBackward(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void *dx_alpha, const void *dx_beta,
    const void *parameter_alpha, const void *parameter_beta, cudnnTensorDescriptor_t x_desc,
    const void *x, cudnnTensorDescriptor_t dy_desc, const void *dy, cudnnTensorDescriptor_t dx_desc,
    void *dx, cudnnTensorDescriptor_t parameter_desc, const void *scale, void *dscale, void *dbias,
    double epsilon, const void *mean, const void *inverse_deviation)
{
    return dnn_cudnnBatchNormalizationBackwardEx(
        handle, mode, CUDNN_BATCHNORM_OPS_BN, dx_alpha, dx_beta, parameter_alpha, parameter_beta,
        x_desc, x, NULL, NULL, dy_desc, dy, NULL, NULL, dx_desc, dx, parameter_desc, scale, NULL,
        dscale, dbias, epsilon, mean, inverse_deviation, NULL, NULL, 0, NULL, 0);
}

cudnnStatus_t dnn_cudnnGetBatchNormalizationTrainingExReserveSpaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t fusion,
    UNUSED cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t x_desc, size_t *size)
{
    struct tensor x, parameters;
    TRY(check_handle(handle));
    TRY(tensor_shape(x_desc, &x));
    TRY(parameter_shape(&parameters, &x, mode));
    REQUIRE(AT_MOST(fusion, CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) && size);
    *size = space_size(fusion, &x);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t fusion,
    cudnnTensorDescriptor_t x, UNUSED cudnnTensorDescriptor_t z, UNUSED cudnnTensorDescriptor_t y,
    UNUSED cudnnTensorDescriptor_t parameters, cudnnActivationDescriptor_t activation, size_t *size)
{
    return dnn_cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle, mode, fusion,
                                                                    activation, x, size);
}

cudnnStatus_t dnn_cudnnGetBatchNormalizationBackwardExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t fusion,
    cudnnTensorDescriptor_t x, UNUSED cudnnTensorDescriptor_t y, UNUSED cudnnTensorDescriptor_t dy,
    UNUSED cudnnTensorDescriptor_t dz, UNUSED cudnnTensorDescriptor_t dx,
    UNUSED cudnnTensorDescriptor_t parameters, cudnnActivationDescriptor_t activation, size_t *size)
{
    return dnn_cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle, mode, fusion,
                                                                    activation, x, size);
}

/* cuDNN reports here the overflows of the persistent mode's sums. Our sums are in double, so there
 * is never one to report. */
cudnnStatus_t dnn_cudnnQueryRuntimeError(cudnnHandle_t handle, cudnnStatus_t *found,
                                         cudnnErrQueryMode_t mode, UNUSED cudnnRuntimeTag_t *tag)
{
    TRY(check_handle(handle));
    REQUIRE(found && AT_MOST(mode, CUDNN_ERRQUERY_BLOCKING));
    if (mode == CUDNN_ERRQUERY_BLOCKING)
        TRY(wait_for_stream(handle));
    *found = CUDNN_STATUS_SUCCESS;
    return CUDNN_STATUS_SUCCESS;
}
