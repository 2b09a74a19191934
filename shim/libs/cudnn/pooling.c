/* cuDNN's pooling descriptor, and the forward and backward passes of max and average pooling. */
#include <math.h>

#include "shim/libs/backend/parallel.h"
#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/convolution.h"
#include "shim/libs/cudnn/layer.h"

struct pooling_descriptor {
    struct window window;
    cudnnPoolingMode_t mode;
    cudnnNanPropagation_t nan;
};

static const struct handle_type pooling_descriptor_type = {"pooling_descriptor",
                                                           sizeof(struct pooling_descriptor), free};
CREATE_AND_DESTROY(Pooling, &pooling_descriptor_type)

cudnnStatus_t dnn_cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t descriptor,
                                              cudnnPoolingMode_t mode, cudnnNanPropagation_t nan,
                                              int rank, const int sizes[], const int pads[],
                                              const int strides[])
{
    struct pooling_descriptor *d = typed_handle_find(&pooling_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &pooling_descriptor_type);
    REQUIRE_OR(CUDNN_LACKS, rank <= MAX_DESCRIBED_WINDOW_RANK);
    REQUIRE(AT_MOST(mode, CUDNN_POOLING_MAX_DETERMINISTIC) && AT_MOST(nan, CUDNN_PROPAGATE_NAN));
    REQUIRE(rank > 0 && sizes && pads && strides);
    struct window window = {.rank = rank};
    for (int i = 0; i < rank; i++) {
        window.axes[i] = (struct window_axis){sizes[i], strides[i], 1, pads[i], pads[i]};
        REQUIRE(sizes[i] > 0 && strides[i] > 0);
    }
    *d = (struct pooling_descriptor){window, mode, nan};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnSetPooling2dDescriptor(cudnnPoolingDescriptor_t descriptor,
                                              cudnnPoolingMode_t mode, cudnnNanPropagation_t nan,
                                              int height, int width, int pad_h, int pad_w,
                                              int stride_h, int stride_w)
{
    return dnn_cudnnSetPoolingNdDescriptor(descriptor, mode, nan, 2, (int[]){height, width},
                                           (int[]){pad_h, pad_w}, (int[]){stride_h, stride_w});
}

cudnnStatus_t dnn_cudnnGetPoolingNdDescriptor(cudnnPoolingDescriptor_t descriptor, int room,
                                              cudnnPoolingMode_t *mode, cudnnNanPropagation_t *nan,
                                              int *rank, int sizes[], int pads[], int strides[])
{
    struct pooling_descriptor *d = typed_handle_find(&pooling_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &pooling_descriptor_type);
    REQUIRE(room <= 0 || (sizes && pads && strides));
    REQUIRE_OR(CUDNN_LACKS, room <= MAX_DESCRIBED_WINDOW_RANK);
    SET_OUTPUT(mode, d->mode);
    SET_OUTPUT(nan, d->nan);
    SET_OUTPUT(rank, d->window.rank);
    for (int i = 0; i < room; i++) {
        sizes[i] = d->window.axes[i].size;
        pads[i] = d->window.axes[i].before;
        strides[i] = d->window.axes[i].stride;
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetPooling2dDescriptor(cudnnPoolingDescriptor_t descriptor,
                                              cudnnPoolingMode_t *mode, cudnnNanPropagation_t *nan,
                                              int *height, int *width, int *pad_h, int *pad_w,
                                              int *stride_h, int *stride_w)
{
    int v[6] = {0};
    TRY(dnn_cudnnGetPoolingNdDescriptor(descriptor, 2, mode, nan, NULL, v, v + 2, v + 4));
    SET_OUTPUTS(v, height, width, pad_h, pad_w, stride_h, stride_w);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetPoolingNdForwardOutputDim(cudnnPoolingDescriptor_t descriptor,
                                                    cudnnTensorDescriptor_t x_desc, int rank,
                                                    int dims[])
{
    struct pooling_descriptor *d = typed_handle_find(&pooling_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &pooling_descriptor_type);
    struct tensor x;
    TRY(tensor_shape(x_desc, &x));
    REQUIRE(rank == x.rank && rank == 2 + d->window.rank && dims);
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] =
            axis < 2 ? x.dims[axis] : window_output_size(&d->window.axes[axis - 2], x.dims[axis]);
        REQUIRE(dims[axis] > 0);
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetPooling2dForwardOutputDim(cudnnPoolingDescriptor_t descriptor,
                                                    cudnnTensorDescriptor_t x, int *n, int *c,
                                                    int *h, int *w)
{
    int dims[4];
    TRY(dnn_cudnnGetPoolingNdForwardOutputDim(descriptor, x, 4, dims));
    SET_OUTPUTS(dims, n, c, h, w);
    return CUDNN_STATUS_SUCCESS;
}

struct pooling {
    struct layer_tensors layer;
    struct pooling_descriptor settings;
};

static bool takes_maximum(const struct pooling_descriptor *d)
{
    return d->mode == CUDNN_POOLING_MAX || d->mode == CUDNN_POOLING_MAX_DETERMINISTIC;
}

/* Copies of the tensors as row-major doubles. In a backward pass, `y` holds dy. */
struct planes {
    const struct pooling_descriptor *settings;
    struct window_sweep sweep;
    struct tensor x, y, dx;
};

static double *plane_of(const struct tensor *tensor, size_t plane)
{
    return (double *)tensor->data + plane * tensor->strides[1];
}

static int64_t source_of(const struct planes *p, int64_t position, int64_t tap)
{
    return p->sweep.sources[tap * p->sweep.count + position];
}

/* Returns the index of the first largest element under the window, or -1 if it covers only
 * padding. */
static int64_t find_maximum(const struct planes *p, const double *x, int64_t position)
{
    int64_t best = -1;
    for (int64_t tap = 0; tap < p->sweep.taps; tap++) {
        int64_t source = source_of(p, position, tap);
        if (source >= 0 && isnan(x[source]) && p->settings->nan == CUDNN_PROPAGATE_NAN)
            return source;
        if (source >= 0 && !isnan(x[source]) && (best < 0 || x[source] > x[best]))
            best = source;
    }
    return best;
}

static double divisor(const struct planes *p, int64_t position)
{
    bool counts_padding = p->settings->mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
    int64_t count = 0;
    for (int64_t tap = 0; tap < p->sweep.taps; tap++)
        count += counts_padding || source_of(p, position, tap) >= 0;
    return (double)MAX(count, 1);
}

static void pool_plane(const void *context, size_t plane)
{
    const struct planes *p = context;
    const double *x = plane_of(&p->x, plane);
    double *y = plane_of(&p->y, plane) + p->sweep.first;
    for (int64_t position = 0; position < p->sweep.count; position++) {
        if (takes_maximum(p->settings)) {
            int64_t best = find_maximum(p, x, position);
            y[position] = best < 0 ? -INFINITY : x[best];
            continue;
        }
        double sum = 0;
        for (int64_t tap = 0; tap < p->sweep.taps; tap++)
            if (source_of(p, position, tap) >= 0)
                sum += x[source_of(p, position, tap)];
        y[position] = sum / divisor(p, position);
    }
}

static void unpool_plane(const void *context, size_t plane)
{
    const struct planes *p = context;
    const double *dy = plane_of(&p->y, plane) + p->sweep.first;
    double *dx = plane_of(&p->dx, plane);
    for (int64_t position = 0; position < p->sweep.count; position++) {
        if (takes_maximum(p->settings)) {
            int64_t best = find_maximum(p, plane_of(&p->x, plane), position);
            if (best >= 0)
                dx[best] += dy[position];
            continue;
        }
        double share = dy[position] / divisor(p, position);
        for (int64_t tap = 0; tap < p->sweep.taps; tap++)
            if (source_of(p, position, tap) >= 0)
                dx[source_of(p, position, tap)] += share;
    }
}

static void sweep_planes(struct planes *p, const struct layer_tensors *layer,
                         void (*visit)(const void *context, size_t plane))
{
    p->sweep = sweep_start(&p->settings->window, &layer->x, &layer->y, 1);
    while (sweep_next(&p->sweep))
        parallel_for(p->y.dims[0] * p->y.dims[1], 2.0 * p->sweep.taps * p->sweep.count, visit, p);
}

static void run_forward(const void *arguments)
{
    const struct pooling *work = arguments;
    const struct layer_tensors *l = &work->layer;
    struct planes p = {&work->settings, .x = tensor_as_doubles(&l->x), .y = tensor_doubles(&l->y)};
    sweep_planes(&p, l, pool_plane);
    tensor_map(&l->y, l->blend, FORMULA(NULL, &p.y));
}

static void run_backward(const void *arguments)
{
    const struct pooling *work = arguments;
    const struct layer_tensors *l = &work->layer;
    struct planes p = {&work->settings, .y = tensor_as_doubles(&l->dy),
                       .dx = tensor_doubles(&l->dx)};
    if (takes_maximum(&work->settings))
        p.x = tensor_as_doubles(&l->x);
    tensor_fill(&p.dx, 0);
    sweep_planes(&p, l, unpool_plane);
    tensor_map(&l->dx, l->blend, FORMULA(NULL, &p.dx));
}

/* The output's size is not checked against the window, because programs round up by passing a
 * larger output. */
static cudnnStatus_t read_settings(struct pooling *work, cudnnPoolingDescriptor_t descriptor)
{
    struct pooling_descriptor *d = typed_handle_find(&pooling_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &pooling_descriptor_type);
    const struct tensor *x = &work->layer.x, *y = &work->layer.y;
    REQUIRE(d->window.rank > 0 && x->rank == 2 + d->window.rank && y->rank == x->rank);
    REQUIRE(x->dims[0] == y->dims[0] && x->dims[1] == y->dims[1]);
    REQUIRE_OR(CUDNN_LACKS, d->window.rank <= MAX_WINDOW_RANK);
    double taps = 1;
    for (int i = 0; i < d->window.rank; i++) {
        TRY(check_window_axis(&d->window.axes[i]));
        taps *= (double)d->window.axes[i].size;
    }
    if (taps > INT32_MAX)
        return REFUSAL("cuDNN's pooling with a window of 2^31 or more elements");
    work->settings = *d;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t descriptor,
                                      const void *alpha, cudnnTensorDescriptor_t x_desc,
                                      const void *x, const void *beta,
                                      cudnnTensorDescriptor_t y_desc, void *y)
{
    struct pooling work;
    TRY(layer_bind(&work.layer, alpha, x_desc, x, beta, y_desc, y));
    TRY(read_settings(&work, descriptor));
    struct libcall call = begin_call("cudnnPoolingForward", handle);
    return libcall_submit(&call, run_forward, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t descriptor,
                                       const void *alpha, UNUSED cudnnTensorDescriptor_t y_desc,
                                       UNUSED const void *y, cudnnTensorDescriptor_t dy_desc,
                                       const void *dy, cudnnTensorDescriptor_t x_desc,
                                       const void *x, const void *beta,
                                       cudnnTensorDescriptor_t dx_desc, void *dx)
{
    /* An average needs neither x nor y, and may be given NULL for them. */
    struct pooling work;
    TRY(layer_bind(&work.layer, alpha, dx_desc, dx, beta, dy_desc, dy));
    TRY(layer_bind_gradients(&work.layer, dy_desc, dy, dx_desc, dx));
    TRY(read_settings(&work, descriptor));
    if (takes_maximum(&work.settings))
        TRY(tensor_bind_like(&work.layer.x, &work.layer.dx, x_desc, x));
    struct libcall call = begin_call("cudnnPoolingBackward", handle);
    return libcall_submit(&call, run_backward, &work, sizeof work);
}
