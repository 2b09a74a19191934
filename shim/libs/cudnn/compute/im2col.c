/* Convolution and its gradients by im2col: the input under each position of the window is copied to
 * a column of a matrix, which GEMM multiplies by the filters. */
#include "shim/libs/cudnn/compute/im2col.h"

#include "shim/libs/backend/parallel.h"
#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/compute/matmul.h"

/* One image, and a matrix with a column for each position of the sweep, which holds what the window
 * covers there. */
struct unfolding {
    const struct window_sweep *sweep;
    double *image, *columns;
    int64_t plane;
};

static void gather_channel(const void *context, size_t channel)
{
    const struct unfolding *u = context;
    int64_t count = u->sweep->taps * u->sweep->count;
    const int64_t *sources = u->sweep->sources;
    for (int64_t i = 0; i < count; i++)
        u->columns[channel * count + i] =
            sources[i] < 0 ? 0 : u->image[channel * u->plane + sources[i]];
}

static void scatter_channel(const void *context, size_t channel)
{
    const struct unfolding *u = context;
    int64_t count = u->sweep->taps * u->sweep->count;
    const int64_t *sources = u->sweep->sources;
    for (int64_t i = 0; i < count; i++)
        if (sources[i] >= 0)
            u->image[channel * u->plane + sources[i]] += u->columns[channel * count + i];
}

/* Views `data` as one matrix for each group. */
static struct tensor grouped(double *data, int64_t groups, int64_t rows, int64_t columns)
{
    return tensor_at(TENSOR_OF(ELEMENT_F64, groups, rows / groups, columns), data);
}

void convolve_by_im2col(const struct convolution *convolution)
{
    enum convolution_role result = convolution->result;
    struct tensor dense[ROLE_COUNT];
    for (enum convolution_role role = 0; role < ROLE_COUNT; role++) {
        dense[role] = tensor_doubles(&convolution->tensors[role]);
        if (role == result)
            tensor_fill(&dense[role], 0);
        else
            tensor_copy(&dense[role], &convolution->tensors[role]);
    }

    const struct tensor *x = &dense[ROLE_X], *w = &dense[ROLE_W], *y = &dense[ROLE_Y];
    int64_t groups = convolution->groups, channels = x->dims[1];
    struct tensor filters = grouped(w->data, groups, w->dims[0], w->strides[0]);
    struct window_sweep sweep = sweep_start(&convolution->window, x, y, channels);
    struct unfolding u = {
        .sweep = &sweep,
        .columns = tensor_allocate(TENSOR_OF(ELEMENT_F64, channels, sweep.taps, sweep.limit)).data,
        .plane = x->strides[1],
    };
    while (sweep_next(&sweep)) {
        struct tensor columns = grouped(u.columns, groups, channels * sweep.taps, sweep.count);
        double nanoseconds = (double)(sweep.taps * sweep.count);
        for (int64_t n = 0; n < x->dims[0]; n++) {
            u.image = tensor_slice(*x, 0, n, 1).data;
            struct tensor out =
                grouped(tensor_slice(*y, 0, n, 1).data, groups, y->dims[1], y->strides[1]);
            out = tensor_slice(out, 2, sweep.first, sweep.count);
            if (result == ROLE_X) {
                tensor_multiply(columns, OVERWRITE, tensor_transpose(filters), out);
                parallel_for(channels, nanoseconds, scatter_channel, &u);
                continue;
            }
            parallel_for(channels, nanoseconds, gather_channel, &u);
            if (result == ROLE_Y)
                tensor_multiply(out, OVERWRITE, filters, columns);
            else
                tensor_multiply(filters, ACCUMULATE, out, tensor_transpose(columns));
        }
    }
    tensor_map(&convolution->tensors[result], convolution->blend, FORMULA(NULL, &dense[result]));
}
