/* The entry points of cuDNN's softmax layer. compute/softmax.c does the arithmetic. */
#include "shim/libs/cudnn/compute/softmax.h"

#include "shim/libs/cudnn/layer.h"

struct softmax_layer {
    struct layer_tensors layer;
    struct softmax softmax;
};

static void run_forward(const void *arguments)
{
    const struct softmax_layer *work = arguments;
    const struct layer_tensors *l = &work->layer;
    softmax_forward(work->softmax, &l->y, l->blend, &l->x);
}

static void run_backward(const void *arguments)
{
    const struct softmax_layer *work = arguments;
    const struct layer_tensors *l = &work->layer;
    softmax_backward(work->softmax, &l->dx, l->blend, &l->dy, &l->y);
}

static cudnnStatus_t read_settings(struct softmax_layer *work, cudnnSoftmaxAlgorithm_t algorithm,
                                   cudnnSoftmaxMode_t mode)
{
    const struct tensor *x = &work->layer.x;
    REQUIRE(AT_MOST(algorithm, CUDNN_SOFTMAX_LOG) && AT_MOST(mode, CUDNN_SOFTMAX_MODE_CHANNEL));
    REQUIRE(x->rank > 1 && tensor_same_shape(x, &work->layer.y));
    work->softmax = (struct softmax){
        .first_axis = 1,
        .last_axis = mode == CUDNN_SOFTMAX_MODE_CHANNEL ? 1 : x->rank - 1,
        .logarithmic = algorithm == CUDNN_SOFTMAX_LOG,
    };
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm,
                                      cudnnSoftmaxMode_t mode, const void *alpha,
                                      cudnnTensorDescriptor_t x_desc, const void *x,
                                      const void *beta, cudnnTensorDescriptor_t y_desc, void *y)
{
    struct softmax_layer work;
    TRY(layer_bind(&work.layer, alpha, x_desc, x, beta, y_desc, y));
    TRY(read_settings(&work, algorithm, mode));
    struct libcall call = begin_call("cudnnSoftmaxForward", handle);
    return libcall_submit(&call, run_forward, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnSoftmaxBackward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm,
                                       cudnnSoftmaxMode_t mode, const void *alpha,
                                       cudnnTensorDescriptor_t y_desc, const void *y,
                                       cudnnTensorDescriptor_t dy_desc, const void *dy,
                                       const void *beta, cudnnTensorDescriptor_t dx_desc, void *dx)
{
    struct softmax_layer work;
    TRY(layer_bind(&work.layer, alpha, y_desc, y, beta, y_desc, y));
    TRY(layer_bind_gradients(&work.layer, dy_desc, dy, dx_desc, dx));
    TRY(read_settings(&work, algorithm, mode));
    struct libcall call = begin_call("cudnnSoftmaxBackward", handle);
    return libcall_submit(&call, run_backward, &work, sizeof work);
}
