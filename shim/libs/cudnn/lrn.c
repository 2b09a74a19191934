/* cuDNN's local response normalisation (LRN) across channels: y = x / (k + alpha * mean(x^2 over
 * nearby channels))^beta. */
#include <math.h>
#include <stdlib.h>

#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/layer.h"

struct lrn_descriptor {
    unsigned width; /* 0 until the descriptor is set */
    double alpha, beta, k;
};

static const struct handle_type lrn_descriptor_type = {"lrn_descriptor",
                                                       sizeof(struct lrn_descriptor), free};
CREATE_AND_DESTROY(LRN, &lrn_descriptor_type)

cudnnStatus_t dnn_cudnnSetLRNDescriptor(cudnnLRNDescriptor_t descriptor, unsigned width,
                                        double alpha, double beta, double k)
{
    struct lrn_descriptor *d = typed_handle_find(&lrn_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &lrn_descriptor_type);
    REQUIRE(width >= CUDNN_LRN_MIN_N && width <= CUDNN_LRN_MAX_N);
    REQUIRE(!(k < CUDNN_LRN_MIN_K || beta < CUDNN_LRN_MIN_BETA)); /* cuDNN lets a NaN pass */
    *d = (struct lrn_descriptor){width, alpha, beta, k};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetLRNDescriptor(cudnnLRNDescriptor_t descriptor, unsigned *width,
                                        double *alpha, double *beta, double *k)
{
    static const struct lrn_descriptor defaults = {5, 1e-4, 0.75, 2};
    struct lrn_descriptor *set = typed_handle_find(&lrn_descriptor_type, descriptor);
    if (!set)
        return not_live("descriptor", &lrn_descriptor_type);
    const struct lrn_descriptor *d = set->width ? set : &defaults;
    SET_OUTPUT(width, d->width);
    SET_OUTPUT(alpha, d->alpha);
    SET_OUTPUT(beta, d->beta);
    SET_OUTPUT(k, d->k);
    return CUDNN_STATUS_SUCCESS;
}

struct lrn {
    struct layer_tensors layer;
    struct lrn_descriptor settings;
};

/* Adds to each channel `factor` times the terms of `width` consecutive channels, the first of which
 * is `behind` channels before it. */
static void add_neighbours(const struct tensor *sums, double factor, const struct tensor *terms,
                           int behind, int width)
{
    for (int shift = -behind; shift < width - behind; shift++) {
        int64_t count = MAX(sums->dims[1] - abs(shift), 0);
        struct tensor to = tensor_slice(*sums, 1, MAX(-shift, 0), count);
        struct tensor from = tensor_slice(*terms, 1, MAX(shift, 0), count);
        tensor_map(&to, (struct blend){factor, 1}, FORMULA(NULL, &from));
    }
}

static inline double beta_of(const struct lrn_descriptor *settings)
{
    return settings->beta;
}

ROW_FUNCTION(square, IN(in, i, 0) * IN(in, i, 0))
ROW_FUNCTION(damped, pow(IN(in, i, 1), -beta_of(context)) * IN(in, i, 0))
ROW_FUNCTION(through_base, pow(IN(in, i, 1), -beta_of(context) - 1) * IN(in, i, 0) * IN(in, i, 2))
ROW_FUNCTION(gradient,
             pow(IN(in, i, 1), -beta_of(context)) * IN(in, i, 0) + IN(in, i, 2) * IN(in, i, 3))

/* Returns k + alpha * mean(x^2) for each element, which is then raised to the power beta. */
static struct tensor bases_of(const struct lrn *work)
{
    const struct lrn_descriptor *d = &work->settings;
    struct tensor squares = tensor_doubles(&work->layer.x), bases = tensor_doubles(&squares);
    tensor_map(&squares, OVERWRITE, FORMULA(square, &work->layer.x));
    tensor_fill(&bases, d->k);
    add_neighbours(&bases, d->alpha / d->width, &squares, (d->width - 1) / 2, d->width);
    return bases;
}

static void run_forward(const void *arguments)
{
    const struct lrn *work = arguments;
    const struct layer_tensors *l = &work->layer;
    struct tensor bases = bases_of(work);
    tensor_map(&l->y, l->blend, FORMULA_WITH(&work->settings, damped, &l->x, &bases));
}

static void run_backward(const void *arguments)
{
    const struct lrn *work = arguments;
    const struct lrn_descriptor *d = &work->settings;
    const struct layer_tensors *l = &work->layer;
    struct tensor bases = bases_of(work), terms = tensor_doubles(&bases),
                  sums = tensor_doubles(&bases);
    tensor_map(&terms, OVERWRITE, FORMULA_WITH(d, through_base, &l->dy, &bases, &l->x));
    tensor_fill(&sums, 0);
    add_neighbours(&sums, -2 * d->alpha * d->beta / d->width, &terms, d->width / 2, d->width);
    tensor_map(&l->dx, l->blend, FORMULA_WITH(d, gradient, &l->dy, &bases, &l->x, &sums));
}

static cudnnStatus_t read_settings(struct lrn *work, cudnnLRNDescriptor_t descriptor,
                                   cudnnLRNMode_t mode)
{
    struct lrn_descriptor *d = &work->settings;
    REQUIRE(mode == CUDNN_LRN_CROSS_CHANNEL_DIM1);
    REQUIRE(work->layer.x.rank >= 4 && tensor_same_shape(&work->layer.x, &work->layer.y));
    return dnn_cudnnGetLRNDescriptor(descriptor, &d->width, &d->alpha, &d->beta, &d->k);
}

cudnnStatus_t dnn_cudnnLRNCrossChannelForward(cudnnHandle_t handle, cudnnLRNDescriptor_t descriptor,
                                              cudnnLRNMode_t mode, const void *alpha,
                                              cudnnTensorDescriptor_t x_desc, const void *x,
                                              const void *beta, cudnnTensorDescriptor_t y_desc,
                                              void *y)
{
    struct lrn work;
    TRY(layer_bind(&work.layer, alpha, x_desc, x, beta, y_desc, y));
    TRY(read_settings(&work, descriptor, mode));
    struct libcall call = begin_call("cudnnLRNCrossChannelForward", handle);
    return libcall_submit(&call, run_forward, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnLRNCrossChannelBackward(cudnnHandle_t handle,
                                               cudnnLRNDescriptor_t descriptor, cudnnLRNMode_t mode,
                                               const void *alpha, cudnnTensorDescriptor_t y_desc,
                                               const void *y, cudnnTensorDescriptor_t dy_desc,
                                               const void *dy, cudnnTensorDescriptor_t x_desc,
                                               const void *x, const void *beta,
                                               cudnnTensorDescriptor_t dx_desc, void *dx)
{
    struct lrn work;
    TRY(layer_bind(&work.layer, alpha, x_desc, x, beta, y_desc, y));
    TRY(layer_bind_gradients(&work.layer, dy_desc, dy, dx_desc, dx));
    TRY(read_settings(&work, descriptor, mode));
    struct libcall call = begin_call("cudnnLRNCrossChannelBackward", handle);
    return libcall_submit(&call, run_backward, &work, sizeof work);
}
