/* cuDNN's activation descriptor, and the forward and backward passes of an activation layer. */
#include "shim/libs/cudnn/activation.h"

#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/layer.h"

struct activation_descriptor {
    cudnnActivationMode_t mode;
    cudnnNanPropagation_t nan;
    double coefficient;
    double swish_beta;
    bool has_swish_beta;
};

static const struct handle_type activation_descriptor_type = {
    "activation_descriptor", sizeof(struct activation_descriptor), free};
CREATE_AND_DESTROY(Activation, &activation_descriptor_type)

cudnnStatus_t dnn_cudnnSetActivationDescriptor(cudnnActivationDescriptor_t descriptor,
                                               cudnnActivationMode_t mode,
                                               cudnnNanPropagation_t nan, double coefficient)
{
    struct activation_descriptor *d = typed_handle_find(&activation_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &activation_descriptor_type);
    REQUIRE(AT_MOST(mode, CUDNN_ACTIVATION_SWISH) && AT_MOST(nan, CUDNN_PROPAGATE_NAN));
    d->mode = mode;
    d->nan = nan;
    d->coefficient = coefficient;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetActivationDescriptor(cudnnActivationDescriptor_t descriptor,
                                               cudnnActivationMode_t *mode,
                                               cudnnNanPropagation_t *nan, double *coefficient)
{
    struct activation_descriptor *d = typed_handle_find(&activation_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &activation_descriptor_type);
    SET_OUTPUT(mode, d->mode);
    SET_OUTPUT(nan, d->nan);
    SET_OUTPUT(coefficient, d->coefficient);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnSetActivationDescriptorSwishBeta(cudnnActivationDescriptor_t descriptor,
                                                        double beta)
{
    struct activation_descriptor *d = typed_handle_find(&activation_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &activation_descriptor_type);
    d->swish_beta = beta;
    d->has_swish_beta = true;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetActivationDescriptorSwishBeta(cudnnActivationDescriptor_t descriptor,
                                                        double *beta)
{
    struct activation_descriptor *d = typed_handle_find(&activation_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &activation_descriptor_type);
    SET_OUTPUT(beta, d->has_swish_beta ? d->swish_beta : 1);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t activation_function(cudnnActivationDescriptor_t descriptor,
                                  struct pointwise *function)
{
    static const cudnnPointwiseMode_t modes[] = {
        [CUDNN_ACTIVATION_SIGMOID] = CUDNN_POINTWISE_SIGMOID_FWD,
        [CUDNN_ACTIVATION_RELU] = CUDNN_POINTWISE_RELU_FWD,
        [CUDNN_ACTIVATION_TANH] = CUDNN_POINTWISE_TANH_FWD,
        [CUDNN_ACTIVATION_CLIPPED_RELU] = CUDNN_POINTWISE_RELU_FWD,
        [CUDNN_ACTIVATION_ELU] = CUDNN_POINTWISE_ELU_FWD,
        [CUDNN_ACTIVATION_IDENTITY] = CUDNN_POINTWISE_IDENTITY,
        [CUDNN_ACTIVATION_SWISH] = CUDNN_POINTWISE_SWISH_FWD,
    };
    struct activation_descriptor *d = typed_handle_find(&activation_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &activation_descriptor_type);
    *function = pointwise_of(modes[d->mode]);
    function->propagates_nan = d->nan == CUDNN_PROPAGATE_NAN;
    function->elu_alpha = d->coefficient;
    if (d->mode == CUDNN_ACTIVATION_CLIPPED_RELU)
        function->upper = d->coefficient;
    return dnn_cudnnGetActivationDescriptorSwishBeta(descriptor, &function->swish_beta);
}

static inline double gradient(const struct pointwise *function, double dy, double y)
{
    switch (function->mode) {
    case CUDNN_POINTWISE_SIGMOID_FWD: return dy * y * (1 - y);
    case CUDNN_POINTWISE_TANH_FWD: return dy * (1 - y * y);
    case CUDNN_POINTWISE_RELU_FWD: return y > 0 && y < function->upper ? dy : 0;
    case CUDNN_POINTWISE_ELU_FWD: return y > 0 ? dy : dy * (y + function->elu_alpha);
    default: return dy;
    }
}

ROW_FUNCTION(gradients, gradient(context, IN(in, i, 0), IN(in, i, 1)))

void activation_backward(const struct pointwise *function, const struct tensor *dx,
                         struct blend blend, const struct tensor *dy, const struct tensor *y,
                         const struct tensor *x)
{
    if (function->mode != CUDNN_POINTWISE_SWISH_FWD) {
        tensor_map(dx, blend, FORMULA_WITH(function, gradients, dy, y));
        return;
    }
    struct pointwise derivative = *function;
    derivative.mode = CUDNN_POINTWISE_SWISH_BWD;
    pointwise_apply(&derivative, dx, blend, x, dy, NULL);
}

struct activation {
    struct layer_tensors layer;
    struct pointwise function;
};

static void run_forward(const void *arguments)
{
    const struct activation *work = arguments;
    const struct layer_tensors *l = &work->layer;
    pointwise_apply(&work->function, &l->y, l->blend, &l->x, NULL, NULL);
}

static void run_backward(const void *arguments)
{
    const struct activation *work = arguments;
    const struct layer_tensors *l = &work->layer;
    activation_backward(&work->function, &l->dx, l->blend, &l->dy, &l->y, &l->x);
}

static cudnnStatus_t read_settings(struct activation *work, cudnnActivationDescriptor_t descriptor)
{
    TRY(activation_function(descriptor, &work->function));
    REQUIRE(work->function.mode != CUDNN_POINTWISE_IDENTITY); /* only the fused calls take it */
    REQUIRE(tensor_same_shape(&work->layer.x, &work->layer.y));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnActivationForward(cudnnHandle_t handle,
                                         cudnnActivationDescriptor_t descriptor, const void *alpha,
                                         cudnnTensorDescriptor_t x_desc, const void *x,
                                         const void *beta, cudnnTensorDescriptor_t y_desc, void *y)
{
    struct activation work;
    TRY(layer_bind(&work.layer, alpha, x_desc, x, beta, y_desc, y));
    TRY(read_settings(&work, descriptor));
    struct libcall call = begin_call("cudnnActivationForward", handle);
    return libcall_submit(&call, run_forward, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnActivationBackward(cudnnHandle_t handle,
                                          cudnnActivationDescriptor_t descriptor, const void *alpha,
                                          cudnnTensorDescriptor_t y_desc, const void *y,
                                          cudnnTensorDescriptor_t dy_desc, const void *dy,
                                          cudnnTensorDescriptor_t x_desc, const void *x,
                                          const void *beta, cudnnTensorDescriptor_t dx_desc,
                                          void *dx)
{
    struct activation work;
    TRY(layer_bind(&work.layer, alpha, x_desc, x, beta, y_desc, y));
    TRY(layer_bind_gradients(&work.layer, dy_desc, dy, dx_desc, dx));
    TRY(read_settings(&work, descriptor));
    struct libcall call = begin_call("cudnnActivationBackward", handle);
    return libcall_submit(&call, run_backward, &work, sizeof work);
}
