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

CREATE_AND_DESTROY(Pooling, pooling_descriptor)

cudnnStatus_t dnn_cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t descriptor,
                                              cudnnPoolingMode_t mode, cudnnNanPropagation_t nan,
                                              int rank, const int sizes[], const int pads[],
                                              const int strides[])
{
    FIND(pooling_descriptor, d, descriptor);
    REQUIRE_SUPPORT(rank <= MAX_DESCRIBED_WINDOW_RANK);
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
    FIND(pooling_descriptor, d, descriptor);
    REQUIRE(room <= 0 || (sizes && pads && strides));
    REQUIRE_SUPPORT(room <= MAX_DESCRIBED_WINDOW_RANK);
    ANSWER(mode, d->mode);
    ANSWER(nan, d->nan);
    ANSWER(rank, d->window.rank);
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
    ANSWER_EACH(v, height, width, pad_h, pad_w, stride_h, stride_w);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetPoolingNdForwardOutputDim(cudnnPoolingDescriptor_t descriptor,
                                                    cudnnTensorDescriptor_t x_desc, int rank,
                                                    int dims[])
{
    FIND(pooling_descriptor, d, descriptor);
    struct tensor x;
    TRY(tensor_shape(x_desc, &x));
    REQUIRE(rank == x.rank && rank == 2 + d->window.rank && dims);
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] =
            axis < 2 ? x.dims[axis] : window_places(&d->window.axes[axis - 2], x.dims[axis]);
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
    ANSWER_EACH(dims, n, c, h, w);
    return CUDNN_STATUS_SUCCESS;
}

struct pooling {
    struct layer layer;
    struct pooling_descriptor settings;
};

static bool takes_maximum(const struct pooling_descriptor *d)
{
    return d->mode == CUDNN_POOLING_MAX || d->mode == CUDNN_POOLING_MAX_DETERMINISTIC;
}

/* Row-major doubles. Going backward, `y` holds dy. */
struct planes {
    const struct pooling_descriptor *settings;
    struct sweep sweep;
    struct tensor x, y, dx;
};

static double *plane_of(const struct tensor *tensor, size_t plane)
{
    return (double *)tensor->data + plane * tensor->strides[1];
}

static int64_t source_of(const struct planes *p, int64_t place, int64_t tap)
{
    return p->sweep.sources[tap * p->sweep.count + place];
}

/* The first of the largest, or -1 if the window has nothing in it. */
static int64_t find_maximum(const struct planes *p, const double *x, int64_t place)
{
    int64_t best = -1;
    for (int64_t tap = 0; tap < p->sweep.taps; tap++) {
        int64_t source = source_of(p, place, tap);
        if (source >= 0 && isnan(x[source]) && p->settings->nan == CUDNN_PROPAGATE_NAN)
            return source;
        if (source >= 0 && !isnan(x[source]) && (best < 0 || x[source] > x[best]))
            best = source;
    }
    return best;
}

static double divisor(const struct planes *p, int64_t place)
{
    bool counts_padding = p->settings->mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
    int64_t count = 0;
    for (int64_t tap = 0; tap < p->sweep.taps; tap++)
        count += counts_padding || source_of(p, place, tap) >= 0;
    return (double)MAX(count, 1);
}

static void pool_plane(const void *context, size_t plane)
{
    const struct planes *p = context;
    const double *x = plane_of(&p->x, plane);
    double *y = plane_of(&p->y, plane) + p->sweep.first;
    for (int64_t place = 0; place < p->sweep.count; place++) {
        if (takes_maximum(p->settings)) {
            int64_t best = find_maximum(p, x, place);
            y[place] = best < 0 ? -INFINITY : x[best];
            continue;
        }
        double sum = 0;
        for (int64_t tap = 0; tap < p->sweep.taps; tap++)
            if (source_of(p, place, tap) >= 0)
                sum += x[source_of(p, place, tap)];
        y[place] = sum / divisor(p, place);
    }
}

static void unpool_plane(const void *context, size_t plane)
{
    const struct planes *p = context;
    const double *dy = plane_of(&p->y, plane) + p->sweep.first;
    double *dx = plane_of(&p->dx, plane);
    for (int64_t place = 0; place < p->sweep.count; place++) {
        if (takes_maximum(p->settings)) {
            int64_t best = find_maximum(p, plane_of(&p->x, plane), place);
            if (best >= 0)
                dx[best] += dy[place];
            continue;
        }
        double share = dy[place] / divisor(p, place);
        for (int64_t tap = 0; tap < p->sweep.taps; tap++)
            if (source_of(p, place, tap) >= 0)
                dx[source_of(p, place, tap)] += share;
    }
}

static void sweep_planes(struct planes *p, const struct layer *layer,
                         void (*visit)(const void *context, size_t plane))
{
    p->sweep = sweep_start(&p->settings->window, &layer->x, &layer->y, 1);
    while (sweep_next(&p->sweep))
        parallel_for(p->y.dims[0] * p->y.dims[1], 2.0 * p->sweep.taps * p->sweep.count, visit, p);
}

static void run_forward(const void *arguments)
{
    const struct pooling *work = arguments;
    const struct layer *l = &work->layer;
    struct planes p = {&work->settings, .x = tensor_as_doubles(&l->x), .y = tensor_doubles(&l->y)};
    sweep_planes(&p, l, pool_plane);
    tensor_map(&l->y, l->blend, FORMULA(NULL, &p.y));
}

static void run_backward(const void *arguments)
{
    const struct pooling *work = arguments;
    const struct layer *l = &work->layer;
    struct planes p = {&work->settings, .y = tensor_as_doubles(&l->dy),
                       .dx = tensor_doubles(&l->dx)};
    if (takes_maximum(&work->settings))
        p.x = tensor_as_doubles(&l->x);
    tensor_fill(&p.dx, 0);
    sweep_planes(&p, l, unpool_plane);
    tensor_map(&l->dx, l->blend, FORMULA(NULL, &p.dx));
}

/* The output may have more or fewer places than fit, which is how programs round up. */
static cudnnStatus_t choose(struct pooling *work, cudnnPoolingDescriptor_t descriptor)
{
    FIND(pooling_descriptor, d, descriptor);
    const struct tensor *x = &work->layer.x, *y = &work->layer.y;
    REQUIRE(d->window.rank > 0 && x->rank == 2 + d->window.rank && y->rank == x->rank);
    REQUIRE(x->dims[0] == y->dims[0] && x->dims[1] == y->dims[1]);
    REQUIRE_SUPPORT(d->window.rank <= MAX_WINDOW_RANK);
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
    TRY(choose(&work, descriptor));
    return SUBMIT(handle, run_forward, work);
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
    TRY(choose(&work, descriptor));
    if (takes_maximum(&work.settings))
        TRY(tensor_bind_like(&work.layer.x, &work.layer.dx, x_desc, x));
    return SUBMIT(handle, run_backward, work);
}
